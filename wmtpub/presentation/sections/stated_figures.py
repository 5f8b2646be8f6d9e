"""The figures that imported sources state, compared with the same figures recomputed from their results."""

from collections.abc import Iterator

from wmtpub.catalog.sections.stated_figures import NAMED_MISMATCH_COUNT, list_headline_mismatches
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.source_sentences import MEASURE_NOUNS, format_measure_with_article

_MAX_VISIBLE_ROWS = 100
_STATED_FIGURES_WORDING = {
    "candidate": "Candidate",
    "run": "Run",
    "measure": "Figure",
    "stated": "Stated",
    "recomputed": "Recomputed",
    "attempts": "Attempts",
    "agrees": "Agrees",
    "measure_check": " ({name})",
    **{f"measure.{measure}": noun + "{check}" for measure, noun in MEASURE_NOUNS.items()},
}


def _iter_disagreement_blocks(view: BundleView) -> Iterator[Block]:
    headline_result = view.results.get("headlines")
    if not headline_result or not headline_result["disagreements"]:
        return
    yield Paragraph(
        "Of the figures that the sources state, ",
        view.present_value("stated.disagreements"),
        " cannot be had from their own results. Every number on this site comes from the results.",
        style="caution",
    )
    for mismatch_number, figure in enumerate(
        list_headline_mismatches(headline_result)[:NAMED_MISMATCH_COUNT], 1
    ):
        yield Paragraph(
            "The source of ",
            view.get_candidate_link(figure["candidate"]),
            f" states {format_measure_with_article(figure['measure'])} of ",
            view.present_value(f"stated.{mismatch_number}.says"),
            ", and its results hold ",
            view.present_value(f"stated.{mismatch_number}.holds"),
            ".",
        )


def _iter_stated_figure_blocks(view: BundleView) -> Iterator[Block]:
    if view.results.get("headlines"):
        yield view.present_table(
            "stated",
            "Stated and recomputed figures",
            _STATED_FIGURES_WORDING,
            "Each figure is recomputed as its source defines it, over every attempt of its run, so it "
            "may differ from the candidate's mean. Two figures agree if they round alike.",
            links={"candidate": view.get_candidate_link},
            max_visible_rows=_MAX_VISIBLE_ROWS,
        )


DISAGREEMENTS_SECTION = SectionDefinition(
    "disagreements", "Where the sources disagree with themselves", _iter_disagreement_blocks, ("headlines",)
)
STATED_FIGURES_SECTION = SectionDefinition(
    "stated", "The sources' own figures", _iter_stated_figure_blocks, ("headlines",)
)
