"""The pilot and confirmatory freezes (§5.3). Each is validated, then committed in one transaction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from wmtpub.bundle import timestamps
from wmtpub.bundle.audit import attempts, audit_tournament, denominators, freeze_order, structure
from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol import freezes, qualification
from wmtpub.core.protocol.plan import SCORED_STAGES, STAGES, Plan, RowKey
from wmtpub.core.protocol.record_index import FreezeKind
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import PLAN_PATH, Record, filter_records
from wmtpub.model.records import DefectFields, FreezeFields
from wmtpub.study import budget, judge_records, replication_differences, stages, workflow_actors
from wmtpub.study.config import Study, raise_if_problems
from wmtpub.study.executor import ExecutorFactory
from wmtpub.study.journal import get_current_date, get_current_timestamp
from wmtpub.study.manifests import ManifestBuilder
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.study.session import StudySession, open_session
from wmtpub.study.stages import StepAction
from wmtpub.study.task_admission import append_admission
from wmtpub.util.text import format_truncated_list

STUDY_UNRUNNABLE = ProblemCode(
    "study.unrunnable", "docs/studies.md lists what a study requires before its freeze.", "5.3"
)
STUDY_ALREADY_STARTED = ProblemCode(
    "study.under-way", "A freeze cannot change after attempts have run. Start a new study.", "5.3"
)

# The types of the records that precede a `freeze` record in its transaction.
_DECLARATION_TYPES = (
    record_types.TOURNAMENT,
    record_types.AMENDMENT,
    record_types.ROUTE,
    record_types.APPROVAL,
    record_types.CANDIDATE,
    record_types.TASK,
    record_types.ADMISSION,
    record_types.JUDGE,
)


@dataclass(frozen=True)
class FreezeResult:
    """A study's latest freeze. `is_new` is false if the study was only checked against an existing freeze."""

    kind: FreezeKind
    digest: str
    is_new: bool
    is_timestamped: bool
    tournament: Tournament


def _check_live_study(study: Study) -> Iterator[Problem]:
    get_location = study.document.get_location
    for name, candidate in study.candidates.items():
        missing_keys = [key for key in ("agent", "route") if key not in candidate]
        if missing_keys:
            cause = f"`{name}` has no {' or '.join(missing_keys)}; wmtpub runs either every candidate or none"
            yield STUDY_UNRUNNABLE.create_problem(get_location("candidates", name), cause)
    tested_names = {name for bank in study.plan.get_banks(Stage.QUALIFICATION) for name in bank.candidates}
    untested_names = [name for name in study.plan.candidates if name not in tested_names]
    if untested_names and qualification.requires_qualification(Tournament(study.plan, ())):
        cause = f"no qualification bank includes {format_truncated_list(untested_names)}"
        yield STUDY_UNRUNNABLE.create_problem(get_location("banks"), cause)
    yield from workflow_actors.check_required_actors(study)


def _check_external_study(study: Study) -> Iterator[Problem]:
    for index, bank in enumerate(study.plan.banks):
        if bank.stage not in SCORED_STAGES or isinstance(bank.candidates, str):
            cause = (
                "another harness runs this study: expected a scored bank with a list of candidates, "
                f"got a {bank.stage} bank with candidates {bank.candidates}"
            )
            yield STUDY_UNRUNNABLE.create_problem(study.document.get_location("banks", index), cause)


def translate_problems(session: StudySession, problems: Iterable[Problem]) -> Iterator[Problem]:
    """Yield the audit `problems` with locations in study.yaml and the real task names of `session`."""
    document = session.study.document
    for problem in problems:
        field_path = problem.place.field if problem.place.file == PLAN_PATH else None
        keys = re.findall(r"\w+", field_path) if field_path else []
        key_path = [int(key) if key.isdecimal() else key for key in keys]
        location = document.get_location(*key_path) if key_path else Location(document.name)
        yield replace(problem, place=location, cause=session.aliases.reveal_task_names(problem.cause))


def append_assignments(
    ledger: Ledger,
    tournament: Tournament,
    row_keys: Iterable[RowKey],
    defect: Record[DefectFields] | None = None,
) -> None:
    """Append to `ledger` an assignment for each of `row_keys` in `tournament`.

    If `defect` is given, the assignments replace the rows that it invalidated (§9.4).
    """
    first_freeze = tournament.get_records(record_types.FREEZE)[0]
    confirmatory_freeze = tournament.find_freeze("confirmatory")
    for row_key in row_keys:
        ledger.append_record(
            record_types.ASSIGNMENT,
            tournament.candidates[row_key.candidate],
            tournament.tasks[row_key.task],
            confirmatory_freeze if row_key.stage in SCORED_STAGES else first_freeze,
            defect,
            stage=row_key.stage,
            repetition=row_key.repetition,
            arm=row_key.arm if row_key.arm else None,  # None omits the field outside the workflow stage
        )


