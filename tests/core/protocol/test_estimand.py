"""Means, costs and gate metrics of `CandidateRows` (§10)."""

from dataclasses import replace
from fractions import Fraction

from examples.synthetic.outcomes import TIMEOUT, SyntheticOutcome
from tests.core.protocol.builders import THRESHOLDS, build_candidate_rows, build_imported_row
from wmtpub.core.protocol.estimand import INTENTION_TO_TREAT, CandidateRows, Imputation

MISSING_AS_MAXIMUM = Imputation(missing=100)


def test_compute_mean_imputes_missing_rows_on_scale_of_measure():
    rows = build_candidate_rows(SyntheticOutcome(50), SyntheticOutcome(None, state=None))
    assert [rows.compute_mean(measure) for measure in ("score", "automated", "completed")] == [42, 25, 50]
    assert [rows.compute_mean(measure, MISSING_AS_MAXIMUM) for measure in ("score", "automated")] == [92, 55]
    assert rows.first_attempt_cost is None


def test_first_attempt_cost_excludes_invalid_rows():
    candidate_rows = build_candidate_rows(SyntheticOutcome(), SyntheticOutcome(model="other", tokens=9))
    assert candidate_rows.first_attempt_cost == Fraction("0.45")


def test_first_attempt_cost_includes_failed_rows():
    candidate_rows = build_candidate_rows(SyntheticOutcome(), replace(TIMEOUT, tokens=300_000))
    assert candidate_rows.first_attempt_cost == Fraction("0.9")


def test_gate_metrics_omit_violation_counts_unless_study_was_executed():
    metrics = build_candidate_rows(SyntheticOutcome()).compute_gate_metrics(
        INTENTION_TO_TREAT, is_executed=False
    )
    assert (metrics.quarantines, metrics.integrity, metrics.recurrences) == (None, None, None)


def test_gate_metrics_omit_quantity_that_any_row_lacks():
    rows = [
        build_imported_row("completed", "reference", score=9),
        build_imported_row("completed", "reference", automated=9, defect="none"),
    ]
    metrics = CandidateRows(rows, THRESHOLDS).compute_gate_metrics(INTENTION_TO_TREAT, is_executed=True)
    assert (metrics.automated_points, metrics.severe_defects, metrics.recurrences) == (None, None, None)


def test_paired_differences_apply_separate_imputation_to_each_candidate():
    rows = CandidateRows([build_imported_row("unknown")], THRESHOLDS)
    differences = rows.compute_paired_differences(rows, "score", (MISSING_AS_MAXIMUM, INTENTION_TO_TREAT))
    assert differences == {"t": 100}


def test_gate_metrics_have_zero_mean_if_every_row_is_omitted():
    rows = CandidateRows([build_imported_row("unknown")], THRESHOLDS)
    assert rows.compute_gate_metrics(Imputation(missing=None), is_executed=False).mean[0] == 0
