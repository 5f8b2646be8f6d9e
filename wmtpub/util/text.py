"""Formatting of counts, numbers, digests and lists for messages."""

from collections.abc import Iterable

_SHORT_DIGEST_LENGTH = 12


def escape_unprintable(text: str) -> str:
    """Escape the control characters of `text`, so that untrusted input cannot control a terminal."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )


def format_truncated_list(items: Iterable[object], max_items: int = 5) -> str:
    """Join the first `max_items` of `items` with commas, and append the count of the remainder."""
    texts = [str(item) for item in items]
    text = ", ".join(texts[:max_items])
    return f"{text} and {len(texts) - max_items} more" if len(texts) > max_items else text


def format_count_with_noun(count: int, noun: str, plural: str | None = None) -> str:
    """Format `count` with `noun`, or with `plural` (by default `noun` and an "s") unless `count` is 1."""
    if count == 1:
        return f"1 {noun}"
    plural_noun = plural or f"{noun}s"
    return f"{count:,} {plural_noun}"


def format_trimmed_number(number: float, max_decimals: int) -> str:
    """Format `number` with thousands separators and up to `max_decimals` decimals, without trailing zeros."""
    text = f"{float(number):z,.{max_decimals}f}"
    return text.rstrip("0").rstrip(".") if max_decimals else text


def format_short_digest(digest: str | None) -> str:
    """Return a prefix of `digest` that identifies it in a message, or "none" if `digest` is None or empty."""
    return digest[:_SHORT_DIGEST_LENGTH] if digest else "none"
