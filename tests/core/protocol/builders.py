"""Builders of the minimal records, plans and rows that the protocol's tests share."""

from tests.support.forgery import build_comparator_study
from wmtpub.core.analysis.plan_builder import build_plan_document
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.rows import derive_rows
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.model.record import Record

THRESHOLDS = Thresholds()


def build_record(record_type, *parents, **fields):
    """Return a record of `record_type` with `parents` and `fields`, without schema validation."""
    return Record(record_type, parents, fields)


def build_plan(**settings):
    """Return a plan with `settings`, one candidate and no banks."""
    return Plan(build_plan_document(settings, ["a"], []))


def build_verdict(score=30, severity="none", acceptable=True, integrity=False):
    """Return a rubric verdict with `score`, `severity`, `acceptable` and `integrity`."""
    return {"score": score, "severity": severity, "acceptable": acceptable, "integrity": integrity}


def build_imported_row(state, profile="scores", retry_state=None, **evaluation_fields):
    """Return the row, under `profile`, of an imported attempt that ended in `state`.

    It has an evaluation if `evaluation_fields` are given, and a retry if `retry_state` is given.
    """
    task = build_record("task", id="t", family="t", role="all")
    assignment = build_record(
        "assignment", build_record("candidate", id="a"), task, stage="final", repetition=1
    )
    attempt = build_record("attempt", assignment, kind="first", state=state)
    records = [build_record("source"), assignment, attempt]
    if evaluation_fields:
        records.append(build_record("evaluation", attempt, **evaluation_fields))
    if retry_state:
        records.append(build_record("attempt", assignment, kind="retry", state=retry_state))
    return derive_rows(RecordIndex(build_plan(profile=profile), records))[0]


def build_candidate_rows(*outcomes):
    """Return one candidate's executed rows of one task, with one repetition for each of `outcomes`."""
    study = build_comparator_study(
        lambda row_key: outcomes[row_key.repetition - 1], task_count=1, repetitions=len(outcomes)
    )
    return study.tournament.get_candidate_rows("final", "all")["a"]
