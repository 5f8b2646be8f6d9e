"""Figures as SVG with selectable text. The layout is computed per width, so that it is legible on a phone."""

import math

from wmtpub.presentation.blocks import Figure
from wmtpub.presentation.charts import HistogramChart, IntervalChart, ScatterChart
from wmtpub.publish.figures import histogram, intervals, scatter
from wmtpub.publish.figures.canvas import Colour, SvgCanvas, escape_xml

DEFAULT_FONT_FAMILY = "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif"

# In pixels.
_DEFAULT_WIDTH = 720
_STANDALONE_PADDING = 20
_TITLE_FONT_SIZE = 18
_CAPTION_FONT_SIZE = 11
_GAP_BELOW_TITLE = 4
_GAP_BELOW_NOTE = 14
_GAP_ABOVE_CAPTION = 12


def render_figure_svg(
    figure: Figure,
    width: int = _DEFAULT_WIDTH,
    font_family: str = DEFAULT_FONT_FAMILY,
    source_caption: str | None = None,
) -> str:
    """Render `figure` as SVG, `width` pixels wide with its text in `font_family`.

    With a `source_caption` the SVG is standalone: it also has padding, a background, the title and the note.
    """
    canvas = SvgCanvas(width)
    top = 0.0
    if source_caption:
        title_bottom = canvas.draw_paragraph(top, figure.title, Colour.TEXT, _TITLE_FONT_SIZE)
        top = canvas.draw_paragraph(title_bottom + _GAP_BELOW_TITLE, figure.note) + _GAP_BELOW_NOTE
    match figure.chart:
        case IntervalChart():
            bottom = intervals.draw_interval_chart(figure.chart, canvas, top)
        case ScatterChart():
            bottom = scatter.draw_scatter_chart(figure.chart, canvas, top)
        case HistogramChart():
            bottom = histogram.draw_histogram(figure.chart, canvas, top)
    if source_caption:
        bottom = canvas.draw_paragraph(
            bottom + _GAP_ABOVE_CAPTION, source_caption, font_size=_CAPTION_FONT_SIZE
        )
    padding = _STANDALONE_PADDING if source_caption else 0
    total_width = width + 2 * padding
    total_height = math.ceil(bottom) + 2 * padding
    background_canvas = SvgCanvas(total_width)
    if source_caption:
        background_canvas.draw_rectangle(-padding, -padding, total_width, total_height, Colour.BACKGROUND)
    svg_content = "".join(background_canvas.elements + canvas.elements)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{total_width}" height="{total_height}" '
        f'viewBox="{-padding} {-padding} {total_width} {total_height}" '
        f'font-family="{escape_xml(font_family)}" role="img" '
        f'aria-label="{escape_xml(figure.title)}">{svg_content}</svg>'
    )
