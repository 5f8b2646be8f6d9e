"""The options that control what an import reads. `schemas/import-options.schema.json` describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.report_settings import ReportColumnPatterns, build_report_column_patterns
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.importers.values import normalize_key
from wmtpub.model.plan import ImportOptionsDict
from wmtpub.model.user_files import ImportPlanDict


@dataclass(frozen=True)
class ImportOptions:
    """A plan's `import` options with their defaults, and the other plan settings that the formats need."""

    thresholds: Thresholds
    profile: str
    report_columns: ReportColumnPatterns  # the inputs of the companion analyses, kept if a source has them
    tasks: Sequence[str] | None
    repetitions: int | None
    reruns: Literal["repetitions", "retries"] | None
    candidates: Mapping[str, Sequence[str]]
    family: str | None
    format: str | None
    scale: float | None
    scorer: str | None
    benchmark: str | None
    junit: Literal["tests", "files"] | None
    mixed_revisions: bool
    utc_offset: float | None
    columns: Mapping[str, str]
    task_attributes: Sequence[str]
    candidate_attributes: Sequence[str]
    measures: Sequence[str]
    checks: Sequence[str]
    trajectories: Mapping[str, str]

    @classmethod
    def from_stored_options(cls, stored_options: ImportOptionsDict, plan: Plan) -> ImportOptions:
        """Combine `stored_options` with the settings of `plan`."""
        attributes = stored_options.get("attributes", {})
        return cls(
            thresholds=plan.thresholds,
            profile=plan.profile,
            report_columns=build_report_column_patterns(plan.document.get("reports", {})),
            tasks=stored_options.get("tasks"),
            repetitions=stored_options.get("repetitions"),
            reruns=stored_options.get("reruns"),
            candidates=stored_options.get("candidates", {}),
            family=stored_options.get("family"),
            format=stored_options.get("format"),
            scale=stored_options.get("scale"),
            scorer=stored_options.get("scorer"),
            benchmark=stored_options.get("benchmark"),
            junit=stored_options.get("junit"),
            mixed_revisions=stored_options.get("mixed_revisions", False),
            utc_offset=stored_options.get("utc_offset"),
            columns={
                standard_name: str(header_name)
                for standard_name, header_name in stored_options.get("columns", {}).items()
            },
            task_attributes=attributes.get("task", ()),
            candidate_attributes=attributes.get("candidate", ()),
            measures=stored_options.get("measures", ()),
            checks=stored_options.get("checks", ()),
            trajectories=stored_options.get("trajectories", {}),
        )

    @property
    def max_harness_score(self) -> float:
        """The maximum of a harness's scores: `scale`, which is 1 by default."""
        return self.scale or 1

    @cached_property
    def task_fields(self) -> list[str]:
        """The normalized patterns of the source fields to keep as task attributes."""
        return [normalize_key(name) for name in (*self.task_attributes, self.family) if name]


def extract_stored_options(settings: ImportPlanDict) -> ImportOptionsDict:
    """Return the `settings` that a bundle stores as its plan's `import`. A task file must have been read."""
    stored_options: ImportOptionsDict = {}
    tasks = settings.get("tasks")
    if isinstance(tasks, list):
        stored_options["tasks"] = tasks
    if "repetitions" in settings:
        stored_options["repetitions"] = settings["repetitions"]
    if "reruns" in settings:
        stored_options["reruns"] = settings["reruns"]
    if "candidates" in settings:
        stored_options["candidates"] = settings["candidates"]
    if "family" in settings:
        stored_options["family"] = settings["family"]
    if "format" in settings:
        stored_options["format"] = settings["format"]
    if "scale" in settings:
        stored_options["scale"] = settings["scale"]
    if "scorer" in settings:
        stored_options["scorer"] = settings["scorer"]
    if "benchmark" in settings:
        stored_options["benchmark"] = settings["benchmark"]
    if "junit" in settings:
        stored_options["junit"] = settings["junit"]
    if "mixed_revisions" in settings:
        stored_options["mixed_revisions"] = settings["mixed_revisions"]
    if "utc_offset" in settings:
        stored_options["utc_offset"] = settings["utc_offset"]
    if "columns" in settings:
        stored_options["columns"] = settings["columns"]
    if "attributes" in settings:
        stored_options["attributes"] = settings["attributes"]
    if "measures" in settings:
        stored_options["measures"] = settings["measures"]
    if "checks" in settings:
        stored_options["checks"] = settings["checks"]
    if "trajectories" in settings:
        stored_options["trajectories"] = settings["trajectories"]
    return stored_options
