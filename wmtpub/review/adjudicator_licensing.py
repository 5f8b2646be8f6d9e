"""Licensing of human adjudicators on the holdout (§8.4)."""

from dataclasses import dataclass, field
from functools import cache, partial

from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import HoldoutFields, JudgeFields
from wmtpub.review.answer_store import SavedAnswer
from wmtpub.review.answers import build_verdict
from wmtpub.review.licensing_cases import load_holdout_packages
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.review.provisional_ledger import ProvisionalLedger
from wmtpub.review.work_items import ReviewWorkItem, WorkItemKind
from wmtpub.study import pending
from wmtpub.study.file_package import compute_json_digest


@dataclass(frozen=True)
class AdjudicatorLicences:
    """The licensing results by reviewer name, and the work items of adjudicators who have not finished."""

    licensed_judges: dict[str, Record[JudgeFields]] = field(default_factory=dict)
    failed_conditions: dict[str, list[str]] = field(default_factory=dict)
    work_items: list[ReviewWorkItem] = field(default_factory=list)


def _append_licensing_records(
    provisional_ledger: ProvisionalLedger,
    holdout: Record[HoldoutFields],
    reviewer_id: str,
    answers_by_digest: dict[str, SavedAnswer],
) -> Record[JudgeFields]:
    """Append the `judge` and `licensing` records of `reviewer_id` to `provisional_ledger`.

    `answers_by_digest` contains the answer for each patch of `holdout`. Returns the `judge` record.
    """
    ledger = provisional_ledger.ledger
    tournament_record = ledger.records[0]
    is_scripted = any(saved_answer.scripted for saved_answer in answers_by_digest.values())
    judge = ledger.append_record(
        record_types.JUDGE,
        tournament_record,
        id=reviewer_id,
        synthetic=True if is_scripted else None,
        seat="adjudicator",  # the judge's role in the review
        human=True,
        prompt=provisional_ledger.settings.rubric_digest,
    )
    ledger.append_record(
        record_types.LICENSING,
        judge,
        holdout,
        at=max(saved_answer.at for saved_answer in answers_by_digest.values()),
        answers={
            digest: build_verdict(saved_answer.answer) for digest, saved_answer in answers_by_digest.items()
        },
    )
    return judge


def license_adjudicators(
    provisional_ledger: ProvisionalLedger, holdout: Record[HoldoutFields]
) -> AdjudicatorLicences:
    """Append to `provisional_ledger` the licensing of each reviewer who has answered all of `holdout`.

    A reviewer's last answer closes all their items, so that a failed attempt cannot be revised.
    """
    settings = provisional_ledger.settings
    answer_index = provisional_ledger.answer_index
    load_packages = cache(partial(load_holdout_packages, settings.study, holdout))

    def load_package(digest: str) -> ReviewPackage:
        return load_packages()[digest]

    keys_by_digest = {}
    labeller_ids: set[str] = set()
    for patch in holdout.fields["patches"]:
        keys_by_digest[patch["sha256"]] = compute_json_digest(WorkItemKind.LICENCE, patch["sha256"])
        labeller_ids.update(patch["labels"], patch.get("resolution", {}))
    # A reviewer who has been removed from `adjudicators` still has their result recorded.
    respondent_names = [
        saved_answer.name for key in keys_by_digest.values() for saved_answer in answer_index.get_answers(key)
    ]
    recorded_judges = {
        judge.fields["id"]: judge
        for judge in provisional_ledger.tournament.get_records(record_types.JUDGE)
        if judge.fields["human"]
    }

    licences = AdjudicatorLicences()
    judges_by_name = {}
    for name in dict.fromkeys([*settings.adjudicators, *respondent_names]):  # without duplicates, in order
        reviewer_id = provisional_ledger.get_reviewer_id(name)
        answers_by_digest = {
            digest: saved_answer
            for digest, key in keys_by_digest.items()
            for saved_answer in answer_index.get_answers(key, [name])
        }
        if reviewer_id in recorded_judges:
            judges_by_name[name] = recorded_judges[reviewer_id]
        elif reviewer_id in labeller_ids:
            licences.failed_conditions[name] = ["independence from the labels"]
        elif len(answers_by_digest) == len(keys_by_digest):
            judges_by_name[name] = _append_licensing_records(
                provisional_ledger, holdout, reviewer_id, answers_by_digest
            )
        elif name in settings.adjudicators:
            licences.work_items.extend(
                ReviewWorkItem(
                    WorkItemKind.LICENCE,
                    key,
                    eligible_reviewers=[name],
                    load_package=partial(load_package, digest),
                    answers=answer_index.get_answers(key, [name]),
                )
                for digest, key in keys_by_digest.items()
            )

    provisional_ledger.refresh_tournament()
    for name, judge in judges_by_name.items():
        failed_conditions = pending.list_failed_conditions(provisional_ledger.tournament, judge)
        if failed_conditions:
            licences.failed_conditions[name] = failed_conditions
        else:
            licences.licensed_judges[name] = judge
    return licences
