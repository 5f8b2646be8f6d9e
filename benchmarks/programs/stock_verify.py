"""A baseline verifier built on bagit, jsonschema, pandas and SciPy. It checks less than `wmtpub verify`.

python stock_verify.py BUNDLE SCHEMA_DIRECTORY
"""

import hashlib
import json
import sys
from itertools import combinations
from pathlib import Path

import bagit
import jsonschema
import pandas as pd
import referencing
from scipy import stats


def _load_validators(schema_directory):
    schemas = {
        path.relative_to(schema_directory).as_posix(): json.loads(path.read_bytes())
        for path in schema_directory.rglob("*.json")
    }
    registry = referencing.Registry().with_contents(schemas.items()).crawl()
    return {name: jsonschema.Draft202012Validator({"$ref": name}, registry=registry) for name in schemas}


def _read_score_rows(ledger_path, validators):
    records_by_digest = {}
    rows = []
    previous_digest = "0" * 64
    for line in ledger_path.read_bytes().splitlines():
        record = json.loads(line)
        validators[f"records/{record['type']}.schema.json"].validate(record)
        assert record["prev"] == previous_digest
        record["parents"] = [records_by_digest[digest] for digest in record["parents"]]
        previous_digest = hashlib.sha256(line).hexdigest()
        records_by_digest[previous_digest] = record
        if record["type"] == "evaluation":
            assignment = record["parents"][0]["parents"][0]
            candidate, task = assignment["parents"][:2]
            rows.append((candidate["id"], task["id"], 100 * record["score"] / record.get("out_of", 100)))
    return rows


def main(bundle_directory, schema_directory):
    """Check `bundle_directory` against `schema_directory`, recompute its means, and print one bound."""
    bagit.Bag(str(bundle_directory)).validate(processes=2)
    validators = _load_validators(schema_directory)
    validators["plan.schema.json"].validate(json.loads((bundle_directory / "data/plan.json").read_bytes()))
    rows = _read_score_rows(bundle_directory / "data/ledger.jsonl", validators)
    scores = pd.DataFrame(rows, columns=["candidate", "task", "score"])
    task_means = scores.pivot_table("score", "task", "candidate")
    results = json.loads((bundle_directory / "data/results.json").read_bytes())
    for candidate in results["candidates"]["result"]:
        assert abs(task_means[candidate["id"]].mean() - candidate["mean"]) < 1e-5
    first_ids, second_ids = zip(*combinations(task_means.columns, 2), strict=True)
    t_tests = stats.ttest_rel(task_means[list(first_ids)].to_numpy(), task_means[list(second_ids)].to_numpy())
    print(t_tests.confidence_interval().low[0])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
