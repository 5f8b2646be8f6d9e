"""The design of a comparison, and the simplified layout that is simulated for it."""

from collections import Counter
from dataclasses import dataclass
from statistics import median_low

from wmtpub.core.stats.scenarios import FamilyShape
from wmtpub.model.results import CalibrationResultSimulatedDict

# Upper limits of a layout. A smaller sample misses more failures, so simplification only widens intervals.
MAX_LAYOUT_FAMILIES = 1000
MAX_LAYOUT_SHAPES = 4
MAX_LAYOUT_REPETITIONS = 16
MAX_ROWS_PER_FAMILY = 32  # for each candidate

type FamilyRepetitions = tuple[tuple[int, int], ...]  # for each task, both candidates' assigned repetitions


@dataclass(frozen=True)
class ComparisonDesign:
    """The structure of a paired comparison. It contains no outcome, and is symmetric in the two candidates.

    `is_binary` and `is_workflow` are stored as `pass_or_fail` and `workflow`.
    """

    families: tuple[FamilyRepetitions, ...]  # sorted at every level
    is_binary: bool  # whether every score is 0 or 100
    strata: tuple[int, ...] = ()  # the family count of each repository, if every family has a repository
    is_workflow: bool = False  # whether it compares workflow arms (§7.6) instead of candidates

    @classmethod
    def from_balanced_counts(
        cls, family_count: int, repetitions: int, pass_or_fail: bool, workflow: bool = False
    ) -> ComparisonDesign:
        """Return a design of `family_count` single-task families, each with `repetitions` per candidate.

        `pass_or_fail` sets `is_binary`, and `workflow` sets `is_workflow`.
        """
        family = ((repetitions, repetitions),)
        return cls((family,) * family_count, pass_or_fail, is_workflow=workflow)


def _compute_family_shape(family: FamilyRepetitions) -> FamilyShape:
    first_repetitions = min(max(median_low(map(min, family)), 1), MAX_LAYOUT_REPETITIONS)
    second_repetitions = min(max(median_low(map(max, family)), 1), MAX_LAYOUT_REPETITIONS)
    task_count = min(len(family), MAX_ROWS_PER_FAMILY // second_repetitions)
    return FamilyShape(task_count, first_repetitions, second_repetitions)


def _sample_evenly[T](items: list[T], sample_size: int) -> list[T]:
    return [items[index * len(items) // sample_size] for index in range(sample_size)] if items else []


@dataclass(frozen=True)
class SimulationLayout:
    """The simulated design: `family_counts[i]` families of `shapes[i]`."""

    shapes: tuple[FamilyShape, ...]
    family_counts: tuple[int, ...]
    strata: tuple[int, ...]
    is_binary: bool
    is_workflow: bool

    @classmethod
    def from_design(
        cls, design: ComparisonDesign, max_families: int = MAX_LAYOUT_FAMILIES
    ) -> SimulationLayout:
        """Simplify `design` to at most `max_families` families of at most `MAX_LAYOUT_SHAPES` shapes."""
        shape_by_family = {family: _compute_family_shape(family) for family in set(design.families)}
        shapes = sorted(
            (shape_by_family[family] for family in design.families),
            key=lambda shape: (shape.task_count * shape.first_repetitions, shape),
        )
        family_count = min(len(shapes), max_families)
        shapes = _sample_evenly(shapes, family_count)
        if len(set(shapes)) > MAX_LAYOUT_SHAPES:
            # Each quantile group takes its smallest shape.
            shapes = _sample_evenly(_sample_evenly(shapes, MAX_LAYOUT_SHAPES), family_count)
        shape_counts = Counter(shapes)

        stratum_labels = [
            label for label, stratum_size in enumerate(design.strata) for _ in range(stratum_size)
        ]
        stratum_sizes = Counter(_sample_evenly(stratum_labels, family_count))
        return cls(
            shapes=tuple(shape_counts),
            family_counts=tuple(shape_counts.values()),
            strata=tuple(stratum_sizes.values()),
            is_binary=design.is_binary,
            is_workflow=design.is_workflow,
        )

    @property
    def family_count(self) -> int:
        """The number of simulated families."""
        return sum(self.family_counts)

    def count_rows(self, max_repetitions: int) -> int:
        """Count the rows of the candidate with fewer repetitions, up to `max_repetitions` per task."""
        return sum(
            family_count * shape.task_count * min(shape.first_repetitions, max_repetitions)
            for shape, family_count in zip(self.shapes, self.family_counts, strict=True)
        )

    def to_document(self) -> list[CalibrationResultSimulatedDict]:
        """Return the `simulated` list of a stored calibration."""
        return [
            {
                "families": family_count,
                "tasks": shape.task_count,
                "repetitions": [shape.first_repetitions, shape.second_repetitions],
            }
            for shape, family_count in zip(self.shapes, self.family_counts, strict=True)
        ]
