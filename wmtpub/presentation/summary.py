"""The summary of a bundle's results: each decision as a sentence, a small table and remarks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from wmtpub.catalog.bundle_data import find_role_result
from wmtpub.catalog.sections.estimates import RowSummary
from wmtpub.core.protocol.plan import DEFAULT_ROLE
from wmtpub.model.results import (
    CandidateResultDict,
    FieldResultDict,
    ScreeningResultDict,
    WorkflowResultDict,
    WorkflowResultStratumStepDict,
)
from wmtpub.presentation import companion_summary, sentences
from wmtpub.presentation.sentences import ReadableComparisonDict, ReadableResultsDict
from wmtpub.presentation.source_sentences import iter_headline_sentences, iter_rater_sentences
from wmtpub.presentation.summary_section import SummarySection, format_number_cell
from wmtpub.util.text import format_count_with_noun
from wmtpub.verify.evidence_descriptions import format_threshold_departure

_STATUS_COUNT_KEYS: Final = ("scored", "failed", "invalid", "missing")
# A lower cost is formatted with two significant digits instead of two decimals.
_MIN_FIXED_POINT_COST = 0.1


def _format_cost(cost: float | None) -> str:
    if cost is None:
        return "-"
    return f"{cost:.2f}" if cost >= _MIN_FIXED_POINT_COST else f"{cost:.2g}"


def _build_table(
    results: ReadableResultsDict,
    row_names: Sequence[str],
    summaries: Sequence[RowSummary],
    extra_columns: Mapping[str, Sequence[str]],
) -> tuple[list[str], list[tuple[str, ...]]]:
    """Return the header and the rows of a table of `summaries`, labelled with `row_names`.

    The profile of `results` selects the success and cost columns. `extra_columns` maps titles to cells.
    An extra column is appended only if it contains a non-empty cell.
    """
    columns: dict[str, Sequence[str]] = {
        "candidate": row_names,
        "mean": [format_number_cell(summary["mean"]) for summary in summaries],
    }
    if any(summary["rows"]["missing"] for summary in summaries):
        columns["observed"] = [format_number_cell(summary["observed_mean"]) for summary in summaries]

    # Under the reference profile's rubric, a score of 100 is rare, so success is an acceptable patch.
    if results["evidence"]["profile"] == "reference":
        success_title = "acceptable"
        success_counts = [summary["reliability"]["acceptable"] for summary in summaries]
        cost_title = "$/attempt"
        costs = [summary["economics"]["cost_per_attempt"] for summary in summaries]
    else:
        success_title = "passed"
        success_counts = [summary["rows"]["passed"] for summary in summaries]
        cost_title = "$/pass"
        costs = [summary["economics"]["cost_per_pass"] for summary in summaries]
    columns[success_title] = [
        f"{success_count}/{summary['rows']['assigned']}"
        for success_count, summary in zip(success_counts, summaries, strict=True)
    ]
    for status in _STATUS_COUNT_KEYS:
        columns[status] = [str(summary["rows"][status]) for summary in summaries]
    if any(costs):
        columns[cost_title] = [_format_cost(cost) for cost in costs]
    columns |= {title: cells for title, cells in extra_columns.items() if any(cells)}
    return list(columns), list(zip(*columns.values(), strict=True))


def _prefix_role(role: str, text: str) -> str:
    return text if role == DEFAULT_ROLE else f"[{role}] {text}"


def _iter_comparison_remarks(comparison: ReadableComparisonDict) -> Iterator[str]:
    if comparison["indicated"] != comparison["decision"]:
        yield f"Taken at face value, the interval would indicate: {comparison['indicated']}."
    yield from comparison["reasons"]
    task_comparison = comparison["tasks"]
    if task_comparison["shared"]:
        won_task_count_text = format_count_with_noun(task_comparison["high_ahead"], "task")
        yield (
            f"{comparison['high']} is ahead on {won_task_count_text} and "
            f"{comparison['low']} on {task_comparison['low_ahead']:,}, of {task_comparison['shared']:,} "
            f"(exact paired test, p {task_comparison['exact_p']:.3g})."
        )
    if clustered_estimate := comparison["by_repository"]:
        lower_bound, upper_bound = clustered_estimate["interval"]
        yield (
            f"Clustered by {clustered_estimate['repositories']:,} repositories, the interval is "
            f"{lower_bound:.2f} to {upper_bound:.2f}."
        )


def _format_group_ranges(all_pairs: FieldResultDict) -> list[str]:
    """Return the range of consecutive group numbers of each candidate in `all_pairs`."""
    numbers_by_candidate: dict[str, list[int]] = {candidate: [] for candidate in all_pairs["candidates"]}
    for group_number, group in enumerate(all_pairs["groups"], 1):
        for candidate in group:
            numbers_by_candidate[candidate].append(group_number)
    return [
        f"{min(group_numbers)}-{max(group_numbers)}" if len(group_numbers) > 1 else str(min(group_numbers))
        for group_numbers in numbers_by_candidate.values()
    ]


def _format_gate_result(candidate: CandidateResultDict) -> str:
    if candidate["control"]:
        return "control"
    if not candidate["gates"]:
        return ""
    return "pass" if candidate["eligible"] else "fail"


def _summarize_final_stage(results: ReadableResultsDict, role: str) -> SummarySection:
    candidates = [candidate for candidate in results["candidates"] if candidate["role"] == role]
    group_ranges = []
    remarks = []
    if comparison := find_role_result(results["comparisons"], role):
        sentence = comparison["sentence"]
        remarks = list(_iter_comparison_remarks(comparison))
        pair = (comparison["high"], comparison["low"])
        candidates = [
            candidate for candidate in candidates if candidate["control"] or candidate["id"] in pair
        ]
    elif all_pairs := find_role_result(results["field"], role):
        sentence = sentences.format_all_pairs_sentence(all_pairs, results["registration"])
        group_ranges = _format_group_ranges(all_pairs)
        remarks = [
            "Candidates that share a group cannot be told apart, by paired tests with Holm's adjustment.",
            "For a decision, import again with --pair A B.",
        ]
    else:
        sentence = "No decision: the final stage has no pair of candidates to compare."
    extra_columns = {
        "gates": [_format_gate_result(candidate) for candidate in candidates],
        "group": group_ranges,
    }
    header, rows = _build_table(
        results, [candidate["id"] for candidate in candidates], candidates, extra_columns
    )
    return SummarySection(_prefix_role(role, sentence), header, rows, remarks)


def _summarize_screening(results: ReadableResultsDict, screening: ScreeningResultDict) -> SummarySection:
    sentence = _prefix_role(screening["role"], sentences.format_screening_sentence(screening))
    has_final = find_role_result(results["candidates"], screening["role"]) is not None
    if has_final and screening["outcome"] == "advanced":
        return SummarySection(sentence)
    candidates = screening["candidates"]
    extra_columns = {"barred": [", ".join(candidate["barred"]) for candidate in candidates]}
    header, rows = _build_table(
        results, [candidate["id"] for candidate in candidates], candidates, extra_columns
    )
    return SummarySection(sentence, header, rows)


def _format_step_remark(worker: str, step: WorkflowResultStratumStepDict) -> str:
    if step["passed"]:
        verdict = "passes"
    elif step["indicated"]:
        verdict = "is not calibrated"
    else:
        verdict = "does not pass"
    lower_bound, upper_bound = step["interval"]
    return (
        f"{worker}: the {step['name']} step {verdict}, with {step['difference']:+.2f} points "
        f"({lower_bound:.2f} to {upper_bound:.2f}), completion {step['completion']:+.1f} "
        f"and {format_count_with_noun(step['severe_defects'], 'severe defect')}."
    )


def _summarize_workflow(results: ReadableResultsDict, workflow: WorkflowResultDict) -> SummarySection:
    arm_names = []
    arms = []
    remarks = []
    for stratum in workflow["strata"]:
        worker = _prefix_role(stratum["role"], stratum["worker"])
        arm_names += [f"{worker}, arm {arm['arm']}" for arm in stratum["arms"]]
        arms += stratum["arms"]
        remarks += [_format_step_remark(worker, step) for step in stratum["steps"]]
    header, rows = _build_table(results, arm_names, arms, extra_columns={})
    sentence = sentences.format_workflow_sentence(workflow, results["registration"])
    return SummarySection(sentence, header, rows, remarks)


def _summarize_stages(results: ReadableResultsDict) -> SummarySection:
    stages_text = ", ".join(
        f"{stage['stage']} ({format_count_with_noun(stage['rows']['assigned'], 'row')})"
        for stage in results["evidence"]["stages"]
    )
    return SummarySection(
        f"No decision: the bundle has no final stage. The bundle contains: {stages_text or 'no rows'}."
    )


def _iter_warnings(results: ReadableResultsDict) -> Iterator[str]:
    evidence = results["evidence"]
    if evidence["synthetic"] or evidence["scripted"]:
        yield "These results are synthetic."
    if "fresh-final" in evidence["lacks"]:
        yield "The final reuses tasks of an earlier stage, so it is not an independent confirmation (§7.5)."
    yield from iter_headline_sentences(results.get("headlines"))
    yield from iter_rater_sentences(results.get("raters"))
    yield from companion_summary.iter_companion_warnings(results)
    yield from map(format_threshold_departure, evidence["departures"])


def build_summary_sections(results: ReadableResultsDict) -> list[SummarySection]:
    """Build a section for each finding in `results`, then one for each warning."""
    # `dict.fromkeys` removes duplicates and preserves the order.
    roles = dict.fromkeys(candidate["role"] for candidate in results["candidates"])
    sections = [_summarize_final_stage(results, role) for role in roles]
    sections += [_summarize_screening(results, screening) for screening in results["screening"]]
    if results["workflow"]:
        sections.append(_summarize_workflow(results, results["workflow"]))
    for role, section in companion_summary.iter_role_sections(results):
        sections.append(section._replace(sentence=_prefix_role(role, section.sentence)))
    if not sections:
        sections.append(_summarize_stages(results))
    return sections + [SummarySection(warning) for warning in _iter_warnings(results)]
