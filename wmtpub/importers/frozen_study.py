"""Import of results that another harness produced for a frozen study (§5.3)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wmtpub.bundle.ledger import LedgerReader
from wmtpub.bundle.schemas import PLAN_SCHEMA
from wmtpub.core.protocol.plan import Plan, RowKey
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.importers.context import ImportContext
from wmtpub.importers.import_settings import ImportSettings, read_import_settings
from wmtpub.importers.notice_text import build_list_template
from wmtpub.importers.row_assignment import AttemptsByRow, RunsByCandidate, group_attempts_across_runs
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import Record, filter_records
from wmtpub.util import schema_validation
from wmtpub.util.text import format_count_with_noun, format_truncated_list

STUDY_NOT_FROZEN = ProblemCode(
    "import.not-frozen", "Run `wmtpub freeze` on the study before its results exist.", "5.3"
)
OPTION_FROZEN = ProblemCode("import.frozen-option", "Omit the option: the freeze has fixed its value.", "5.3")
LIVE_STUDY_NOT_IMPORTABLE = ProblemCode(
    "import.live-study", "Use `wmtpub run` and `wmtpub seal` for this study.", "5.3"
)
NOT_IN_STUDY = ProblemCode(
    "import.not-in-study",
    "Import only frozen assignments. To rename candidates, use a plan with `study` and `candidates`.",
    "5.3",
)

_PLAN_PATH = Path("state", "plan.json")
_LEDGER_PATH = Path("state", "ledger.jsonl")
_TIMESTAMP_LENGTH_TO_SECONDS = len("2026-01-02T03:04:05")

# A freeze binds every setting except those that control how files are read.
_UNFROZEN_SETTINGS = {
    "benchmark",
    "candidates",
    "checks",
    "columns",
    "format",
    "junit",
    "measures",
    "mixed_revisions",
    "reruns",
    "scale",
    "scorer",
    "trajectories",
    "utc_offset",
}


def index_assignments(records: Iterable[Record]) -> dict[RowKey, Record]:
    """Return the assignments among `records` by their row key."""
    return {get_row_key(record): record for record in filter_records(records, record_types.ASSIGNMENT)}


@dataclass(frozen=True)
class FrozenStudy:
    """The `plan` of a frozen study, and the `records` of its ledger before any result."""

    plan: PlanDict
    records: Sequence[Record]

    @property
    def task_ids(self) -> list[str]:
        """The sorted ids of all assigned tasks."""
        return sorted({task for bank in self.plan["banks"] for task in bank["tasks"]})

    def assign_rows(self, runs_by_candidate: RunsByCandidate, context: ImportContext) -> AttemptsByRow:
        """Return the frozen rows with their attempts from `runs_by_candidate`.

        Each result that the study did not assign is reported to `context`.
        """
        plan = Plan(self.plan)
        rows: AttemptsByRow = {row_key: [] for row_key in index_assignments(self.records)}
        stages_by_task = {task: bank.stage for bank in plan.banks for task in bank.tasks}
        max_repetitions = max(bank.repetitions for bank in plan.banks)
        for candidate, runs in runs_by_candidate.items():
            if candidate not in plan.candidates:
                expected = format_truncated_list(plan.candidates)
                cause = (
                    f"unknown candidate: expected one of the study's candidates ({expected}), got {candidate}"
                )
                context.add_problems(NOT_IN_STUDY.create_problem(runs[0].file.get_location(), cause))
                continue
            repetitions_by_cell = group_attempts_across_runs(runs, context, max_repetitions)
            for (stage, task, arm), repetitions in repetitions_by_cell.items():
                for repetition, attempts in enumerate(repetitions, 1):
                    row_key = RowKey(stage, candidate, task, repetition, arm)
                    if row_key not in rows and stage == Stage.FINAL:  # most harnesses have no stages
                        row_key = row_key._replace(stage=stages_by_task.get(task, stage))
                    if row_key in rows:
                        rows[row_key] += attempts
                    elif attempts:
                        _, first_attempt = attempts[0]
                        cause = f"the study has no assignment for {row_key}"
                        context.add_problems(NOT_IN_STUDY.create_problem(first_attempt.location, cause))
        self._add_split_families_notice(context)
        return rows

    def _add_split_families_notice(self, context: ImportContext) -> None:
        """Add a notice to `context` if the frozen families (§7.5) split a family of the sources."""
        frozen_families_by_source_family: defaultdict[str, set[str]] = defaultdict(set)
        for task in filter_records(self.records, record_types.TASK):
            if source_family := context.tasks[task.fields["id"]].family:
                frozen_families_by_source_family[source_family].add(task.fields["family"])
        split_families = sorted(
            name for name, families in frozen_families_by_source_family.items() if len(families) > 1
        )
        if split_families:
            context.add_notice(
                "split-families",
                t"The freeze counts as independent some tasks that the sources put in one family: "
                t"{build_list_template(split_families)}. If they are related, the interval is too narrow.",
            )


def iter_retrospective_reasons(tournament: Tournament) -> Iterator[str]:
    """Yield a note for each reason why `tournament` is retrospective in spite of its freeze."""
    freeze = tournament.find_freeze("confirmatory")
    undated_count = sum("at" not in attempt.fields for attempt in tournament.unregistered_attempts)
    early_count = len(tournament.unregistered_attempts) - undated_count
    if undated_count:
        attempt_count_text = format_count_with_noun(undated_count, "attempt")
        yield f"The bundle is retrospective: the sources contain {attempt_count_text} with no start time."
    if freeze and early_count:
        attempt_count_text = format_count_with_noun(early_count, "attempt")
        freeze_time = freeze.fields["at"][:_TIMESTAMP_LENGTH_TO_SECONDS]
        yield (
            f"The bundle is retrospective: the sources contain {attempt_count_text} "
            f"dated before the freeze of {freeze_time}Z."
        )


def _read_plan_document(path: Path) -> PlanDict:
    location = Location(str(path))
    try:
        document = schema_validation.parse_strict_json(path.read_bytes())
    except ValueError as error:
        raise EvidenceError(schema_validation.INVALID_JSON.create_problem(location, str(error))) from error
    return schema_validation.validate_document(PLAN_SCHEMA, document, location, EvidenceError)


def _read_frozen_study(directory: Path) -> FrozenStudy:
    location = Location(str(directory))
    plan_path = directory / _PLAN_PATH
    ledger_path = directory / _LEDGER_PATH
    if not (plan_path.is_file() and ledger_path.is_file()):
        cause = f"the directory is not a frozen study: expected the files {_PLAN_PATH} and {_LEDGER_PATH}"
        raise InputError(STUDY_NOT_FROZEN.create_problem(location, cause))
    with ledger_path.open("rb") as stream:
        reader = LedgerReader(str(ledger_path)).read_stream(stream)
    if reader.problems:
        raise EvidenceError(reader.problems)
    freezes = filter_records(reader.records, record_types.FREEZE)
    if not any(freeze.fields["kind"] == "confirmatory" for freeze in freezes):
        raise InputError(STUDY_NOT_FROZEN.create_problem(location, "the study has no confirmatory freeze"))
    if any(record.type == record_types.ROUTE for record in reader.records):
        cause = "the study is a live study: its ledger contains `route` records"
        raise InputError(LIVE_STUDY_NOT_IMPORTABLE.create_problem(location, cause))
    return FrozenStudy(_read_plan_document(plan_path), reader.records)


def _check_frozen_settings(settings: ImportSettings, frozen_plan: Mapping[str, object]) -> None:
    problems = [
        OPTION_FROZEN.create_problem(
            settings.get_location(name), f"`{name}` differs from its value in the frozen plan"
        )
        for name, value in settings.values.items()
        if name not in _UNFROZEN_SETTINGS and frozen_plan.get(name) != value
    ]
    if problems:
        raise InputError(problems)


def read_import_plan(
    plan_path: Path | None, overrides: Mapping[str, object]
) -> tuple[ImportSettings, FrozenStudy | None]:
    """Return the settings of `plan_path` and `overrides`, and the frozen study or None.

    `plan_path` is a study's directory, its study.yaml, or a YAML import plan, whose `study` may name a study.
    """
    if plan_path and (plan_path.name == "study.yaml" or plan_path.is_dir()):
        study_directory = plan_path.parent if plan_path.name == "study.yaml" else plan_path
        settings = read_import_settings(None, overrides)
    else:
        settings = read_import_settings(plan_path, overrides)
        if plan_path is None or "study" not in settings.values:
            return settings, None
        study_directory = plan_path.parent / settings.values.pop("study")
    study = _read_frozen_study(study_directory)
    _check_frozen_settings(settings, study.plan)
    settings.excluded_paths += [study_directory / _PLAN_PATH, study_directory / _LEDGER_PATH]
    return settings, study
