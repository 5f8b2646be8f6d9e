"""SWE-bench Pro: `SYSTEM/eval_results.json`, which maps each graded instance to true or false."""

from collections.abc import Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.swebench_instances import record_instance_repositories
from wmtpub.importers.model import Attempt
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import get_boolean_evaluation


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains SWE-bench Pro's verdicts."""
    if not (file.base_name.endswith("eval_results.json") and file.keys):
        return False
    return any(isinstance(value, bool) for value in file.load_object().data.values())


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add each of `files` to `context` as one run."""
    for file in files:
        with context.reading(file):
            label = file.stem.removesuffix("eval_results").strip("_-.") or file.get_ancestor_name()
            run = context.run(context.system(file, label, file), name=None, file=file)
            verdicts = file.load_object()
            for task in verdicts:
                context.add(run, Attempt(task, file, verdicts.parse_field(task, get_boolean_evaluation)))
            record_instance_repositories(verdicts, file, context)
