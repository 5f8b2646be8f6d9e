"""The points, findings and adjudication state of a `ReviewPanel` (§8.4)."""

from dataclasses import replace

import pytest

from tests.core.protocol.builders import THRESHOLDS, build_plan, build_record
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.reviews import ReviewPanel
from wmtpub.core.protocol.thresholds import REVIEW_DIMENSIONS


def build_review(points=4, severity="none", integrity=False, *, parents=(), line=0, **fields):
    points_by_dimension = dict.fromkeys(REVIEW_DIMENSIONS, points)
    review = build_record(
        "review", *parents, points=points_by_dimension, severity=severity, integrity=integrity, **fields
    )
    review.line = line
    return review


DISPUTED_PANEL = ReviewPanel([build_review(), build_review(2, "high", integrity=True)], [], [])


def test_panel_without_adjudication_reports_worst_finding():
    assert DISPUTED_PANEL.severity == "high"
    assert DISPUTED_PANEL.has_integrity_finding
    assert DISPUTED_PANEL.score_range == 10
    assert DISPUTED_PANEL.compute_points(is_averaged=False)["scope"] == 4
    assert DISPUTED_PANEL.compute_points(is_averaged=True)["scope"] == 3


def test_panel_reports_findings_of_last_adjudication():
    adjudications = [
        build_review(1, "critical", integrity=True),
        build_review(1, "medium", integrity=True),
        build_review(1, "low"),
    ]
    panel = replace(DISPUTED_PANEL, adjudications=adjudications)
    assert panel.severity == "low"
    assert not panel.has_integrity_finding


def test_adjudication_overrides_judges_mean_only_in_its_dimensions():
    panel = replace(DISPUTED_PANEL, adjudications=[build_record("adjudication", points={"tests": 1})])
    points = panel.compute_points(is_averaged=False)
    assert (points["scope"], points["tests"]) == (3, 1)


@pytest.mark.parametrize(("finding_line", "expected"), [(4, False), (6, True)])
def test_panel_needs_adjudication_only_for_finding_after_last_adjudication(finding_line, expected):
    finding = build_review(severity="high", line=finding_line)
    panel = ReviewPanel([build_review()], [finding], [build_review(line=2), build_review(line=5)])
    assert panel.needs_adjudication(THRESHOLDS) == expected


def test_panel_orders_primary_judge_first_regardless_of_ledger_order():
    patch = build_record("patch")
    reviews = [
        build_review(1, parents=(patch, build_record("judge", seat="second")), purpose="score"),
        build_review(2, parents=(patch, build_record("judge", seat="primary")), purpose="score"),
    ]
    panel = ReviewPanel.from_patch(RecordIndex(build_plan(), reviews), patch)
    assert panel.compute_points(is_averaged=False)["scope"] == 2
    assert panel.human_reviews == []
