"""The descriptive regressions: each model's specification, fitted change and coefficients."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.companions.regressions import format_significant_digits
from wmtpub.model.results import RegressionResultDict, RegressionResultFitDict, RegressionResultFitFitDict
from wmtpub.presentation import companion_sentences
from wmtpub.presentation.blocks import Block, BlockGroup, DefinitionList, Figure, Paragraph, Table
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate, ScatterChart, ScatterPoint
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_point_estimate

_GROUP_WORDING = {"group.candidate": "Candidate", "group.subset": "Subset"}
_CHANGES_WORDING = {
    **_GROUP_WORDING,
    "population": "Rows",
    "unknown": "Unknown",
    "rows": "Fitted",
    "clusters": "Clusters",
    "quartile_low": "Q1",
    "quartile_high": "Q3",
    "change": "Change",
}
_TERMS_WORDING = {
    **_GROUP_WORDING,
    "term": "Term",
    "value": "Estimate",
    "error": "Standard error",
    "odds_ratio": "Odds ratio",
}
_MODEL_DESCRIPTIONS = {
    "binomial": "Binomial logistic. Each of a row's assertions is a trial.",
    "fractional-logit": "Fractional logit. Each row has the same weight.",
    "ols": "Ordinary least squares. Each row has the same weight.",
}
_TRANSFORM_TEMPLATES = {"none": "{}", "log": "log({})", "log1p": "log(1 + {})"}


def _is_logistic(model: RegressionResultDict) -> bool:
    return model["model"] != "ols"


def _format_formula(model: RegressionResultDict) -> str:
    predictor = _TRANSFORM_TEMPLATES[model["transform"]].format(model["predictor"])
    if model["standardize"]:
        predictor = f"standardized {predictor}"
    response = f"log({model['response']})" if model["log_response"] else model["response"]
    if _is_logistic(model):
        response = f"logit(E[{response}])"
    terms = [f"a[{factor}]" for factor in model["fixed_effects"]]
    if not terms:
        terms.append("a")  # a single intercept
    terms.append(f"b \N{MULTIPLICATION SIGN} {predictor}")
    if model["quadratic"]:
        terms.append(f"c \N{MULTIPLICATION SIGN} ({predictor})\N{SUPERSCRIPT TWO}")
    return f"{response} = {' + '.join(terms)}"


def _describe_standard_errors(model: RegressionResultDict) -> str:
    if model["cluster"] != "none":
        return f"CR1, clustered by {model['cluster']}, with t on one degree of freedom fewer than clusters."
    distribution = "the normal" if _is_logistic(model) else "t"
    return f"The model's own, with {distribution}. They ignore that rows share tasks."


def _describe_dropped_rows(model: RegressionResultDict) -> str:
    description = "Rows with an unknown variable are left out, and never filled in."
    if model["fixed_effects"]:
        description += " So are those alone in a fixed effect"
        description += ", or in one that always or never succeeds." if _is_logistic(model) else "."
    return description


def _build_specification(model: RegressionResultDict) -> DefinitionList:
    population = model["population"] or "published"
    text_by_label = {
        "Formula": _format_formula(model),
        "Model": _MODEL_DESCRIPTIONS[model["model"]],
        "Errors": _describe_standard_errors(model),
        "Population": f"{population}, for each {model['by']}" if model["by"] else population,
        "Left out": _describe_dropped_rows(model),
    }
    return DefinitionList([(label, Paragraph(text)) for label, text in text_by_label.items()])


def _format_response(model: RegressionResultDict) -> str:
    response = formats.format_identifier(model["response"])
    return f"log of {response}" if model["log_response"] else response


def _format_fitted_quantity(model: RegressionResultDict) -> str:
    return "score, in points" if _is_logistic(model) else _format_response(model)


def _build_curve_figure(
    analysis: AnalysisView,
    table: Table,
    model: RegressionResultDict,
    fit: RegressionResultFitFitDict,
    row_count: int,
) -> Figure:
    predictor = formats.format_identifier(model["predictor"])
    curve_points = [(x, y) for x, y in fit["curve"]]
    min_x = min(x for x, _ in curve_points)
    chart = ScatterChart(
        x_axis_label=predictor.capitalize(),
        y_axis_label=_format_fitted_quantity(model).capitalize(),
        points=[ScatterPoint("", x, y, is_muted=True) for x, y in fit["bins"]],
        lines=[curve_points],
        has_log_x_axis=model["transform"] != "none" and min_x > 0,
    )
    note = f"The line is the mean fitted value, and the dots are observed means of {row_count:,} rows in bins"
    note += ", with the fixed effects taken out." if model["fixed_effects"] else "."
    title = f"{_format_response(model).capitalize()} against {predictor}"
    return analysis.build_figure(table, title, chart, note)


def _build_change_estimate(group_result: RegressionResultFitDict) -> ChartEstimate | None:
    change = group_result["fit"]["change"] if group_result["fit"] else None
    if not change:
        return None
    label = f"{group_result['group']} ({group_result['rows']:,} rows)"
    return build_point_estimate(label, change["value"], change["interval"], format_significant_digits)


def _iter_change_blocks(analysis: AnalysisView, model: RegressionResultDict) -> Iterator[Block]:
    predictor = formats.format_identifier(model["predictor"])
    fitted_quantity = _format_fitted_quantity(model)
    note = (
        f"The mean change in the fitted {fitted_quantity}, as {predictor} goes from its first quartile "
        f"to its third, with a {analysis.bundle.confidence_level} interval."
    )
    table = analysis.present_table(model["name"], f"{model['name']}: from Q1 to Q3", _CHANGES_WORDING, note)
    fits = [
        (group_result["fit"], group_result["rows"]) for group_result in model["fits"] if group_result["fit"]
    ]
    if len(fits) == 1:
        [(fit, row_count)] = fits
        yield _build_curve_figure(analysis, table, model, fit, row_count)
        yield table
        return
    estimates = map(_build_change_estimate, model["fits"])
    yield from analysis.iter_figure_and_table(
        table,
        f"From the first quartile of {predictor} to the third",
        build_interval_chart(f"Change in {fitted_quantity}", estimates, ("lower", "higher")),
        "Each fit uses its own quartiles. Descriptive.",
    )


def _iter_model_blocks(analysis: AnalysisView, model: RegressionResultDict) -> Iterator[Block]:
    yield _build_specification(model)
    for group_result in model["fits"]:
        if not group_result["fit"]:
            warning_prefix = (
                f"Not fitted for {group_result['group']}" if group_result["group"] else "Not fitted"
            )
            reason = companion_sentences.FIT_FAILURE_MESSAGES[group_result["status"]]
            yield Paragraph(f"{warning_prefix}: {reason}.", style="caution")
    yield from _iter_change_blocks(analysis, model)
    terms_table_name = f"{model['name']}.terms"
    if analysis.has_table(terms_table_name):
        unit = "log odds" if _is_logistic(model) else _format_response(model)
        note = f"In {unit} for each unit of the term in the formula."
        yield analysis.present_table(terms_table_name, f"{model['name']}: coefficients", _TERMS_WORDING, note)


def _iter_regression_blocks(view: BundleView) -> Iterator[Block]:
    models = view.results.get("regressions")
    if not models:
        return
    analysis = AnalysisView(view, "regressions")
    yield Paragraph(
        "These models are descriptive. A harder task takes more rounds, tokens and code, and also fails "
        "more often, so no slope is the effect of changing its predictor. No decision rests on them.",
        style="caution",
    )
    for model in models:
        blocks = list(_iter_model_blocks(analysis, model))
        yield BlockGroup(analysis.qualify_name(model["name"]), model["name"], blocks)


REGRESSIONS_SECTION = SectionDefinition(
    "regressions", "Descriptive regressions", _iter_regression_blocks, ("regressions",)
)
