"""Seal a generated table through the same import that users run."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from wmtpub import api
from wmtpub.model.user_files import ImportPlanDict
from wmtpub.util.json_types import JsonScalar

type TableRow = dict[str, JsonScalar | None]


def write_table(rows: Sequence[TableRow], plan: ImportPlanDict, directory: Path) -> tuple[Path, Path]:
    """Write `rows` as CSV and the import `plan` as YAML in `directory`, and return the two paths."""
    table_path = directory / "results.csv"
    with table_path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
    plan_path = directory / "plan.yaml"
    plan_path.write_text(json.dumps({"synthetic": True, "date": "2026-11-02", **plan}), encoding="utf-8")
    return table_path, plan_path


def seal_table(rows: Sequence[TableRow], plan: ImportPlanDict, output_directory: Path) -> None:
    """Import `rows` under the import `plan` as a new bundle in `output_directory`."""
    with TemporaryDirectory() as temporary_directory:
        table_path, plan_path = write_table(rows, plan, Path(temporary_directory))
        api.import_results(table_path, output_directory, plan=plan_path)
