"""The pages of a study and their sections, in reading order."""

from dataclasses import dataclass, field

from wmtpub.catalog.entries import Catalog
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RESULTS_PATH
from wmtpub.model.results import AnalysisResultsDict
from wmtpub.presentation.blocks import (
    BlockGroup,
    Figure,
    NamedValue,
    Page,
    Paragraph,
    Table,
    walk_blocks,
)
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections import (
    calibration,
    candidates,
    configurations,
    decision,
    differences,
    evaluators,
    failures,
    judges,
    limitations,
    operations,
    provenance,
    raters,
    rule,
    sensitivity,
    stated_figures,
    tasks,
)
from wmtpub.presentation.sections.companions import (
    acceptance,
    checklist,
    checks,
    contract,
    contrasts,
    crossed,
    economics,
    governance,
    graders,
    populations,
    regressions,
    repeats,
    repositories,
    resources,
    selection,
    subsets,
    unscored,
)

# The name, the title and the sections of each page in the menu.
OUTLINE: list[tuple[str, str, list[SectionDefinition]]] = [
    (
        "index",
        "Decision",
        [
            decision.DECISION_SECTION,
            contract.CONTRACT_SECTION,
            governance.IMPROVEMENT_SECTION,
            stated_figures.DISAGREEMENTS_SECTION,
            limitations.LIMITATIONS_SECTION,
            limitations.DEPARTURES_SECTION,
        ],
    ),
    (
        "why",
        "Why",
        [rule.DECISION_RULE_SECTION, rule.GATES_SECTION, rule.SCREENING_SECTION, rule.WORKFLOW_SECTION],
    ),
    (
        "candidates",
        "Candidates",
        [candidates.CANDIDATES_SECTION, configurations.CONFIGURATIONS_SECTION, resources.RESOURCES_SECTION],
    ),
    ("tasks", "Tasks", [tasks.TASKS_SECTION]),
    (
        "differences",
        "Differences",
        [
            differences.PAIRED_DIFFERENCES_SECTION,
            differences.ALL_PAIRS_SECTION,
            contrasts.CONTRASTS_SECTION,
            crossed.CROSSED_SETTINGS_SECTION,
        ],
    ),
    (
        "subsets",
        "Subsets",
        [
            subsets.SUBSETS_SECTION,
            checks.CHECKS_SECTION,
            unscored.UNSCORED_SECTION,
            selection.SELECTION_SECTION,
        ],
    ),
    ("governance", "Governance", [governance.GOVERNANCE_SECTION]),
    (
        "operations",
        "Reliability and cost",
        [
            operations.RELIABILITY_SECTION,
            repeats.REPEATS_SECTION,
            acceptance.ACCEPTANCE_SECTION,
            operations.COST_SECTION,
            economics.ECONOMICS_SECTION,
        ],
    ),
    (
        "failures",
        "Failures",
        [failures.FAILURES_SECTION, failures.ATTEMPTS_SECTION, failures.DEFECTS_SECTION],
    ),
    (
        "instruments",
        "Judges and evaluators",
        [judges.JUDGES_SECTION, evaluators.EVALUATORS_SECTION, graders.GRADERS_SECTION],
    ),
    (
        "robustness",
        "Robustness",
        [
            calibration.CALIBRATION_SECTION,
            sensitivity.IMPUTATIONS_SECTION,
            repositories.REPOSITORIES_SECTION,
            sensitivity.THRESHOLD_SENSITIVITY_SECTION,
            sensitivity.AMENDMENTS_SECTION,
        ],
    ),
    (
        "further",
        "Further analyses",
        [
            populations.POPULATIONS_SECTION,
            regressions.REGRESSIONS_SECTION,
            stated_figures.STATED_FIGURES_SECTION,
            raters.RATERS_SECTION,
            checklist.CHECKLIST_SECTION,
        ],
    ),
    (
        "verify",
        "Verify",
        [
            provenance.BUNDLE_SECTION,
            provenance.NOTICES_SECTION,
            provenance.SOURCES_SECTION,
            provenance.WITHHELD_SECTION,
        ],
    ),
]


@dataclass
class Presentation:
    """The pages that show `catalog`, with their values, tables, figures and sections by name."""

    catalog: Catalog
    pages: list[Page] = field(default_factory=list)
    values: dict[str, NamedValue] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    sections: dict[str, BlockGroup] = field(default_factory=dict)
    # The page name and the section name of each block, by its type and name.
    block_locations: dict[tuple[type, str], tuple[str, str]] = field(default_factory=dict)
    analyses_by_section: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def headline_names(self) -> list[str]:
        """The names of the values that state the study's findings, in order."""
        return self.catalog.headline_names

    def get_block_location(self, block: NamedValue | Table | Figure) -> tuple[str, str]:
        """Return the names of the page and the section where `block` first appears."""
        return self.block_locations[type(block), block.name]

    def get_block_inputs(self, block: NamedValue | Table | Figure) -> list[str]:
        """Return the paths, within the bundle, of the results and files that `block` is derived from."""
        _, section_name = self.get_block_location(block)
        analysis_names = self.analyses_by_section.get(section_name, ())
        return [*(f"{RESULTS_PATH}#/{analysis}" for analysis in analysis_names), PLAN_PATH, LEDGER_PATH]

    def add_page(self, page: Page) -> None:
        """Append `page`, and index its named blocks."""
        self.pages.append(page)
        for section in page.sections:
            if page.parent is None:
                self.sections[section.name] = section
            for block in walk_blocks(section.blocks):
                match block:
                    case NamedValue():
                        self.values.setdefault(block.name, block)
                    case Table():
                        self.tables.setdefault(block.name, block)
                    case Figure():
                        self.figures.setdefault(block.name, block)
                    case _:
                        continue
                self.block_locations.setdefault((type(block), block.name), (page.name, section.name))


def build_presentation(identity: str, tournament: Tournament, results: AnalysisResultsDict) -> Presentation:
    """Build every page for the `tournament` and the `results` of the verified bundle `identity`."""
    view = BundleView(identity, tournament, results)
    presentation = Presentation(view.catalog)
    detail_pages: list[Page] = []
    for page_name, page_title, sections in OUTLINE:
        section_groups = []
        for section in sections:
            blocks_and_pages = list(section.build_blocks(view))
            detail_pages += [page for page in blocks_and_pages if isinstance(page, Page)]
            blocks = [block for block in blocks_and_pages if not isinstance(block, Page)]
            if not blocks and section.empty_message:
                blocks = [Paragraph(section.empty_message, style="absent")]
            if blocks:
                section_groups.append(BlockGroup(section.name, section.title, blocks))
                presentation.analyses_by_section[section.name] = tuple(
                    analysis for analysis in section.analysis_names if analysis in results
                )
        if section_groups:
            presentation.add_page(Page(page_name, page_title, section_groups))
    for page in detail_pages:
        presentation.add_page(page)
    return presentation
