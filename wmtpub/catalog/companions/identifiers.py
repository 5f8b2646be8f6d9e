"""The text of identifiers, such as the names of settings, in cells and column titles."""

from collections.abc import Iterable

from wmtpub.catalog import formats


def format_setting_names(settings: Iterable[str]) -> str | None:
    """Join the names of `settings` with commas, or return None if the result is empty."""
    joined_names = ", ".join(map(formats.format_identifier, settings))
    return None if joined_names == "" else joined_names


def format_title_name(identifier: str) -> str:
    """Format `identifier`, the name of a setting, an attribute or a state, for the start of a title."""
    return formats.format_identifier(identifier).capitalize()
