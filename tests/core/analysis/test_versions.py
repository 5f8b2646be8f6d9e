"""A test-only analysis version 2 decides new bundles, while stored evidence keeps version 1."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest

from tests.support.corpus import load_entry
from tests.support.tables import build_score_rows, write_table
from wmtpub import api
from wmtpub.bundle.derivation import check_pins
from wmtpub.core.analysis import all_pairs, registry
from wmtpub.core.analysis.calibration import RESAMPLING_UNITS_PER_POINT, design, guard_fitting, simulation
from wmtpub.core.analysis.calibration.guard_fitting import CalibrationSettings
from wmtpub.core.analysis.parameters import AnalysisLimits
from wmtpub.core.analysis.plan_builder import build_plan_document, upgrade_plan
from wmtpub.core.analysis.version_1 import VERSION_1
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.stats import resampling, scenarios

# Above the lead of 40 points in `import_bundle` and in the stored bundle `pass-or-fail-defaults`.
UNREACHED_MARGIN = 90


class StrictRule(DecisionRule):
    def exceeds_margin(self, contrast, margin):
        return super().exceeds_margin(contrast, UNREACHED_MARGIN)


class RaisingRule(DecisionRule):
    def decide_batch(self, pair, thresholds, allowed_claims):
        raise ZeroDivisionError


class WideGuardSettings(CalibrationSettings):
    def build_interval_estimator(self, family_count):
        return replace(super().build_interval_estimator(family_count), guard=UNREACHED_MARGIN)


class ExpensiveSettings(CalibrationSettings):
    def estimate_simulation_cost(self, family_count):
        return 10**20


def build_calibrator(settings_class):
    return replace(VERSION_1.calibrator, build_settings=settings_class.from_plan)


def build_defaults(**threshold_changes):
    thresholds_by_profile = {
        profile: replace(thresholds, **threshold_changes)
        for profile, thresholds in VERSION_1.defaults.thresholds_by_profile.items()
    }
    return replace(VERSION_1.defaults, thresholds_by_profile=thresholds_by_profile)


def raise_runtime_error(context):
    raise RuntimeError


VERSION_2_CHANGES = {
    "rule": {"rule": StrictRule()},
    "calibrator": {"calibrator": build_calibrator(WideGuardSettings)},
    "defaults": {"defaults": build_defaults(margin=UNREACHED_MARGIN, planning_margin=UNREACHED_MARGIN)},
}


@pytest.fixture
def register_version_2(monkeypatch):
    def register_version(**changes):
        monkeypatch.setitem(registry.VERSIONS, 2, replace(VERSION_1, number=2, **changes))
        return registry.VERSIONS[2]

    return register_version


@pytest.fixture(params=VERSION_2_CHANGES)
def version_2(request, register_version_2):
    return register_version_2(**VERSION_2_CHANGES[request.param])


def import_bundle(directory):
    """Import into `directory` a study in which `a` leads `b`, and arm B leads arm A, by 40 points."""
    high_scores = [90, 92, 91, 89] * 4
    low_scores = [51, 49, 50, 52] * 4
    rows = build_score_rows({"stage": "final"}, a=high_scores, b=low_scores)
    for arm, scores in (("A", low_scores), ("B", high_scores)):
        arm_rows = build_score_rows({"stage": "workflow", "arm": arm}, a=scores)
        rows += [row | {"task": f"workflow-{row['task']}"} for row in arm_rows]
    directory.mkdir(exist_ok=True)
    return api.import_results(write_table(directory / "results.csv", rows), directory / "bundle")


def get_decisions(results):
    """Return the decision and adopted arm of `results`, and of its sensitivity run with a band of 2."""
    run_by_change = {(run["threshold"], run["value"]): run for run in results["sensitivity"]}
    run = run_by_change["equivalence_band", 2]
    return (
        (results["comparisons"][0]["decision"], results["workflow"]["adopted"]),
        (run["comparisons"][0]["indicated"], run["workflow"]),
    )


def get_advisory_notes(report):
    return [note for note in report.notes if note.startswith("the latest analysis")]


def verify_stored_bundle(name):
    entry = load_entry("bundles", "dc70851", name)
    report = api.verify(entry.archive, expect=entry.identity)
    assert report.problems == []
    return report


def test_version_1_finds_a_winner_and_adopts_arm_b(tmp_path):
    assert get_decisions(import_bundle(tmp_path).results) == (("winner", "B"), ("winner", "B"))


def test_version_2_decides_a_new_bundle(version_2, tmp_path):
    bundle = import_bundle(tmp_path)

    assert get_decisions(bundle.results) == (("inconclusive", "A"), ("inconclusive", "A"))
    assert bundle.results["evidence"]["departures"] == []
    assert json.loads((bundle.path / "data" / "plan.json").read_bytes())["analyses"] == version_2.pins
    report = api.verify(bundle.path)
    assert report.problems == []
    assert get_advisory_notes(report) == []


def test_calibration_simulates_the_pinned_rule_despite_a_cached_fit(register_version_2, tmp_path):
    def count_simulated_wins(bundle):
        quality_endpoint = bundle.results["calibration"][0]["endpoints"]["quality"]
        return sum(
            simulation.SimulationCounts(*scenario["counts"]).first
            for scenario in quality_endpoint["scenarios"]
        )

    assert count_simulated_wins(import_bundle(tmp_path / "version-1")) > 0
    register_version_2(rule=StrictRule())
    assert count_simulated_wins(import_bundle(tmp_path / "version-2")) == 0


def test_sensitivity_uses_the_pinned_grid(register_version_2, tmp_path):
    register_version_2(sensitivity_grid={"margin": (50,)})
    (run,) = import_bundle(tmp_path).results["sensitivity"]
    assert (run["threshold"], run["value"]) == ("margin", 50)
    assert run["comparisons"][0]["indicated"] == "inconclusive"


@pytest.mark.parametrize(
    ("name", "expected_notes"),
    [
        ("pass-or-fail-defaults", ["the latest analysis would decide otherwise for all: inconclusive"]),
        ("workflow-c", ["the latest analysis would decide otherwise for workflow: A"]),
        ("graded-defaults", []),
    ],
)
def test_stored_bundle_verifies_with_a_note_for_each_changed_decision(version_2, name, expected_notes):
    assert get_advisory_notes(verify_stored_bundle(name)) == expected_notes


def test_stored_study_seals_with_its_pinned_version(version_2, tmp_path):
    entry = load_entry("studies", "dc70851", "finished")
    bundle = api.seal(entry.extract(tmp_path))
    assert api.verify(bundle.path, expect=entry.identity).problems == []


def test_stored_bundle_matches_its_sources_after_a_default_changes(register_version_2, tmp_path):
    bundle = import_bundle(tmp_path)
    source_directory = tmp_path / "sources"
    source_directory.mkdir()
    (tmp_path / "results.csv").move_into(source_directory)
    register_version_2(**VERSION_2_CHANGES["defaults"])
    assert api.verify(bundle.path, sources=source_directory).problems == []


def test_advisory_run_reports_a_replaced_comparisons_analysis(register_version_2):
    def declare_winners(context):
        return [result | {"decision": "winner"} for result in VERSION_1.analyses["comparisons"](context)]

    register_version_2(analyses={**VERSION_1.analyses, "comparisons": declare_winners})
    report = verify_stored_bundle("graded-defaults")
    assert report.notes[-1] == "the latest analysis would decide otherwise for all: winner"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"rule": RaisingRule()}, "ZeroDivisionError"),
        ({"calibrator": build_calibrator(ExpensiveSettings)}, "calibration.too-large"),
    ],
)
def test_advisory_run_reports_its_failure_as_a_note(register_version_2, changes, reason):
    register_version_2(**changes)
    assert get_advisory_notes(verify_stored_bundle("pass-or-fail-defaults")) == [
        f"the latest analysis could not be run ({reason}), so its decisions were not compared"
    ]


def test_advisory_run_is_skipped_if_only_other_analyses_differ(register_version_2, monkeypatch):
    register_version_2(analyses={**VERSION_1.analyses, "evidence": raise_runtime_error})
    monkeypatch.setattr("wmtpub.verify.results.build_analysis_context", raise_runtime_error)
    assert get_advisory_notes(verify_stored_bundle("pass-or-fail-defaults")) == []


def test_advisory_run_computes_only_the_decisions(register_version_2):
    raising_analyses = dict.fromkeys(("sensitivity", "calibration", "regressions"), raise_runtime_error)
    register_version_2(rule=StrictRule(), analyses={**VERSION_1.analyses, **raising_analyses})
    assert get_advisory_notes(verify_stored_bundle("pass-or-fail-defaults")) == [
        "the latest analysis would decide otherwise for all: inconclusive"
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("guarded", 7)),
        ({"interval": "t", "thresholds": {"margin": 4}}, ("t", 4)),
    ],
)
def test_upgrade_plan_replaces_only_default_values(register_version_2, settings, expected):
    plan = Plan(build_plan_document(settings, ["a", "b"], []))
    version = register_version_2(defaults=replace(build_defaults(margin=7), interval_method="guarded"))
    upgraded_plan = upgrade_plan(plan, version)
    assert (upgraded_plan.interval_method, upgraded_plan.thresholds.margin) == expected
    assert registry.get_pinned_version(upgraded_plan) is version


@pytest.mark.parametrize(
    ("changed_pins", "cause"),
    [
        ({"calibration": 2}, "mixed versions: expected version 1 of `calibration`, got 2"),
        ({"calibration": 3}, "unknown version: expected version 1 of `calibration`, got 3"),
        ({"added": 1}, "unknown analysis: got `added`, version 1"),
    ],
)
def test_check_pins_rejects_pins_outside_one_version(register_version_2, changed_pins, cause):
    register_version_2(analyses={**VERSION_1.analyses, "added": raise_runtime_error})
    (problem,) = check_pins(VERSION_1.pins | changed_pins)
    assert (problem.code, problem.cause) == ("analysis.unknown", cause)


def test_check_pins_requires_an_added_analysis_only_of_its_version(register_version_2):
    register_version_2(analyses={**VERSION_1.analyses, "added": raise_runtime_error})
    assert list(check_pins(VERSION_1.pins)) == []
    assert [problem.code for problem in check_pins(dict.fromkeys(VERSION_1.pins, 2))] == ["analysis.absent"]


def test_version_1_constants_are_unchanged():
    # The corpus cannot detect every change: its results are the same with 1,023 and 1,024 resamples.
    assert resampling.RESAMPLE_COUNT == 1023
    assert RESAMPLING_UNITS_PER_POINT == 72_072_000
    assert (scenarios.POPULATION_SIZE, scenarios.POPULATION_SEED, scenarios.UNITS_PER_POINT) == (4000, 0, 60)
    assert (guard_fitting.FIT_SEED, guard_fitting.CHECK_SEED) == (1, 2)
    assert (guard_fitting.DEFAULT_DRAW_COUNT, guard_fitting.GUARD_STEP) == (10_000, 0.25)
    assert Fraction("0.05") == guard_fitting.MAX_FALSE_CLAIM_RATE
    assert Fraction("1.1") == guard_fitting.CHECK_TOLERANCE_FACTOR
    assert (design.MAX_LAYOUT_FAMILIES, design.MAX_LAYOUT_SHAPES) == (1000, 4)
    assert (design.MAX_LAYOUT_REPETITIONS, design.MAX_ROWS_PER_FAMILY) == (16, 32)
    assert (simulation.MAX_SIMULATED_TAIL_SIZE, simulation.MAX_INTERVAL_WIDTH) == (16, 1000)
    assert (all_pairs.DIFFERENCE_TOLERANCE, all_pairs.VARIANCE_TOLERANCE) == (1e-9, 1e-18)
    assert VERSION_1.defaults.interval_method == "wilson"
    assert VERSION_1.limits == AnalysisLimits(
        max_regression_cells=20_000_000, max_regression_groups=1000, max_paired_raters=50
    )
