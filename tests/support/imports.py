"""Helpers that write source files, import them without sealing, and read the result as the analyses do."""

import json
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pytest

from wmtpub.bundle.audit import audit_tournament
from wmtpub.bundle.derivation import build_analysis_context
from wmtpub.bundle.ledger import LedgerReader
from wmtpub.bundle.schemas import PLAN_SCHEMA
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location
from wmtpub.importers import import_sources
from wmtpub.model import record_types
from wmtpub.model.row_status import RowStatus
from wmtpub.util.schema_validation import iter_schema_problems

_MAX_AUDITED_RECORDS = 3000


class ImportProblem(NamedTuple):
    """The parts of a problem that the tests compare."""

    code: str
    line: int | None
    cause: str


class CheckedImport:
    """An import that is asserted to be valid evidence, unless it is too large to audit quickly.

    Methods select a candidate by `name_part`: its id, or a substring of exactly one id. None selects all ids.
    """

    def __init__(self, *sources, plan=None, **options):
        """Import `sources` with `options`. `plan` is a path, or a dict to write to a YAML file."""
        if isinstance(plan, dict):
            plan = write_file(Path(sources[0]).parent / "plan.yaml", plan)
        self.import_result = import_sources(sources, plan, options)
        self.notes = "\n".join(self.import_result.notes)
        self.tournament = Tournament(Plan(self.import_result.plan), self.import_result.ledger.records)
        self.candidates = self.tournament.plan.candidates
        if len(self.tournament.records) < _MAX_AUDITED_RECORDS:
            assert LedgerReader().read_lines(self.import_result.ledger.encode_all_lines()).problems == []
            assert list(iter_schema_problems(PLAN_SCHEMA, self.import_result.plan, Location("plan"))) == []
            assert list(audit_tournament(self.tournament)) == []

    def get_candidate_id(self, name_part):
        """Return the id of the candidate that `name_part` selects."""
        if name_part in self.candidates:
            return name_part
        [candidate] = [candidate for candidate in self.candidates if name_part in candidate]
        return candidate

    def _select_candidates(self, name_part):
        return {self.get_candidate_id(name_part)} if name_part else set(self.candidates)

    def get_rows(self, name_part=None):
        """Return the rows of the candidate `name_part`."""
        candidates = self._select_candidates(name_part)
        return [row for row in self.tournament.rows if row.slot.candidate in candidates]

    def count_statuses(self, name_part=None):
        """Count the rows of `name_part` by status, with passed rows under "passed"."""
        return Counter("passed" if row.passed else row.status for row in self.get_rows(name_part))

    def count_passes(self, name_part=None):
        """Return the number of passed rows of `name_part`, and the number of all its rows."""
        return self.count_statuses(name_part)["passed"], len(self.get_rows(name_part))

    def get_scores(self, name_part=None):
        """Return the score of each row of `name_part`, or its status if it is not scored."""
        return [
            row.score if row.status == RowStatus.SCORED else row.status for row in self.get_rows(name_part)
        ]

    @cached_property
    def _analysis_context(self):
        return build_analysis_context(self.tournament)

    def get_analysis_result(self, analysis_name):
        """Return the result of the analysis named `analysis_name`."""
        return self._analysis_context.results[analysis_name]

    def get_estimate(self, name_part):
        """Return the entry of `name_part` in the `candidates` analysis."""
        candidate = self.get_candidate_id(name_part)
        return next(entry for entry in self.get_analysis_result("candidates") if entry["id"] == candidate)

    def get_headlines(self, measure, name_part=None):
        """Return the stated figures of `name_part` for `measure`."""
        candidates = self._select_candidates(name_part)
        return [
            figure
            for figure in self.get_analysis_result("headlines")["figures"]
            if figure["measure"] == measure and figure["candidate"] in candidates
        ]

    @property
    def content(self):
        """The plan and the records, except the sources and notices, which depend on the file format."""
        records = [
            (record.type, record.fields)
            for record in self.tournament.records
            if record.type not in (record_types.SOURCE, record_types.NOTICE)
        ]
        return self.import_result.plan, records


def collect_import_problems(*sources, **options):
    """Assert that importing `sources` with `options` fails. Return each problem's code, line and cause."""
    with pytest.raises(InputError) as exception_info:
        CheckedImport(*sources, **options)
    return [
        ImportProblem(problem.code, problem.place.line, problem.cause)
        for problem in exception_info.value.problems
    ]


def collect_import_problem_codes(*sources, **options):
    """Assert that importing `sources` with `options` fails, and return the problems' codes."""
    return [problem.code for problem in collect_import_problems(*sources, **options)]


def write_file(path, content):
    """Write `content` (bytes, text, or a value to encode as JSON) to `path`, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def write_harbor_job(
    job_directory,
    trials,
    *,
    agent="coder",
    model="lab/m1",
    day=1,
    attempt_count=1,
    is_finished=True,
    total_trial_count=None,
):
    """Write a Harbor job to `job_directory`, and return that directory.

    Args:
        job_directory: The directory to create.
        trials: Pairs of a task and an outcome: a reward, an exception's name, or fields of `result.json`.
        agent: The agent's name.
        model: The model's name.
        day: The day of January 2026 on which the trials start.
        attempt_count: The job's `n_attempts`.
        is_finished: Whether the job's summary has an end time.
        total_trial_count: The trial count that the summary states, by default that of `trials`.
    """
    agent_config = {
        "name": agent,
        "model_name": model,
        "kwargs": {"api_key": "PRIVATE"},
        "env": {"KEY": "PRIVATE"},
    }
    job_config = {"job_name": job_directory.name, "n_attempts": attempt_count, "agents": [agent_config]}
    write_file(job_directory / "config.json", job_config)
    summary = {
        "n_total_trials": len(trials) if total_trial_count is None else total_trial_count,
        "stats": {},
        "finished_at": "2026-02-01" if is_finished else None,
    }
    write_file(job_directory / "result.json", summary)
    for index, (task, outcome) in enumerate(trials):
        result = {
            "id": f"{job_directory}{index}",
            "task_name": task,
            "trial_name": f"{task}__{index}",
            "trial_uri": "file:///home/PRIVATE/jobs",
            "task_checksum": "1",
            "config": {"agent": agent_config},
            "agent_info": {"name": agent, "version": "1"},
            "started_at": f"2026-01-{day:02}T00:{index:02}:00Z",
            "agent_execution": None if outcome == "SandboxBuildFailedError" else {"started_at": None},
        }
        if isinstance(outcome, str):
            result["exception_info"] = {"exception_type": outcome, "exception_message": "PRIVATE"}
        elif isinstance(outcome, dict):
            result |= outcome
        else:
            result["verifier_result"] = {"rewards": {"reward": outcome}}
        write_file(job_directory / result["trial_name"] / "result.json", result)
    return job_directory
