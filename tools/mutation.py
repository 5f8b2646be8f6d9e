"""Mutation testing: `python -m tools.mutation LOG FILE...`, with mutmut installed. See docs/testing.md.

mutmut's operators generate the mutants. Each runs in a fork of one initialized test process, against the
tests that cover its line, so no file is modified. A mutant that LOG records as killed is skipped.
"""

import gc
import json
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from itertools import accumulate
from pathlib import Path
from types import CodeType, FunctionType

import coverage
import libcst as cst
import pytest
from _pytest.runner import runtestprotocol
from libcst import matchers
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation import mutators

TEST_PATHS = [
    "tests/core/protocol",
    "tests/core/analysis/test_comparisons.py",
    "tests/bundle/audit",
    "tests/verify/forgeries",
    "tests/verify/test_bundle.py",
    "tests/verify/test_bundle_files.py",
    "tests/verify/test_registration.py",
    "tests/verify/test_resource_limits.py",
    "tests/verify/test_source_files.py",
]
TEST_FILTER = "not (invariant_under_renaming or quadratic_parsing_cost)"  # too slow under coverage
MAX_TEST_CPU_SECONDS = 1.5
# A mutant that no test kills within this time counts as a survivor.
MAX_MUTANT_CPU_SECONDS = float(os.environ.get("MUTANT_SECONDS", 2))
# A child process exits with the index of the test that failed, or with this code if none did.
SURVIVOR_EXIT_CODE = 255

OPPOSITE_BUILTINS = {"any": "all", "all": "any", "min": "max", "max": "min"}
MUTATION_OPERATORS = [
    (cst.BaseNumber, mutators.operator_number),
    (cst.Name, mutators.operator_name),
    (cst.UnaryOperation, mutators.operator_remove_unary_ops),
    (cst.CSTNode, mutators.operator_keywords),
    (cst.CSTNode, mutators.operator_swap_op),
    (
        cst.Name,
        lambda node: [cst.Name(OPPOSITE_BUILTINS[node.value])] if node.value in OPPOSITE_BUILTINS else [],
    ),
    (cst.Yield, lambda _: [cst.parse_expression("(yield from ())")]),
]
# Messages, signatures and assertions, whose contents are not mutated.
EXCLUDED_NODES = (
    matchers.Call(matchers.Attribute(attr=matchers.Name("create_problem")))
    | matchers.Assign([matchers.AssignTarget(matchers.Name("cause"))])
    | matchers.FormattedString()
    | matchers.Annotation()
    | matchers.Decorator()
    | matchers.Parameters()
    | matchers.Assert()
    | matchers.Arg(keyword=matchers.Name("strict"))
)


class _MutantCollector(cst.CSTVisitor):
    """Collects the line number and the whole source of each mutant of the function bodies in `source`."""

    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, source):
        self.mutants = []
        self._source = source
        self._line_offsets = [0, *accumulate(map(len, source.splitlines(keepends=True)))]
        self._function_depth = 0

    def _add_mutant(self, node, replacement):
        span = self.get_metadata(PositionProvider, node)
        start = self._line_offsets[span.start.line - 1] + span.start.column
        end = self._line_offsets[span.end.line - 1] + span.end.column
        code = cst.Module([]).code_for_node(replacement)
        self.mutants.append((span.start.line, self._source[:start] + code + self._source[end:]))

    def on_visit(self, node):
        if isinstance(node, cst.FunctionDef):
            self._function_depth += 1
        if self._function_depth > 0:
            for node_type, operator in MUTATION_OPERATORS:
                if isinstance(node, node_type):
                    for replacement in operator(node):
                        self._add_mutant(node, replacement)
        return not matchers.matches(node, EXCLUDED_NODES)

    def on_leave(self, node):
        if isinstance(node, cst.FunctionDef):
            self._function_depth -= 1


def _generate_mutants(source):
    collector = _MutantCollector(source)
    MetadataWrapper(cst.parse_module(source)).visit(collector)
    return collector.mutants


def _describe_mutant(source, mutated_source):
    line_pairs = zip(source.splitlines(), mutated_source.splitlines(), strict=False)
    return next(f"{line.strip()}  =>  {mutated.strip()}" for line, mutated in line_pairs if line != mutated)


