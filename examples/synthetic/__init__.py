"""The synthetic bundles in `bundles/`. `python -m examples.synthetic` rebuilds each, byte for byte."""

import importlib
from pathlib import Path

BUNDLE_NAMES = (
    "worked-decision",
    "comparator",
    "workflow",
    "tournament",
    "field-notes",
    "governance",
    "subsets",
)


def build_bundle(name: str, output_directory: Path) -> None:
    """Build the example `name`, one of `BUNDLE_NAMES`, in the new `output_directory`."""
    importlib.import_module(f"{__name__}.{name.replace('-', '_')}").build_bundle(output_directory)
