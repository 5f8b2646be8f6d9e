"""The `contrasts` analysis: which settings differ between two candidates, and whether they are confounded."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from wmtpub.core.analysis.companions import final_stage, resources
from wmtpub.core.analysis.companions.descriptive import PairedDifferenceSummary, summarize_paired_differences
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model.results import ContrastResultContrastDict, ContrastResultDict
from wmtpub.util.json_types import JsonScalar

# A setting is not a separate factor if its parent setting also differs.
_PARENT_SETTINGS = {"harness_version": "harness", "resolved_model": "model"}
_MAX_SAME_MODEL_PAIRS = 40


class _ContrastRequest(NamedTuple):
    first_candidate: str
    second_candidate: str
    origin: Literal["declared", "decision", "same-model"]
    factor: str | None = None


def list_differing_settings(
    first_settings: final_stage.CandidateSettings, second_settings: final_stage.CandidateSettings
) -> list[str]:
    """Return the sorted keys that `first_settings` and `second_settings` map to different values.

    A setting whose parent setting also differs is omitted.
    """
    differing_names = {
        name
        for name in first_settings.keys() & second_settings.keys()
        if first_settings[name] != second_settings[name]
    }
    return sorted(name for name in differing_names if _PARENT_SETTINGS.get(name) not in differing_names)


def _summarize_difference(
    context: AnalysisContext,
    role: str,
    rows_by_candidate: final_stage.RowsByCandidate,
    first_candidate: str,
    second_candidate: str,
) -> PairedDifferenceSummary:
    differences = rows_by_candidate[first_candidate].compute_paired_differences(
        rows_by_candidate[second_candidate], "score"
    )
    summary = summarize_paired_differences(context, differences)
    # The decision pair keeps its calibrated interval, which a narrower t interval would seem to contradict.
    for comparison in final_stage.list_comparison_results(context, role):
        if {comparison["high"], comparison["low"]} != {first_candidate, second_candidate}:
            continue
        if comparison["bounded"]:
            sign = 1 if comparison["high"] == first_candidate else -1
            summary["interval"] = sorted(round_for_storage(sign * bound) for bound in comparison["interval"])
        else:
            summary["interval"] = None
    return summary


def _build_contrast(
    context: AnalysisContext,
    role: str,
    rows_by_candidate: final_stage.RowsByCandidate,
    request: _ContrastRequest,
) -> ContrastResultContrastDict:
    first_settings = final_stage.get_candidate_settings(context, request.first_candidate)
    second_settings = final_stage.get_candidate_settings(context, request.second_candidate)
    differing_settings = list_differing_settings(first_settings, second_settings)
    one_sided_settings = sorted(first_settings.keys() ^ second_settings.keys())
    # Two submissions that record no harness may be entirely different systems.
    is_fully_recorded = not one_sided_settings and (
        request.origin == "declared" or "harness" in first_settings
    )

    kind: Literal["single-factor", "confounded", "unrecorded"]
    if not differing_settings:
        kind = "unrecorded"
    elif len(differing_settings) > 1 or request.factor not in (None, *differing_settings):
        kind = "confounded"
    else:
        kind = "single-factor" if is_fully_recorded else "unrecorded"
    return {
        "first": request.first_candidate,
        "second": request.second_candidate,
        "why": request.origin,
        "factor": request.factor,
        "kind": kind,
        "differs": differing_settings,
        "one_sided": one_sided_settings,
        "limits_differ": any(resources.is_resource_limit(context.plan, name) for name in differing_settings),
        **_summarize_difference(
            context, role, rows_by_candidate, request.first_candidate, request.second_candidate
        ),
    }


def _iter_same_model_pairs(
    context: AnalysisContext, rows_by_candidate: final_stage.RowsByCandidate
) -> Iterator[tuple[str, str]]:
    """Yield the adjacent pairs in `rows_by_candidate` among candidates with the same model in `context`."""
    candidates_by_model: defaultdict[JsonScalar, list[str]] = defaultdict(list)
    for candidate in rows_by_candidate:
        model = final_stage.get_candidate_settings(context, candidate).get("model")
        if model is not None:
            candidates_by_model[model].append(candidate)
    for candidates in candidates_by_model.values():
        yield from pairwise(candidates)


def _iter_requests(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> Iterator[_ContrastRequest]:
    """Yield the contrasts of `context` among `rows_by_candidate` in `role`, in order of precedence.

    A pair may occur more than once.
    """
    for declaration in get_report_settings(context.plan).get("contrasts", []):
        first_candidate, second_candidate = declaration["pair"]
        yield _ContrastRequest(first_candidate, second_candidate, "declared", declaration.get("factor"))
    for comparison in final_stage.list_comparison_results(context, role):
        if final_stage.get_candidate_settings(context, comparison["high"]):
            yield _ContrastRequest(comparison["high"], comparison["low"], "decision")
    for first_candidate, second_candidate in islice(
        _iter_same_model_pairs(context, rows_by_candidate), _MAX_SAME_MODEL_PAIRS
    ):
        yield _ContrastRequest(first_candidate, second_candidate, "same-model")


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> ContrastResultDict | None:
    contrast_by_pair: dict[frozenset[str], ContrastResultContrastDict] = {}
    for request in _iter_requests(context, role, rows_by_candidate):
        pair = frozenset((request.first_candidate, request.second_candidate))
        if pair not in contrast_by_pair and pair <= rows_by_candidate.keys():
            contrast_by_pair[pair] = _build_contrast(context, role, rows_by_candidate, request)
    if not contrast_by_pair:
        return None
    return {"role": role, "contrasts": list(contrast_by_pair.values())}


def analyze_contrasts(context: AnalysisContext) -> list[ContrastResultDict] | None:
    """Contrast the declared, decision and same-model pairs in each role of `context`.

    Return None if no role has such a pair.
    """
    return final_stage.analyze_each_role(context, _analyze_role)
