"""Logs that Inspect and promptfoo generate with their mock models import to those tools' own figures.

`make test-harnesses` installs the two tools under build/.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.imports import CheckedImport

pytestmark = pytest.mark.harnesses

TOOLS_DIRECTORY = Path(__file__).parent / "tools"
BUILD_DIRECTORY = Path(__file__).parents[2] / "build"
INSPECT_PYTHON = BUILD_DIRECTORY / "inspect/bin/python"
PROMPTFOO_EXECUTABLE = BUILD_DIRECTORY / "promptfoo/node_modules/.bin/promptfoo"


def run_offline(executable, *arguments, working_directory):
    """Run `executable` with `arguments` in `working_directory`, in an empty network namespace.

    promptfoo sends telemetry even when that is disabled.
    """
    command = ["unshare", "--map-root-user", "--net", executable, *map(str, arguments)]
    environment = {
        "HOME": str(working_directory),
        "PATH": os.environ["PATH"],
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
    }
    return subprocess.run(
        command, cwd=working_directory, env=environment, capture_output=True, text=True, check=False
    )


def test_inspect_import_matches_the_harness_metrics(tmp_path):
    log_directory = tmp_path / "logs"
    script = TOOLS_DIRECTORY / "write_inspect_logs.py"
    sample_count = 12
    epoch_count = 2
    model_count = 2
    process = run_offline(
        INSPECT_PYTHON,
        script,
        log_directory,
        sample_count,
        epoch_count,
        model_count,
        working_directory=tmp_path,
    )
    assert process.returncode == 0, process.stderr
    metrics_by_model = json.loads(process.stdout)
    for plan, score_name in (
        ({}, "includes"),
        ({"scorer": "rubric.style"}, "style"),
        ({"scorer": "rubric.exact"}, "exact"),
    ):
        checked_import = CheckedImport(log_directory, plan=plan)
        for model, metrics in metrics_by_model.items():
            assert checked_import.get_estimate(model)["observed_mean"] == pytest.approx(
                100 * metrics[score_name]
            )
            assert len(checked_import.get_rows(model)) == sample_count * epoch_count
            assert checked_import.count_statuses(model)["missing"] == 2
        assert [figure["agrees"] for figure in checked_import.get_headlines("observed-score")] == [True, True]
    assert checked_import.get_rows()[0].usage == {"input": 10, "cache_read": 3, "output": 5}
    assert b"SECRET" not in b"".join(checked_import.import_result.ledger.lines)


def test_promptfoo_import_matches_the_harness_metrics(tmp_path):
    config_path = TOOLS_DIRECTORY / "promptfooconfig.yaml"
    arguments = ["eval", "-c", config_path, "--repeat", 2, "-o", "out.json", "-o", "out.jsonl"]
    process = run_offline(PROMPTFOO_EXECUTABLE, *arguments, working_directory=tmp_path)
    assert (tmp_path / "out.json").exists(), process.stderr
    prompts = json.loads((tmp_path / "out.json").read_bytes())["results"]["prompts"]
    for file_name in ("out.json", "out.jsonl"):
        checked_import = CheckedImport(tmp_path / file_name)
        for prompt in prompts:
            pass_count = prompt["metrics"]["testPassCount"]
            test_count = pass_count + prompt["metrics"]["testFailCount"]
            assert checked_import.count_passes(prompt["label"]) == (pass_count, test_count)
        assert len(checked_import.tournament.tasks) == 4
        assert b"SECRET" not in b"".join(checked_import.import_result.ledger.lines)
