"""The outcome of a synthetic row, and deterministic random values to generate outcomes from."""

from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Self

from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.model.enums import AttemptState, Severity
from wmtpub.util.digests import compute_sha256

type ReviewPoints = tuple[float, ...]  # in rubric order


def hash_labels(*labels: object) -> str:
    """Return the SHA-256 digest of the `repr` of `labels`."""
    # These digests determine the shipped bundles, which spell the name of `RowKey` as "Slot".
    return compute_sha256(repr(labels).replace("RowKey(", "Slot(").encode())


def sample_uniform(*labels: object) -> float:
    """Return a uniform value in [0, 1) that depends only on `labels`."""
    return int(hash_labels(*labels)[:12], 16) / 16**12


def sample_normal(*labels: object) -> float:
    """Return an approximately standard normal value that depends only on `labels`."""
    return 2 * sum(sample_uniform(index, *labels) for index in range(3)) - 3


def distribute_review_points(total: int, start_index: int = 0) -> ReviewPoints:
    """Return review points that sum to `total`, deducted from each dimension in turn from `start_index`."""
    points = [int(max_points) for max_points in Thresholds().review_points.values()]
    for index in cycle([(start_index + offset) % len(points) for offset in range(len(points))]):
        if sum(points) <= total:
            break
        if points[index] > 0:
            points[index] -= 1
    return tuple(points)


def _compute_automated_points(total: int) -> int:
    if total >= 70:
        min_points = 48
    elif total >= 50:
        min_points = 40
    else:
        min_points = 0
    return min(60, max(round(total * 0.62), min_points))


@dataclass(frozen=True)
class SyntheticOutcome:
    """What one attempt produces, and how it is graded and reviewed.

    Attributes:
        automated: The points from the hidden tests, or None for an attempt without a patch.
        primary: The primary judge's points.
        second: The second judge's points, or None for the same as `primary`.
        adjudicated: The adjudicator's points, by disputed dimension.
        state: The response's state, or None for an unreconciled attempt.
        model: The model that the provider reports, or None for the route's model.
        next_attempt: The outcome of the recovery or the repair.
        files: Artifact contents by kind: "patch", "findings" or "transcript".
    """

    automated: float | None = 52
    primary: ReviewPoints = (10, 7, 6, 5, 6)
    second: ReviewPoints | None = None
    adjudicated: dict[str, float] = field(default_factory=dict)
    severity: Severity = Severity.NONE
    integrity: bool = False
    state: AttemptState | None = AttemptState.COMPLETED
    violations: tuple[str, ...] = ()
    built: bool = True
    recurred: tuple[str, ...] = ()
    tokens: int = 100_000
    seconds: int = 600
    model: str | None = None
    next_attempt: SyntheticOutcome | None = None
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def from_score(cls, score: float, **overrides: object) -> Self:
        """Return an outcome whose patch earns `score`, rounded, with `overrides` of its other attributes.

        The patch is acceptable from 75, and fails a mandatory test group below 50.
        """
        total = max(min(round(score), 100), 0)
        automated = _compute_automated_points(total)
        return cls(automated, distribute_review_points(total - automated, total), **overrides)

    def add_jitter(self, *labels: object) -> Self:
        """Return a copy with the same score, whose usage and judges' points vary with `labels`."""
        usage_factor = 0.6 + 0.8 * sample_uniform("size", *labels)
        primary = list(self.primary)
        second = list(self.primary)
        index = int(len(primary) * sample_uniform("dimension", *labels))
        if 0 < primary[index] < distribute_review_points(40)[index]:
            primary[index] += 1
            second[index] -= 1
        return replace(
            self,
            primary=tuple(primary),
            second=tuple(second),
            tokens=round(self.tokens * usage_factor),
            seconds=round(self.seconds * usage_factor),
        )


NOT_RECEIVED = SyntheticOutcome(None, state=AttemptState.NOT_RECEIVED)
TIMEOUT = SyntheticOutcome(None, state=AttemptState.TIMEOUT, seconds=5400)
