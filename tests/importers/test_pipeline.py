"""Properties of an import in any format: deterministic bytes, no private data, and repeatability."""

import copy
import json
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest

from tests.support.imports import (
    CheckedImport,
    collect_import_problem_codes,
    collect_import_problems,
    write_file,
    write_harbor_job,
)
from wmtpub.errors import EvidenceError, InputError
from wmtpub.importers import import_sources, reimport_sources
from wmtpub.importers.options import ImportOptions, extract_stored_options
from wmtpub.importers.values import strip_paths
from wmtpub.model.plan import ImportOptionsDict
from wmtpub.model.user_files import ImportPlanDict

PASS_AND_FAIL_TRIALS = [("t", 1), ("u", 0)]
SMALL_RESULT_PATTERNS = [
    "harbor-predev",
    "harbor-retries",
    "swebench-harness",
    "swebench-pro/traj/*4sonnet*/eval_results.json",
    "openhands-index/results/GLM-5",
    "terminal-bench-1/*/*[do][re][on][ih]*",
    "inspect-ai",
    "inspect-scout",
    "inspect-vitals",
    "aider",
    "promptfoo",
    "tura",
    "judge-pandalm",
]
PRINT_IMPORT_SCRIPT = """
import pathlib, sys
from wmtpub.importers import import_sources
result = import_sources(list(map(pathlib.Path, sys.argv[1:])), None, {})
print(result.ledger.head, result.plan)
"""
MUTATION_VALUES = [None, "", "x\n", -1, 1e300, float("nan"), True, [], [1], {}, {"a": []}]
DEFAULT_MUTATION_COUNT = 60
MAX_MUTATION_DEPTH = 4
MAX_MUTATED_KEY_COUNT = 30


def test_import_is_independent_of_directory_time_zone_locale_hash_seed_and_argument_order(tmp_path):
    for name in "ab":
        write_harbor_job(tmp_path / "first" / name, [("t", {"started_at": "2026-01-01T00:00:00"}), ("é", 1)])
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    outputs = set()
    for working_directory, arguments, time_zone, locale, hash_seed in (
        ("first", ["a", "b"], "UTC", "C.UTF-8", "3"),
        (".", ["second/b", "second/a"], "JST-9", "C", "5"),
    ):
        environment = os.environ | {"TZ": time_zone, "LC_ALL": locale, "PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "-c", PRINT_IMPORT_SCRIPT, *arguments]
        outputs.add(subprocess.check_output(command, cwd=tmp_path / working_directory, env=environment))
    assert len(outputs) == 1


@pytest.mark.parametrize("pattern", SMALL_RESULT_PATTERNS)
def test_import_of_real_results_is_repeatable(data_directory, pattern):
    import_result = import_sources(sorted(data_directory.glob(pattern)), None, {})
    directory_name, _, _ = pattern.partition("/")
    reimport_result = reimport_sources(
        import_result.plan, import_result.ledger.records, data_directory / directory_name
    )
    assert (reimport_result.plan, reimport_result.ledger.lines) == (
        import_result.plan,
        import_result.ledger.lines,
    )


@pytest.mark.parametrize("pattern", SMALL_RESULT_PATTERNS)
def test_import_of_real_results_stores_no_private_data(data_directory, pattern):
    import_result = import_sources(sorted(data_directory.glob(pattern)), None, {})
    stored_text = b"".join(import_result.ledger.lines).decode() + json.dumps(import_result.plan)
    private_pattern = r"/home/|/Users/|/benchmarks/|file:|USER|REDACTED|api_key|Traceback|https?:|Tchourakov"
    transcript_pattern = (
        "Is the following statement|geom_bar|Translate to Spanish|password reset|questions about my rate"
    )
    forbidden_pattern = f"{private_pattern}|{transcript_pattern}|{re.escape(str(data_directory))}"
    assert re.findall(forbidden_pattern, stored_text) == []


def test_import_omits_api_keys_exception_messages_and_local_paths(tmp_path):
    trials = [("t", 1), ("u", "RuntimeError")]
    job = write_harbor_job(tmp_path / "PRIVATE" / "job", trials, model="/srv/PRIVATE/m")
    result = CheckedImport(job).import_result
    assert "PRIVATE" not in str(result.ledger.lines) + str(result.plan)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai/gpt-4o", "openai/gpt-4o"),
        ("hf//home/me/models/llama/", "hf/llama/"),
        ("C:\\Users\\me\\llama", "llama"),
        ("file://../me/provider.py", "provider.py"),
        ("exec:~/me/run.sh", "exec:run.sh"),
        ("https://me:key@host:8000/v1?key=1", "host:8000"),
        ("https://me:key@huggingface.co/org/m-4.5/tree/main?key=1", "huggingface.co/org/m-4.5"),
    ],
)
def test_strip_paths_removes_directories_and_credentials(name, expected):
    assert strip_paths(name) == expected


