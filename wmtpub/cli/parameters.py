"""The parameter types, arguments and checks that several commands share."""

from collections.abc import Mapping
from pathlib import Path

import click

PATH_TYPE = click.Path(path_type=Path)
STUDY_ARGUMENT = click.argument("study_directory", metavar="[STUDY]", type=PATH_TYPE, default=".")
SITE_SOURCES_ARGUMENT = click.argument("sources", nargs=-1, type=PATH_TYPE, metavar="[SITE_DIR | BUNDLE...]")


def check_exclusive_options(values_by_option: Mapping[str, object]) -> None:
    """Raise `click.UsageError` if more than one option in `values_by_option` has a true value."""
    passed_options = [option for option, value in values_by_option.items() if value]
    if len(passed_options) > 1:
        expected_options = ", ".join(values_by_option)
        raise click.UsageError(
            f"Expected only one of {expected_options}, got {' and '.join(passed_options)}."
        )
