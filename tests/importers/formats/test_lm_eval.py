"""Output of lm-evaluation-harness that the real results do not cover."""

import json

import pytest

from tests.support.imports import CheckedImport, write_file


@pytest.fixture
def results_directory(tmp_path):
    directory = tmp_path / "m"
    date = "2026-01-21T03-44-18.458309"
    summary = {
        "results": {"gsm": {"em,strict": 0.0, "em,flexible": 1.0}},
        "n-samples": {"gsm": {"effective": 2}},
        "config": {"limit": 2},
        "model_name": "/home/PRIVATE/m7",
    }
    rows = [
        {"doc_id": 0, "filtered_resps": [], "filter": "strict", "em": 0},
        {"doc_id": 0, "filtered_resps": [], "filter": "flexible", "em": 1},
    ]
    write_file(directory / f"results_{date}.json", summary)
    write_file(directory / f"samples_gsm_{date}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    return directory


def test_limit_declares_the_assigned_tasks(results_directory):
    assert CheckedImport(results_directory).get_scores("m7") == [0, "missing"]


def test_scorer_selects_the_filter(results_directory):
    assert CheckedImport(results_directory, plan={"scorer": "em,flexible"}).get_scores() == [100, "missing"]
