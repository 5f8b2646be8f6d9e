"""Import of other harnesses' results as a plan and a ledger. `context.py` defines the format interface."""

from wmtpub.importers.pipeline import ImportResult, import_sources, reimport_sources

__all__ = ["ImportResult", "import_sources", "reimport_sources"]