def _iter_nested_code_objects(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _iter_nested_code_objects(constant)


def _replace_function_code(functions, source):
    module_code = compile(source, "mutant", "exec")
    code_by_name = {code.co_qualname: code for code in _iter_nested_code_objects(module_code)}
    for function in functions:
        function.__code__ = code_by_name[function.__code__.co_qualname]
    for value in functions[0].__globals__.values():
        if hasattr(value, "cache_clear"):
            value.cache_clear()


def _run_until_failure(test_items):
    for index, item in enumerate(test_items[:SURVIVOR_EXIT_CODE]):
        if time.process_time() >= MAX_MUTANT_CPU_SECONDS:
            break
        if any(report.failed for report in runtestprotocol(item, log=False, nextitem=None)):
            return index
    return SURVIVOR_EXIT_CODE


def _find_killing_test(functions, source, test_items):
    """Return the id of the first of `test_items` that fails when `functions` run `source`, or None.

    A hang or a crash is attributed to the first test.
    """
    if not test_items:
        return None
    child_pid = os.fork()
    if child_pid == 0:
        exit_code = 0
        try:
            signal.setitimer(signal.ITIMER_PROF, MAX_MUTANT_CPU_SECONDS + 5 * MAX_TEST_CPU_SECONDS)
            _replace_function_code(functions, source)
            exit_code = _run_until_failure(test_items)
        finally:
            os._exit(exit_code)
    _, wait_status = os.waitpid(child_pid, 0)
    exit_code = os.waitstatus_to_exitcode(wait_status)
    return None if exit_code == SURVIVOR_EXIT_CODE else test_items[max(exit_code, 0)].nodeid


class MutationPlugin:
    """A pytest plugin that tests each mutant of `source_paths`, and appends its result to `log_path`."""

    def __init__(self, log_path, source_paths):
        self._log_path = log_path
        self._source_paths = source_paths
        entries = map(json.loads, log_path.read_text().splitlines()) if log_path.exists() else []
        self._killed_mutants = {(entry["file"], entry["mutant"]) for entry in entries if entry["killed_by"]}
        self._cpu_seconds_by_test = {}  # of the tests that pass on the original code
        self._items_by_id = {}

    def _measure_coverage(self, test_items):
        tracer = coverage.Coverage(data_file=None, include=[str(path) for path in self._source_paths])
        tracer.set_option("run:core", "ctrace")  # the default, `sys.monitoring`, loses per-test contexts
        tracer.start()
        for item, next_item in zip(test_items, [*test_items[1:], None], strict=True):
            tracer.switch_context(item.nodeid)
            start_time = time.process_time()
            if all(report.passed for report in runtestprotocol(item, log=False, nextitem=next_item)):
                self._cpu_seconds_by_test[item.nodeid] = time.process_time() - start_time
        tracer.stop()
        return tracer.get_data()

    def pytest_runtestloop(self, session):
        """Replace pytest's loop: measure the coverage of the tests in `session`, then test the mutants."""
        self._items_by_id = {item.nodeid: item for item in session.items}
        coverage_data = self._measure_coverage(session.items)
        session.config.option.tbstyle = "no"
        named_functions = [
            value
            for value in gc.get_objects()
            if isinstance(value, FunctionType) and "<" not in value.__code__.co_qualname
        ]
        gc.freeze()  # otherwise a collection in each fork would copy the heap
        for path in self._source_paths:
            file_name = str(path.resolve())
            functions = [
                function for function in named_functions if function.__code__.co_filename == file_name
            ]
            self._test_file_mutants(path, functions, coverage_data.contexts_by_lineno(file_name))
        return True

    def _rank_tests(self, line_number, tests_by_line, kill_counts_by_line):
        """Return the fast tests that cover `line_number`, ordered by likelihood of a kill per CPU second."""
        # Coverage may attribute a multiline statement to an earlier line.
        covered_line = next((line for line in range(line_number, 0, -1) if tests_by_line.get(line)), None)
        test_ids = [
            test_id
            for test_id in tests_by_line.get(covered_line, ())
            if self._cpu_seconds_by_test.get(test_id, float("inf")) < MAX_TEST_CPU_SECONDS
        ]
        # A test is relevant if few others cover the nearby lines, or if it killed a mutant there.
        relevance = defaultdict(float)
        for line in range(line_number - 4, line_number + 9):
            for test_id in tests_by_line.get(line, ()):
                relevance[test_id] += (
                    1 / len(tests_by_line[line]) ** 2 + kill_counts_by_line[line][test_id] / 9
                )
        test_ids.sort(key=lambda test_id: -(relevance[test_id] + 0.003) / self._cpu_seconds_by_test[test_id])
        return [self._items_by_id[test_id] for test_id in test_ids]

    def _test_file_mutants(self, path, functions, tests_by_line):
        source = path.read_text()
        covering_ids = set().union(*tests_by_line.values()) & self._cpu_seconds_by_test.keys()
        covering_items = [self._items_by_id[test_id] for test_id in sorted(covering_ids)]
        failed_test_id = _find_killing_test(functions, source, covering_items)
        assert failed_test_id is None, f"{failed_test_id} fails on the unmodified {path}"
        kill_counts_by_line = defaultdict(Counter)
        for line_number, mutated_source in _generate_mutants(source):
            description = _describe_mutant(source, mutated_source)
            if (str(path), description) in self._killed_mutants:
                continue
            test_items = self._rank_tests(line_number, tests_by_line, kill_counts_by_line)
            test_id = _find_killing_test(functions, mutated_source, test_items)
            kill_counts_by_line[line_number][test_id] += 1
            entry = {"file": str(path), "line": line_number, "mutant": description, "killed_by": test_id}
            with self._log_path.open("a") as stream:
                print(json.dumps(entry), file=stream)


if __name__ == "__main__":
    plugin = MutationPlugin(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
    pytest.main(["-q", "-p", "no:cacheprovider", "-k", TEST_FILTER, *TEST_PATHS], [plugin])
