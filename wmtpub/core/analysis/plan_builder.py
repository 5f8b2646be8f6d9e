"""Build plan documents from an author's settings and the defaults of an analysis version."""

from collections.abc import Sequence
from typing import Literal, ReadOnly, TypedDict

from wmtpub.core.analysis import registry
from wmtpub.core.analysis.context import AnalysisVersion
from wmtpub.core.protocol.plan import FORMAT_VERSION, IntervalMethodName, Plan, Profile
from wmtpub.model.common import ThresholdsDict
from wmtpub.model.plan import CalibrationOptionsDict, ExecutionDict, PlanBankDict, PlanDict, ReportsDict


class _AmendmentSettings(TypedDict):
    changes: ReadOnly[ThresholdsDict]


class PlanSettings(TypedDict, total=False):
    """The keys of a study file or an import plan that a plan document is built from."""

    title: ReadOnly[str]
    date: ReadOnly[str | None]
    synthetic: ReadOnly[bool]
    interests: ReadOnly[str | None]
    scope: ReadOnly[Literal["tournament", "comparator", "workflow"]]
    profile: ReadOnly[Profile]
    interval: ReadOnly[IntervalMethodName]
    seed: ReadOnly[int]
    controls: ReadOnly[list[str]]
    pair: ReadOnly[list[str] | None]
    incumbent: ReadOnly[str | None]
    thresholds: ReadOnly[ThresholdsDict]
    amendments: ReadOnly[Sequence[_AmendmentSettings]]
    calibration: ReadOnly[CalibrationOptionsDict]
    reports: ReadOnly[ReportsDict]
    execution: ReadOnly[ExecutionDict]


def build_plan_document(
    settings: PlanSettings,
    candidates: Sequence[str],
    banks: Sequence[PlanBankDict],
    version: AnalysisVersion | None = None,
) -> PlanDict:
    """Return a plan for `candidates` and `banks` that pins `version`, or the latest version if it is None.

    Keys that `settings` omits take that version's defaults.
    """
    if version is None:
        version = registry.get_latest_version()
    profile = settings.get("profile", "scores")
    thresholds = version.defaults.thresholds_by_profile[profile]
    for amendment in settings.get("amendments", ()):
        thresholds = thresholds.apply_changes(amendment["changes"])
    thresholds = thresholds.apply_changes(settings.get("thresholds", {}))
    document: PlanDict = {
        "analyses": version.pins,
        "title": settings.get("title", "Evaluation results"),
        "date": settings.get("date"),
        "synthetic": settings.get("synthetic", False),
        "interests": settings.get("interests"),
        "scope": settings.get("scope", "comparator"),
        "interval": settings.get("interval", version.defaults.interval_method),
        "seed": settings.get("seed", 0),
        "controls": settings.get("controls", []),
        "pair": settings.get("pair"),
        "incumbent": settings.get("incumbent"),
        "format": FORMAT_VERSION,
        "profile": profile,
        "thresholds": thresholds.to_document(),
        "candidates": list(candidates),
        "banks": list(banks),
    }
    if "calibration" in settings:
        document["calibration"] = settings["calibration"]
    if "reports" in settings:
        document["reports"] = settings["reports"]
    if "execution" in settings:
        document["execution"] = settings["execution"]
    return document


def upgrade_plan(plan: Plan, version: AnalysisVersion) -> Plan:
    """Return a copy of `plan` that pins `version`, whose defaults replace those of the pinned version.

    Values that differ from the pinned version's defaults are kept.
    """
    pinned_defaults = registry.get_pinned_version(plan).defaults
    thresholds = version.defaults.thresholds_by_profile[plan.profile]
    document = plan.document.copy()
    document["analyses"] = version.pins
    document["thresholds"] = thresholds.apply_changes(pinned_defaults.find_departures(plan)).to_document()
    if plan.interval_method == pinned_defaults.interval_method:
        document["interval"] = version.defaults.interval_method
    return Plan(document)
