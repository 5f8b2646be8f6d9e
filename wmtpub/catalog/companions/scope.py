"""The naming of a companion analysis's entries, and the rules for omitting its columns."""

from collections.abc import Iterable, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import CatalogColumn, CatalogTable, CatalogValue, build_value
from wmtpub.catalog.formats import NumberFormatter
from wmtpub.core.protocol.plan import DEFAULT_ROLE

# The unqualified name of the table that is named after the analysis itself.
MAIN_TABLE = ""


class AnalysisScope:
    """The namespace of the entries of `analysis` in `bundle`. `role` is None for a study-wide analysis."""

    def __init__(self, bundle: BundleData, analysis: str, role: str | None = None) -> None:
        self.bundle = bundle
        self.analysis = analysis
        self.role = role

    def qualify_name(self, name: str) -> str:
        """Prefix the entry name `name` with the role's slug and the name of the analysis."""
        # For `MAIN_TABLE`, stripping the separator leaves the name of the analysis.
        analysis_entry_name = f"{self.analysis}.{name}".rstrip(".")
        return self.bundle.qualify_name(self.role or DEFAULT_ROLE, analysis_entry_name)

    def build_value(
        self, name: str, number: float | None, formatter: NumberFormatter = formats.format_count
    ) -> CatalogValue:
        """Build the value `name` of this scope from `number`, in the format `formatter`."""
        return build_value(self.qualify_name(name), number, formatter)

    def build_table(self, name: str, columns: Sequence[CatalogColumn]) -> CatalogTable:
        """Build the table `name` of this scope from `columns`, omitting columns whose cells are all None."""
        return CatalogTable(self.qualify_name(name), columns).drop_default_columns()


def drop_zero_columns(columns: Iterable[CatalogColumn]) -> list[CatalogColumn]:
    """Return the `columns` that contain a cell other than zero or None."""
    return [column for column in columns if any(column.cells)]
