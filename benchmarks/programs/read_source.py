"""Read the source in the first argument into a ledger, without analysing or sealing it."""

import sys
from pathlib import Path

from wmtpub.importers import import_sources

if __name__ == "__main__":
    import_sources([Path(sys.argv[1])], None, {})
