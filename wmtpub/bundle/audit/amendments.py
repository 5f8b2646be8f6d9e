"""Checks that each non-default threshold is set by an amendment that precedes the freeze (§8.3)."""

from collections.abc import Iterator

from wmtpub.core.analysis import registry
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.record import PLAN_PATH, get_timestamp_date
from wmtpub.util.text import format_truncated_list

UNAMENDED_THRESHOLD = ProblemCode(
    "threshold.unamended",
    "Add the change to `amendments`, with its date, owner, rationale, consequence, units and sensitivity.",
    "8.3",
)
LATE_AMENDMENT = ProblemCode("threshold.late", "Record each amendment before the confirmatory freeze.", "8.3")


def _check_thresholds(record_index: RecordIndex) -> Iterator[Problem]:
    plan = record_index.plan
    amended_values: dict[str, object] = {}
    for amendment in record_index.get_records(record_types.AMENDMENT):
        amended_values.update(amendment.fields["changes"])
    actual_values = plan.thresholds.to_numbers()
    version = registry.get_pinned_version(plan)
    non_default_values = version.defaults.find_departures(plan)
    for key in sorted({*non_default_values, *amended_values}):
        if key not in amended_values:
            expected = f"the default of the {plan.profile} profile"
        elif amended_values[key] != actual_values[key]:
            expected = f"the amended value {amended_values[key]}"
        else:
            continue
        yield UNAMENDED_THRESHOLD.create_problem(
            Location(PLAN_PATH, field=f"thresholds.{key}"),
            f"unamended value of `{key}`: expected {expected}, got {actual_values[key]}",
        )


def check_amendments(record_index: RecordIndex) -> Iterator[Problem]:
    """Yield the unamended thresholds of the plan in `record_index`, and its incomplete or late amendments."""
    yield from _check_thresholds(record_index)
    freeze = record_index.find_freeze("confirmatory")
    for amendment in record_index.get_records(record_types.AMENDMENT):
        fields = amendment.fields
        if missing_keys := sorted(set(fields["changes"]) - set(fields["sensitivity"])):
            yield UNAMENDED_THRESHOLD.create_problem(
                amendment.get_location("sensitivity"),
                f"`sensitivity` specifies no other values for {format_truncated_list(missing_keys)}: "
                "expected an entry for each key of `changes`",
            )
        if freeze is None:
            continue
        freeze_date = get_timestamp_date(freeze.fields["at"])
        if amendment.line > freeze.line or fields["date"] > freeze_date:
            yield LATE_AMENDMENT.create_problem(
                amendment.get_location("date"),
                f"the amendment follows the confirmatory freeze: expected a line before {freeze.line} and "
                f"a date up to {freeze_date}, got line {amendment.line} and {fields['date']}",
            )
