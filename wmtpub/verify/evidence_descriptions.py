"""Descriptions of the `evidence` analysis, shared by the verification report and by published pages."""

from wmtpub.model.results import EvidenceResultDepartureDict

MISSING_EVIDENCE_DESCRIPTIONS = {
    "freeze": "a freeze before the results",
    "configurations": "complete configurations",
    "routes": "route identities",
    "approvals": "provider approvals",
    "conformance": "conformance checks",
    "qualification": "a qualification stage",
    "evaluator-checks": "tests of the evaluators",
    "sandbox": "sandbox records",
    "patches": "patches",
    "reviews": "masked reviews",
    "dates": "dates of all attempts",
    "costs": "costs of all attempts",
    "fresh-final": "a final on fresh tasks",
}


def _format_threshold_value(value: float | None) -> str:
    return "off" if value is None else str(value)


def format_threshold_departure(departure: EvidenceResultDepartureDict) -> str:
    """Return a sentence with the threshold, the value and the default of `departure`."""
    value = _format_threshold_value(departure["value"])
    default_value = _format_threshold_value(departure["default"])
    return f"The threshold `{departure['threshold']}` is {value}, where the default is {default_value}."
