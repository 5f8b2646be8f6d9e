"""The text of a notice, and the facts in it that `verify --sources` checks independently of the wording.

A notice is written as a t-string. Its literal parts are wording, and its interpolated values are facts, as is
any number in the wording. A release may reword a notice, but adding a value, changing how one is formatted or
reordering the numbers needs a `Correction`. Only a plug-in may pass a plain string, which has no facts.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from string.templatelib import Template, convert

from wmtpub.util.text import format_count_with_noun

_MAX_TEXT_LENGTH = 10_000

# A fact must be a whole token: 3 does not occur in 13, 3.5 or -3, nor `gpt-4` in `gpt-4-turbo`.
_TOKEN_START = r"(?<![\w-])(?<!\w[.,/])"
_TOKEN_END = r"(?![-.,/]?\w)"


@dataclass(frozen=True, slots=True)
class NoticeText:
    """A notice's rendered `text`, and the `facts` that were interpolated into it.

    If `is_plain_string`, the text came from no template, so its facts are unknown.
    """

    text: str
    facts: tuple[str, ...] = field(default=(), compare=False)
    is_plain_string: bool = field(default=False, compare=False)

    @classmethod
    def from_message(cls, message: Template | str) -> NoticeText:
        """Render `message` as an f-string would. A plain string has no facts."""
        if isinstance(message, str):
            return cls(message[:_MAX_TEXT_LENGTH], is_plain_string=True)
        parts = list(_iter_parts(message))
        text = "".join(part for part, _ in parts)
        facts = tuple(part for part, is_fact in parts if is_fact and part)
        return cls(text[:_MAX_TEXT_LENGTH], facts)

    def has_same_facts(self, stored_text: str) -> bool:
        """Return whether `stored_text` states this notice's facts, possibly with different wording."""
        if self.is_plain_string or stored_text == self.text:
            return True
        if _extract_numeric_tokens(stored_text) != _extract_numeric_tokens(self.text):
            return False
        stored_wording = self._mask_facts(stored_text)
        # Different texts with the same wording have had their values swapped.
        return stored_wording is not None and stored_wording != self._mask_facts(self.text)

    def _mask_facts(self, text: str) -> str | None:
        """Replace one occurrence of each fact in `text` with NUL. Return None if a fact does not occur."""
        for fact in sorted(self.facts, key=len, reverse=True):
            text, match_count = re.subn(f"{_TOKEN_START}{re.escape(fact)}{_TOKEN_END}", "\0", text, count=1)
            if not match_count:
                return None
        return text


def _extract_numeric_tokens(text: str) -> list[str]:
    """Return the runs of numeric characters in `text`, including non-decimal ones such as superscripts."""
    return ["".join(characters) for is_numeric, characters in groupby(text, str.isnumeric) if is_numeric]


def _iter_parts(template: Template) -> Iterator[tuple[str, bool]]:
    """Yield each rendered part of `template`, and whether it is a fact. A nested template is expanded."""
    for part in template:
        if isinstance(part, str):
            yield part, False
        elif isinstance(part.value, Template):
            yield from _iter_parts(part.value)
        else:
            yield format(convert(part.value, part.conversion), part.format_spec), True


def build_count_template(count: int, noun: str) -> Template:
    """Return `format_count_with_noun(count, noun)` as a template in which only `count` is a fact."""
    _, separator, inflected_noun = format_count_with_noun(count, noun).partition(" ")
    return t"{count:,}" + Template(separator + inflected_noun)


def join_templates(separator: str, items: Iterable[object]) -> Template:
    """Join `items`, which are facts or templates, with the wording `separator`."""
    joined_template = t""
    for index, item in enumerate(items):
        joined_template += Template(separator if index else "") + t"{item}"
    return joined_template


def build_list_template(items: Iterable[object], max_items: int = 5) -> Template:
    """Return `format_truncated_list(items, max_items)` as a template, whose facts exclude the wording."""
    all_items = list(items)
    list_template = join_templates(", ", all_items[:max_items])
    omitted_count = len(all_items) - max_items
    return t"{list_template} and {omitted_count} more" if omitted_count > 0 else list_template
