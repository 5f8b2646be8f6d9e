"""Helpers that build a bundle by importing a CSV table of results."""

import csv
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from wmtpub import api


def write_table(path, rows):
    """Write `rows` to `path` as CSV, with a column for every key of any row, and return `path`."""
    # The dict removes duplicate column names and preserves their order.
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, columns)
        writer.writeheader()
        writer.writerows(rows)
    return path


def build_score_rows(columns=None, **scores_by_candidate):
    """Build a row for each score in `scores_by_candidate`, on the tasks `t0`, `t1` and so on.

    Every row also contains `columns`. A score may be replaced by a dict of columns.
    """
    common_columns = {} if columns is None else columns
    rows = []
    for candidate, scores in scores_by_candidate.items():
        for task_index, score in enumerate(scores):
            outcome_columns = score if isinstance(score, dict) else {"score": score}
            rows.append(
                {"candidate": candidate, "task": f"t{task_index}", **common_columns, **outcome_columns}
            )
    return rows


def import_and_analyze(rows, plan=None, **options):
    """Return the results of `api.import_results` for `rows`, with the plan document `plan` and `options`."""
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        if plan:
            options["plan"] = directory / "plan.yaml"
            options["plan"].write_text(json.dumps(plan))
        table_path = write_table(directory / "results.csv", rows)
        return api.import_results(table_path, directory / "bundle", **options).results
