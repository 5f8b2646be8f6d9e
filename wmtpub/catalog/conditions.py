"""The columns of a table of conditions: measured values against their thresholds."""

from collections.abc import Callable, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.entries import CatalogColumn, build_column, build_text_column
from wmtpub.catalog.statements import build_statement
from wmtpub.model.results import ComparisonResultTraceDict, ConditionDict


def build_condition_columns(
    conditions: Sequence[ConditionDict | ComparisonResultTraceDict], format_result: Callable[[bool], str]
) -> list[CatalogColumn]:
    """Build the columns for the label, value, requirement and result of `conditions`.

    `format_result` formats whether each passed. The key of a label is "condition." and the condition's name.
    """
    labels = [build_statement(f"condition.{condition['name']}") for condition in conditions]
    requirements = [
        formats.format_requirement(condition["comparison"], condition["threshold"])
        for condition in conditions
    ]
    return [
        build_text_column("condition", labels),
        build_column("value", formats.format_short_decimal, (condition["value"] for condition in conditions)),
        build_text_column("requirement", requirements),
        build_column("passed", format_result, (condition["passed"] for condition in conditions)),
    ]
