"""The `regressions` analysis: the declared models, which describe associations and affect no decision."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from wmtpub.core.analysis.companions import measures, populations
from wmtpub.core.analysis.companions.regression_summary import RegressionDesign, summarize_fit
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings, get_task_attribute
from wmtpub.core.protocol.rows import Row
from wmtpub.core.stats.exact import Exact
from wmtpub.core.stats.intervals import Array
from wmtpub.core.stats.regression import RegressionFit, RegressionFitError, find_identifying_rows
from wmtpub.model.enums import RegressionStatus
from wmtpub.model.results import RegressionResultDict, RegressionResultFitDict, RegressionResultFitFitDict


class _RegressionOptions(TypedDict):
    """The keys of a regression declaration that have a default."""

    response: str
    log_response: bool
    transform: Literal["none", "log", "log1p"]
    standardize: bool
    quadratic: bool
    fixed_effects: list[Literal["task", "candidate"]]
    cluster: Literal["task", "family", "repository", "none"]
    by: str | None
    population: str | None


class _RegressionModel(_RegressionOptions):
    """A regression declaration with its defaults applied."""

    model: Literal["binomial", "fractional-logit", "ols"]
    predictor: str


class _PredictorTransform(NamedTuple):
    function: Callable[[Array], Array]
    lower_bound: float  # The exclusive lower bound of the function's domain.


class _RegressionSample(NamedTuple):
    """The rows that one fit uses. Each array has one element per row."""

    rows: list[Row]
    predictor: Array
    response: Array
    factors: list[Array]  # The level codes of each fixed effect.
    cluster_codes: Array | None
    unknown_row_count: int  # Rows omitted because a variable is unknown or outside its domain.


_DEFAULT_OPTIONS: _RegressionOptions = {
    "response": "score",
    "log_response": False,
    "transform": "none",
    "standardize": False,
    "quadratic": False,
    "fixed_effects": [],
    "cluster": "family",
    "by": None,
    "population": None,
}
_TRANSFORMS = {
    "none": _PredictorTransform(np.asarray, -math.inf),
    "log": _PredictorTransform(np.log, 0),
    "log1p": _PredictorTransform(np.log1p, -1),
}
_MIN_ROW_COUNT = 3
_UNNAMED_GROUP = ""


def _encode_labels(labels: Iterable[str]) -> Array:
    """Map `labels` to consecutive integers in order of first appearance."""
    code_by_label: dict[str, int] = {}
    return np.array([code_by_label.setdefault(label, len(code_by_label)) for label in labels], dtype=int)


def _get_group_label(context: AnalysisContext, row: Row, grouping: str) -> str:
    """Return the label of `row` under `grouping`: `candidate`, `task` or a task attribute in `context`."""
    if grouping == "candidate":
        return row.slot.candidate
    if grouping == "task":
        return row.slot.task
    attribute = get_task_attribute(context.tournament.tasks[row.slot.task], grouping)
    if attribute is not None:
        return str(attribute)
    return _UNNAMED_GROUP if grouping == "subset" else f"family {row.family}"


def _build_column(rows: Sequence[Row], variable: str) -> Array:
    """Return the `variable` of each of `rows`, with NaN for an unknown value."""
    return np.array([measures.get_variable(row, variable) for row in rows], dtype=float)


def _select_sample(
    context: AnalysisContext, model: _RegressionModel, rows: Sequence[Row]
) -> _RegressionSample:
    predictor = _build_column(rows, model["predictor"])
    response = _build_column(rows, model["response"])
    predictor_bound = _TRANSFORMS[model["transform"]].lower_bound
    response_bound = 0 if model["log_response"] else -math.inf
    known_indices = np.flatnonzero((predictor > predictor_bound) & (response > response_bound))
    known_rows = [rows[index] for index in known_indices.tolist()]
    factors = [
        _encode_labels(_get_group_label(context, row, grouping) for row in known_rows)
        for grouping in model["fixed_effects"]
    ]
    is_identifying = find_identifying_rows(
        response[known_indices], factors, is_logistic=model["model"] != "ols"
    )
    sample_indices = known_indices[is_identifying]
    sample_rows = [rows[index] for index in sample_indices.tolist()]
    cluster_codes = None
    if model["cluster"] != "none":
        cluster_codes = _encode_labels(
            _get_group_label(context, row, model["cluster"]) for row in sample_rows
        )
    return _RegressionSample(
        rows=sample_rows,
        predictor=predictor[sample_indices],
        response=response[sample_indices],
        factors=[level_codes[is_identifying] for level_codes in factors],
        cluster_codes=cluster_codes,
        unknown_row_count=len(rows) - len(known_rows),
    )


def _count_levels(level_codes: Array) -> int:
    return len(set(level_codes.tolist()))


def _check_sample(context: AnalysisContext, sample: _RegressionSample, model_row_count: int) -> None:
    """Raise `RegressionFitError` if `sample` cannot be fitted within the limits of `context`.

    All the fits of a model share one size limit, so it applies to their total, `model_row_count`.
    """
    if len(sample.rows) < _MIN_ROW_COUNT:
        raise RegressionFitError(RegressionStatus.TOO_FEW_ROWS)
    # The factor with the most levels is absorbed, so only a second factor adds dummy columns.
    dummy_column_count = min(map(_count_levels, sample.factors)) if len(sample.factors) > 1 else 0
    if model_row_count * (2 + dummy_column_count) > context.version.limits.max_regression_cells:
        raise RegressionFitError(RegressionStatus.TOO_LARGE)
    if sample.predictor.min() == sample.predictor.max():
        raise RegressionFitError(RegressionStatus.COLLINEAR)


def _build_design(model: _RegressionModel, sample: _RegressionSample) -> RegressionDesign:
    transform = _TRANSFORMS[model["transform"]].function
    centre = 0.0
    scale = 1.0
    if model["standardize"]:
        transformed_predictor = transform(sample.predictor)
        centre = transformed_predictor.mean()
        scale = transformed_predictor.std(ddof=1)

    def build_terms(predictor: Array) -> Array:
        scaled_predictor = (transform(predictor) - centre) / scale
        # The square is computed for every model, because its overflow determines the stored status.
        squared_predictor = scaled_predictor**2
        return np.column_stack(
            [scaled_predictor, squared_predictor] if model["quadratic"] else [scaled_predictor]
        )

    return RegressionDesign(
        predictor=sample.predictor,
        response=np.log(sample.response) if model["log_response"] else sample.response,
        build_terms=build_terms,
        is_quadratic=model["quadratic"],
        has_fixed_effects=bool(model["fixed_effects"]),
    )


def _build_trial_counts(
    model: _RegressionModel, rows: Sequence[Row], assertions_by_task: Mapping[str, Exact]
) -> Array | None:
    """Return the number of binomial trials in each of `rows`, or None for a least-squares `model`.

    A row without assertion counts uses the count of its task in `assertions_by_task`.
    """
    if model["model"] == "ols":
        return None
    if model["model"] == "fractional-logit":
        return np.ones(len(rows))
    trial_counts = []
    for row in rows:
        assertion_counts = measures.get_assertion_counts(row)
        if assertion_counts is not None:
            _, total_count = assertion_counts
        else:
            # A row with no grade failed every assertion of its task.
            total_count = assertions_by_task.get(row.slot.task, 1)
        trial_counts.append(total_count)
    return np.array(trial_counts, dtype=float)


def _fit_sample(
    context: AnalysisContext,
    model: _RegressionModel,
    sample: _RegressionSample,
    assertions_by_task: Mapping[str, Exact],
) -> RegressionResultFitFitDict:
    design = _build_design(model, sample)
    trial_counts = _build_trial_counts(model, sample.rows, assertions_by_task)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        terms = design.build_terms(design.predictor)
        fit = RegressionFit(design.response, terms, trial_counts, sample.factors, sample.cluster_codes)
        response_multiplier = 100 if model["response"] == "score" and fit.is_logistic else 1
        return summarize_fit(fit, design, float(context.plan.thresholds.confidence), response_multiplier)


def _fit_groups(
    context: AnalysisContext,
    model: _RegressionModel,
    rows: Sequence[Row],
    assertions_by_task: Mapping[str, Exact],
) -> list[RegressionResultFitDict]:
    """Fit `model` to each of its `by` groups in `rows`, or to all `rows` if `by` is None.

    `context` supplies the task attributes and limits, and `assertions_by_task` the default trial counts.
    """
    rows_by_group = defaultdict(list)
    for row in rows:
        group_label = _get_group_label(context, row, model["by"]) if model["by"] else _UNNAMED_GROUP
        rows_by_group[group_label].append(row)
    fits: list[RegressionResultFitDict] = []
    group_labels = sorted(rows_by_group)[: context.version.limits.max_regression_groups]
    if not group_labels:  # A model with no rows still stores one fit, with its status.
        group_labels = [_UNNAMED_GROUP]
    for group_label in group_labels:
        sample = _select_sample(context, model, rows_by_group[group_label])
        summary = None
        try:
            _check_sample(context, sample, len(rows))
            summary = _fit_sample(context, model, sample, assertions_by_task)
            status = RegressionStatus.FITTED
        except RegressionFitError as error:
            status = error.status
        except FloatingPointError:
            status = RegressionStatus.NO_VARIANCE
        fits.append(
            {
                "group": None if group_label == _UNNAMED_GROUP else group_label,
                "population": len(rows_by_group[group_label]),
                "unknown": sample.unknown_row_count,
                "rows": len(sample.rows),
                "clusters": None if sample.cluster_codes is None else _count_levels(sample.cluster_codes),
                "status": status,
                "fit": summary,
            }
        )
    return fits


def analyze_regressions(context: AnalysisContext) -> list[RegressionResultDict] | None:
    """Fit each regression that the plan of `context` declares; return None if it declares no regression."""
    declarations = get_report_settings(context.plan).get("regressions")
    if not declarations:
        return None
    published_rows = populations.list_published_rows(context)
    assertions_by_task = measures.count_assertions_by_task(published_rows)
    results: list[RegressionResultDict] = []
    for name in sorted(declarations):
        model: _RegressionModel = {**_DEFAULT_OPTIONS, **declarations[name]}
        rows = published_rows
        if model["population"]:
            population_declaration = get_report_settings(context.plan)["populations"][model["population"]]
            rows = populations.select_population(context, rows, population_declaration).included_rows
        results.append({"name": name, **model, "fits": _fit_groups(context, model, rows, assertions_by_task)})
    return results
