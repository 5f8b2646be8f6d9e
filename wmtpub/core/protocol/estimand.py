"""Means in the order of §10: over repetitions, then tasks, then families. All arithmetic is exact."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from wmtpub.core.protocol.gates import GateMetrics, compute_lower_tail_mean
from wmtpub.core.protocol.rows import FAMILY_QUARANTINE, Row
from wmtpub.core.protocol.scoring import SEVERE_LEVELS
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, compute_exact_mean, replace_none_with_zero
from wmtpub.core.stats.intervals import Array
from wmtpub.model.row_status import RowStatus

type RowMeasure = Literal["score", "automated", "acceptable", "completed"]
type _ValueGetter = Callable[[Row], Exact | None]
type _CacheKey = tuple[str | int | None, ...]

# A gap is a row without an outcome. Its kind is its status, `missing` or `invalid`, or this constant.
QUARANTINED_FAMILY_GAP = "quarantined_family"


@dataclass(frozen=True)
class Imputation:
    """The value imputed for each kind of gap: 0 or 100 percent of the maximum, or None to omit the row."""

    missing: int | None = 0
    invalid: int | None = None
    quarantined_family: int | None = 0

    @cached_property
    def percent_by_gap_kind(self) -> dict[str, int | None]:
        """The fields, keyed like `CandidateRows.gap_kinds`."""
        return {
            RowStatus.MISSING: self.missing,
            RowStatus.INVALID: self.invalid,
            QUARANTINED_FAMILY_GAP: self.quarantined_family,
        }


INTENTION_TO_TREAT = Imputation()
OBSERVED_ONLY = Imputation(missing=None)

_VALUE_GETTERS: dict[RowMeasure, _ValueGetter] = {
    "score": lambda row: row.grade.score,
    "automated": lambda row: row.grade.automated_points,
    "acceptable": lambda row: 100 if row.is_acceptable else 0,
    "completed": lambda row: 100 if row.is_completed else 0,
}


def to_exact_batch(values: Iterable[Exact]) -> Array:
    """Convert `values` to a batch of size 1. The items are fractions, so that division remains exact."""
    return np.fromiter(map(Fraction, values), dtype=object)[np.newaxis]


def to_exact_scalar_batch(value: Exact) -> Array:
    """Convert `value` to a batch of size 1 with no further axis."""
    return np.array([Fraction(value)], dtype=object)


def _to_optional_metric(value: Exact | None) -> Array | None:
    return None if value is None else to_exact_scalar_batch(value)


class CandidateRows:
    """The `rows` of one candidate, or one of its arms, in one stage and role, under `thresholds`."""

    def __init__(self, rows: Sequence[Row], thresholds: Thresholds) -> None:
        self.rows = rows
        self.thresholds = thresholds
        self.rows_by_task: defaultdict[str, list[Row]] = defaultdict(list)
        for row in rows:
            self.rows_by_task[row.slot.task].append(row)
        self.family_by_task = {task: task_rows[0].family for task, task_rows in self.rows_by_task.items()}
        self.gap_kinds: set[str] = {row.grade.status for row in rows}
        self.gap_kinds &= {RowStatus.MISSING, RowStatus.INVALID}
        if any(row.grade.cause == FAMILY_QUARANTINE for row in rows):
            self.gap_kinds.add(QUARANTINED_FAMILY_GAP)
        self._task_means_cache: dict[_CacheKey, dict[str, Exact]] = {}
        self._mean_cache: dict[_CacheKey, Exact | None] = {}

    def _build_cache_key(self, measure: RowMeasure, imputation: Imputation) -> _CacheKey:
        # Imputations that differ only in kinds of gap that these rows do not have give the same means.
        return (measure, *(imputation.percent_by_gap_kind[gap_kind] for gap_kind in sorted(self.gap_kinds)))

    def _build_value_getter(self, measure: RowMeasure, imputation: Imputation) -> _ValueGetter:
        get_observed_value = _VALUE_GETTERS[measure]
        if not self.gap_kinds:
            return get_observed_value
        max_value = self.thresholds.points_automated if measure == "automated" else 100
        imputed_values = {
            gap_kind: None if percent is None else max_value * (percent // 100)
            for gap_kind, percent in imputation.percent_by_gap_kind.items()
        }

        def get_value(row: Row) -> Exact | None:
            gap_kind = QUARANTINED_FAMILY_GAP if row.grade.cause == FAMILY_QUARANTINE else row.grade.status
            return imputed_values[gap_kind] if gap_kind in imputed_values else get_observed_value(row)

        return get_value

    def compute_task_means(
        self, measure: RowMeasure = "score", imputation: Imputation = INTENTION_TO_TREAT
    ) -> dict[str, Exact]:
        """Return each task's mean of `measure` under `imputation`. A task without a value is omitted."""
        cache_key = self._build_cache_key(measure, imputation)
        if cache_key not in self._task_means_cache:
            get_value = self._build_value_getter(measure, imputation)
            task_means = {}
            for task, rows in self.rows_by_task.items():
                values = [value for value in map(get_value, rows) if value is not None]
                if values:
                    task_means[task] = compute_exact_mean(values)
            self._task_means_cache[cache_key] = task_means
        return self._task_means_cache[cache_key]

    @cached_property
    def _tasks_by_family(self) -> dict[str, list[str]]:
        # Sorted by family, so that results do not depend on the order of the rows.
        tasks_by_family: defaultdict[str, list[str]] = defaultdict(list)
        for task, family in self.family_by_task.items():
            tasks_by_family[family].append(task)
        return {family: tasks_by_family[family] for family in sorted(tasks_by_family)}

    def average_by_family(self, task_values: Mapping[str, Exact]) -> dict[str, Exact]:
        """Return the mean of `task_values` for each family that has a value, sorted by family."""
        if len(self._tasks_by_family) == len(self.family_by_task):  # fast path: each family has one task
            return {
                family: task_values[task]
                for family, (task,) in self._tasks_by_family.items()
                if task in task_values
            }
        family_means = {}
        for family, tasks in self._tasks_by_family.items():
            values = [task_values[task] for task in tasks if task in task_values]
            if values:
                family_means[family] = compute_exact_mean(values)
        return family_means

    def compute_mean(
        self, measure: RowMeasure = "score", imputation: Imputation = INTENTION_TO_TREAT
    ) -> Exact | None:
        """Return the family-weighted mean of `measure` under `imputation`, or None if no row has a value."""
        cache_key = self._build_cache_key(measure, imputation)
        if cache_key not in self._mean_cache:
            family_means = self.average_by_family(self.compute_task_means(measure, imputation))
            self._mean_cache[cache_key] = compute_exact_mean(family_means.values()) if family_means else None
        return self._mean_cache[cache_key]

    def compute_paired_differences(
        self,
        other_rows: CandidateRows,
        measure: RowMeasure,
        imputations: tuple[Imputation, Imputation] = (INTENTION_TO_TREAT, INTENTION_TO_TREAT),
    ) -> dict[str, Exact]:
        """Return, by family, the mean of `measure` in these rows minus that in `other_rows`.

        `imputations` apply to these rows and to `other_rows`, in that order. Only shared tasks are used.
        """
        imputation, other_imputation = imputations
        task_means = self.compute_task_means(measure, imputation)
        other_means = other_rows.compute_task_means(measure, other_imputation)
        return self.average_by_family(
            {task: mean - other_means[task] for task, mean in task_means.items() if task in other_means}
        )

    @cached_property
    def first_attempt_cost(self) -> Exact | None:
        """The family-weighted first-attempt cost (§10), or None if a row that is not invalid has no cost."""
        invalid_status = RowStatus.INVALID  # a local, because this loop runs over every row
        task_costs: dict[str, Exact] = {}
        for task, rows in self.rows_by_task.items():
            costs = [row.cost for row in rows if row.grade.status != invalid_status]
            known_costs = [cost for cost in costs if cost is not None]
            if len(known_costs) < len(costs):
                return None
            if known_costs:
                task_costs[task] = compute_exact_mean(known_costs)
        return compute_exact_mean(self.average_by_family(task_costs).values()) if task_costs else None

    def count_rows(self, predicate: Callable[[Row], bool]) -> int:
        """Return the number of rows that satisfy `predicate`."""
        return sum(map(predicate, self.rows))

    @cached_property
    def severe_defect_count(self) -> int:
        """The number of rows with a defect of high or critical severity."""
        return self.count_rows(lambda row: row.grade.severity in SEVERE_LEVELS)

    def compute_gate_metrics(self, imputation: Imputation, is_executed: bool) -> GateMetrics:
        """Return the inputs of the role gates under `imputation`.

        Quarantines, integrity findings and recurrences are known only if `is_executed`: wmtpub ran the study.
        """
        family_means = self.average_by_family(self.compute_task_means("score", imputation))
        lowest_means = heapq.nsmallest(self.thresholds.lower_tail_families, family_means.values())
        if not lowest_means:  # every row is omitted
            lowest_means = [0]
        scored_status = RowStatus.SCORED  # a local, because this loop runs over every row
        grades = [row.grade for row in self.rows if row.grade.status == scored_status]
        has_automated = all(grade.automated_points is not None for grade in grades)
        has_severity = all(grade.severity is not None for grade in grades)

        automated_mean = self.compute_mean("automated", imputation) if has_automated else None
        quarantine_count = self.count_rows(lambda row: row.grade.is_quarantined) if is_executed else None
        integrity_count = (
            sum(grade.has_integrity_finding for grade in grades) if is_executed and has_severity else None
        )
        recurrence_count = (
            sum(grade.has_recurrence for grade in grades) if is_executed and has_automated else None
        )
        return GateMetrics(
            mean=to_exact_scalar_batch(replace_none_with_zero(self.compute_mean("score", imputation))),
            automated_points=_to_optional_metric(automated_mean),
            acceptable_rate=_to_optional_metric(self.compute_mean("acceptable", imputation)),
            lower_tail=compute_lower_tail_mean(to_exact_batch(lowest_means), len(lowest_means)),
            quarantines=_to_optional_metric(quarantine_count),
            severe_defects=_to_optional_metric(self.severe_defect_count if has_severity else None),
            integrity=_to_optional_metric(integrity_count),
            recurrences=_to_optional_metric(recurrence_count),
        )
