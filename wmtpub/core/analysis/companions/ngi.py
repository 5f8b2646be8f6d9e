"""The Normalized Governance Improvement (NGI) of one run, computed from its base and treated scores."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wmtpub.core.protocol.report_settings import GOVERNANCE_STATES
from wmtpub.core.stats.exact import Exact, compute_exact_mean, divide_exact
from wmtpub.util.json_types import JsonScalar

MAX_DIMENSION_SCORE = 5

_NOT_APPLICABLE = "not-applicable"
_MALFORMED = "malformed"
_ABSENT = "absent"
# The reasons why a dimension has no score, in order of precedence.
GAP_KINDS = (_NOT_APPLICABLE, "environment-failure", "timeout", _MALFORMED, _ABSENT)

_WELL_FORMED_GAP_KINDS = frozenset(GAP_KINDS) - {_MALFORMED}
_STRICT_SUCCESS_SCORE = 4
_MAX_DEFAULT_QUORUM = 2
_NO_JUDGE = ""  # The judge name of a probe's score, whose measure name has no judge suffix.

type DimensionScores = dict[str, Exact | str]  # For each dimension, a score or one of `GAP_KINDS`.


def compute_exact_median(judge_values: Collection[Exact]) -> Exact:
    """Return the median of `judge_values`, which must not be empty."""
    sorted_values = sorted(judge_values)
    lower_median = sorted_values[(len(sorted_values) - 1) // 2]
    upper_median = sorted_values[len(sorted_values) // 2]
    return divide_exact(upper_median + lower_median, 2)


def _parse_score(value: JsonScalar, judge: str) -> Exact | str:
    """Parse the `value` from `judge` as a score or a gap kind. A score outside the scale is malformed."""
    if isinstance(value, str):
        gap_kind = "-".join(value.lower().replace("_", " ").split())
        return gap_kind if gap_kind in GAP_KINDS else _MALFORMED
    # A probe's score may already be the median of two integers.
    score_step = 0.5 if judge == _NO_JUDGE else 1
    is_valid = not isinstance(value, bool) and 1 <= value <= MAX_DIMENSION_SCORE and value % score_step == 0
    return divide_exact(int(2 * value), 2) if is_valid else _MALFORMED


class GovernanceMeasureKey(NamedTuple):
    """The components of a measure name of the form `STATE_DIMENSION` or `STATE_DIMENSION_JUDGE`."""

    state: str
    dimension: str
    judge: str


class GovernanceState(NamedTuple):
    """The scores of a repository in its base or its treated state."""

    scores: DimensionScores
    scores_by_judge: dict[str, dict[str, int]]  # Omits a voided judge, which is one with an invalid score.
    voided_judge_count: int
    has_quorum: bool


@dataclass(frozen=True)
class GovernanceRubric:
    """The dimensions of a study, the measures that score them, and the number of valid judges required."""

    dimensions: Sequence[str]
    measure_keys: Mapping[str, GovernanceMeasureKey]
    quorum: int

    @classmethod
    def from_measure_names(
        cls, measure_names: Iterable[str], dimensions: Sequence[str], quorum: int | None
    ) -> GovernanceRubric:
        """Build the rubric of the `measure_names` that score one of `dimensions`.

        If `quorum` is None or 0, it defaults to the number of judges, up to 2.
        """
        measure_keys = {}
        for name in sorted(measure_names):
            state, _, suffix = name.partition("_")
            matching_dimensions = [
                dimension
                for dimension in dimensions
                if suffix == dimension or suffix.startswith(f"{dimension}_")
            ]
            if state in GOVERNANCE_STATES and matching_dimensions:
                dimension = max(matching_dimensions, key=len)
                judge = suffix.removeprefix(dimension).removeprefix("_")
                measure_keys[name] = GovernanceMeasureKey(state, dimension, judge)
        judges = {key.judge for key in measure_keys.values()} - {_NO_JUDGE}
        if not quorum:
            quorum = min(len(judges), _MAX_DEFAULT_QUORUM)
        return cls(dimensions, measure_keys, quorum)

    def parse_states(self, measures: Mapping[str, JsonScalar]) -> tuple[GovernanceState, GovernanceState]:
        """Return the base and the treated state that the `measures` of one row describe."""
        scores_by_state: dict[str, defaultdict[str, DimensionScores]] = {
            state: defaultdict(dict) for state in GOVERNANCE_STATES
        }
        for name in measures.keys() & self.measure_keys.keys():
            state, dimension, judge = self.measure_keys[name]
            scores_by_state[state][judge][dimension] = _parse_score(measures[name], judge)
        return self._build_state(scores_by_state["base"]), self._build_state(scores_by_state["treated"])

    def _build_state(self, scores_by_judge: dict[str, DimensionScores]) -> GovernanceState:
        """Combine `scores_by_judge`. A judge that lacks a valid score for a judged dimension is excluded."""
        scores = scores_by_judge.pop(_NO_JUDGE, {})
        judged_dimensions = []
        for dimension in self.dimensions:
            if dimension in scores:
                continue
            judge_values = {
                judge_scores[dimension]
                for judge_scores in scores_by_judge.values()
                if dimension in judge_scores
            }
            if judge_values <= _WELL_FORMED_GAP_KINDS:
                scores[dimension] = next((kind for kind in GAP_KINDS if kind in judge_values), _ABSENT)
            else:
                judged_dimensions.append(dimension)

        valid_scores = {
            judge: {dimension: int(judge_scores[dimension]) for dimension in judged_dimensions}
            for judge, judge_scores in sorted(scores_by_judge.items())
            if all(isinstance(judge_scores.get(dimension), int) for dimension in judged_dimensions)
        }
        has_quorum = not judged_dimensions or len(valid_scores) >= self.quorum
        for dimension in judged_dimensions:
            dimension_scores = [judge_scores[dimension] for judge_scores in valid_scores.values()]
            scores[dimension] = compute_exact_median(dimension_scores) if has_quorum else _MALFORMED
        return GovernanceState(scores, valid_scores, len(scores_by_judge) - len(valid_scores), has_quorum)


class GovernanceChange(NamedTuple):
    """The difference between the base and the treated state of one run."""

    score_pairs: dict[str, tuple[Exact, Exact]]  # Base and treated score, for dimensions that have both.
    gaps: dict[str, str]  # The gap kind of each other dimension.
    ngi: Exact | None  # None if no score pair has a base score below the maximum.
    has_no_regression: bool
    is_strict_success: bool


def compute_governance_change(
    base_scores: DimensionScores, treated_scores: DimensionScores
) -> GovernanceChange:
    """Compare `treated_scores` with `base_scores`.

    A dimension with the maximum base score does not contribute to the NGI, but can regress. A dimension that
    has a base score and no treated score counts as a regression, unless it is not applicable.
    """
    score_pairs = {}
    gaps = {}
    has_lost_score = False
    is_strict_success = True
    for dimension, base_score in base_scores.items():
        treated_score = treated_scores[dimension]
        if isinstance(base_score, str) or isinstance(treated_score, str):
            gaps[dimension] = next(kind for kind in GAP_KINDS if kind in (base_score, treated_score))
        else:
            score_pairs[dimension] = base_score, treated_score
        if gaps.get(dimension) == _NOT_APPLICABLE:
            continue
        if isinstance(treated_score, str) and not isinstance(base_score, str):
            has_lost_score = True
        if isinstance(treated_score, str) or treated_score < _STRICT_SUCCESS_SCORE:
            is_strict_success = False
    gains = [
        divide_exact(treated_score - base_score, MAX_DIMENSION_SCORE - base_score)
        for base_score, treated_score in score_pairs.values()
        if base_score < MAX_DIMENSION_SCORE
    ]
    ngi = compute_exact_mean(gains) if gains else None
    has_no_regression = not has_lost_score and all(
        treated_score >= base_score for base_score, treated_score in score_pairs.values()
    )
    return GovernanceChange(score_pairs, gaps, ngi, has_no_regression, is_strict_success)