class _FreezeWriter:
    """Appends to `ledger` a freeze of the study in `session`, with its declarations and assignments."""

    def __init__(self, session: StudySession, ledger: Ledger) -> None:
        self._session = session
        self._study = session.study
        self._ledger = ledger
        self._manifest_builder = ManifestBuilder(session)
        self._earlier_records = list(ledger.records)
        is_pilot = bool(self._study.plan.get_banks(Stage.PILOT)) and not self._earlier_records
        self._kind: FreezeKind = "pilot" if is_pilot else "confirmatory"
        self._stages = freezes.PILOT_STAGES if is_pilot else STAGES

    @property
    def _root_record(self) -> Record:
        """The `tournament` record, which is the first record of the ledger."""
        return self._ledger.records[0]

    def write_freeze(self) -> PlanDict:
        """Append the records, and return the frozen plan."""
        self._validate_study()
        if self._study.is_live:
            self._session.load_tasks(self._study.list_task_entries(self._stages))
        plan = Plan(self._manifest_builder.build_plan(self._kind))
        if self._earlier_records:
            self._continue_from_pilot(Tournament(plan, self._earlier_records))
        else:
            self._append_tournament_and_candidates()
        if self._kind == "confirmatory":
            self._append_judges()
        self._append_tasks()
        self._append_amendments()
        self._append_freeze(self._build_tournament(plan))
        tournament = self._build_tournament(plan)
        for stage in STAGES:
            if not any(isinstance(bank.candidates, str) for bank in plan.get_banks(stage)):
                append_assignments(self._ledger, tournament, stages.list_unassigned_rows(tournament, stage))
        self._validate_tournament(self._build_tournament(plan))
        return plan.document

    def _build_tournament(self, plan: Plan) -> Tournament:
        return Tournament(plan, list(self._ledger.records))

    def _validate_study(self) -> None:
        study = self._study
        problems = list(translate_problems(self._session, structure.check_plan(study.plan)))
        problems += _check_live_study(study) if study.is_live else _check_external_study(study)
        problems += study.list_missing_task_problems(self._stages)
        raise_if_problems(problems)

    def _continue_from_pilot(self, pilot_tournament: Tournament) -> None:
        raise_if_problems(
            self._manifest_builder.check_frozen_objects(
                pilot_tournament, pilot_tournament.get_records(record_types.TASK)
            )
        )
        budget.renew_approvals(self._ledger, self._study, pilot_tournament)
        replication_differences.append_differences_notice(self._ledger, self._manifest_builder)

    def _append_route(self, name: str) -> Record:
        fields = self._manifest_builder.build_route(name)
        route = self._ledger.append_record(record_types.ROUTE, self._root_record, **fields)
        if approval := self._study.routes[name].get("approval"):
            self._ledger.append_record(record_types.APPROVAL, route, **approval)
        return route

    def _append_tournament_and_candidates(self) -> None:
        study = self._study
        root_record = self._ledger.append_record(
            record_types.TOURNAMENT,
            protocol="1.2",
            at=get_current_timestamp(),
            follows=replication_differences.build_replication_record(self._manifest_builder),
        )
        route_names_by_candidate = {
            name: workflow_actors.list_route_names(study, name) if study.is_live else []
            for name in study.candidates
        }
        used_route_names = set(chain.from_iterable(route_names_by_candidate.values()))
        routes = {name: self._append_route(name) for name in sorted(used_route_names)}
        for name, route_names in route_names_by_candidate.items():
            parents = [root_record, *(routes[route_name] for route_name in route_names)]
            self._ledger.append_record(
                record_types.CANDIDATE, *parents, **self._manifest_builder.build_candidate(name)
            )

    def _append_judges(self) -> None:
        settings = ReviewSettings(self._study)
        raise_if_problems(settings.check_required_reviewers())
        routes: dict[str, Record] = {
            route.fields["id"]: route for route in filter_records(self._ledger.records, record_types.ROUTE)
        }
        for judge in settings.judges.values():
            if judge.route not in routes:
                routes[judge.route] = self._append_route(judge.route)
            self._ledger.append_record(
                record_types.JUDGE,
                self._root_record,
                routes[judge.route],
                **judge_records.build_judge_fields(self._study, judge),
                artifacts=self._session.store.write_artifacts({"prompt": judge.canonical_prompt}),
            )

    def _append_tasks(self) -> None:
        frozen_ids = {task.fields["id"] for task in filter_records(self._earlier_records, record_types.TASK)}
        problems: list[Problem] = []
        for entry in self._study.list_task_entries(self._stages):
            if self._session.aliases.get_task_id(entry) in frozen_ids:
                continue
            fields = self._manifest_builder.build_task(entry)
            task = self._ledger.append_record(record_types.TASK, self._root_record, **fields)
            if self._study.is_live:
                try:
                    append_admission(self._session, self._ledger, task, entry)
                except InputError as error:
                    problems += error.problems
        raise_if_problems(problems)

    def _append_amendments(self) -> None:
        amendment_records = filter_records(self._earlier_records, record_types.AMENDMENT)
        recorded_amendments = [record.fields for record in amendment_records]
        for amendment in self._study.config.get("amendments", ()):
            if amendment not in recorded_amendments:
                self._ledger.append_record(record_types.AMENDMENT, self._root_record, **amendment)

    def _append_freeze(self, tournament: Tournament) -> None:
        raise_if_problems(translate_problems(self._session, structure.check_structure(tournament)))
        self._ledger.append_record(
            record_types.FREEZE,
            self._root_record,
            tournament.find_freeze("pilot"),
            kind=self._kind,
            at=get_current_timestamp(),
            binds=freezes.compute_freeze_digests(tournament, self._kind),
        )

    def _validate_tournament(self, tournament: Tournament) -> None:
        """Raise `InputError`, before any cost is incurred, if `verify` would reject `tournament`."""
        audit_problems: Iterable[Problem]
        if self._study.is_live:
            audit_problems = audit_tournament(tournament)
        else:
            audit_problems = chain(
                denominators.check_denominators(tournament), freeze_order.check_freezes(tournament)
            )
        pending_work_codes = {attempts.MISSING_ATTEMPT.name, denominators.MISSING_ASSIGNMENT.name}
        problems = [problem for problem in audit_problems if problem.code not in pending_work_codes]
        problems = list(translate_problems(self._session, problems))
        if self._study.is_live:
            problems += budget.check_approvals_and_budget(self._study, tournament, get_current_date())
        raise_if_problems(problems)


