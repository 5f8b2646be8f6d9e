"""The means and counts of a role's finalists, which the decision page and the candidates page share."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import find_role_result
from wmtpub.catalog.sections.estimates import iter_candidate_values
from wmtpub.model.results import CandidateResultDict
from wmtpub.presentation.blocks import Block, Figure, Table
from wmtpub.presentation.bundle_view import BundleView
from wmtpub.presentation.charts import ChartEstimate, IntervalChart
from wmtpub.presentation.wording import Wording

INTERVAL_WORDING: Wording = {"interval_low": "Interval from", "interval_high": "to"}
SUMMARY_WORDING: Wording = {
    "mean": "Mean",
    **INTERVAL_WORDING,
    "passed": "Passed",
    "assigned": "Assigned",
    "scored": "Scored",
    "failed": "Failed",
    "invalid": "Invalid",
    "missing": "Missing",
    "observed_mean": "Observed mean",
}
COUNTS_NOTE = (
    "Each assigned row is scored, failed, invalid or missing; passed rows have full marks. The mean counts "
    "failed and missing rows as 0 and leaves invalid ones out. The observed mean also leaves out the missing."
)

_COUNTS_WORDING = {"candidate": "Candidate", "control": "Control", **SUMMARY_WORDING}


def present_counts_table(view: BundleView, role: str, name: str, title: str) -> Table:
    """Present the table of means and counts named `name` for `role` in `view`, with the caption `title`."""
    return view.present_table(
        view.qualify_name(role, name),
        view.qualify_title(role, title),
        _COUNTS_WORDING,
        COUNTS_NOTE,
        links={"candidate": view.get_candidate_link},
    )


def _iter_chart_estimates(
    view: BundleView, candidates: Sequence[CandidateResultDict]
) -> Iterator[ChartEstimate]:
    for candidate in candidates:
        if candidate["mean"] is None:
            continue
        estimate_text = formats.format_fixed(candidate["mean"], decimals=1)
        if view.has_binary_scores:
            estimate_text += f" ({candidate['rows']['passed']:,}/{candidate['rows']['assigned']:,})"
        yield ChartEstimate(
            candidate["id"],
            candidate["mean"],
            candidate["interval"],
            estimate_text,
            is_muted=candidate["control"],
        )


def _list_group_spans(
    view: BundleView, role: str, estimates: Sequence[ChartEstimate]
) -> list[tuple[int, int]]:
    all_pairs = find_role_result(view.results["field"], role)
    if all_pairs is None:
        return []
    index_by_candidate = {estimate.label: index for index, estimate in enumerate(estimates)}
    group_spans = []
    for group in all_pairs["groups"]:
        row_indexes = [
            index_by_candidate[candidate] for candidate in group if candidate in index_by_candidate
        ]
        if len(row_indexes) > 1:
            first_index, *_, last_index = row_indexes
            group_spans.append((first_index, last_index))
    return group_spans


def _build_figure(view: BundleView, role: str, estimates: Sequence[ChartEstimate], table_name: str) -> Figure:
    group_spans = _list_group_spans(view, role, estimates)
    note = f"Each mean with its {view.confidence_level} descriptive interval over task families."
    if view.has_binary_scores:
        note += " In brackets, the rows passed out of those assigned."
    if group_spans:
        note += " A bar on the right joins candidates that the data cannot tell apart."
    if find_role_result(view.results["comparisons"], role):
        note += " The decision rests on the calibrated interval of the difference, not on these."
    chart = IntervalChart("Mean score, out of 100", estimates, groups=group_spans)
    return Figure(
        view.qualify_name(role, "estimates"), view.qualify_title(role, "Estimates"), chart, note, table_name
    )


def iter_estimate_blocks(view: BundleView, role: str) -> Iterator[Block]:
    """Yield the figure, the table and the values of the finalists of `role` in `view`."""
    candidates = view.list_finalist_results(role)
    table = present_counts_table(view, role, "candidates", "Means and counts")
    if estimates := list(_iter_chart_estimates(view, candidates)):
        yield _build_figure(view, role, estimates, table.name)
    yield table
    for candidate in candidates:
        yield from view.present_values(iter_candidate_values(view, candidate))
