"""Review with a container engine, including the example tournament from admission to a verified bundle."""

import json

import pytest

from examples.tournament import run_steps
from tests.support.live import copy_task_with_edits, engine, executor, run_mock_attempt  # noqa: F401
from wmtpub import api
from wmtpub.core.protocol.plan import SCORED_STAGES, STAGES
from wmtpub.review.diffs import DiffLine, parse_diff
from wmtpub.study.task_definition import load_task

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("engine")]

EXPECTED_STEP_KEYWORDS = [
    "pilot freeze",
    "label",
    "confirmatory",
    "license",
    "sentinel",
    "adjudicate",
    "winner",
    "accept",
]


def test_example_tournament_produces_a_verified_bundle_of_every_stage(tmp_path):
    steps = list(run_steps(tmp_path))
    assert [step.stage for step in steps if step.action == "unmask"] == list(SCORED_STAGES)
    joined_reasons = " | ".join(step.reason for step in steps)
    assert [keyword for keyword in EXPECTED_STEP_KEYWORDS if keyword not in joined_reasons] == []

    verified_bundle = api.load(tmp_path / "tournament")
    tournament = verified_bundle.tournament
    assert {row.slot.stage for row in tournament.rows} == set(STAGES)
    assert {row.status for row in tournament.rows} == {"scored", "failed"}
    assert tournament.registration == "frozen"
    assert tournament.plan.synthetic
    assert sorted(tournament.advancement_by_role["all"].finalists) == ["careful", "uneven"]
    actors = {call.fields["actor"] for call in tournament.get_records("call")}
    assert actors == {"worker", "planner", "advisor"}
    for record_type in ("judge", "holdout", "acceptance"):
        assert all(record.fields.get("synthetic") for record in tournament.get_records(record_type))

    results = api.analyze(tmp_path / "tournament")
    (comparison,) = results["comparisons"]
    assert (comparison["decision"], comparison["selected"]) == ("operational-selection", ["careful"])
    assert results["workflow"]["adopted"] == "A"
    assert (api.build_site(verified_bundle.path, out=tmp_path / "site") / "index.html").exists()

    packages = [json.loads(path.read_bytes()) for path in tmp_path.glob("study/state/review/packages/*")]
    assert packages
    assert all(package["source"] and package["visible_tests"] != "none" for package in packages)


def test_review_files_have_the_real_diff_original_source_and_visible_test_result(tmp_path, executor):  # noqa: F811
    task = load_task(copy_task_with_edits(tmp_path, {}))
    command = "echo '* -diff' > .gitattributes; echo 'raise Exception' >> bookings.py"
    output, _ = run_mock_attempt(executor, task, command)
    diff = parse_diff(output.files.get("diff", output.files["patch"]).decode())
    assert DiffLine("+", "raise Exception", new_line_number=9) in diff

    requested_paths = ["bookings.py", "/etc/passwd", "../tests/test.sh"]
    source_files, visible_tests_passed = executor.collect_review_files(task, output.files, requested_paths)
    assert source_files == {"bookings.py": task.files["environment/app/bookings.py"].read_bytes()}
    assert visible_tests_passed is False
