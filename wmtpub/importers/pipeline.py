"""The steps of an import: find the files, read them, assign their attempts to rows, and write the records."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from wmtpub import limits
from wmtpub.bundle.audit import freeze_order, structure
from wmtpub.bundle.ledger import Ledger
from wmtpub.core.analysis.plan_builder import build_plan_document
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.bank_inference import infer_banks
from wmtpub.importers.candidate_names import CandidateNameResolver
from wmtpub.importers.context import ImportContext
from wmtpub.importers.corrections import Correction
from wmtpub.importers.format_registry import read_source_files
from wmtpub.importers.frozen_study import (
    FrozenStudy,
    index_assignments,
    iter_retrospective_reasons,
    read_import_plan,
)
from wmtpub.importers.import_notes import iter_import_notes
from wmtpub.importers.import_settings import INVALID_IMPORT_OPTION, ImportSettings, ImportSettingsDict
from wmtpub.importers.ledger_writer import ImportRecorder
from wmtpub.importers.model import Run
from wmtpub.importers.notice_text import NoticeText, build_count_template
from wmtpub.importers.options import ImportOptions
from wmtpub.importers.row_assignment import AttemptsByRow, RunsByCandidate, assign_rows
from wmtpub.importers.source_discovery import SOURCE_NOT_FOUND, find_source_files
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.source_locator import locate_source_files
from wmtpub.importers.values import apply_utc_offset, list_distinct
from wmtpub.model import record_types
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import PLAN_PATH, Record, filter_records
from wmtpub.model.user_files import ImportPlanDict
from wmtpub.util.memory import disable_gc
from wmtpub.util.source_date import get_source_date
from wmtpub.util.yaml_loader import FILE_TOO_LARGE, YamlDocument

REFERENCE_FIELDS_MISSING = ProblemCode(
    "import.profile", "Give every scored row `mandatory` and `defect`, or use `--profile scores`.", "8.1"
)

_MAX_UTC_OFFSET_HOURS = 14
_FIELD_PATH_KEY = re.compile(r"[^.\[]+")
_MAX_PLAN_KEY_DEPTH = 2  # of the keys that locate a problem in the YAML plan


@dataclass(frozen=True)
class ImportResult:
    """An import that has not been sealed.

    Attributes:
        plan: The bundle's plan.
        ledger: The bundle's records.
        output_directory: The bundle's directory, if the settings specify one.
        notes: Lines for the user, which the bundle does not store.
        notice_texts: The text and facts of each notice record.
        skipped_corrections: The disabled corrections that the importers would have applied.
    """

    plan: PlanDict
    ledger: Ledger
    output_directory: Path | None
    notes: list[str]
    notice_texts: Mapping[Record, NoticeText]
    skipped_corrections: Collection[Correction]


def import_sources(
    sources: Sequence[Path], plan_path: Path | None, overrides: Mapping[str, object]
) -> ImportResult:
    """Import the files and directories `sources`. Raise `InputError` with every problem that they have.

    `plan_path` is a YAML import plan or a frozen study. `overrides` are the command's options, by name.
    """
    if not sources:
        cause = "expected at least one file or directory, got none"
        raise InputError(SOURCE_NOT_FOUND.create_problem(Location("SOURCE"), cause))
    settings, study = read_import_plan(plan_path, overrides)
    discovery_notes: list[str] = []
    files = find_source_files(sources, settings.excluded_paths, discovery_notes)
    result = _import_files(files, settings, study, discovery_notes=discovery_notes)
    result.plan["date"] = result.plan["date"] or get_source_date()
    return result


def reimport_sources(
    plan: PlanDict,
    records: Sequence[Record],
    source_directory: Path,
    disabled_corrections: Collection[Correction] = (),
) -> ImportResult:
    """Repeat the import that wrote `plan` and `records`, on the original files under `source_directory`.

    The files are read as a release without `disabled_corrections` would. Raise `EvidenceError` if one is
    absent or changed, and `InputError` if the importers reject them.
    """
    files = locate_source_files(filter_records(records, record_types.SOURCE), source_directory)
    initial_records = list(takewhile(lambda record: record.type != record_types.SOURCE, records))
    amendments = [record.fields for record in filter_records(initial_records, record_types.AMENDMENT)]
    is_frozen = any(record.type == record_types.FREEZE for record in initial_records)
    study = FrozenStudy(plan, initial_records) if is_frozen else None
    return _import_files(
        files, ImportSettings.from_stored_plan(plan, amendments), study, disabled_corrections
    )


@disable_gc()
def _import_files(
    files: Sequence[SourceFile],
    settings: ImportSettings,
    study: FrozenStudy | None,
    disabled_corrections: Collection[Correction] = (),
    discovery_notes: Sequence[str] = (),
) -> ImportResult:
    draft_plan = Plan(study.plan if study else build_plan_document(settings.values, (), (), settings.version))
    options = ImportOptions.from_stored_options(settings.stored_options, draft_plan)
    if study:
        options = replace(options, tasks=study.task_ids)
    context = ImportContext(options, files, disabled_corrections)
    context.notes += discovery_notes
    read_source_files(files, context)
    _convert_local_times(context, is_frozen=study is not None)

    resolver = _create_name_resolver(context, draft_plan.candidates)
    runs_by_candidate: defaultdict[str, list[Run]] = defaultdict(list)
    for run in context.runs:
        runs_by_candidate[resolver.candidate_ids[run.system]].append(run)
    rows = study.assign_rows(runs_by_candidate, context) if study else assign_rows(runs_by_candidate, context)
    if options.profile == "reference":
        _check_reference_fields(context)
    if context.problems:
        raise InputError(list_distinct(context.problems))
    _add_retry_notices(rows, runs_by_candidate, context)

    if study:
        plan_document = study.plan.copy()
        ledger = Ledger(study.records)
    else:
        plan_settings = _resolve_candidate_settings(settings, resolver, context)
        banks = infer_banks(rows, context)
        plan_document = build_plan_document(plan_settings, sorted(runs_by_candidate), banks, settings.version)
        ledger = _create_ledger(plan_settings)
    recorder = ImportRecorder(ledger, context, resolver.candidate_ids)
    recorder.add_sources(files)
    if not study and settings.document:
        _check_plan(Tournament(Plan(plan_document), ledger.records), settings.document)
    recorder.add_candidates()
    if not study:
        recorder.add_tasks(sorted({row_key.task for row_key in rows}))
    notice_texts = recorder.add_notices()
    recorder.add_headlines()
    recorder.add_labels()
    frozen_assignments = index_assignments(ledger.records)
    for row_key, attempts in rows.items():
        assignment = frozen_assignments.get(row_key) or recorder.add_assignment(row_key)
        recorder.add_attempts(assignment, attempts)

    notes = list(iter_import_notes(context, resolver.candidate_ids, runs_by_candidate, rows))
    if study:
        notes += iter_retrospective_reasons(Tournament(Plan(plan_document), ledger.records))
    plan_document["import"] = settings.stored_options
    return ImportResult(
        plan=plan_document,
        ledger=ledger,
        output_directory=settings.output_directory,
        notes=notes,
        notice_texts=notice_texts,
        skipped_corrections=context.skipped_corrections,
    )


def _convert_local_times(context: ImportContext, is_frozen: bool) -> None:
    """Convert the start times in `context` that have no zone to UTC.

    If `is_frozen` and the plan specifies no offset, each time is read as the earliest possible UTC time.
    """
    offset_hours = context.options.utc_offset
    local_attempts = [
        attempt
        for run in context.runs
        for attempt in run.attempts
        if attempt.at and not attempt.at.endswith("Z")
    ]
    # Reading a time east of UTC as UTC could move an attempt from before the freeze to after it.
    if local_attempts and offset_hours is None and is_frozen:
        offset_hours = _MAX_UTC_OFFSET_HOURS
        context.add_notice(
            "zone",
            t"Start times with no zone were read as UTC+{offset_hours}, the earliest that they could be. "
            t"A plan's `utc_offset` gives their zone.",
        )
    if offset_hours is None:
        offset_hours = 0
    for attempt in local_attempts:
        if attempt.at:
            with context.reading(attempt.file, attempt.line):
                attempt.at = apply_utc_offset(attempt.at, offset_hours)


def _create_name_resolver(context: ImportContext, frozen_ids: Sequence[str]) -> CandidateNameResolver:
    systems = list_distinct(run.system for run in context.runs)
    if len(systems) > limits.MAX_CANDIDATES:
        cause = f"expected at most {limits.MAX_CANDIDATES:,} candidates, got {len(systems):,}"
        raise InputError(FILE_TOO_LARGE.create_problem(systems[-1].file.get_location(), cause))
    return CandidateNameResolver(systems, context.options.candidates, frozen_ids)


def _resolve_distinct_candidates(
    given_names: Sequence[str], resolver: CandidateNameResolver, location: Location
) -> list[str]:
    candidates = [resolver.resolve_candidate(name, location) for name in given_names]
    if len(set(candidates)) < len(candidates):
        cause = f"expected distinct candidates, got {', '.join(candidates)}"
        raise InputError(INVALID_IMPORT_OPTION.create_problem(location, cause))
    return candidates


def _resolve_candidate_settings(
    settings: ImportSettings, resolver: CandidateNameResolver, context: ImportContext
) -> ImportSettingsDict:
    """Return `settings` with the ids that `resolver` gives for `pair`, `controls` and `incumbent`.

    A note is added to `context` if the pair excludes the incumbent.
    """
    resolved_settings = settings.values.copy()
    if pair := resolved_settings.get("pair"):
        pair = _resolve_distinct_candidates(pair, resolver, settings.get_location("pair"))
        resolved_settings["pair"] = pair
    if controls := resolved_settings.get("controls"):
        resolved_settings["controls"] = _resolve_distinct_candidates(
            controls, resolver, settings.get_location("controls")
        )
    incumbent = resolved_settings.get("incumbent")
    if incumbent is not None:
        incumbent = resolver.resolve_candidate(incumbent, settings.get_location("incumbent"))
        resolved_settings["incumbent"] = incumbent
    if pair:
        if paired_controls := sorted(set(pair).intersection(resolved_settings.get("controls", ()))):
            cause = f"expected a pair without controls, got the control {paired_controls[0]}"
            raise InputError(INVALID_IMPORT_OPTION.create_problem(settings.get_location("pair"), cause))
        if incumbent is not None and incumbent not in pair:
            context.notes.append(
                f"The incumbent, {incumbent}, is not in the pair, so non-inferiority is not tested."
            )
    return resolved_settings


def _create_ledger(settings: ImportPlanDict) -> Ledger:
    ledger = Ledger()
    tournament = ledger.append_record(record_types.TOURNAMENT, protocol="1.2")
    for amendment in settings.get("amendments", ()):
        ledger.append_record(record_types.AMENDMENT, tournament, **amendment)
    return ledger


def _check_plan(tournament: Tournament, yaml_plan: YamlDocument[ImportPlanDict]) -> None:
    """Raise the plan problems that sealing `tournament` would, located at their lines in `yaml_plan`."""
    problems = []
    for problem in (*structure.check_plan(tournament.plan), *freeze_order.check_freezes(tournament)):
        if problem.place.file == PLAN_PATH:
            field_keys = _FIELD_PATH_KEY.findall(problem.place.field) if problem.place.field else []
            key_path = field_keys[:_MAX_PLAN_KEY_DEPTH]
        else:
            key_path = ["amendments"]
        problems.append(replace(problem, place=yaml_plan.get_location(*key_path)))
    if problems:
        raise InputError(problems)


def _check_reference_fields(context: ImportContext) -> None:
    """Report to `context` each run's first evaluation that lacks a field of the reference profile's caps."""
    for run in context.runs:
        for attempt in run.attempts:
            if not attempt.evaluation:
                continue
            absent_fields = sorted({"mandatory", "defect"} - attempt.evaluation.keys())
            if absent_fields:
                cause = (
                    f"the evaluation of task {attempt.task} lacks {' and '.join(absent_fields)}, "
                    "which the reference profile requires"
                )
                context.add_problems(REFERENCE_FIELDS_MISSING.create_problem(attempt.location, cause))
                break


def _add_retry_notices(
    rows: AttemptsByRow, runs_by_candidate: RunsByCandidate, context: ImportContext
) -> None:
    retry_counts_by_candidate = defaultdict(list)
    for row_key, attempts in rows.items():
        if len(attempts) > 1:
            retry_counts_by_candidate[row_key.candidate].append(len(attempts) - 1)
    for candidate, retry_counts in retry_counts_by_candidate.items():
        row_count_template = build_count_template(len(retry_counts), "row")
        retry_count_template = build_count_template(sum(retry_counts), "further attempt")
        context.add_notice(
            "retries",
            t"{row_count_template} had {retry_count_template}. These are retries, not repetitions: "
            t"the earliest attempt that is not invalid counts, and the rest stay in the ledger.",
            runs_by_candidate[candidate][0].system,
        )
