"""The sections and warnings that the companion analyses add to the terminal and Markdown summaries."""

from collections.abc import Iterator, Sequence

from wmtpub.core.analysis.companions.governance_rows import GovernanceRunKind
from wmtpub.model.enums import RegressionStatus
from wmtpub.model.results import (
    AcceptanceResultDict,
    ContrastResultDict,
    GovernanceResultDict,
    RegressionResultDict,
)
from wmtpub.presentation import companion_sentences
from wmtpub.presentation.sentences import ReadableResultsDict
from wmtpub.presentation.summary_section import SummarySection, format_number_cell
from wmtpub.util.text import format_count_with_noun, format_truncated_list

_MAX_EXAMPLE_TASKS = 5


def _iter_governance_remarks(governance_result: GovernanceResultDict) -> Iterator[str]:
    candidates = governance_result["candidates"]
    if resolution := governance_result["resolution"]:
        yield f"The smallest difference that this design resolves is about {resolution['difference']:.2f}."
    if no_evidence_count := sum(candidate["runs"][GovernanceRunKind.NO_EVIDENCE] for candidate in candidates):
        run_count_text = format_count_with_noun(no_evidence_count, "run")
        yield (
            f"No dimension has both a base and a treated score in {run_count_text}. Scores are read "
            "from `base_DIMENSION` and `treated_DIMENSION`."
        )
    if unchecked_count := sum(candidate["unchecked"] for candidate in candidates):
        yield f"No behaviour gate checked {format_count_with_noun(unchecked_count, 'run')}."


def _summarize_governance(governance_result: GovernanceResultDict) -> SummarySection:
    sentence = "Governance improvement (NGI) of valid runs, and of the full pool with non-valid runs at 0:"
    header = ["candidate", "NGI", "full pool", "valid", "broken", "assigned"]
    rows = [
        [
            candidate["id"],
            format_number_cell(candidate["mean"], decimals=3),
            format_number_cell(candidate["coverage_weighted"], decimals=3),
            str(candidate["runs"][GovernanceRunKind.VALID]),
            str(candidate["runs"][GovernanceRunKind.BROKEN]),
            str(sum(candidate["runs"].values())),
        ]
        for candidate in governance_result["candidates"]
    ]
    return SummarySection(sentence, header, rows, list(_iter_governance_remarks(governance_result)))


def _summarize_acceptance(acceptance: AcceptanceResultDict) -> SummarySection:
    patch_count_text = format_count_with_noun(acceptance["reviewed"], "patch", "patches")
    sentence = f"Maintainers reviewed {patch_count_text}, {acceptance['blinded']:,} with blinding."
    header = ["candidate", "passed %", "accepted %", "accepted", "unreviewed"]
    rows = [
        [
            candidate["id"],
            format_number_cell(candidate["pass_rate"], decimals=2),
            format_number_cell(candidate["accepted_rate"], decimals=2),
            f"{candidate['accepted']}/{candidate['rows']}",
            str(candidate["unreviewed"]),
        ]
        for candidate in acceptance["candidates"]
    ]
    return SummarySection(sentence, header, rows)


def iter_role_sections(results: ReadableResultsDict) -> Iterator[tuple[str, SummarySection]]:
    """Yield the role and the section of each contract, acceptance and governance analysis in `results`."""
    for contract in results.get("contract") or ():
        sentence = companion_sentences.format_contract_sentence(contract, results["registration"])
        remarks = companion_sentences.format_contract_remarks(contract)
        yield contract["role"], SummarySection(sentence, remarks=remarks)
    for acceptance in results.get("acceptance") or ():
        yield acceptance["role"], _summarize_acceptance(acceptance)
    for governance_result in results.get("governance") or ():
        yield governance_result["role"], _summarize_governance(governance_result)


def _iter_confounding_warnings(results: Sequence[ContrastResultDict]) -> Iterator[str]:
    for result in results:
        for contrast in result["contrasts"]:
            if contrast["why"] == "declared" and contrast["kind"] == "confounded":
                setting_names_text = format_truncated_list(contrast["differs"])
                yield (
                    f"{contrast['first']} against {contrast['second']} is confounded: the candidates "
                    f"differ in {setting_names_text}."
                )


def _iter_fit_warnings(model: RegressionResultDict) -> Iterator[str]:
    for status in sorted({fit["status"] for fit in model["fits"]} - {RegressionStatus.FITTED}):
        warning_prefix = f"Regression {model['name']} was not fitted"
        if group_names := [fit["group"] for fit in model["fits"] if fit["status"] == status and fit["group"]]:
            warning_prefix += f" for {format_truncated_list(group_names)}"
        yield f"{warning_prefix}: {companion_sentences.FIT_FAILURE_MESSAGES[status]}."


def iter_companion_warnings(results: ReadableResultsDict) -> Iterator[str]:
    """Yield a sentence for each problem that the companion analyses in `results` report."""
    if unscored_result := results.get("unscored"):
        yield companion_sentences.format_unscored_sentence(unscored_result)
    if results.get("checks") == []:  # None means that the plan declares no checks
        yield "No row has any of the checks that the plan names."
    grader_result = results.get("graders")
    if grader_result and grader_result["faulty"]:
        task_count_text = format_count_with_noun(grader_result["faulty"], "task")
        example_tasks_text = ", ".join(
            fault["task"] for fault in grader_result["faults"][:_MAX_EXAMPLE_TASKS]
        )
        yield f"A probe received an incorrect verdict on {task_count_text}, such as {example_tasks_text}."
    # Several roles can produce the same warning. `dict.fromkeys` removes duplicates and preserves the order.
    yield from dict.fromkeys(_iter_confounding_warnings(results.get("contrasts") or ()))
    selection = results.get("selection")
    if selection and not selection["balanced"]:
        yield companion_sentences.UNBALANCED_SELECTION_WARNING
    for model in results.get("regressions") or ():
        yield from _iter_fit_warnings(model)
