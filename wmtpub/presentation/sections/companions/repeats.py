"""Repeated attempts: pass@k, pass^k, and the standard errors from reruns and from task sampling."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.companions.repeats import (
    compute_common_k,
    get_pass_at_one,
    list_candidates_with_curves,
    list_points_at_common_k,
)
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.model.results import RepeatResultCandidateCurveDict, RepeatResultCandidateDict, RepeatResultDict
from wmtpub.presentation.blocks import Block
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView, build_collapsed_group
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart

_RATES_WORDING = {
    "pass_at_one": "pass@1",
    "pass_at_k": "Oracle {measure}",
    "pass_all_k": "{measure}",
    "always": "Tasks always passed",
    "sometimes": "Sometimes",
    "never": "Never",
}
_CURVES_WORDING = {
    "k": "k",
    "tasks": "Tasks with k attempts",
    "pass_at_k": "Oracle pass@k",
    "pass_all_k": "pass^k",
}
_VARIABILITY_WORDING = {
    "runs": "Runs",
    "lowest": "Lowest run",
    "highest": "Highest run",
    "span": "Span",
    "run_deviation": "Deviation of a run",
    "rerun_error": "Error from reruns",
    "task_error": "Error from tasks",
    "total_error": "Both",
}


def _build_estimate(
    candidate: RepeatResultCandidateDict, point: RepeatResultCandidateCurveDict
) -> ChartEstimate:
    pass_at_one = get_pass_at_one(candidate)
    rates = (point["all"], pass_at_one, point["any"])
    estimate_text = " \N{MIDDLE DOT} ".join(formats.format_fixed(rate, decimals=1) for rate in rates)
    return ChartEstimate(candidate["id"], pass_at_one, (point["all"], point["any"]), estimate_text)


def _iter_rate_blocks(analysis: AnalysisView, repeat_result: RepeatResultDict) -> Iterator[Block]:
    candidates = list_candidates_with_curves(repeat_result)
    if not candidates:
        return
    points = list_points_at_common_k(candidates)
    common_k = compute_common_k(candidates)
    pass_criterion = "has full marks" if repeat_result["success"] == "passed" else "is acceptable"
    rates_table = analysis.present_table(
        MAIN_TABLE,
        f"Once, at best and every time in {common_k} attempts",
        _RATES_WORDING,
        f"A row passes if it {pass_criterion}. Oracle pass@k needs one pass in k attempts, and pass^k "
        "needs all. The hidden tests pick the oracle's attempt, so a workflow that retries will get less.",
    )
    yield from analysis.iter_figure_and_table(
        rates_table,
        "Every time, once and at best",
        build_interval_chart("Percent of tasks", map(_build_estimate, candidates, points, strict=True)),
        f"The dot is pass@1. Its line runs from pass^{common_k} to oracle pass@{common_k}, and is not an "
        "interval.",
    )
    note = "A task with fewer than k attempts counts with those that it has. Families weigh as in the mean."
    yield build_collapsed_group(analysis.present_table("curves", "For each k", _CURVES_WORDING, note))


def _iter_repeat_blocks(view: BundleView) -> Iterator[Block]:
    for repeat_result in view.results.get("repeats") or ():
        analysis = AnalysisView(view, "repeats", repeat_result["role"])
        yield from _iter_rate_blocks(analysis, repeat_result)
        yield analysis.present_table(
            "noise",
            "Noise from reruns, and from the choice of tasks",
            _VARIABILITY_WORDING,
            "A run is one repetition of every task; a source that gives only counts has none. The last three "
            "columns are standard errors of the mean. More repetitions shrink the first; only more tasks "
            "shrink the second.",
        )


REPEATS_SECTION = SectionDefinition("repeats", "Repeated attempts", _iter_repeat_blocks, ("repeats",))