def _has_attempts_after(tournament: Tournament, freeze: Record[FreezeFields]) -> bool:
    """Return whether `tournament` has an attempt after `freeze`, ignoring qualification."""
    return any(
        attempt.line > freeze.line
        and attempt.get_parent(record_types.ASSIGNMENT).fields["stage"] != Stage.QUALIFICATION
        for attempt in tournament.get_records(record_types.ATTEMPT)
    )


def _count_records_before_transaction(records: Sequence[Record], freeze: Record[FreezeFields]) -> int:
    record_count = freeze.line - 1
    while record_count and records[record_count - 1].type in _DECLARATION_TYPES:
        record_count -= 1
    return record_count


def _count_records_to_keep(session: StudySession, replace_latest: bool) -> int | None:
    """Return the number of records of `session` that precede the new freeze, or None if no freeze is due.

    If `replace_latest` is true, the count excludes the latest freeze and its declarations.
    """
    if not session.journal.records:
        return 0
    tournament = session.load_tournament()
    latest_freeze = tournament.get_records(record_types.FREEZE)[-1]
    kind = latest_freeze.fields["kind"]
    if replace_latest:
        if _has_attempts_after(tournament, latest_freeze):
            location = Location(str(session.study.directory))
            cause = f"attempts have run under the {kind} freeze {latest_freeze.digest}"
            raise InputError(STUDY_ALREADY_STARTED.create_problem(location, cause))
        return _count_records_before_transaction(tournament.records, latest_freeze)
    if kind == "pilot" and stages.determine_next_ledger_step(tournament).action == StepAction.FREEZE:
        return len(tournament.records)
    tasks = tournament.get_records(record_types.TASK)
    raise_if_problems(ManifestBuilder(session).check_against_freeze(tournament, tasks))
    return None


def _serialize_record(ledger: Ledger, record: Record) -> bytes:
    """Return the line of `record` in `ledger`, whose SHA-256 is the record's digest."""
    line_index = record.line - 1  # line numbers start at 1
    return ledger.encode_all_lines()[line_index].rstrip()


def _append_timestamp(
    ledger: Ledger, tournament: Tournament, freeze: Record[FreezeFields], authority_url: str
) -> None:
    if _has_attempts_after(tournament, freeze):
        cause = "attempts have run, so a timestamp cannot prove that the freeze preceded them"
        raise InputError(STUDY_ALREADY_STARTED.create_problem(Location(authority_url), cause))
    response = timestamps.request_timestamp(_serialize_record(ledger, freeze), authority_url)
    ledger.append_record(record_types.TIMESTAMP, freeze, response=response)


def freeze_study(
    study: Study,
    open_executor: ExecutorFactory,
    replace_latest: bool = False,
    authority_url: str | None = None,
) -> FreezeResult:
    """Create the freeze that is due, or check the study against its latest freeze.

    Args:
        study: The study to freeze.
        open_executor: Opens the executor that resolves images and agents.
        replace_latest: Replace the latest freeze, under which only qualification may have run.
        authority_url: The RFC 3161 authority to timestamp the freeze, if any.
    """
    with open_session(study, open_executor) as session:
        kept_record_count = _count_records_to_keep(session, replace_latest)
        is_new = kept_record_count is not None
        with session.journal.open_transaction(kept_record_count) as ledger:
            if is_new:
                plan_document = _FreezeWriter(session, ledger).write_freeze()
            else:
                plan_document = session.load_tournament().plan.document
            tournament = Tournament(Plan(plan_document), list(ledger.records))
            latest_freeze = tournament.get_records(record_types.FREEZE)[-1]
            if authority_url:
                _append_timestamp(ledger, tournament, latest_freeze, authority_url)
            session.aliases.save()
            session.save_plan(plan_document)
        is_timestamped = bool(authority_url or tournament.get_children(latest_freeze, record_types.TIMESTAMP))
        return FreezeResult(
            latest_freeze.fields["kind"], latest_freeze.digest, is_new, is_timestamped, tournament
        )
