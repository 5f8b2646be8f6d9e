"""The prompts of each actor. Their wording is part of the treatment, so a freeze binds its digest."""

from wmtpub.model.record import Record
from wmtpub.model.records import EvaluationFields, TaskRecordGroupDict
from wmtpub.study.file_package import compute_json_digest
from wmtpub.study.task_definition import DEFAULT_GROUP_ID

NOTE_PATHS = {"planner": "/logs/agent/plan.md", "advisor": "/logs/agent/advice.md"}
MAX_NOTE_CHARACTERS = 16_000

_OUTPUT_INSTRUCTION = (
    "Read the repository as you need. Any change that you make to it is thrown away. "
    f"Write your answer to {{path}}, of which the first {MAX_NOTE_CHARACTERS:,} characters are passed on."
)
_ACTOR_INSTRUCTIONS = {
    "planner": "You are the planner. Do not do the task below: plan it for the worker who will. "
    "Say which files to change and how, what could go wrong, and how to check the result.",
    "advisor": "You are the advisor. Do not do the task below: review the draft plan for it. "
    "Say what is wrong, missing or needless in the plan.",
}
_SECTION_HEADERS = {
    "task": "# The task",
    "draft": "# The draft plan",
    "advice": "# Advice on your draft\n\nTake what you agree with, and write the whole plan again.",
    "plan": "# A plan\n\nA planner wrote this for you. Where it differs from the task, the task holds.",
    "evidence": "# A repair\n\nAn earlier attempt's changes are in the workspace, and the verifier did not "
    "accept them. Mend them or replace them.",
}
_BUILD_FAILED_MESSAGE = "The build failed."
_TESTS_FAILED_MESSAGE = "The hidden tests failed."
_GROUP_FAILED_MESSAGE = "Tests of `{name}` failed."

BRIEFS_DIGEST = compute_json_digest(
    NOTE_PATHS,
    _OUTPUT_INSTRUCTION,
    _ACTOR_INSTRUCTIONS,
    _SECTION_HEADERS,
    _BUILD_FAILED_MESSAGE,
    _TESTS_FAILED_MESSAGE,
    _GROUP_FAILED_MESSAGE,
)


def _join_sections(introduction: str, sections: dict[str, str]) -> str:
    section_texts = [f"{_SECTION_HEADERS[name]}\n\n{text.strip()}" for name, text in sections.items() if text]
    return "\n\n".join([introduction.rstrip(), *section_texts]) + "\n"


def build_actor_brief(actor: str, task_brief: str, draft: str = "", advice: str = "") -> str:
    """Return the prompt of the planner or advisor `actor` for `task_brief`, with any `draft` and `advice`."""
    introduction = f"{_ACTOR_INSTRUCTIONS[actor]} {_OUTPUT_INSTRUCTION.format(path=NOTE_PATHS[actor])}"
    return _join_sections(introduction, {"task": task_brief, "draft": draft, "advice": advice})


def build_worker_brief(task_brief: str, plan: str, evidence: str) -> str:
    """Return `task_brief`, followed by the planner's `plan` and a repair's `evidence`, if not empty."""
    return _join_sections(task_brief, {"plan": plan, "evidence": evidence})


def format_failure_evidence(
    test_groups: list[TaskRecordGroupDict],
    evaluation: Record[EvaluationFields],
    recorded_groups: list[TaskRecordGroupDict],
) -> str:
    """Return a Markdown list of the `test_groups` that failed in `evaluation`.

    `recorded_groups` contains the same groups with their ids in the ledger. Test output is omitted,
    because it would reveal the hidden tests.
    """
    lines = [_BUILD_FAILED_MESSAGE] if evaluation.fields.get("build") == "fail" else []
    for group, recorded_group in zip(test_groups, recorded_groups, strict=True):
        if evaluation.fields["groups"][recorded_group["id"]] < 1:
            group_id = group["id"]
            is_default_group = group_id == DEFAULT_GROUP_ID
            lines.append(
                _TESTS_FAILED_MESSAGE if is_default_group else _GROUP_FAILED_MESSAGE.format(name=group_id)
            )
    return "\n".join(f"- {line}" for line in lines)
