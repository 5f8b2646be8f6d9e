"""Submissions to SWE-bench/experiments: `SUBMISSION/results/results.json`, which lists instance ids."""

from collections.abc import Iterable, Sequence

import yaml

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.swebench_instances import record_instance_repositories
from wmtpub.importers.model import Attempt, System
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import FAIL_EVALUATION, PASS_EVALUATION
from wmtpub.model.enums import AttemptState

_MAX_ATTEMPTS_TAG_LENGTH = 20

# The lists of instances that have no grade. A later list overrides an earlier one.
_STATES_BY_LIST = {
    "no_apply": AttemptState.UNUSABLE_PATCH,
    "test_errored": AttemptState.UNKNOWN,
    "test_timeout": AttemptState.UNKNOWN,
    "reset_failed": AttemptState.UNKNOWN,
    "install_fail": AttemptState.UNKNOWN,
    "no_logs": AttemptState.UNKNOWN,
    "no_generation": AttemptState.UNUSABLE_PATCH,
}


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains the results of a submission."""
    return file.base_name == "results.json" and {"resolved", "no_generation"} <= file.keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add each of `files` to `context` as one run."""
    for file in files:
        with context.reading(file):
            _read_submission(file, context)
    nested_files = [file for file in files if _is_in_results_directory(file)]
    context.exclude_directories(
        nested_files, levels_up=2, reason="the submission's results.json contains the outcomes"
    )
    record_instance_repositories(context.options.tasks or (), files[0], context)


def _is_in_results_directory(file: SourceFile) -> bool:
    return file.get_ancestor_name() == "results"


def _read_submission(file: SourceFile, context: ImportContext) -> None:
    label = file.get_ancestor_name(levels_up=2 if _is_in_results_directory(file) else 1)
    system = context.system(file, label, file)
    run = context.run(
        system,
        name=None,
        file=file,
        task_list_required_reason="the file does not list the unresolved instances",
    )
    results = file.load_object()
    # `applied` lists the evaluated tasks. Without that field, every assigned task was evaluated.
    evaluated_tasks = results.find_strings("applied") if "applied" in results else context.options.tasks
    attempts_by_task = {task: Attempt(task, file, FAIL_EVALUATION) for task in evaluated_tasks or ()}
    for list_name, state in _STATES_BY_LIST.items():
        for task in results.find_strings(list_name):
            attempts_by_task[task] = Attempt(task, file, state=state, detail=list_name)
    for task in results.find_strings("resolved"):
        attempts_by_task[task] = Attempt(task, file, PASS_EVALUATION)
    for task in sorted(attempts_by_task):
        context.add(run, attempts_by_task[task])
    _read_metadata(file, system, context)


def _read_metadata(file: SourceFile, system: System, context: ImportContext) -> None:
    """Record in `system` the tags of the metadata file of `file`, which `context` skips if invalid."""
    metadata_file = file.find_sibling("metadata.yaml", levels_up=2)
    metadata_file = metadata_file or file.find_sibling("metadata.yml", levels_up=2)
    if metadata_file is None:
        return
    document = _load_yaml(metadata_file)
    try:
        tags = JsonObject(document).get_object("tags")
        model = _join_model_names(tags)
        attempts_tag = tags.find_object("system").find_value("attempts")
    except SourceParseError:
        context.skip_file(metadata_file, "the field `tags` is invalid, and no other field is imported")
        return
    attempts_text = str(attempts_tag)[:_MAX_ATTEMPTS_TAG_LENGTH] if attempts_tag else ""
    system.record_configuration(model=model, attempts=attempts_text)
    context.register_source(metadata_file)


def _load_yaml(file: SourceFile) -> object:
    """Return the document in `file`, or None if it is not valid YAML."""
    data = file.read_bytes()
    try:
        return yaml.load(data, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
    except yaml.YAMLError, LookupError, TypeError, AttributeError:  # PyYAML raises these for misused tags
        return None
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise SourceParseError(f"invalid value in {file.base_name}: {error}") from error


def _join_model_names(tags: JsonObject) -> str:
    model_tag = tags.find_value("model")
    if not model_tag:
        return ""
    if isinstance(model_tag, str):
        return model_tag
    if not isinstance(model_tag, Iterable):
        raise tags.create_error("model", "a string or an array")
    return ", ".join(name for name in model_tag if isinstance(name, str))
