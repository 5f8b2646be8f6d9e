"""The `wmtpub admit` command."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.next_step import format_next_step_lines
from wmtpub.cli.parameters import STUDY_ARGUMENT
from wmtpub.cli.terminal import print_stderr, print_table
from wmtpub.core.protocol.admission import MUST_FAIL_CHECKS, AdmissionAssessment
from wmtpub.errors import EvidenceError, Location, Problem, ProblemCode
from wmtpub.study.config import Study, load_study
from wmtpub.study.task_admission import AdmissionResult

ADMISSION_CHECK_FAILED = ProblemCode(
    "admit.failed",
    "Correct the task. If its log shows that it needs root or a network, add `allows` for it in study.yaml.",
    "6.3",
)
ADMISSION_EVIDENCE_MISSING = ProblemCode(
    "admit.evidence-absent", "docs/tasks.md shows how to add each kind of evidence.", "6.3"
)

_CAUSES_BY_CHECK = {
    "base": "the tests pass an empty patch",
    "oracle": "the oracle does not pass",
    "revert": "the tests still pass once the oracle is undone",
    "unaffected": "the unaffected suite fails",
    "mutant": "the tests pass a mutant",
    "incomplete": "the tests pass an incomplete patch",
    "exploit": "the tests pass an exploit",
    "alternative": "the tests reject a valid alternative",
    "isolation": "the agent could read a hidden file",
    "workspace": "the workspace reveals the fix",
}
_CHECKS_BY_COLUMN = {
    "Base fails": ("base",),
    "Oracle passes": ("oracle",),
    "Invalid rejected": ("mutant", "incomplete", "exploit"),
    "Alternatives accepted": ("alternative",),
}


def _format_run_counts(assessment: AdmissionAssessment, checks: Sequence[str]) -> str:
    correct_count = sum(assessment.run_counts[check].correct_count for check in checks)
    total_count = sum(assessment.run_counts[check].total_count for check in checks)
    return f"{correct_count}/{total_count}" if total_count else "-"


def _format_table_row(result: AdmissionResult, profile: str) -> list[str]:
    assessment = result.assessment
    verdict = "admitted" if assessment.is_admissible(profile) else "rejected"
    run_counts = [_format_run_counts(assessment, checks) for checks in _CHECKS_BY_COLUMN.values()]
    tier_text = str(assessment.tier) if assessment.tier else "-"
    return [result.name, verdict, assessment.strength, tier_text, *run_counts]


def _describe_failed_check(check: str, log_text: str) -> str:
    """Return the cause of the failure of `check`, with the details of its first such run in `log_text`."""
    outcome = "passed" if check in MUST_FAIL_CHECKS else "failed"
    run_header_pattern = rf"^== {check} ?(?P<variant>.*?): {outcome}(?:: (?P<reason>.*))?$"
    match = re.search(run_header_pattern, log_text, re.MULTILINE)
    detail = ": ".join(part for part in match.group("variant", "reason") if part) if match else ""
    cause = _CAUSES_BY_CHECK[check]
    return f"{cause} ({detail})" if detail else cause


def _iter_problems(study: Study, result: AdmissionResult) -> Iterator[Problem]:
    assessment = result.assessment
    location = Location(str(study.tasks[result.name].directory))
    log_path = result.files["admission-log"]
    log_text = log_path.read_text(errors="replace")
    for check in assessment.failed_checks:
        cause = f"{_describe_failed_check(check, log_text)}; see {log_path}"
        yield ADMISSION_CHECK_FAILED.create_problem(location, cause)
    if not assessment.failed_checks and not assessment.is_admissible(study.plan.profile):
        missing_checks = ", ".join(assessment.missing_checks)
        cause = f"the {study.plan.profile} profile requires these missing checks: {missing_checks}"
        yield ADMISSION_EVIDENCE_MISSING.create_problem(location, cause)


@click.command("admit")
@STUDY_ARGUMENT
def run_command(study_directory: Path) -> None:
    """Test the evaluators of a study's tasks, in the sandbox that the agents will use.

    A task is admitted when its tests fail the unmodified workspace, pass the oracle, and give the expected
    verdict on every other solution that it includes. The result is cached until the task or its limits
    change.
    """
    study = load_study(study_directory)
    results = api.admit(study_directory)
    rows = [_format_table_row(result, study.plan.profile) for result in results]
    print_table(["Task", "Verdict", "Gate strength", "Tier", *_CHECKS_BY_COLUMN], rows, text_column_count=3)
    problems = [problem for result in results for problem in _iter_problems(study, result)]
    if problems:
        raise EvidenceError(problems)
    for result in results:
        if missing_checks := result.assessment.missing_checks:
            print_stderr(
                f"{result.name} lacks these checks, which tier 2 requires: {', '.join(missing_checks)}"
            )
    for line in format_next_step_lines(api.status(study_directory), study_directory):
        print_stderr(line)
