"""The check of published text against the facts of a statement. Its time is linear in the text's length.

Text is compared as tokens: the words between whitespace, with opening and closing punctuation split off. So
`gpt-5` does not match `gpt-5.1`, and `4.61` matches neither `14.61` nor `-4.61`.

A matching text contains the facts in order, and no other restricted token (a number, a sign or a verdict
word). Each token next to a candidate name must be punctuation, one of `NAME_CONNECTIVES`, or the nearest
token of the adjacent fact, so `gpt-5` does not match `gpt-5 Turbo`.

Taking the leftmost occurrence of each fact never rejects correct text, for any candidate names.
The check of a name's neighbours does not depend on where other facts matched, so the name's own position
always passes it. A fact with a restricted token can only match at its own position, because the wording has
no such token, and any other fact leaves only unrestricted tokens unmatched if it matches early.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from wmtpub.catalog.statements import CandidateName, ColumnTitle, Fact, Statement, VerdictTerm

# Adding a word could invalidate a stored edition whose wording contains it, so never extend this set.
VERDICT_WORDS = frozenset({
    "adopted", "advance", "advances", "beat", "beats", "clears", "highest",
    "inconclusive", "inferior", "leads", "level", "preferred", "retrospective", "selected",
    "short", "superior", "unresolved", "winner", "winners", "wins",
})  # fmt: skip

# The words that may be next to a candidate name, in any case. Removing one could invalidate a stored edition,
# so this set is append-only. Never add a negation such as "not", or a word that could extend a name.
NAME_CONNECTIVES = frozenset({
    "against", "and", "are", "at", "by", "does", "for", "from", "gains", "has", "have", "in", "is", "minus",
    "neither", "nor", "of", "on", "over", "passes", "replacing", "stay", "than", "to", "versus", "whether",
    "with",
})  # fmt: skip

# By column key, the numeric tokens that a title without facts may contain. This mapping is append-only.
TITLE_NUMERIC_TOKENS: Mapping[str, Sequence[str]] = {
    "pass_at_one": ("pass@1",),
    "quartile_high": ("Q3",),
    "quartile_low": ("Q1",),
    "within_one": ("1",),
}

# The two sets are disjoint, so a name has the same tokens with and without punctuation around it.
_OPENING_PUNCTUATION = "([\N{LEFT DOUBLE QUOTATION MARK}\N{LEFT SINGLE QUOTATION MARK}"
_CLOSING_PUNCTUATION = ")],;:.?!\N{RIGHT DOUBLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"
_SIGNS = frozenset("+-\N{MINUS SIGN}")
_WORD_PATTERN = re.compile(r"[a-z]+")
_MAX_QUOTED_LENGTH = 100


def split_words(text: str) -> list[str]:
    """Split `text` at whitespace, ignoring NUL characters as an HTML parser does."""
    return text.replace("\0", "").split()


def _iter_tokens(text: str) -> Iterator[str]:
    for word in split_words(text):
        word_without_closing_punctuation = word.rstrip(_CLOSING_PUNCTUATION)
        stem = word_without_closing_punctuation.lstrip(_OPENING_PUNCTUATION)
        opening_punctuation = word_without_closing_punctuation.removesuffix(stem)
        closing_punctuation = word.removeprefix(word_without_closing_punctuation)
        yield from opening_punctuation
        if stem:
            yield stem
        yield from closing_punctuation


def _is_numeric(token: str) -> bool:
    return any(character.isnumeric() for character in token)


def _is_restricted(token: str) -> bool:
    return (
        token in _SIGNS
        or _is_numeric(token)
        or not VERDICT_WORDS.isdisjoint(_WORD_PATTERN.findall(token.casefold()))
    )


def _is_punctuation(token: str) -> bool:
    return all(unicodedata.category(character).startswith("P") for character in token)


def _iter_occurrences(pattern: Sequence[str], tokens: Sequence[str], start: int) -> Iterator[int]:
    """Yield each index from `start` at which `tokens` contains the non-empty `pattern`.

    Knuth-Morris-Pratt search keeps the time linear when many rejected occurrences of a name overlap.
    """
    border_lengths = [0]  # for each prefix of `pattern`, the length of its longest proper border

    def extend_match(match_length: int, token: str) -> int:
        while match_length and (match_length == len(pattern) or pattern[match_length] != token):
            match_length = border_lengths[match_length - 1]
        return match_length + 1 if pattern[match_length] == token else 0

    for token in pattern[1:]:
        border_lengths.append(extend_match(border_lengths[-1], token))
    match_length = 0
    for index in range(start, len(tokens)):
        match_length = extend_match(match_length, tokens[index])
        if match_length == len(pattern):
            yield index + 1 - match_length


def _get_fact_text(fact: Fact) -> str:
    return fact.text if isinstance(fact, VerdictTerm) else fact


def format_facts(statement: Statement) -> str:
    """List the facts of `statement`, for an error message."""
    return ", ".join(f"`{_get_fact_text(fact)}`" for fact in statement.iter_facts()) or "none"


def _quote_token(token: str) -> str:
    return f"`{token[:_MAX_QUOTED_LENGTH]}`"


def _find_invalid_neighbour(
    tokens: Sequence[str], start: int, end: int, adjacent_fact_tokens: tuple[str, str]
) -> str | None:
    """Return a token next to the name `tokens[start:end]` that is not allowed there, or None.

    `adjacent_fact_tokens` are the last token of the previous fact and the first of the next, or "" for none.
    """
    for index, fact_token in zip((start - 1, end), adjacent_fact_tokens, strict=True):
        if 0 <= index < len(tokens):
            token = tokens[index].lower()
            if not (token in NAME_CONNECTIVES or token == fact_token or _is_punctuation(token)):
                return tokens[index]
    return None


def _find_title_mismatch(tokens: Sequence[str], column_key: str) -> str | None:
    for token in tokens:
        if _is_numeric(token) and token not in TITLE_NUMERIC_TOKENS.get(column_key, ()):
            return f"{_quote_token(token)} is not an expected number in this title"
    return None


def find_fact_mismatch(text: str, statement: Statement) -> str | None:
    """Describe why `text` does not state the facts of `statement`, or return None if it does."""
    tokens = list(_iter_tokens(text))
    if isinstance(statement, ColumnTitle) and not statement.fields:
        return _find_title_mismatch(tokens, statement.key)
    lowercase_tokens = [token.lower() for token in tokens]
    # A name that is only whitespace has no tokens to match.
    facts = [fact for fact in statement.iter_facts() if split_words(_get_fact_text(fact))]
    patterns = [list(_iter_tokens(_get_fact_text(fact))) for fact in facts]
    wording_tokens: list[str] = []
    position = 0
    for fact_index, (fact, pattern) in enumerate(zip(facts, patterns, strict=True)):
        if isinstance(fact, VerdictTerm):
            occurrences = _iter_occurrences([token.lower() for token in pattern], lowercase_tokens, position)
        else:
            occurrences = _iter_occurrences(pattern, tokens, position)
        previous_fact_token = patterns[fact_index - 1][-1].lower() if fact_index > 0 else ""
        next_fact_token = patterns[fact_index + 1][0].lower() if fact_index + 1 < len(facts) else ""
        adjacent_fact_tokens = (previous_fact_token, next_fact_token)
        invalid_neighbour = None
        for start in occurrences:
            end = start + len(pattern)
            if isinstance(fact, CandidateName):
                invalid_neighbour = _find_invalid_neighbour(tokens, start, end, adjacent_fact_tokens)
            if invalid_neighbour is None:
                break
        else:
            if invalid_neighbour is not None:
                return f"{_quote_token(invalid_neighbour)} is not allowed next to the candidate name `{fact}`"
            return f"`{_get_fact_text(fact)}` is missing or out of order"
        wording_tokens += tokens[position:start]
        position = end
    wording_tokens += tokens[position:]
    for token in wording_tokens:
        if _is_restricted(token):
            return f"{_quote_token(token)} is not an expected fact"
    return None
