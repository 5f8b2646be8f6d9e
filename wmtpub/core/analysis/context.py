"""The input of every analysis: a tournament, an analysis version and the work that analyses share."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from wmtpub.core.analysis.calibration import Calibration, Calibrator, ComparisonDesign
from wmtpub.core.analysis.calibration.guard_fitting import CalibrationSettings
from wmtpub.core.analysis.calibration.monitor import NULL_MONITOR, CalibrationMonitor
from wmtpub.core.analysis.pairing import Pairing
from wmtpub.core.analysis.parameters import AnalysisLimits, PlanDefaults
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import sum_exact
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.results import AnalysisResultsDict

type AnalysisFunction = Callable[[AnalysisContext], object]

# The analyses that contain a decision, and the all-pairs tests (`field`), which can change a decision.
_DECISION_ANALYSES = ("comparisons", "workflow", "field")
_STEPS_PER_WORKER = 2  # The planning step and the advisor step of a workflow comparison.


@dataclass(frozen=True, kw_only=True)
class AnalysisVersion:
    """Everything that determines the results of a plan that pins version `number`.

    A released version never changes. Derive the next version with `dataclasses.replace`.
    """

    number: int
    defaults: PlanDefaults
    rule: DecisionRule
    calibrator: Calibrator
    # Alternative values by threshold. No threshold here may affect rows or intervals, which are reused.
    sensitivity_grid: Mapping[str, Sequence[float]]
    limits: AnalysisLimits
    analyses: Mapping[str, AnalysisFunction]  # by their name in `results.json`

    @property
    def pins(self) -> dict[str, int]:
        """The `analyses` object of a plan that pins this version."""
        return dict.fromkeys(self.analyses, self.number)

    def has_same_decision_logic(self, other_version: AnalysisVersion) -> bool:
        """Return whether `other_version` shares every component that a decision depends on."""
        return (
            self.defaults == other_version.defaults
            and self.rule == other_version.rule
            and self.calibrator == other_version.calibrator
            and all(self.analyses[name] == other_version.analyses[name] for name in _DECISION_ANALYSES)
        )

    def build_calibration_settings(self, plan: Plan) -> CalibrationSettings:
        """Return the settings with which this version calibrates its rule for `plan`."""
        return self.calibrator.build_settings(plan, self.rule)

    def calibrate_design(
        self, design: ComparisonDesign, plan: Plan, monitor: CalibrationMonitor = NULL_MONITOR
    ) -> Calibration:
        """Calibrate `design` for `plan`, after passing the estimated cost of the whole plan to `monitor`."""
        settings = self.build_calibration_settings(plan)
        workflow_step_count = _STEPS_PER_WORKER * sum(
            len(bank.candidates) for bank in plan.get_banks(Stage.WORKFLOW)
        )
        comparison_count = max(len(plan.get_roles(Stage.FINAL)) + workflow_step_count, 1)
        monitor.check_cost(comparison_count * settings.estimate_simulation_cost(len(design.families)))
        return self.calibrator.calibrate(design, settings, monitor=monitor)


class _LazyResults(dict[str, object]):
    """Runs an analysis of `context` on the first subscript access to its name."""

    def __init__(self, context: AnalysisContext) -> None:
        self._context = context

    def __missing__(self, name: str) -> object:
        self[name] = self._context.version.analyses[name](self._context)
        return self[name]


class AnalysisContext:
    """Analyzes `tournament` with `version`, and reports calibration work to `monitor`.

    `results[name]` runs an analysis on first access. Use only subscripts: `get` and `in` run nothing.
    """

    def __init__(
        self, tournament: Tournament, version: AnalysisVersion, monitor: CalibrationMonitor = NULL_MONITOR
    ) -> None:
        self.tournament = tournament
        self.plan = tournament.plan
        self.version = version
        self._monitor = monitor
        self._results = _LazyResults(self)
        self.results = cast(AnalysisResultsDict, self._results)
        self._calibration_by_design: dict[ComparisonDesign, Calibration] = {}
        self._pairing_by_rows: dict[tuple[CandidateRows, CandidateRows], Pairing] = {}
        self._ranked_pairs: dict[tuple[str, str, str], tuple[str, str]] = {}

    def run_all_analyses(self) -> AnalysisResultsDict:
        """Return the result of every analysis of the version."""
        return cast(AnalysisResultsDict, {name: self._results[name] for name in self.version.analyses})

    def replace_plan(self, plan: Plan, *, reuse_calibrations: bool) -> AnalysisContext:
        """Return a context for the same records under `plan`, with the same version and monitor.

        If `reuse_calibrations` is true, the new context starts with the calibrations computed so far.
        """
        context = AnalysisContext(Tournament(plan, self.tournament.records), self.version, self._monitor)
        if reuse_calibrations:
            context._calibration_by_design.update(self._calibration_by_design)
        return context

    @cached_property
    def repository_by_family(self) -> dict[str, str]:
        """The repository of each family whose tasks all have the same repository."""
        repositories_by_family: defaultdict[str, set[object]] = defaultdict(set)
        for task in self.tournament.get_records(record_types.TASK):
            repository = task.fields.get("attributes", {}).get("repository")
            repositories_by_family[task.fields["family"]].add(repository)
        return {
            family: str(repositories.pop())
            for family, repositories in repositories_by_family.items()
            if len(repositories) == 1 and None not in repositories
        }

    def build_design(self, first_rows: CandidateRows, second_rows: CandidateRows) -> ComparisonDesign:
        """Return the design of the comparison of `first_rows` and `second_rows` on their common tasks."""
        repetitions_by_family: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for task, first_task_rows in first_rows.rows_by_task.items():
            second_task_rows = second_rows.rows_by_task.get(task)
            if second_task_rows:
                min_count, max_count = sorted((len(first_task_rows), len(second_task_rows)))
                repetitions_by_family[first_rows.family_by_task[task]].append((min_count, max_count))
        rows = [*first_rows.rows, *second_rows.rows]
        is_pass_or_fail = self.plan.profile == "scores" and all(
            row.grade.score in (0, 100, None) for row in rows
        )
        family_counts = Counter[str]()
        if repetitions_by_family.keys() <= self.repository_by_family.keys():
            family_counts.update(self.repository_by_family[family] for family in repetitions_by_family)
        return ComparisonDesign(
            families=tuple(
                sorted(tuple(sorted(repetition_pairs)) for repetition_pairs in repetitions_by_family.values())
            ),
            is_binary=is_pass_or_fail,
            strata=tuple(sorted(family_counts.values())),
            is_workflow=bool(rows[0].slot.arm),  # Either every row has an arm, or no row does.
        )

    def calibrate_design(self, design: ComparisonDesign) -> Calibration:
        """Calibrate the version's rule for `design`."""
        return self.version.calibrate_design(design, self.plan, self._monitor)

    def rank_pair(self, role: str, first_candidate: str, second_candidate: str) -> tuple[str, str]:
        """Sort `first_candidate` and `second_candidate` stably by descending paired mean in `role`."""
        cache_key = (role, first_candidate, second_candidate)
        if cache_key not in self._ranked_pairs:
            rows_by_candidate = self.tournament.get_candidate_rows(Stage.FINAL, role)
            differences = rows_by_candidate[first_candidate].compute_paired_differences(
                rows_by_candidate[second_candidate], "score"
            )
            is_first_behind = sum_exact(differences.values()) < 0
            self._ranked_pairs[cache_key] = (
                (second_candidate, first_candidate)
                if is_first_behind
                else (first_candidate, second_candidate)
            )
        return self._ranked_pairs[cache_key]

    def get_pairing(self, first_rows: CandidateRows, second_rows: CandidateRows) -> Pairing:
        """Return the calibrated pairing of `first_rows` and `second_rows`, which is cached."""
        if (first_rows, second_rows) not in self._pairing_by_rows:
            design = self.build_design(first_rows, second_rows)
            if design not in self._calibration_by_design:
                self._calibration_by_design[design] = self.calibrate_design(design)
            is_executed = not self.tournament.is_imported
            self._pairing_by_rows[first_rows, second_rows] = Pairing(
                first_rows,
                second_rows,
                self._calibration_by_design[design],
                self.repository_by_family,
                is_executed,
            )
        return self._pairing_by_rows[first_rows, second_rows]
