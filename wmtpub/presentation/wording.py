"""Rendering of the catalog's statements with templates."""

from collections.abc import Iterator, Mapping
from string import Formatter as TemplateParser
from typing import NamedTuple

from wmtpub.catalog.statements import Statement, VerdictTerm, list_field_items

# A template for each column key and statement key. `{name}` inserts a field of the statement, and
# `{name:, }` joins the items of a list with the text after the colon. A template must use the fields in
# order, separate them from literal words with whitespace or punctuation (no possessive suffix), and follow
# the rules of `wmtpub.verify.fact_matching` on numbers, verdict words and words next to a candidate name.
# tests/presentation/test_templates.py checks every module-level mapping whose name ends in `_WORDING`.
type Wording = Mapping[str, str]


class _TextSegment(NamedTuple):
    text: str
    is_case_sensitive: bool


def _iter_segments(statement: Statement, wording: Wording) -> Iterator[_TextSegment]:
    """Yield each non-empty segment of the text that `wording` renders for `statement`."""
    if statement.key not in wording:
        raise KeyError(f"no template for the key {statement.key}: expected one of {', '.join(wording)}")
    for literal_text, field_name, separator, _ in TemplateParser().parse(wording[statement.key]):
        if literal_text:
            yield _TextSegment(literal_text, is_case_sensitive=False)
        if field_name is None:
            continue
        for index, item in enumerate(list_field_items(statement.fields[field_name])):
            if index > 0 and separator:
                yield _TextSegment(separator, is_case_sensitive=False)
            if isinstance(item, Statement):
                yield from _iter_segments(item, wording)
            elif isinstance(item, VerdictTerm):
                yield _TextSegment(item.text, is_case_sensitive=False)
            else:
                yield _TextSegment(item, is_case_sensitive=True)


def format_statement(statement: Statement, wording: Wording) -> str:
    """Render `statement` with its template in `wording`. Raise KeyError if the template is missing."""
    return "".join(segment.text for segment in _iter_segments(statement, wording))


def format_sentence(statement: Statement, wording: Wording) -> str:
    """Render `statement` with `wording`, and capitalize the result unless it starts with a name."""
    text = format_statement(statement, wording)
    first_segment = next(_iter_segments(statement, wording))
    if first_segment.is_case_sensitive:
        return text
    # `str.capitalize` would lowercase the names in the rest of the text.
    return text[0].upper() + text[1:]
