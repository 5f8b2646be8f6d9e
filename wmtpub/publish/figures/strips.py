"""Splitting a tall interval chart into horizontal strips, so that a page break falls between two rows."""

from itertools import pairwise
from xml.etree.ElementTree import Element, fromstring, tostring

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_MIN_LAST_STRIP_ROWS = 2
_SPLIT_OFFSET = 10  # in pixels, from a row's marker to the gap between its label and the next label


def split_svg_by_rows(svg: str, rows_per_strip: int) -> list[str]:
    """Split the interval chart `svg` into SVG documents of `rows_per_strip` rows each.

    The first strip contains only the top axis. The last strip includes the bottom axis.
    """
    root = fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{_SVG_NAMESPACE}}}")
    row_centres = [float(marker.attrib["cy"]) for marker in root.iterfind("circle")]
    first_centre, second_centre, *_ = row_centres
    header_centre = 2 * first_centre - second_centre  # one row above the first
    last_row_indexes = range(rows_per_strip - 1, len(row_centres) - _MIN_LAST_STRIP_ROWS, rows_per_strip)
    last_row_centres = [header_centre, *(row_centres[index] for index in last_row_indexes)]
    boundary_ys = [0, *(round(y + _SPLIT_OFFSET) for y in last_row_centres), int(root.attrib["height"])]
    strips = []
    for top, bottom in pairwise(boundary_ys):
        attributes = {
            "height": str(bottom - top),
            "viewBox": f"0 {top} {root.attrib['width']} {bottom - top}",
            "xmlns": _SVG_NAMESPACE,
        }
        strip = Element("svg", root.attrib | attributes)
        # Shapes are clipped, but text is omitted: a PDF would otherwise contain each label once per strip.
        strip.extend(
            child for child in root if child.tag != "text" or top <= float(child.attrib["y"]) < bottom
        )
        strips.append(tostring(strip, "unicode"))
    return strips
