"""The estimates of all candidates, and a page for each candidate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wmtpub.catalog.bundle_data import find_role_result
from wmtpub.catalog.row_columns import build_record_digest_value
from wmtpub.catalog.sections.candidates import (
    get_opponents_table_name,
    get_stages_table_name,
    iter_stage_summaries,
)
from wmtpub.catalog.sections.configurations import format_settings_by_candidate
from wmtpub.core.protocol.plan import DEFAULT_ROLE
from wmtpub.model.enums import Stage
from wmtpub.presentation.blocks import (
    NO_CSV_FILE,
    Block,
    BlockGroup,
    DefinitionList,
    InlineElement,
    Page,
    PageLink,
    Paragraph,
    Table,
)
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.estimates import COUNTS_NOTE, SUMMARY_WORDING, iter_estimate_blocks
from wmtpub.presentation.sections.score_matrices import get_finalist_score_pages

_STAGES_WORDING = {"stage": "Stage", **SUMMARY_WORDING}
_OPPONENTS_WORDING = {
    "opponent": "Against",
    "difference": "Difference",
    "families_ahead": "Families ahead",
    "families_behind": "Families behind",
    "holm_p": "Holm's p",
    "differs": "Told apart",
}


def _present_opponents_tables(view: BundleView) -> dict[str, list[Table]]:
    tables_by_candidate = defaultdict(list)
    for all_pairs in view.results["field"]:
        role = all_pairs["role"]
        paired_candidates = {
            candidate for pair in all_pairs["pairs"] for candidate in (pair["high"], pair["low"])
        }
        for candidate in paired_candidates:
            table = view.present_table(
                get_opponents_table_name(view, role, candidate),
                view.qualify_title(role, "Against each other candidate"),
                _OPPONENTS_WORDING,
                "Its score minus the other's, paired by family. These tests describe, and do not decide.",
                links={"opponent": view.get_candidate_link},
                parent_table_name=view.qualify_name(role, "pairs"),
            )
            tables_by_candidate[candidate].append(table)
    return tables_by_candidate


def _iter_candidate_pages(view: BundleView) -> Iterator[Page]:
    summarized_candidates = {stage.candidate for stage in iter_stage_summaries(view)}
    opponents_tables = _present_opponents_tables(view)
    score_pages = get_finalist_score_pages(view)
    settings_by_candidate = format_settings_by_candidate(view)
    for candidate, record in view.tournament.candidates.items():
        result_blocks: list[Block] = []
        if candidate in summarized_candidates:
            name = get_stages_table_name(view, candidate)
            result_blocks.append(
                view.present_table(
                    name, "Results", _STAGES_WORDING, COUNTS_NOTE, parent_table_name=NO_CSV_FILE
                )
            )
        scores_link = PageLink("See its score on each task.", score_pages.get(candidate, "tasks"))
        result_blocks.append(Paragraph(scores_link, style="navigation"))

        settings = settings_by_candidate[candidate]
        definitions = [(setting.capitalize(), Paragraph(value)) for setting, value in settings.items()]
        digest_value = view.present_value(build_record_digest_value(record).name)
        definitions.append(("Record's digest", Paragraph(digest_value)))

        sections = [
            BlockGroup("results", candidate, result_blocks),
            BlockGroup("configuration", "Configuration", [DefinitionList(definitions)]),
        ]
        if candidate in opponents_tables:
            sections.append(BlockGroup("pairs", "In the field", opponents_tables[candidate]))
        yield Page(view.get_candidate_link(candidate).page, candidate, sections, parent="candidates")


def _present_non_finalists(view: BundleView, candidates: Sequence[str]) -> Paragraph:
    first_candidate, *other_candidates = candidates
    inline_elements: list[InlineElement] = ["Not in a final: ", view.get_candidate_link(first_candidate)]
    for candidate in other_candidates:
        inline_elements += [", ", view.get_candidate_link(candidate)]
    return Paragraph(*inline_elements, ".")


def _iter_candidate_blocks(view: BundleView) -> Iterator[Block | Page]:
    for role in view.plan.get_roles(Stage.FINAL):
        if find_role_result(view.results["comparisons"], role):
            yield from iter_estimate_blocks(view, role)
        elif view.list_finalist_results(role):
            estimates_label = "The estimates" if role == DEFAULT_ROLE else f"The estimates for {role}"
            yield Paragraph(f"{estimates_label} are ", PageLink("on the decision page", "index"), ".")
    finalists = {candidate["id"] for candidate in view.results["candidates"]}
    if non_finalists := [candidate for candidate in view.plan.candidates if candidate not in finalists]:
        yield _present_non_finalists(view, non_finalists)
    yield from _iter_candidate_pages(view)


CANDIDATES_SECTION = SectionDefinition(
    "candidates", "Candidates", _iter_candidate_blocks, ("candidates", "field")
)
