"""Licensing of model judges on the holdout, and its dry run on the calibration set (§7.2)."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from wmtpub.bundle.audit.judge_licences import check_judges
from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol import licensing, routes
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.common import UsageDict, VerdictDict
from wmtpub.model.record import Record
from wmtpub.model.records import HoldoutFields
from wmtpub.review import labelling
from wmtpub.review.answers import build_verdict
from wmtpub.review.judge_client import JudgeClient, open_judge_client
from wmtpub.review.judge_messages import JudgeResponse
from wmtpub.review.labelling import HoldoutOpening, LabelledPatch
from wmtpub.review.licensing_cases import get_set_directory, load_holdout_packages, raise_on_secrets
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.review.review_state import ReviewState
from wmtpub.review.state_files import translate_decode_errors
from wmtpub.runner.dispatch import ProgressCallback
from wmtpub.study import budget, pending
from wmtpub.study.config import raise_if_problems
from wmtpub.study.file_package import compute_json_digest
from wmtpub.study.journal import get_current_date, get_current_timestamp
from wmtpub.study.privacy import get_task_tier
from wmtpub.study.review_settings import (
    INVALID_REVIEWERS,
    MAX_JUDGE_REQUESTS,
    JudgeDefinition,
    ReviewSettings,
)
from wmtpub.study.session import StudySession
from wmtpub.util.atomic import write_file_atomically

HOLDOUT_ALREADY_OPENED = ProblemCode(
    "holdout.opened", "Restore the previous judges, or label a new holdout for the changed judges.", "7.2"
)
HOLDOUT_UNLABELLED = ProblemCode(
    "holdout.unlabelled", "Label the patches first, with `wmtpub review`.", "7.2"
)

_CACHE_DIRECTORY_NAME_LENGTH = 24


@dataclass(frozen=True)
class JudgeDryRunResult:
    """One judge's results on the calibration set.

    `disputed_cases` contains the cases in which the judge contradicts the reference label, by patch path.
    """

    judge: str
    conditions: list[licensing.LicenceCondition]
    disputed_cases: dict[Path, licensing.HoldoutCase]


def _compute_judge_fingerprint(settings: ReviewSettings, judge: JudgeDefinition) -> str:
    route = settings.study.routes[judge.route]
    route_identity = [
        route["url"],
        route["api"],
        route["model"],
        route.get("resolved_model"),
        route.get("reasoning"),
    ]
    return compute_json_digest(judge.canonical_prompt.decode(), route_identity)


def _load_cached_responses(path: Path) -> list[JudgeResponse]:
    if not path.exists():
        return []
    with translate_decode_errors(path):
        return [JudgeResponse(**fields) for fields in json.loads(path.read_bytes())]


def _collect_verdicts(
    client: JudgeClient,
    settings: ReviewSettings,
    judge: JudgeDefinition,
    packages: list[ReviewPackage],
    on_progress: ProgressCallback,
) -> tuple[dict[str, VerdictDict | None], UsageDict | None]:
    """Return the verdicts of `judge` on `packages`, by digest, and its total usage.

    Requests are sent by `client`, and reported to `on_progress`. Responses are cached in the state directory
    of `settings` by the judge's fingerprint, so neither a restart nor a new freeze permits a retry.
    """
    fingerprint_prefix = _compute_judge_fingerprint(settings, judge)[:_CACHE_DIRECTORY_NAME_LENGTH]
    cache_directory = settings.state_directory / "readings" / fingerprint_prefix
    prices = settings.study.routes[judge.route].get("prices", {})
    responses_by_digest: dict[str, list[JudgeResponse]] = {}

    def review_package(package: ReviewPackage) -> None:
        cache_path = cache_directory / f"{package.digest}.json"
        responses = _load_cached_responses(cache_path)
        responses_by_digest[package.digest] = responses
        for cached_response in responses:
            client.budget_meter.add_usage(cached_response.usage or {}, prices)
        while len(responses) < MAX_JUDGE_REQUESTS and not any(response.answer for response in responses):
            new_response = client.request_review(judge, package)
            responses.append(new_response)
            client.raise_on_drift(judge, new_response)
            write_file_atomically(cache_path, json.dumps(list(map(asdict, responses))).encode())

    client.run_concurrently(review_package, packages, f"{judge.id} on the labelled patches", on_progress)
    verdicts: dict[str, VerdictDict | None] = {}
    usages: list[UsageDict] = []
    for digest, responses in responses_by_digest.items():
        last_answer = responses[-1].answer
        verdicts[digest] = build_verdict(last_answer) if last_answer else None
        usages += [response.usage for response in responses if response.usage]
    return verdicts, routes.sum_usage(usages)


def _raise_on_reopening(settings: ReviewSettings, opening: HoldoutOpening, location: Location) -> None:
    """Raise `InputError` at `location` if a judge in `opening` could have been tuned on its patches.

    `opening` is compared with the previous holdout openings in the study of `settings`.
    """
    for previous_opening in labelling.load_holdout_openings(settings):
        reused_diffs = set(previous_opening["diffs"]) & set(opening["diffs"])
        new_judges = set(opening["judges"]) - set(previous_opening["judges"])
        if reused_diffs and new_judges:
            cause = f"a judge changed after {len(reused_diffs):,} of the holdout's patches were opened"
            raise InputError(HOLDOUT_ALREADY_OPENED.create_problem(location, cause))


def _encode_holdout_artifact(patches: list[LabelledPatch], reviewer_ids: dict[str, str]) -> bytes:
    documents_by_digest = {}
    for patch in patches:
        package = patch.licensing_patch.package
        answers = {
            reviewer_ids[saved_answer.name]: saved_answer.answer for saved_answer in patch.saved_answers
        }
        documents_by_digest[package.digest] = {**package.to_document(), "answers": answers}
    return json.dumps(documents_by_digest, sort_keys=True).encode()


def _open_holdout(session: StudySession, review_state: ReviewState) -> None:
    """Record in `session` the holdout and the labels of `review_state`, unless they fail the audit."""
    settings = review_state.settings
    location = Location(str(get_set_directory(settings, "holdout")))
    raise_if_problems(settings.check_reviewer_conflicts())
    holdout_patches = [
        patch for patch in review_state.labelled_patches if patch.licensing_patch.set_name == "holdout"
    ]
    development_patches = [
        patch for patch in review_state.labelled_patches if patch.licensing_patch.set_name == "development"
    ]
    raise_on_secrets(settings, [patch.licensing_patch for patch in holdout_patches])
    opening: HoldoutOpening = {
        "diffs": [compute_json_digest(patch.licensing_patch.package.diff) for patch in holdout_patches],
        "judges": [_compute_judge_fingerprint(settings, judge) for judge in settings.judges.values()],
    }
    _raise_on_reopening(settings, opening, location)

    reviewer_ids = {
        name: review_state.provisional_ledger.get_reviewer_id(name) for name in settings.labellers
    }
    entries = [patch.build_holdout_entry(reviewer_ids) for patch in holdout_patches]
    is_scripted = any(
        saved_answer.scripted
        for patch in review_state.labelled_patches
        for saved_answer in patch.saved_answers
    )
    artifact = _encode_holdout_artifact(holdout_patches, reviewer_ids)
    with session.journal.open_transaction() as ledger:
        tournament_record = ledger.records[0]
        ledger.append_record(
            record_types.HOLDOUT,
            tournament_record,
            at=get_current_timestamp(),
            synthetic=True if is_scripted else None,
            development=sorted(patch.licensing_patch.package.digest for patch in development_patches),
            patches=sorted(entries, key=lambda entry: entry["sha256"]),
            artifacts=session.store.write_artifacts({"holdout": artifact}),
        )
        problems = check_judges(Tournament(review_state.tournament.plan, ledger.records))
        raise_if_problems(replace(problem, place=location) for problem in problems)
        review_state.provisional_ledger.aliases.save()
        labelling.record_holdout_opening(settings, opening)


def license_judges(session: StudySession, tournament: Tournament, on_progress: ProgressCallback) -> None:
    """Record in `session` the holdout verdicts of each pending judge of `tournament`.

    This opens the holdout if necessary. Progress is reported to `on_progress`.
    """
    study = session.study
    settings = ReviewSettings(study)
    if not tournament.get_records(record_types.HOLDOUT):
        _open_holdout(session, ReviewState(settings, tournament, aliases=session.aliases))
        tournament = session.load_tournament()
    holdout = tournament.get_records(record_types.HOLDOUT)[0]
    packages = list(load_holdout_packages(study, holdout).values())
    budget_meter = budget.BudgetMeter(tournament, study.budget)
    with open_judge_client(study, budget_meter, budget.get_highest_tier(tournament)) as client:
        for judge_record in pending.list_judges_pending_licensing(tournament):
            judge = settings.judges[judge_record.fields["id"]]
            verdicts, usage = _collect_verdicts(client, settings, judge, packages, on_progress)
            session.journal.append_record(
                record_types.LICENSING,
                judge_record,
                holdout,
                at=get_current_timestamp(),
                answers=verdicts,
                usage=usage,
            )


def _build_dry_run_tournament(settings: ReviewSettings) -> Tournament:
    """Return records of the judge routes and task tiers of `settings`, for checks before the freeze."""
    study = settings.study
    ledger = Ledger()
    for route_name in sorted({judge.route for judge in settings.judges.values()}):
        route = study.routes[route_name]
        ledger.append_record(record_types.ROUTE, **route, id=route_name, host=urlsplit(route["url"]).hostname)
    for task_entry in study.tasks.values():
        ledger.append_record(record_types.TASK, tier=get_task_tier(task_entry))
    budget.renew_approvals(ledger, study, Tournament(study.plan, ledger.records))
    return Tournament(study.plan, ledger.records)


def _is_disputed(case: licensing.HoldoutCase) -> bool:
    return (
        not case.agrees_with_reference
        or case.is_defect_missed("critical")
        or case.is_defect_missed("integrity")
    )


def dry_run_judges(review_state: ReviewState, on_progress: ProgressCallback) -> list[JudgeDryRunResult]:
    """Evaluate each judge on the labelled calibration patches of `review_state`, reporting to `on_progress`.

    This adds no record to the ledger and never sends the holdout.
    """
    settings = review_state.settings
    study = settings.study
    if not settings.judges:
        cause = "`review.judges`: expected at least 1 judge, got 0"
        raise InputError(INVALID_REVIEWERS.create_problem(settings.get_location("judges"), cause))
    all_patches = review_state.load_labelled_patches(("development",))
    patches = [patch for patch in all_patches if patch.is_complete]
    if not patches:
        location = Location(str(get_set_directory(settings, "development")))
        cause = f"expected at least 1 fully labelled calibration patch, got 0 of {len(all_patches):,}"
        raise InputError(HOLDOUT_UNLABELLED.create_problem(location, cause))

    reviewer_ids = {name: name for name in settings.labellers}
    label_fields: HoldoutFields = {
        "at": get_current_timestamp(),
        "development": [],
        "patches": [patch.build_holdout_entry(reviewer_ids) for patch in patches],
    }
    label_record = Record(record_types.HOLDOUT, (), label_fields)
    dry_run_tournament = _build_dry_run_tournament(settings)
    raise_if_problems(budget.check_approvals_and_budget(study, dry_run_tournament, get_current_date()))
    raise_on_secrets(settings, [patch.licensing_patch for patch in patches])

    results = []
    packages = [patch.licensing_patch.package for patch in patches]
    budget_meter = budget.BudgetMeter(review_state.tournament, study.budget)
    with open_judge_client(study, budget_meter, budget.get_highest_tier(dry_run_tournament)) as client:
        for judge in settings.judges.values():
            verdicts, _ = _collect_verdicts(client, settings, judge, packages, on_progress)
            cases = licensing.build_holdout_cases(label_record, verdicts)
            conditions = licensing.evaluate_licence_conditions(cases, study.plan.thresholds)
            disputed_cases = {
                patch.licensing_patch.path: case
                for patch, case in zip(patches, cases, strict=True)
                if _is_disputed(case)
            }
            results.append(JudgeDryRunResult(judge.id, conditions, disputed_cases))
    return results
