"""SWE-bench's `leaderboards.json`. Only the entries with `per_instance_details` have results."""

from collections.abc import Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import find_string_items, get_object_items, get_scalar
from wmtpub.importers.formats.swebench_instances import add_instance_results
from wmtpub.importers.model import HeadlineMeasure
from wmtpub.importers.notice_text import build_count_template, build_list_template
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import count_decimals

_MODEL_TAG_PREFIX = "Model: "
_MAX_STATED_DECIMALS = 2
_MEASURES_BY_FIELD: dict[str, HeadlineMeasure] = {"resolved": "score", "cost": "cost"}


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains SWE-bench's leaderboards."""
    return "leaderboards" in file.keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add to `context` one run for each entry of the selected leaderboard in each of `files`."""
    for file in files:
        with context.reading(file):
            _read_leaderboards(file, context)


def _has_instance_details(entry: JsonObject) -> bool:
    return bool(entry.find_value("per_instance_details"))


def _read_leaderboards(file: SourceFile, context: ImportContext) -> None:
    entries_by_leaderboard = {
        str(get_scalar(leaderboard, "name")): get_object_items(leaderboard, "results")
        for leaderboard in get_object_items(file.load_object(), "leaderboards")
    }
    detailed_leaderboards = [
        name
        for name, entries in entries_by_leaderboard.items()
        if any(_has_instance_details(entry) for entry in entries)
    ]
    if not detailed_leaderboards:
        context.reject_ungraded_file(
            file, "the file contains only aggregates: no entry has `per_instance_details`"
        )
        return
    # A run may be listed on several leaderboards, so only one is read.
    selected_name = context.select_benchmark(detailed_leaderboards, detailed_leaderboards[0], file)
    entries = entries_by_leaderboard[selected_name]
    omitted_names = [entry.get_value("name") for entry in entries if not _has_instance_details(entry)]
    if omitted_names:
        omitted_count_template = build_count_template(len(omitted_names), "submission")
        names_template = build_list_template(omitted_names)
        message = t"Left out {omitted_count_template} with only aggregates: {names_template}."
        context.add_notice("aggregates", message, file=file)
    for entry in filter(_has_instance_details, entries):
        _read_entry(entry, file, context)


def _read_entry(entry: JsonObject, file: SourceFile, context: ImportContext) -> None:
    label = entry.get_string("folder")
    system = context.system((file, label), label, file, str(entry.get_value("name")))
    tags = find_string_items(entry, "tags")
    models = [tag.removeprefix(_MODEL_TAG_PREFIX) for tag in tags if tag.startswith(_MODEL_TAG_PREFIX)]
    harness_version = entry.find_value("mini-swe-agent_version")
    system.record_configuration(
        model=", ".join(models),
        harness="mini-swe-agent" if harness_version else harness_version,
        harness_version=harness_version,
    )
    run = context.run(system, name=None, file=file)
    add_instance_results(entry.get_object("per_instance_details"), run, file, context)
    for key, measure in _MEASURES_BY_FIELD.items():
        if isinstance(entry.find_value(key), int | float):
            stated_value = entry.get_number(key)
            decimals = min(count_decimals(stated_value), _MAX_STATED_DECIMALS)
            context.add_headline(run, file, measure, stated_value, decimals)