def import_and_move_jobs(tmp_path):
    """Import two jobs under `tmp_path`, and then move them. Return the import and their new directory."""
    jobs = [
        write_harbor_job(tmp_path / "old" / name / "jobs" / "2026-01-01__00-00-00", PASS_AND_FAIL_TRIALS)
        for name in "ab"
    ]
    plan = {"pair": ["b", "a"], "thresholds": {"margin": 3}}
    import_result = CheckedImport(*(job.parent for job in jobs), plan=plan).import_result
    new_directory = shutil.move(tmp_path / "old", tmp_path / "new")
    (new_directory / "a").rename(new_directory / "renamed")
    return import_result, new_directory


def test_reimport_finds_moved_files(tmp_path):
    import_result, new_directory = import_and_move_jobs(tmp_path)
    reimport_result = reimport_sources(import_result.plan, import_result.ledger.records, new_directory)
    assert reimport_result.ledger.lines == import_result.ledger.lines


def test_reimport_reports_a_changed_file(tmp_path):
    import_result, new_directory = import_and_move_jobs(tmp_path)
    [result_path] = new_directory.glob("b/*/*/t__0/result.json")
    write_file(result_path, "{}")
    with pytest.raises(EvidenceError, match=r"new/b/.*sources\.changed"):
        reimport_sources(import_result.plan, import_result.ledger.records, new_directory)


@pytest.fixture
def plan_path(tmp_path):
    """Write a plan with relative paths to a directory that has its task list and a table."""
    write_file(tmp_path / "in/results.csv", "candidate,task,score\n1.10,t,5\nno,t,4")
    write_file(tmp_path / "in/ids.txt", "t\nu")
    return write_file(tmp_path / "in/plan.yaml", "out: bundle\ntasks: ids.txt\nscale: 5\npair: [1.10, no]")


def test_option_overrides_the_plan(plan_path):
    checked_import = CheckedImport(plan_path.parent, plan=plan_path, scale=10)
    assert checked_import.get_scores() == [50, "missing", 40, "missing"]


def test_plan_paths_are_relative_to_its_directory(plan_path):
    checked_import = CheckedImport(plan_path.parent, plan=plan_path)
    assert checked_import.import_result.output_directory == plan_path.parent / "bundle"
    assert list(checked_import.tournament.tasks) == ["t", "u"]
    assert "Skipped" not in checked_import.notes


def test_every_option_of_the_schema_is_stored():
    settings = {name: [name] for name in ImportPlanDict.__annotations__}
    option_names = ImportOptionsDict.__annotations__.keys()
    assert extract_stored_options(settings) == {name: [name] for name in option_names}


def test_every_option_of_the_schema_has_a_field():
    option_names = ImportOptionsDict.__annotations__.keys()
    assert option_names - {field.name for field in fields(ImportOptions)} == {"attributes"}


def test_changed_threshold_requires_an_amendment(tmp_path):
    job = write_harbor_job(tmp_path / "job", PASS_AND_FAIL_TRIALS)
    plan = write_file(tmp_path / "plan.yaml", "title: x\nthresholds:\n  margin: 5")
    problem = collect_import_problems(job, plan=plan)[0]
    assert (problem.code, problem.line) == ("threshold.unamended", 3)

    amendment = dict.fromkeys(["owner", "rationale", "consequence", "units"], "x")
    amendment |= {"date": "2026-01-01", "changes": {"margin": 5}, "sensitivity": {"margin": [3]}}
    import_result = CheckedImport(job, plan={"amendments": [amendment]}).import_result
    assert import_result.plan["thresholds"]["margin"] == 5
    assert (
        reimport_sources(import_result.plan, import_result.ledger.records, job).ledger.lines
        == import_result.ledger.lines
    )


