"""Terminal-Bench 2 counts: a JSON line for each system, with successes and trials by task."""

from collections.abc import Sequence

from wmtpub.importers.context import SOURCE_CONFLICT, ImportContext
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import SourceFile


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains Terminal-Bench 2 counts."""
    return {"subject_id", "responses"} <= file.row_keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add each row of `files` to `context` as one run of pooled attempts."""
    for file in files:
        seen_subject_ids: set[str] = set()
        with context.reading(file):
            for line, value in file.iter_json_rows():
                with context.reading(file, line):
                    row = JsonObject(value)
                    subject_id = row.get_string("subject_id")
                    if subject_id in seen_subject_ids:
                        cause = f"duplicate `subject_id`: expected 1 row for {subject_id}, got 2 or more"
                        context.add_problems(SOURCE_CONFLICT.create_problem(file.get_location(line), cause))
                    seen_subject_ids.add(subject_id)
                    run = context.run(
                        context.system((file, subject_id), subject_id, file), name=None, file=file
                    )
                    _add_responses(row.get_object("responses"), run, line, context)


def _add_responses(responses: JsonObject, run: Run, line: int | None, context: ImportContext) -> None:
    for task, response in responses.data.items():
        prototype = Attempt(task, run.file, line=line)
        if isinstance(response, dict):
            trial_counts = responses.get_object(task)
            context.add_pooled_attempts(
                run, prototype, trial_counts.get_value("successes"), trial_counts.get_value("trials")
            )
        else:  # 0 or 1, for a single trial
            context.add_pooled_attempts(run, prototype, passes=response, trials=1)
