"""Derive the results of a plan and its records, and collect every violation of the protocol.

Sealing and verification share this derivation, so a bundle that can be sealed also verifies.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, override

from wmtpub import limits, progress
from wmtpub.bundle.audit import audit_tournament, denominators, review_coverage, structure
from wmtpub.core.analysis import registry
from wmtpub.core.analysis.calibration.monitor import CalibrationMonitor
from wmtpub.core.analysis.comparisons import list_winners
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, Problem, ProblemCode, WmtpubError
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import PLAN_PATH, Record
from wmtpub.model.results import AnalysisResultsDict

UNKNOWN_ANALYSIS = ProblemCode(
    "analysis.unknown", "Upgrade wmtpub if a newer release sealed this bundle.", "13.2"
)
MISSING_ANALYSIS = ProblemCode("analysis.absent", "Pin every analysis of one version in the plan.", "13.2")
CALIBRATION_TOO_LARGE = ProblemCode(
    "calibration.too-large",
    "Compare fewer roles in one plan, or use fewer draws, fewer scenarios or the default interval method.",
    "10",
)

# Only the plan's size limits bound the cost of an analysis, so unplanned rows prevent the analysis.
_UNPLANNED_ROW_CODES = (denominators.UNPLANNED_ASSIGNMENT.name, denominators.CANDIDATE_NOT_ADVANCED.name)


class _LimitingMonitor(CalibrationMonitor):
    """Rejects a calibration above `limits.MAX_SIMULATED_FAMILIES`, and displays progress."""

    @override
    def check_cost(self, simulated_family_count: int) -> None:
        if simulated_family_count > limits.MAX_SIMULATED_FAMILIES:
            cause = (
                f"calibration is too large: expected at most {limits.MAX_SIMULATED_FAMILIES:,} "
                f"simulated families, got about {simulated_family_count:,}"
            )
            raise InputError(
                CALIBRATION_TOO_LARGE.create_problem(Location("plan", field="calibration"), cause)
            )

    @override
    def track_progress[T](self, steps: Sequence[T], label: str) -> Iterable[T]:
        return progress.track_progress(steps, label)


CALIBRATION_MONITOR: CalibrationMonitor = _LimitingMonitor()


class Derivation(NamedTuple):
    """The output of `derive_results`. `results` is None if the problems prevented the analysis."""

    tournament: Tournament
    results: AnalysisResultsDict | None
    problems: list[Problem]


def check_pins(pins: Mapping[str, int]) -> Iterator[Problem]:
    """Yield a problem for each way in which `pins`, a plan's `analyses`, differs from one known version."""
    expected_pins = registry.find_closest_version(pins).pins
    for name in sorted({*pins, *expected_pins}):
        location = Location(PLAN_PATH, field=f"analyses.{name}")
        if name not in pins:
            cause = f"`{name}` is not pinned: expected version {expected_pins[name]}"
            yield MISSING_ANALYSIS.create_problem(location, cause)
        elif name not in expected_pins:
            cause = f"unknown analysis: got `{name}`, version {pins[name]}"
            yield UNKNOWN_ANALYSIS.create_problem(location, cause)
        elif pins[name] != expected_pins[name]:
            reason = "mixed versions" if pins[name] in registry.VERSIONS else "unknown version"
            cause = f"{reason}: expected version {expected_pins[name]} of `{name}`, got {pins[name]}"
            yield UNKNOWN_ANALYSIS.create_problem(location, cause)


def build_analysis_context(tournament: Tournament) -> AnalysisContext:
    """Return a context that analyzes `tournament` at its pinned version.

    Its analyses raise `InputError` if a calibration is too large.
    """
    return AnalysisContext(tournament, registry.get_pinned_version(tournament.plan), CALIBRATION_MONITOR)


def derive_results(document: PlanDict, records: Sequence[Record]) -> Derivation:
    """Audit and analyze the plan `document` and its `records`, which have passed their schemas."""
    tournament = Tournament(Plan(document), records)
    problems = [
        *check_pins(document["analyses"]),
        *islice(structure.check_structure(tournament), limits.MAX_PROBLEMS),
    ]
    if problems:
        return Derivation(tournament, None, problems)
    problems = list(islice(audit_tournament(tournament), limits.MAX_PROBLEMS))
    has_unplanned_rows = any(problem.code in _UNPLANNED_ROW_CODES for problem in problems)
    if len(problems) == limits.MAX_PROBLEMS or has_unplanned_rows:
        return Derivation(tournament, None, problems)
    try:
        results = build_analysis_context(tournament).run_all_analyses()
    except WmtpubError as error:
        return Derivation(tournament, None, [*problems, *error.problems])
    problems += review_coverage.check_winner_reviews(tournament, list_winners(results["comparisons"]))
    return Derivation(tournament, results, problems)
