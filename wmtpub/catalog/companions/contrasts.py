"""The `contrasts` analysis: the settings in which each pair of candidates differs."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.identifiers import format_setting_names
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    build_column,
    build_interval_columns,
    build_text_column,
)
from wmtpub.model.results import ContrastResultContrastDict

_KIND_LABELS = {
    "single-factor": "one setting",
    "confounded": "confounded",
    "unrecorded": "not fully recorded",
}


def _build_columns(contrasts: Sequence[ContrastResultContrastDict]) -> list[CatalogColumn]:
    return [
        build_text_column("first", (contrast["first"] for contrast in contrasts)),
        build_text_column("second", (contrast["second"] for contrast in contrasts)),
        build_text_column("kind", (_KIND_LABELS[contrast["kind"]] for contrast in contrasts)),
        build_text_column("differs", (format_setting_names(contrast["differs"]) for contrast in contrasts)),
        build_text_column(
            "one_sided", (format_setting_names(contrast["one_sided"]) for contrast in contrasts)
        ),
        build_column(
            "difference", formats.format_signed_points, (contrast["difference"] for contrast in contrasts)
        ),
        *build_interval_columns(
            "interval", formats.format_points, [contrast["interval"] for contrast in contrasts]
        ),
    ]


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the table of contrasts for each role in `bundle`."""
    for result in bundle.results.get("contrasts") or ():
        scope = AnalysisScope(bundle, "contrasts", result["role"])
        yield scope.build_table(MAIN_TABLE, _build_columns(result["contrasts"]))
