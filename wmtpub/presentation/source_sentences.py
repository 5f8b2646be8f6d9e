"""Sentences about the stated figures and the raters of imported sources, for the terminal and Markdown."""

from collections.abc import Iterator

from wmtpub.catalog.formats import format_identifier
from wmtpub.catalog.sections.stated_figures import get_recomputed_value, list_headline_mismatches
from wmtpub.model.results import HeadlineResultDict, RaterResultDict
from wmtpub.util.text import format_trimmed_number

MEASURE_NOUNS = {
    "score": "score",
    "graded-score": "score",
    "observed-score": "score",
    "passes": "pass count",
    "attempts": "attempt count",
    "check": "pass rate",
    "cost": "cost in dollars",
    "mean-cost": "mean cost in dollars",
}

_VOWELS = ("a", "e", "i", "o", "u")
_MIN_DECIMALS = 2
_MAX_DECIMALS = 6


def format_measure_with_article(measure: str) -> str:
    """Return the noun for `measure` with its indefinite article, such as "a pass count"."""
    noun = MEASURE_NOUNS[measure]
    return f"an {noun}" if noun.startswith(_VOWELS) else f"a {noun}"


def _format_distinct_numbers(stated_value: float, recomputed_value: float) -> tuple[str, str]:
    """Format `stated_value` and `recomputed_value` with the fewest decimals at which they differ."""
    for decimal_count in range(_MIN_DECIMALS, _MAX_DECIMALS + 1):
        stated_text = format_trimmed_number(stated_value, decimal_count)
        recomputed_text = format_trimmed_number(recomputed_value, decimal_count)
        if stated_text != recomputed_text:
            break
    return stated_text, recomputed_text


def iter_headline_sentences(headline_result: HeadlineResultDict | None, max_items: int = 5) -> Iterator[str]:
    """Describe up to `max_items` mismatches in `headline_result`, or state that all figures agree."""
    if headline_result is None:
        return
    mismatches = list_headline_mismatches(headline_result)
    for figure in mismatches[:max_items]:
        stated_text, recomputed_text = _format_distinct_numbers(
            figure["stated"], get_recomputed_value(figure)
        )
        measure_text = format_measure_with_article(figure["measure"])
        yield (
            f"The source of {figure['candidate']} states {measure_text} of {stated_text}, "
            f"and its results hold {recomputed_text}."
        )
    if len(mismatches) > max_items:
        yield f"{len(mismatches) - max_items:,} more stated figures differ from the recomputed values."
    elif not mismatches and any(figure["agrees"] for figure in headline_result["figures"]):
        yield "Every figure that the sources state, and that can be recomputed, agrees with their results."


def iter_rater_sentences(rater_result: RaterResultDict | None) -> Iterator[str]:
    """Describe the rater agreement in `rater_result`, and whether each judge qualifies for a licence."""
    if rater_result is None:
        return
    if kappas := [pair["kappa"] for pair in rater_result["pairs"] if pair["kappa"] is not None]:
        min_kappa, max_kappa = f"{min(kappas):.3f}", f"{max(kappas):.3f}"
        kappa_range = min_kappa if min_kappa == max_kappa else f"{min_kappa} to {max_kappa}"
        yield f"Among the reference raters, Cohen's kappa is {kappa_range}."
    for judge in rater_result["judges"]:
        failed_conditions = [
            format_identifier(condition["name"])
            for condition in judge["conditions"]
            if not condition["passed"]
        ]
        if failed_conditions:
            yield f"Judge {judge['judge']} fails these licensing conditions: {', '.join(failed_conditions)}."
        elif judge["licensed"]:
            yield f"Judge {judge['judge']} meets every licensing condition."
        else:
            yield (
                f"Judge {judge['judge']} meets the agreement conditions, but these labels cannot "
                "show missed defects."
            )
