"""The styles that renderers apply to a column, by its cell format."""

from wmtpub.catalog import formats
from wmtpub.catalog.formats import Formatter

SHADED_FORMATTERS: tuple[Formatter, ...] = (formats.format_score, formats.format_short_score)
LEFT_ALIGNED_FORMATTERS: tuple[Formatter, ...] = (
    formats.format_text,
    formats.format_digest,
    formats.format_yes_no,
    formats.format_pass_fail,
)
