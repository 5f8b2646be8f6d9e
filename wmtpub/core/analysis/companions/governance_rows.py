"""The classification and scoring of each row of a governance study."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wmtpub.core.analysis.companions import measures
from wmtpub.core.analysis.companions.ngi import (
    GovernanceChange,
    GovernanceRubric,
    GovernanceState,
    compute_governance_change,
)
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.report_settings import BEHAVIOUR_PRESERVED_CHECKS
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, compute_exact_mean
from wmtpub.model.json_enum import JsonEnum
from wmtpub.model.row_status import RowStatus


class GovernanceRunKind(JsonEnum):
    """Whether the valid mean includes a run, or why not. The last three members are row statuses."""

    VALID = "valid"
    BROKEN = "broken"  # The behaviour gate failed.
    JUDGE_FAILED = "judge-failed"  # Too few judges gave valid scores.
    NO_EVIDENCE = "no-evidence"  # No dimension has both a base and a treated score.
    FAILED = "failed"
    MISSING = "missing"
    INVALID = "invalid"


RUN_KINDS = tuple(GovernanceRunKind)


class GovernanceRun(NamedTuple):
    """One row of a governance study."""

    task: str
    kind: GovernanceRunKind
    is_behaviour_preserved: bool | None  # None if no gate ran, which does not count as broken.
    states: tuple[GovernanceState, ...]  # Base and treated; empty if the row is not scored.
    change: GovernanceChange | None


type RunScorer = Callable[[GovernanceRun], Exact | None]  # Returns None to exclude a run from a mean.


def _is_behaviour_preserved(
    row: Row, gate_source: Literal["check", "outcome"], thresholds: Thresholds
) -> bool | None:
    if gate_source == "outcome":
        return measures.has_passed_tests(row, thresholds)
    checks = measures.get_checks(row)
    return next((checks[name] for name in BEHAVIOUR_PRESERVED_CHECKS if name in checks), None)


def build_governance_run(
    row: Row, rubric: GovernanceRubric, gate_source: Literal["check", "outcome"], thresholds: Thresholds
) -> GovernanceRun:
    """Classify and score `row` under `rubric`.

    `gate_source` selects the behaviour gate: the row's `behaviour_preserved` check, or whether it passed its
    tests under `thresholds`.
    """
    if row.status != RowStatus.SCORED:
        return GovernanceRun(
            row.slot.task, GovernanceRunKind(row.status), is_behaviour_preserved=None, states=(), change=None
        )
    base_state, treated_state = rubric.parse_states(measures.get_measures(row))
    change = compute_governance_change(base_state.scores, treated_state.scores)
    if not (base_state.has_quorum and treated_state.has_quorum):
        kind = GovernanceRunKind.JUDGE_FAILED
    elif not change.score_pairs:
        kind = GovernanceRunKind.NO_EVIDENCE
    else:
        kind = GovernanceRunKind.VALID
    # A broken run keeps its change, for the mean that ignores the gate.
    valid_change = change if kind == GovernanceRunKind.VALID else None
    is_behaviour_preserved = _is_behaviour_preserved(row, gate_source, thresholds)
    if is_behaviour_preserved is False:
        kind = GovernanceRunKind.BROKEN
    return GovernanceRun(
        row.slot.task, kind, is_behaviour_preserved, (base_state, treated_state), valid_change
    )


def get_ungated_ngi(run: GovernanceRun) -> Exact | None:
    """Return the NGI of `run` even if it failed the behaviour gate, or None if no NGI is defined."""
    return run.change.ngi if run.change else None


def get_valid_ngi(run: GovernanceRun) -> Exact | None:
    """Return the NGI of `run`, or None if `run` is not valid or every base score is the maximum."""
    return get_ungated_ngi(run) if run.kind == GovernanceRunKind.VALID else None


def get_full_pool_ngi(run: GovernanceRun, broken_score: Exact = 0) -> Exact | None:
    """Return the NGI of `run` if it is valid, `broken_score` if it is broken, and 0 otherwise.

    Return None if the row has the status `invalid`, or if `run` is valid and has no NGI.
    """
    if run.kind in (GovernanceRunKind.VALID, GovernanceRunKind.INVALID):
        return get_ungated_ngi(run)
    return broken_score if run.kind == GovernanceRunKind.BROKEN else 0


def list_valid_ngis(runs: Iterable[GovernanceRun]) -> list[Exact]:
    """Return the defined NGI values of the valid `runs`."""
    return [ngi for ngi in map(get_valid_ngi, runs) if ngi is not None]


@dataclass(frozen=True)
class CandidateGovernanceRuns:
    """The rows of one candidate, and the run that each row yields."""

    candidate_rows: CandidateRows
    runs: list[GovernanceRun]

    def average_by_task(self, score_run: RunScorer) -> dict[str, Exact]:
        """Return the mean of `score_run` for each task that has a scored run."""
        scores_by_task = defaultdict(list)
        for run in self.runs:
            score = score_run(run)
            if score is not None:
                scores_by_task[run.task].append(score)
        return {task: compute_exact_mean(scores) for task, scores in scores_by_task.items()}

    def average_by_family(self, score_run: RunScorer) -> dict[str, Exact]:
        """Return the mean of the task means of `score_run` for each family."""
        return self.candidate_rows.average_by_family(self.average_by_task(score_run))

    def compute_paired_differences(
        self, other_runs: CandidateGovernanceRuns, score_run: RunScorer
    ) -> dict[str, Exact]:
        """Return the difference in `score_run` from `other_runs` by family, over their common tasks."""
        task_means = self.average_by_task(score_run)
        other_task_means = other_runs.average_by_task(score_run)
        differences = {
            task: task_mean - other_task_means[task]
            for task, task_mean in task_means.items()
            if task in other_task_means
        }
        return self.candidate_rows.average_by_family(differences)
