"""A patch's review score, derived from its identity-masked reviews (§8.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.scoring import SEVERE_LEVELS, SEVERITIES
from wmtpub.core.protocol.thresholds import REVIEW_DIMENSIONS, Thresholds
from wmtpub.core.stats.exact import Exact, compute_exact_mean, sum_exact, to_exact
from wmtpub.model import record_types
from wmtpub.model.enums import Severity
from wmtpub.model.record import Record
from wmtpub.model.records import AdjudicationFields, PatchFields, ReviewFields

# A seat is a reviewer's function: the primary judge, the second judge, or the human who reviews a sample.
type ReviewSeat = Literal["primary", "second", "sentinel"]

MASKED_PACKAGE_PARTS = ("rubric", "task", "source", "diff", "visible-tests", "group-outcomes")


def sum_review_points(review: Record[ReviewFields]) -> Exact:
    """Return the total points of the usable `review`."""
    return sum_exact(to_exact(review.fields["points"][dimension]) for dimension in REVIEW_DIMENSIONS)


@dataclass(frozen=True)
class ReviewPanel:
    """The usable reviews and the adjudications of one patch."""

    judge_reviews: Sequence[Record[ReviewFields]]  # by the frozen judges, the primary judge first
    human_reviews: Sequence[Record[ReviewFields]]  # of the sentinel sample, and of a proposed winner
    adjudications: Sequence[Record[AdjudicationFields]]

    @classmethod
    def from_patch(cls, record_index: RecordIndex, patch: Record[PatchFields]) -> ReviewPanel:
        """Collect the panel of `patch` from `record_index`."""
        reviews = record_index.get_children(patch, record_types.REVIEW)
        usable_reviews = [review for review in reviews if "points" in review.fields]
        judge_reviews = [review for review in usable_reviews if review.fields["purpose"] == "score"]
        judge_reviews.sort(
            key=lambda review: review.get_parent(record_types.JUDGE).fields["seat"] != "primary"
        )
        human_reviews = [review for review in usable_reviews if review.fields["purpose"] != "score"]
        return cls(judge_reviews, human_reviews, record_index.get_children(patch, record_types.ADJUDICATION))

    @property
    def _all_reviews(self) -> list[Record[ReviewFields]]:
        return [*self.judge_reviews, *self.human_reviews]

    @property
    def score_range(self) -> Exact:
        """The difference between the highest and the lowest total of the judges."""
        total_points = [sum_review_points(review) for review in self.judge_reviews]
        return max(total_points, default=0) - min(total_points, default=0)

    def list_adjudication_triggers(self, thresholds: Thresholds) -> list[str]:
        """Return the names of the conditions that require an adjudication under `thresholds`."""
        reviews = self._all_reviews
        is_triggered_by_name = {
            "disagreement": self.score_range > thresholds.disagreement,
            "severe-finding": any(review.fields["severity"] in SEVERE_LEVELS for review in reviews),
            "integrity-concern": any(review.fields["integrity"] for review in reviews),
        }
        return [trigger for trigger, is_triggered in is_triggered_by_name.items() if is_triggered]

    def needs_adjudication(self, thresholds: Thresholds) -> bool:
        """Return whether an adjudication is pending under `thresholds`.

        A finding that follows the last adjudication requires a new adjudication.
        """
        if not self.adjudications:
            return bool(self.list_adjudication_triggers(thresholds))
        last_adjudication = self.adjudications[-1]
        later_reviews = [review for review in self._all_reviews if review.line > last_adjudication.line]
        return bool(ReviewPanel((), later_reviews, ()).list_adjudication_triggers(thresholds))

    @property
    def disputed_dimensions(self) -> set[str]:
        """The dimensions that an adjudicator may replace: those with differing points or a flag."""
        dimensions: set[str] = set()
        for dimension in REVIEW_DIMENSIONS:
            if len({review.fields["points"][dimension] for review in self.judge_reviews}) > 1:
                dimensions.add(dimension)
        for review in self._all_reviews:
            dimensions.update(review.fields.get("flagged", ()))
        return dimensions

    def compute_points(self, is_averaged: bool) -> dict[str, Exact]:
        """Return the points by dimension, after adjudication.

        All judges are averaged if `is_averaged` or the patch was adjudicated. Otherwise only the primary
        judge counts.
        """
        primary_reviews = self.judge_reviews[:1]
        reviews = self.judge_reviews if is_averaged or self.adjudications else primary_reviews
        points: dict[str, Exact] = {}
        for dimension in REVIEW_DIMENSIONS:
            judge_points = [to_exact(review.fields["points"][dimension]) for review in reviews]
            points[dimension] = compute_exact_mean(judge_points)
            for adjudication in self.adjudications:
                if dimension in adjudication.fields["points"]:
                    points[dimension] = to_exact(adjudication.fields["points"][dimension])
        return points

    @property
    def severity(self) -> Severity:
        """The severity in the last adjudication, or else the highest that a judge reported."""
        if self.adjudications:
            return self.adjudications[-1].fields["severity"]
        return max((review.fields["severity"] for review in self.judge_reviews), key=SEVERITIES.index)

    @property
    def has_integrity_finding(self) -> bool:
        """Whether the last adjudication, or else any judge, reported an integrity violation."""
        if self.adjudications:
            return self.adjudications[-1].fields["integrity"]
        return any(review.fields["integrity"] for review in self.judge_reviews)
