"""Tests of the `selection` analysis."""

import json

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows, derive_source_results

PASS_RATE_BY_TASK = {"b": 90, "a": 90, "c": 50, "d": 40, "e": 10}
SELECTION_CONFIG = {
    "pool": [{"task": task, "group": "go", "rate": rate} for task, rate in PASS_RATE_BY_TASK.items()],
    "bands": ["easy", "hard"],
}


def test_selection_takes_first_task_of_each_band_by_pass_rate_then_id():
    result = analyze_rows(build_attempt_rows("x", a="1", c="0"), {"selection": SELECTION_CONFIG})["selection"]
    assert [(task["task"], task["band"]) for task in result["tasks"]] == [("a", "easy"), ("c", "hard")]
    assert result["balanced"] is True
    assert result["candidates"][0]["bands"] == [100, 0]


def test_selection_keeps_pinned_tasks_when_rates_change():
    reports = {"selection": SELECTION_CONFIG | {"tasks": ["d", "e"]}}
    result = analyze_rows(build_attempt_rows("x", d="1"), reports)["selection"]
    first_task, second_task = result["tasks"]
    assert_fields_equal(first_task, task="d", run=True)
    assert_fields_equal(second_task, task="e", run=False)
    assert_fields_equal(result, balanced=False, would_enter=["a", "c"])


def test_selection_on_deepswe_matches_tura_published_tasks(data_directory, tmp_path):
    plan_path = tmp_path / "plan.yaml"
    plan_path.write_text(json.dumps({"reports": {"selection": {}}}))
    results = derive_source_results(data_directory / "deepswe-v1.1", plan_path, check_presentation=False)
    result = results["selection"]
    # The expected tasks are from §4.4 of Tura's methodology. Other languages have ties at a band boundary.
    # A task id starts with its project name and a hyphen.
    selected_projects = [
        task["task"].partition("-")[0] for task in result["tasks"] if task["group"] in ("javascript", "rust")
    ]
    assert selected_projects == ["yjs", "testem", "csstree", "katex", "wasmi", "fd", "boa", "pest"]
    assert len(result["tasks"]) == 20
    assert_fields_equal(result, pool=113, balanced=True)
