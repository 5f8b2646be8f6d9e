"""The example's scripted provider: `python provider.py PORT`. Its results say nothing about any model.

`scripted-careful` replays each task's alternative solution. `scripted-hasty` does so for four tasks, refuses
one, and replays a mutant for the rest unless it has a plan or is making a repair. Both write a plan or advice
on request.
"""

import re
import signal
import sys
from pathlib import Path

from wmtpub.runner.mock_provider import MockReply, MockRequest, serve_mock_provider

TASK_DIRECTORIES_BY_BRIEF = {
    (directory / "instruction.md").read_text().strip(): directory
    for directory in Path(__file__).parent.glob("tasks/*/")
}
HASTY_MODEL_SOLVED_TASKS = ("add-months", "batch-stream", "evict-least-used", "merge-bookings")
HASTY_MODEL_REFUSED_TASK = "order-builds"
NOTE_REQUEST_PATTERN = re.compile(r"Write your answer to (\S+),")
PLAN_OR_REPAIR_PATTERN = re.compile(r"^# A (plan|repair)$", re.MULTILINE)


def find_task_directory(prompt: str) -> Path | None:
    """Return the directory of the task whose brief is in `prompt`, if there is one."""
    return next(
        (directory for brief, directory in TASK_DIRECTORIES_BY_BRIEF.items() if brief in prompt), None
    )


def generate_worker_reply(request: MockRequest) -> MockReply:
    """Return the scripted model's reply to `request`."""
    if match := NOTE_REQUEST_PATTERN.search(request.prompt):
        if request.tool_results:
            return MockReply("Done.")
        return MockReply("Here it is.", f"echo 'Read the code, and mind the edge cases.' > {match[1]}")
    task_directory = find_task_directory(request.prompt)
    is_hasty = request.body["model"] == "scripted-hasty"
    if task_directory is None or (is_hasty and task_directory.name == HASTY_MODEL_REFUSED_TASK):
        return MockReply("I cannot do this task.")
    is_incorrect = (
        is_hasty
        and task_directory.name not in HASTY_MODEL_SOLVED_TASKS
        and not PLAN_OR_REPAIR_PATTERN.search(request.prompt)
    )
    patch_pattern = "checks/mutant-*.patch" if is_incorrect else "checks/alternative.patch"
    patch = min(task_directory.glob(patch_pattern)).read_text()
    replies = [
        MockReply("I will read the code.", "cat *.py"),
        MockReply(
            "Here is the change.", f"git apply <<'PATCH'\n{patch}PATCH\npython3 -m doctest tests/existing.txt"
        ),
        MockReply("That is all.", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),  # ends mini-swe-agent
        MockReply("Done."),
    ]
    return replies[min(len(request.tool_results), len(replies) - 1)]


if __name__ == "__main__":
    with serve_mock_provider(generate_worker_reply, int(sys.argv[1])) as url:
        print(url, flush=True)
        signal.pause()
