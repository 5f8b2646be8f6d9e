"""Each decision's paired differences by family, and the all-pairs comparisons (key `field`)."""

from collections import Counter
from collections.abc import Collection, Iterator
from fractions import Fraction

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import find_role_result
from wmtpub.catalog.sections.differences import compute_family_differences
from wmtpub.core.stats.exact import Exact
from wmtpub.model.results import ComparisonResultDict
from wmtpub.presentation.blocks import Block, Figure, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import HistogramChart

_BIN_WIDTHS: tuple[Exact, ...] = (100, 50, 25, 20, 10, 5, 2, 1, Fraction(1, 2))
_MAX_BINS_PER_SIDE = 10
_MAX_VISIBLE_PAIRS = 300

_FAMILIES_WORDING = {"family": "Family", "mean": "{candidate}", "difference": "Difference"}
_PAIRS_WORDING = {
    "high": "Higher mean",
    "low": "Lower mean",
    "difference": "Difference",
    "families": "Families",
    "high_ahead": "Ahead on",
    "low_ahead": "Behind on",
    "p": "p",
    "exact_p": "Exact p",
    "holm_p": "Holm's p",
    "differs": "Told apart",
}


def _choose_bin_width(differences: Collection[Exact]) -> Exact:
    """Return the largest bin width that divides all `differences`, or the smallest sufficient width."""
    largest_difference = max(max(differences), -min(differences))
    sufficient_widths = [width for width in _BIN_WIDTHS if largest_difference <= width * _MAX_BINS_PER_SIDE]
    for width in sufficient_widths:
        if all(difference % width == 0 for difference in differences):
            return width
    return min(sufficient_widths)


def _build_histogram(
    view: BundleView, comparison: ComparisonResultDict, differences: Collection[Exact]
) -> Figure:
    bin_width = _choose_bin_width(differences)
    bin_indexes = [round(Fraction(difference) / bin_width) for difference in differences]
    count_by_bin_center = Counter(float(bin_index * bin_width) for bin_index in bin_indexes)
    direction_labels = (f"{comparison['low']} is ahead", f"{comparison['high']} is ahead")
    chart = HistogramChart(
        "Difference, in points",
        "Families",
        float(bin_width),
        sorted(count_by_bin_center.items()),
        direction_labels,
    )
    note = "How many families show each difference"
    if any(difference % bin_width for difference in differences):
        note += f", to the nearest {formats.format_decimal(float(bin_width))}"
    name = view.qualify_name(comparison["role"], "differences")
    title = view.qualify_title(comparison["role"], "How the difference is spread")
    return Figure(name, title, chart, f"{note}.", name)


def _iter_test_paragraphs(view: BundleView, comparison: ComparisonResultDict) -> Iterator[Paragraph]:
    name_prefix = view.qualify_name(comparison["role"], "")
    yield Paragraph(
        "Of the ",
        view.present_value(f"{name_prefix}tasks.shared"),
        f" tasks that both have, {comparison['high']} is ahead on ",
        view.present_value(f"{name_prefix}tasks.high-ahead"),
        f" and {comparison['low']} on ",
        view.present_value(f"{name_prefix}tasks.low-ahead"),
        ". The exact paired test on those gives p ",
        view.present_value(f"{name_prefix}tasks.exact-p"),
        ", unadjusted and with missing rows as 0. It counts who is ahead and not by how much, so it "
        "cannot show that the margin is reached.",
    )
    if comparison["by_repository"]:
        yield Paragraph(
            "With errors clustered by the ",
            view.present_value(f"{name_prefix}repositories"),
            f" repositories, the {view.confidence_level} interval of the difference is ",
            view.present_value(f"{name_prefix}interval-by-repository"),
            ". It is not calibrated, and says little if the repositories are few.",
        )


def _iter_paired_difference_blocks(view: BundleView) -> Iterator[Block]:
    for comparison in view.results["comparisons"]:
        differences = compute_family_differences(view, comparison).values()
        if not differences:
            continue
        yield from _iter_test_paragraphs(view, comparison)
        yield _build_histogram(view, comparison, differences)
        yield view.present_table(
            view.qualify_name(comparison["role"], "differences"),
            view.qualify_title(comparison["role"], "Family by family"),
            _FAMILIES_WORDING,
            "The largest differences come first. The mean of the last column is the difference in "
            "the decision.",
            links={"family": view.get_family_link},
        )


def _iter_all_pairs_blocks(view: BundleView) -> Iterator[Block]:
    for all_pairs in view.results["field"]:
        role = all_pairs["role"]
        name = view.qualify_name(role, "pairs")
        yield Paragraph(
            view.present_value(f"{name}.apart"),
            " of the ",
            view.present_value(name),
            " pairs can be told apart after Holm's adjustment. These tests describe the field, and name no "
            "winner. A candidate's page has all of its own pairs.",
        )
        if find_role_result(view.results["comparisons"], role):
            yield Paragraph(
                "These tests are not calibrated, so they may tell apart a pair that the decision does not. "
                "Where the two disagree, rely on the decision.",
                style="caution",
            )
        yield view.present_table(
            name,
            view.qualify_title(role, "Every pair"),
            _PAIRS_WORDING,
            "p is from the paired t test over families, and Holm's p adjusts it for the whole field. The "
            "exact test counts only who is ahead, and is not adjusted.",
            links={"high": view.get_candidate_link, "low": view.get_candidate_link},
            max_visible_rows=_MAX_VISIBLE_PAIRS,
        )


PAIRED_DIFFERENCES_SECTION = SectionDefinition(
    "differences",
    "Paired differences",
    _iter_paired_difference_blocks,
    ("comparisons",),
    "No pair is declared, or its two share no task.",
)
ALL_PAIRS_SECTION = SectionDefinition("pairs", "Pairs in the field", _iter_all_pairs_blocks, ("field",))
