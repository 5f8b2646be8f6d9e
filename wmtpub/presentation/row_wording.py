"""The titles of the columns in `wmtpub.catalog.row_columns`."""

from wmtpub.presentation.wording import Wording

RECORD_LOCATION_WORDING: Wording = {"ledger_line": "Ledger line", "record_digest": "Record's digest"}
ROW_WORDING: Wording = {
    "task": "Task",
    "family": "Family",
    "candidate": "Candidate",
    "stage": "Stage",
    "arm": "Arm",
    "repetition": "Repetition",
    "status": "Status",
    "ending": "Ending",
    "score": "Score",
    "cost": "Cost",
    "seconds": "Seconds",
    "source_label": "Source's name",
    **RECORD_LOCATION_WORDING,
}
