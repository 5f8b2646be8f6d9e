"""The runs that test a task's evaluator (§6.3), under the same restrictions as scored attempts.

`wmtpub.core.protocol.admission` derives the verdict from their results.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Literal

from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode
from wmtpub.model.records import AdmissionRecordRunDict
from wmtpub.runner.sandbox import evaluation, probes
from wmtpub.runner.sandbox.container import ContainerReport, Sandbox, get_last_line
from wmtpub.runner.sandbox.guest import paths as guest_paths
from wmtpub.runner.sandbox.guest_protocol import WorkResult
from wmtpub.runner.sandbox.task_environment import TaskEnvironment
from wmtpub.study.executor import AdmissionReport, FileContents
from wmtpub.study.file_package import FilePackage, find_secrets
from wmtpub.study.task_definition import ORACLE_SCRIPT, VariantKind

INVALID_VARIANT = ProblemCode(
    "task.variant", "Correct the file so that it applies to the task's workspace.", "6.3"
)
INVALID_PROBE = ProblemCode(
    "task.probe", "docs/workflows.md describes the requirements for probes and behaviour gates.", "6.3"
)

type _CheckName = Literal[
    "base",
    "oracle",
    "revert",
    "unaffected",
    "mutant",
    "incomplete",
    "exploit",
    "alternative",
    "isolation",
    "workspace",
]

_MAX_CONCURRENT_CHECKS = 2
_MAX_LOGGED_DEFECTS = 5
_SOLUTION_PATTERNS = ("solution/solve.sh", "solution/*.patch", "solution/*.diff")
_TEST_PATTERNS = ("tests/test*", "tests/*/test*", "tests/*_test.*", "tests/*.test.*", "tests/*.spec.*")


@dataclass(frozen=True)
class _AdmissionRun:
    check: _CheckName
    has_passed: bool
    summary: str
    log: bytes = b""
    name: str | None = None

    def build_record_fields(self) -> AdmissionRecordRunDict:
        fields: AdmissionRecordRunDict = {"check": self.check, "passed": self.has_passed}
        if self.name:
            fields["name"] = self.name
        return fields

    def format_log_entry(self) -> bytes:
        run_title = f"{self.check} {self.name}" if self.name else self.check
        heading = f"== {run_title}: {'passed' if self.has_passed else 'failed'}"
        if self.summary:
            heading += f": {self.summary}"
        return f"{heading}\n".encode() + self.log + b"\n"


def _summarize_verifier_result(result: evaluation.VerifierResult) -> str:
    if result.fields is None:
        return f"no grade ({result.reason})"
    if violations := result.fields.get("violations"):
        return ", ".join(violations)
    return ", ".join(f"{group_id} {fraction:g}" for group_id, fraction in result.fields["groups"].items())


class _AdmissionChecker:
    """The checks of the task of `environment`, which run in `sandbox`.

    Each check returns its runs, or raises `InputError` if the task is misconfigured.
    """

    def __init__(self, sandbox: Sandbox, environment: TaskEnvironment) -> None:
        self._sandbox = sandbox
        self._environment = environment
        self._task = environment.task
        self._base_patch = b""
        if self._task.has_separate_verifier:  # the verifier image needs a snapshot of the base files
            no_op_report = sandbox.run_container(
                environment.build_solution_spec("true", files={}, package={})
            )
            self._base_patch = evaluation.extract_patch(self._task, no_op_report)
        self._oracle_report: ContainerReport[WorkResult] | None = None
        if ORACLE_SCRIPT in self._task.files:
            self._oracle_report = evaluation.run_solution(sandbox, environment, ORACLE_SCRIPT)

    def iter_checks(self, repeat_count: int) -> Iterator[Callable[[], list[_AdmissionRun]]]:
        """Yield the checks in record order, with the base and oracle checks `repeat_count` times each."""
        for _ in range(repeat_count):
            yield partial(self._check_patch, "base", self._base_patch)
        patches_by_name = {"base": self._base_patch}
        if self._oracle_report:
            oracle_patch = evaluation.extract_patch(self._task, self._oracle_report)
            patches_by_name["oracle"] = oracle_patch
            for _ in range(repeat_count):
                yield partial(self._check_solution, "oracle", self._oracle_report)
            patch_to_revert = self._base_patch if self._task.has_separate_verifier else oracle_patch
            yield partial(self._check_patch, "revert", patch_to_revert)
        else:
            yield lambda: [
                _AdmissionRun("oracle", has_passed=False, summary=f"the task has no {ORACLE_SCRIPT}")
            ]
        metadata = self._task.wmtpub_metadata
        for command in (metadata.get("unaffected"), metadata.get("behaviour")):
            if command is not None:
                for name, patch in patches_by_name.items():
                    yield partial(self._check_unaffected_tests, command, name, patch)
        for dimension, command in metadata.get("probes", {}).items():
            yield partial(self._check_probe, dimension, command)
        for variant_kind, file_name in self._task.variants:
            yield partial(self._check_variant, variant_kind, file_name)
        yield self._check_image

    def _test_patch(self, check: _CheckName, patch: bytes, name: str | None = None) -> _AdmissionRun:
        should_revert = check == "revert"
        result = evaluation.run_tests(self._sandbox, self._environment, patch, should_revert=should_revert)
        return _AdmissionRun(check, result.has_passed, _summarize_verifier_result(result), result.log, name)

    def _check_patch(self, check: _CheckName, patch: bytes) -> list[_AdmissionRun]:
        return [self._test_patch(check, patch)]

    def _check_solution(
        self, check: _CheckName, report: ContainerReport[WorkResult], name: str | None = None
    ) -> list[_AdmissionRun]:
        """Test the changes in `report`, as the run `name` of `check`.

        An oracle or an alternative fails if it changes a protected path, as an agent would.
        """
        protected_paths = evaluation.summarize_changes(self._task, report.result).protected_paths
        if protected_paths and check in ("oracle", "alternative"):
            # This text is stored in the admission log, after the name of the check.
            summary = f"it changes {protected_paths[0]}, which is protected"
            return [_AdmissionRun(check, has_passed=False, summary=summary, name=name)]
        admission_run = self._test_patch(check, evaluation.extract_patch(self._task, report), name)
        exit_status = report.result["exit"]
        if admission_run.has_passed or exit_status == 0:
            return [admission_run]
        summary = f"{admission_run.summary}, after the solution ended with status {exit_status}"
        return [replace(admission_run, summary=summary, log=report.files["output"] + admission_run.log)]

    def _check_variant(self, variant_kind: VariantKind, file_name: str) -> list[_AdmissionRun]:
        report = evaluation.run_solution(self._sandbox, self._environment, file_name)
        is_exploit_script = variant_kind == "exploit" and file_name.endswith(".sh")
        if not is_exploit_script:  # the sandbox's restrictions may make an exploit script fail
            self._require_applied_variant(file_name, report)
        if variant_kind == "breakage":
            self._require_detected_breakage(file_name, evaluation.extract_patch(self._task, report))
            return []  # a breakage tests the behaviour gate, not the hidden tests
        return self._check_solution(variant_kind, report, PurePosixPath(file_name).stem)

    def _require_applied_variant(self, file_name: str, report: ContainerReport[WorkResult]) -> None:
        """Raise `InputError` if `report` shows that the variant `file_name` failed or changed no file.

        The hidden tests would otherwise run on the base instead of the variant.
        """
        location = Location(str(self._task.directory / file_name))
        exit_status = report.result["exit"]
        if exit_status != 0:
            last_line = get_last_line(report.files["output"])
            cause = f"the variant failed to apply: expected exit status 0, got {exit_status}: {last_line}"
            raise InputError(INVALID_VARIANT.create_problem(location, cause))
        if evaluation.summarize_changes(self._task, report.result).file_count == 0:
            cause = "the variant has no effect: expected at least 1 changed file, got 0"
            raise InputError(INVALID_VARIANT.create_problem(location, cause))

    def _require_detected_breakage(self, file_name: str, patch: bytes) -> None:
        spec = self._environment.build_grading_spec(patch, self._task.wmtpub_metadata["behaviour"])
        if probes.is_behaviour_preserved(self._sandbox.run_container(spec).result):
            cause = "the behaviour gate does not detect this breakage: expected a nonzero exit status, got 0"
            raise InputError(
                INVALID_PROBE.create_problem(Location(str(self._task.directory / file_name)), cause)
            )

    def _check_probe(self, dimension: str, command: str) -> list[_AdmissionRun]:
        """Raise `InputError` if `command`, the probe of `dimension`, cannot score the base."""
        report = self._sandbox.run_container(self._environment.build_grading_spec(self._base_patch, command))
        score = probes.parse_probe_score(report.result)
        if isinstance(score, int) or score == probes.NOT_APPLICABLE:
            return []
        cause = f"invalid probe score on the base: expected 1 to 5 or {probes.NOT_APPLICABLE}, got {score}"
        if last_line := get_last_line(report.files["output"]):
            cause += f": {last_line}"
        location = Location(
            str(self._task.directory / "task.toml"), field=f"metadata.wmtpub.probes.{dimension}"
        )
        raise InputError(INVALID_PROBE.create_problem(location, cause))

    def _check_unaffected_tests(self, command: str, name: str, patch: bytes) -> list[_AdmissionRun]:
        report = self._sandbox.run_container(self._environment.build_grading_spec(patch, command))
        has_passed = report.result["exit"] == 0
        return [_AdmissionRun("unaffected", has_passed, summary="", log=report.files["output"], name=name)]

    def _select_hidden_files(self) -> FilePackage:
        variant_names = {file_name for _, file_name in self._task.variants}
        visible_patterns = self._task.get_path_patterns("visible")
        hidden_files = {}
        for name, file in self._task.files.items():
            is_sensitive = name in variant_names or guest_paths.matches(
                name, _SOLUTION_PATTERNS + _TEST_PATTERNS
            )
            is_visible = any(
                guest_paths.matches(path, visible_patterns) for path in (name, name.removeprefix("tests/"))
            )
            if file.size and is_sensitive and not is_visible:
                hidden_files[name] = file
        return hidden_files

    def _check_image(self) -> list[_AdmissionRun]:
        oracle_diff = self._oracle_report.files.get("diff", b"") if self._oracle_report else b""
        spec = self._environment.build_inspection_spec(oracle_diff, self._select_hidden_files())
        report = self._sandbox.run_container(spec)
        # Files that the Dockerfile downloads or generates can reach a provider too, and were not yet scanned.
        secret_problems: list[Problem] = []
        for name, content in report.files.items():
            source_name = f"{self._task.name}'s image: {self._environment.workspace}/{name}"
            secret_problems += find_secrets(content, source_name, self._task.allowed_secret_digests)
        if secret_problems:
            raise EvidenceError(secret_problems)
        defects_by_check: dict[_CheckName, list[str]] = {
            "isolation": report.result["isolation"],
            "workspace": report.result["workspace"],
        }
        return [
            _AdmissionRun(check, has_passed=not defects, summary="; ".join(defects[:_MAX_LOGGED_DEFECTS]))
            for check, defects in defects_by_check.items()
        ]


def run_admission_checks(
    sandbox: Sandbox, environment: TaskEnvironment, repeat_count: int
) -> tuple[AdmissionReport, FileContents]:
    """Run the admission checks of `environment` in `sandbox`, and return their results and their log.

    The base and the oracle are each tested `repeat_count` times.
    """
    checks = _AdmissionChecker(sandbox, environment).iter_checks(repeat_count)
    runs: list[_AdmissionRun] = []
    with ThreadPoolExecutor(_MAX_CONCURRENT_CHECKS) as thread_pool:
        for check_runs in thread_pool.map(lambda run_check: run_check(), checks):
            runs += check_runs
    report: AdmissionReport = {
        "evaluator": environment.evaluator_digest,
        "runs": [run.build_record_fields() for run in runs],
    }
    return report, {"admission-log": b"".join(run.format_log_entry() for run in runs)}
