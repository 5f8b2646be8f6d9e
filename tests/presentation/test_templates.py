"""Every template renders text that verifies, including the templates that no test bundle uses."""

import ast
import importlib
import itertools
import pkgutil
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path
from string import Formatter as TemplateParser

import pytest

from wmtpub import catalog, presentation
from wmtpub.catalog.statements import CANDIDATE_FIELD_NAMES, ColumnTitle, Statement
from wmtpub.presentation.wording import format_statement
from wmtpub.verify.fact_matching import NAME_CONNECTIVES, find_fact_mismatch

# By statement key (a glob) and field name, a regex for the keys of the statements that the field can contain.
NESTED_KEY_PATTERNS = {
    ("retrospective", "finding"): r"decision\..*|workflow\..*|field",
    ("decision.co_winners", "preference"): "preference",
    ("decision.inconclusive", "ranking"): r"ranking\..*",
    ("decision.inconclusive", "non_inferiority"): "non_inferiority",
    ("field", "top"): r"field\..*",
    ("unpaired", "means"): r"unpaired\.mean",
    ("unpaired.mean", "invalid"): r"unpaired\.invalid",
    ("contract.headline", "verdict"): r"verdict\..*",
    ("contract.headline", "retrospective"): r"contract\.retrospective",
    ("measure.*", "check"): "measure_check",
}
OPTIONAL_FIELD_NAMES = {"preference", "non_inferiority", "invalid", "retrospective", "check"}
# The fields that contain no candidate name, directly or in a nested statement.
NON_CANDIDATE_FIELD_NAMES = {
    "arm", "assigned", "attribute", "band", "check", "confidence", "count", "criterion", "difference",
    "dimension", "estimate", "families", "family_count", "interval", "judges", "level", "lower_bound",
    "margin", "mean", "measure", "name", "outcome", "passed", "policy", "repository", "retrospective", "role",
    "setting", "severity", "subset", "task_count", "upper_bound", "verdict",
}  # fmt: skip

MISMATCH_REMEDY = (
    "Reword the template, or extend wmtpub/verify/fact_matching.py: add a word next to a candidate name to "
    "NAME_CONNECTIVES, and a number in a title without facts to TITLE_NUMERIC_TOKENS. Any other number or "
    "verdict word must be a fact in the catalog. A field cannot have an affix such as 's."
)


def load_wordings():
    wordings = {}
    for module_info in pkgutil.walk_packages(presentation.__path__, "wmtpub.presentation."):
        for name, value in vars(importlib.import_module(module_info.name)).items():
            if name.endswith("_WORDING"):
                wordings[f"{module_info.name}.{name}"] = value
    return wordings


WORDINGS_BY_NAME = load_wordings()


def iter_calls(package):
    for path in Path(package.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call):
                yield path, node


def list_fields(template):
    """Return the name and the list separator of each field of `template`."""
    return [(name, separator) for _, name, separator, _ in TemplateParser().parse(template) if name]


def get_nested_key_pattern(key, field_name):
    for (key_glob, name), pattern in NESTED_KEY_PATTERNS.items():
        if name == field_name and fnmatchcase(key, key_glob):
            return pattern
    return None


def iter_sample_statements(key, wording):
    """Yield a statement for `key` with each combination of nested statements."""
    values_by_field = {}
    for name, separator in list_fields(wording[key]):
        if pattern := get_nested_key_pattern(key, name):
            nested_keys = [nested_key for nested_key in wording if re.fullmatch(pattern, nested_key)]
            assert nested_keys, f"no key matches {pattern}: update NESTED_KEY_PATTERNS"
            field_values = []
            for nested_key in nested_keys:
                field_values += iter_sample_statements(nested_key, wording)
            if name in OPTIONAL_FIELD_NAMES:
                field_values.append(None)
        else:
            assert name in CANDIDATE_FIELD_NAMES | NON_CANDIDATE_FIELD_NAMES, (
                f"unknown field {name} in the template {key}: add it to CANDIDATE_FIELD_NAMES in "
                "wmtpub/catalog/statements.py, or to NON_CANDIDATE_FIELD_NAMES or NESTED_KEY_PATTERNS here"
            )
            # The digit makes the fact a restricted token, which can only match at its own position.
            field_values = [f"{name}1"]
        values_by_field[name] = [[value, value] for value in field_values] if separator else field_values
    # A key without a dot is a column key, except for "no_scored_stage".
    statement_type = Statement if "." in key or key == "no_scored_stage" else ColumnTitle
    for field_values in itertools.product(*values_by_field.values()):
        yield statement_type(key, dict(zip(values_by_field, field_values, strict=True)))


def list_template_mismatches(wording):
    mismatches = []
    for key in wording:
        for statement in iter_sample_statements(key, wording):
            text = format_statement(statement, wording)
            if reason := find_fact_mismatch(text, statement):
                mismatches.append(f"template {key} renders {text!r}, where {reason}")
    return mismatches


def test_every_template_renders_text_that_verifies():
    mismatches = [
        f"{name}: {mismatch}"
        for name, wording in WORDINGS_BY_NAME.items()
        for mismatch in list_template_mismatches(wording)
    ]
    assert not mismatches, "\n".join([*mismatches, MISMATCH_REMEDY])


@pytest.mark.parametrize(
    "wording",
    [
        {"mean": "{candidate} overall"},
        {"mean": "{candidate}'s mean"},
        {"mean": "Top 10"},
        {"list": "{tied: plus }"},
        {"pool.all": "the winner"},
        {"field": "so {top}", "field.top_candidate": "{candidate}"},
    ],
)
def test_list_template_mismatches_reports_invalid_template(wording):
    assert list_template_mismatches(wording)


def test_every_template_has_field_order_of_catalog():
    orders_by_key = defaultdict(set)
    dynamic_key_orders = set()
    for _, call in iter_calls(catalog):
        if call.args and re.search("statement|column", ast.unparse(call.func)):
            field_order = tuple(keyword.arg for keyword in call.keywords)
            key = call.args[0]
            if isinstance(key, ast.Constant):
                orders_by_key[key.value].add(field_order)
            else:
                dynamic_key_orders.add(field_order)
    for name, wording in WORDINGS_BY_NAME.items():
        for key, template in wording.items():
            field_order = tuple(field_name for field_name, _ in list_fields(template))
            # A helper function may add fields to a call that has no keyword arguments.
            has_keyword_fields = any(orders_by_key[key])
            expected_orders = orders_by_key[key] if has_keyword_fields else dynamic_key_orders
            assert field_order in expected_orders | orders_by_key[key], (
                f"{name}[{key!r}]: expected the fields of its catalog entry in order, got {field_order}"
            )


def test_every_rendered_wording_is_module_level_constant():
    wording_index_by_method = {"present_table": 2, "present_sentence": 1, "present_value": 1}
    for path, call in iter_calls(presentation):
        wording_index = wording_index_by_method.get(getattr(call.func, "attr", None))
        # `AnalysisView` only forwards the wording of its callers.
        if wording_index is not None and wording_index < len(call.args) and path.name != "analysis_view.py":
            assert re.fullmatch(r"[\w.]+_WORDING", ast.unparse(call.args[wording_index])), (
                f"{path}:{call.lineno}: pass a module-level `*_WORDING` constant, which these tests check"
            )


def test_name_connectives_exclude_negations():
    assert NAME_CONNECTIVES.isdisjoint({"no", "not", "never"})
