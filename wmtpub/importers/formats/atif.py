"""Usage and cost from the ATIF trajectory in a Harbor trial. A trajectory contains no verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import (
    find_nonzero_numeric,
    get_object_items,
    get_scalar,
    read_token_usage,
    sum_field,
)
from wmtpub.importers.model import Attempt
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import sum_token_usage
from wmtpub.model.common import UsageDict


class _Trajectory(NamedTuple):
    """A trajectory joined with its continuations."""

    files: Sequence[SourceFile]
    steps: Sequence[JsonObject]
    final_metrics: JsonObject

    def compute_usage(self) -> UsageDict | None:
        """Return the stated token totals, or else the sum over the steps."""
        stated_usage = read_token_usage(
            self.final_metrics, "total_prompt_tokens", "total_completion_tokens", "total_cached_tokens"
        )
        return stated_usage or sum_token_usage(
            read_token_usage(metrics, "prompt_tokens", "completion_tokens", "cached_tokens")
            for metrics in self._list_step_metrics()
        )

    def compute_cost(self) -> float | None:
        """Return the stated cost, or else the sum over the steps. A cost of 0 is unknown."""
        stated_cost = find_nonzero_numeric(self.final_metrics, "total_cost_usd")
        cost = stated_cost or sum_field(self._list_step_metrics(), "cost_usd")
        return None if cost == 0 else cost

    def _list_step_metrics(self) -> list[JsonObject]:
        return [step.get_object("metrics") for step in self.steps if step.find_value("metrics")]


def fill_usage_from_trajectory(attempt: Attempt, context: ImportContext) -> None:
    """Set the unknown usage and cost of `attempt` from its trajectory, which `context` then registers."""
    if attempt.usage and attempt.cost is not None:
        return
    file = attempt.file.find_sibling("agent", "trajectory.json")
    file = file or attempt.file.find_sibling("artifacts", "trajectory.json")
    if file is None:
        return
    with context.reading(file):
        trajectory = _load_trajectory(file) if {"schema_version", "steps"} <= file.keys else None
        if trajectory is None:
            return
        usage = trajectory.compute_usage()
        cost = trajectory.compute_cost()
        attempt.usage = attempt.usage or usage
        if attempt.cost is None:
            attempt.cost = cost
        attempt.extra_files = tuple(map(context.register_source, trajectory.files))


def _load_trajectory(file: SourceFile) -> _Trajectory | None:
    """Load `file` and its continuations. Return None if one is absent, since the totals would be too low."""
    files: list[SourceFile] = []
    steps: list[JsonObject] = []
    while True:
        files.append(file)
        document = file.load_object()
        # A continuation repeats earlier steps as context, and its totals include those of its predecessors.
        steps += [
            step for step in get_object_items(document, "steps") if not step.find_value("is_copied_context")
        ]
        if not document.find_value("continued_trajectory_ref"):
            break
        continuation_file = file.find_sibling(str(get_scalar(document, "continued_trajectory_ref")))
        if continuation_file is None:
            return None
        if continuation_file in files:
            break
        file = continuation_file
    return _Trajectory(files, steps, document.find_object("final_metrics"))
