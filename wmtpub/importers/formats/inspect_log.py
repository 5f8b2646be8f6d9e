"""Loading of an Inspect log: one JSON document, or a zip archive whose summaries omit the transcripts."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jiter

from wmtpub import limits
from wmtpub.errors import InputError
from wmtpub.importers.formats.lenient_fields import find_items, find_nonempty_string, get_nested_value
from wmtpub.importers.raw_json import JsonObject, SourceParseError, create_type_error
from wmtpub.importers.source_files import SOURCE_CORRUPT, SourceFile
from wmtpub.importers.values import parse_timestamp, strip_paths
from wmtpub.util.json_types import JsonValue
from wmtpub.util.yaml_loader import FILE_TOO_LARGE

# The other fields of a sample are dropped on loading, so that transcripts do not stay in memory.
_SAMPLE_KEYS = (
    "id",
    "epoch",
    "error",
    "limit",
    "model_usage",
    "started_at",
    "total_time",
    "uuid",
    "metadata",
)
# These generation settings do not affect the model's output, so they do not distinguish systems.
_TRANSPORT_SETTINGS = ("max_connections", "max_retries", "timeout", "attempt_timeout", "cache", "batch")
_MAX_SOLVER_NAME_LENGTH = 200
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    ZstdError,
    EOFError,
    OverflowError,
    RuntimeError,
    ValueError,
)


class InspectSample(NamedTuple):
    """A sample's `fields` without its transcript, and the values of its `scores` by scorer name."""

    fields: JsonObject
    scores: dict[str, JsonValue]


@dataclass
class InspectLog:
    """The `header` and the `samples` of the log in `file`. A property may raise `SourceParseError`."""

    file: SourceFile
    header: JsonObject
    samples: list[InspectSample]

    @cached_property
    def spec(self) -> JsonObject:
        """The specification of the evaluation: its task, model, dataset and configuration."""
        return self.header.get_object("eval")

    @cached_property
    def config(self) -> JsonObject:
        """The evaluation's configuration, such as its epochs and limits."""
        return self.spec.find_object("config")

    @cached_property
    def created_at(self) -> str | None:
        """The time at which the log was created."""
        return self.spec.parse_field("created", parse_timestamp)

    @cached_property
    def generation_settings(self) -> dict[str, JsonValue]:
        """The model's generation settings, with the plan's overrides."""
        model_settings = self.spec.find_object("model_generate_config").data
        plan_settings = self.header.find_object("plan").find_object("config").data
        settings = {**model_settings, **plan_settings}
        return {name: value for name, value in settings.items() if name not in _TRANSPORT_SETTINGS}

    @cached_property
    def variant(self) -> str:
        """A serialization of everything that distinguishes two systems with the same model."""
        steps = find_items(self.header.find_object("plan"), "steps")
        task_arguments = self.spec.find_value("task_args") or {}
        return json.dumps([list(steps), self.generation_settings, task_arguments], sort_keys=True)

    @cached_property
    def solver_name(self) -> str:
        """The name of the solver, or the joined names of the plan's steps."""
        if solver := find_nonempty_string(self.spec, "solver"):
            solver_names = [solver]
        else:
            steps = self.header.find_object("plan").find_objects("steps")
            solver_names = [step.get_string("solver") for step in steps]
        joined_names = "+".join(strip_paths(strip_call_arguments(name)) for name in solver_names)
        return joined_names[:_MAX_SOLVER_NAME_LENGTH]


def strip_call_arguments(name: str) -> str:
    """Remove the possibly private arguments from `name`, which vitals writes as a complete R call."""
    function_name, _, _ = name.partition("(")
    return function_name


def load_inspect_log(file: SourceFile) -> InspectLog:
    """Load the log in `file`. Raise `InputError` if its archive is corrupt."""
    if file.suffix == ".json":
        document = file.load_object()
        header = {key: value for key, value in document.data.items() if key not in ("samples", "reductions")}
        samples = [_summarize_sample(sample) for sample in document.find_objects("samples")]
        return InspectLog(file, JsonObject(header), samples)
    with file.open_stream() as stream:
        with _translate_archive_errors(file):
            archive = zipfile.ZipFile(stream)
        with archive:
            return _ArchiveReader(archive, file).load_log()


@contextmanager
def _translate_archive_errors(file: SourceFile) -> Iterator[None]:
    """Raise `InputError` for `file` if the block fails. The block must contain only library calls."""
    try:
        yield
    except _ARCHIVE_ERRORS as error:
        cause = f"the log is truncated or corrupt: {error}"
        raise InputError(SOURCE_CORRUPT.create_problem(file.get_location(), cause)) from error


def _summarize_sample(sample: JsonObject) -> InspectSample:
    data = sample.data
    if data.get("scores"):
        scores = sample.get_object("scores")
        values_by_scorer = {name: get_nested_value(scores, name, "value") for name in scores.data}
    elif data.get("score"):  # the earliest logs have one unnamed score
        values_by_scorer = {"score": get_nested_value(sample, "score", "value")}
    else:
        values_by_scorer = {}
    fields = {key: data[key] for key in _SAMPLE_KEYS if key in data}
    return InspectSample(JsonObject(fields, sample.path), values_by_scorer)


class _ArchiveReader:
    """Reads the members of the `.eval` archive in `file`."""

    def __init__(self, archive: zipfile.ZipFile, file: SourceFile) -> None:
        self._archive = archive
        self._file = file
        # Inspect updates a member by appending it again, so the last member with each name is used.
        self._members_by_name = {member.filename: member for member in archive.infolist()}

    def load_log(self) -> InspectLog:
        """Load the header and the summaries, and each sample that has no summary."""
        header_name = "header.json" if "header.json" in self._members_by_name else "_journal/start.json"
        if header_name not in self._members_by_name:
            raise SourceParseError(f"expected header.json or {header_name} in the archive, got neither")
        header = JsonObject(self._load_member(header_name), header_name)
        samples_by_member_name = {
            f"samples/{summary.get_value('id')}_epoch_{summary.get_value('epoch')}.json": summary
            for name in self._list_summary_members()
            for summary in self._load_summaries(name)
        }
        for name in self._members_by_name:
            if name.startswith("samples/") and name.endswith(".json") and name not in samples_by_member_name:
                samples_by_member_name[name] = JsonObject(self._load_member(name), name)
        return InspectLog(
            self._file, header, [_summarize_sample(sample) for sample in samples_by_member_name.values()]
        )

    def _list_summary_members(self) -> list[str]:
        if "summaries.json" in self._members_by_name:
            return ["summaries.json"]
        journal_names = [name for name in self._members_by_name if name.startswith("_journal/summaries/")]
        return sorted(journal_names, key=lambda name: (len(name), name))  # in numeric order

    def _load_summaries(self, member_name: str) -> list[JsonObject]:
        summaries = self._load_member(member_name)
        if summaries in ("", {}):
            return []
        if not isinstance(summaries, list):
            raise create_type_error(member_name, "an array", summaries)
        return [JsonObject(summary, f"{member_name}[{index}]") for index, summary in enumerate(summaries)]

    def _load_member(self, member_name: str) -> object:
        member = self._members_by_name[member_name]
        if member.file_size > limits.MAX_SOURCE_BYTES:
            max_bytes = limits.MAX_SOURCE_BYTES
            cause = f"file too large: expected at most {max_bytes:,} bytes, got {member.file_size:,}"
            raise InputError(FILE_TOO_LARGE.create_problem(self._file.get_location(field=member_name), cause))
        with _translate_archive_errors(self._file):
            return jiter.from_json(self._archive.read(member), cache_mode="keys")
