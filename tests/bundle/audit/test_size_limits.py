"""Small studies whose audit or analysis would be disproportionately expensive."""

import pytest

from tests.support.forgery import DISPUTED_ROW, FINAL_BANK_INDEX, SCREENING_BANK_INDEX
from wmtpub import limits
from wmtpub.bundle.derivation import derive_results
from wmtpub.bundle.ledger import Ledger
from wmtpub.model.record import Record


def append_copies(study, record_type, record_count):
    template = study.find_record(record_type)
    study.records += [Record(record_type, template.parents, template.fields) for _ in range(record_count)]


def append_records(study, record_type, record_count, parents=(), **fields):
    study.records += [Record(record_type, parents, fields) for _ in range(record_count)]


def assert_too_large(study, expected_cause):
    _, results, problems = derive_results(study.document, study.records)
    assert results is None
    assert any(problem.code == "plan.too-large" and expected_cause in problem.cause for problem in problems)


@pytest.mark.parametrize(("record_type", "max_count"), limits.MAX_RECORDS_BY_TYPE.items())
def test_audit_limits_records_per_type(study, record_type, max_count):
    append_records(study, record_type, max_count + 1, id="x", sensitivity={})
    assert_too_large(study, f"{record_type} records")


@pytest.mark.parametrize(("parent_type", "child_type"), list(limits.MAX_CHILDREN_BY_TYPE))
def test_audit_limits_children_per_parent(study, parent_type, child_type):
    append_copies(study, child_type, limits.MAX_CHILDREN_BY_TYPE[parent_type, child_type])
    assert_too_large(study, f"{child_type} records of one {parent_type}")


def test_audit_limits_holdout_answers(study):
    append_copies(study, "licensing", 1500)
    assert_too_large(study, "holdout answers")


def test_audit_limits_headlines(study):
    append_records(study, "headline", 201, [study.find_record("candidate")])
    assert_too_large(study, "headlines")


def test_audit_limits_rows_despite_counts_for_non_finalist(study):
    # The name "f" is a substring of the bank's `candidates` value, "finalists", but is not a finalist.
    final_bank = study.document["banks"][FINAL_BANK_INDEX]
    final_bank |= {"repetitions": 200_000, "counts": {"f": dict.fromkeys(final_bank["tasks"], 1)}}
    assert_too_large(study, "rows")


def test_audit_limits_rows_of_tie_break_among_all_candidates(study):
    tie_break = {"stage": "tie-break", "candidates": "tied", "tasks": ["s1", "s2"], "repetitions": 300_000}
    study.document["banks"].append(study.document["banks"][SCREENING_BANK_INDEX] | tie_break)
    assert_too_large(study, "rows")


def test_audit_limits_finalist_pairs_across_roles(study):
    candidates = [f"c{index}" for index in range(1000)]
    final_bank = study.document["banks"][FINAL_BANK_INDEX]
    study.document["banks"] += [final_bank | {"role": role, "candidates": candidates} for role in ("x", "y")]
    assert_too_large(study, "pairs")


def test_audit_limits_imported_labels(study):
    append_records(study, "labels", 1, reference=True, labels=dict.fromkeys(range(2001)))
    append_records(study, "labels", 1000, reference=False, labels={})
    assert_too_large(study, "labelled items")


def test_audit_limits_requirement_groups(study):
    study.find_record("task").fields["groups"] *= 1_000_000
    assert_too_large(study, "groups")


def test_audit_limits_routes_per_candidate(study):
    study.find_record("candidate").parents += (study.find_record("route"),) * 10
    assert_too_large(study, "routes")


def test_derive_results_skips_analysis_of_unplanned_rows(study):
    study.duplicate_record(study.find_record("assignment", DISPUTED_ROW), repetition=3)
    records = Ledger.from_rechained_records(study.records).records
    assert derive_results(study.document, records).results is None