def test_import_command_writes_nothing_on_invalid_input(tmp_path, run_cli):
    jobs = [write_harbor_job(tmp_path / "jobs" / name, PASS_AND_FAIL_TRIALS) for name in "ab"]
    invalid_table = write_file(tmp_path / "invalid.csv", "candidate,task,score\nc,t,x")
    bundle = tmp_path / "bundle"
    assert run_cli("import", *jobs, invalid_table, "--out", bundle).exit_code == 2
    stderr = run_cli("import", *jobs, "--interval", "z", "--out", bundle).stderr
    assert "expected one of wilson, guarded, t" in stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["invalid.csv", "jobs"]


def test_import_command_seals_the_files_that_it_reports(tmp_path, run_cli):
    jobs = [write_harbor_job(tmp_path / "jobs" / name, PASS_AND_FAIL_TRIALS) for name in "ab"]
    bundle = tmp_path / "bundle"
    result = run_cli("import", *jobs, "--out", bundle)
    assert "Read 8 files as harbor" in result.stderr
    assert result.stdout.startswith("Retrospective")
    assert run_cli("verify", bundle, "--sources", tmp_path / "jobs").exit_code == 0
    assert not any(b"PRIVATE" in path.read_bytes() for path in bundle.rglob("*") if path.is_file())


def test_import_rejects_an_argument_without_results(tmp_path):
    job = write_harbor_job(tmp_path / "job", PASS_AND_FAIL_TRIALS)
    (tmp_path / "empty").mkdir()
    write_file(tmp_path / "other/notes.md", "x")
    assert collect_import_problem_codes(job, tmp_path / "absent") == ["import.not-found"]
    assert collect_import_problem_codes(job, tmp_path / "empty") == ["import.not-found"]
    assert collect_import_problem_codes(job, tmp_path / "other") == ["import.unknown-format"]


def test_import_rejects_an_empty_source_list():
    assert collect_import_problem_codes() == ["import.not-found"]


def iter_key_paths(value, key_path=()):
    """Yield the paths below `value`, which is at `key_path`. Of an array, only the first item is visited."""
    if len(key_path) == MAX_MUTATION_DEPTH or not value or not isinstance(value, dict | list):
        return
    keys = list(value)[:MAX_MUTATED_KEY_COUNT] if isinstance(value, dict) else [0]
    for key in keys:
        yield (*key_path, key)
        yield from iter_key_paths(value[key], (*key_path, key))


@pytest.mark.parametrize(
    "pattern",
    [
        "harbor-retries/jobs/*02-07-04/*/result.json",
        "swebench-harness-gold/gold*",
        "inspect-ai/analysis/test_logs/*popularity.json",
        "promptfoo/ai-qa-demo/results.json",
        "tura/harness-report.json",
        "terminal-bench-1/*/*opus/*_1/fix-git/*/results.json",
        "aider/*v2/failed/bowling/.aider.results.json",
    ],
)
def test_field_of_wrong_type_gives_valid_evidence_or_an_input_error(data_directory, tmp_path, pattern):
    original_path = min(data_directory.glob(pattern))
    document = json.loads(original_path.read_bytes())
    key_paths = list(iter_key_paths(document))
    random_generator = random.Random(0)
    outcomes = set()
    for _ in range(int(os.environ.get("WMTPUB_MUTATIONS", DEFAULT_MUTATION_COUNT))):
        mutated_document = copy.deepcopy(document)
        parent_container = mutated_document
        *parent_keys, last_key = random_generator.choice(key_paths)
        for key in parent_keys:
            parent_container = parent_container[key]
        parent_container[last_key] = random_generator.choice(MUTATION_VALUES)
        try:
            checked_import = CheckedImport(
                write_file(tmp_path / "a/b/c" / original_path.name, mutated_document)
            )
        except InputError:
            outcomes.add("rejected")
        else:
            assert checked_import.get_rows()
            outcomes.add("imported")
    assert outcomes == {"imported", "rejected"}
