"""The `economics` analysis: the resources spent for each accepted patch."""

from collections.abc import Iterator, Mapping
from typing import Literal

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope, drop_zero_columns
from wmtpub.catalog.entries import CatalogEntry, build_column, build_count_column, build_text_column
from wmtpub.catalog.formats import NumberFormatter

type ResourceKey = Literal["cost", "tokens", "seconds", "review_minutes", "repair_minutes"]

# In column order.
FORMATTER_BY_RESOURCE: Mapping[ResourceKey, NumberFormatter] = {
    "cost": formats.format_dollars,
    "tokens": formats.format_integer,
    "seconds": formats.format_integer,
    "review_minutes": formats.format_points,
    "repair_minutes": formats.format_points,
}


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the table of resources for each role in `bundle`."""
    for economics_result in bundle.results.get("economics") or ():
        candidates = economics_result["candidates"]
        unreviewed_column = build_count_column(
            "unreviewed", (candidate["unreviewed"] for candidate in candidates)
        )
        columns = [
            build_text_column("candidate", (candidate["id"] for candidate in candidates)),
            build_count_column("rows", (candidate["rows"] for candidate in candidates)),
            build_count_column("accepted", (candidate["accepted"] for candidate in candidates)),
            *drop_zero_columns([unreviewed_column]),
        ]
        for resource, formatter in FORMATTER_BY_RESOURCE.items():
            amounts = [candidate[resource] for candidate in candidates]
            columns.append(build_column(resource, formatter, amounts))
        yield AnalysisScope(bundle, "economics", economics_result["role"]).build_table(MAIN_TABLE, columns)
