"""The input of the catalog: a verified bundle's records and results, with shared indexes."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import ReadOnly, TypedDict

from wmtpub.catalog import formats
from wmtpub.catalog.slugs import build_unique_slugs
from wmtpub.core.protocol.plan import DEFAULT_ROLE
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.results import AnalysisResultsDict, CandidateResultDict

_STAGE_ORDER = (
    Stage.FINAL,
    Stage.WORKFLOW,
    Stage.SCREENING,
    Stage.TIE_BREAK,
    Stage.PILOT,
    Stage.QUALIFICATION,
)


class RoleResultDict(TypedDict):
    """The result of any analysis for one role."""

    role: ReadOnly[str]


def find_role_result[R: RoleResultDict](results: Iterable[R], role: str) -> R | None:
    """Return the element of `results` for `role`, or None if no element matches."""
    return next((result for result in results if result["role"] == role), None)


def _get_stage_role_sort_key(stage_role: tuple[Stage, str]) -> tuple[int, str]:
    stage, role = stage_role
    return _STAGE_ORDER.index(stage), role


class BundleData:
    """The `tournament` and the `results` of the verified bundle `identity`, with slugs for all names."""

    def __init__(self, identity: str, tournament: Tournament, results: AnalysisResultsDict) -> None:
        self.identity = identity
        self.tournament = tournament
        self.plan = tournament.plan
        self.results = results
        self.candidate_slugs = build_unique_slugs(self.plan.candidates)
        self.task_slugs = build_unique_slugs(tournament.tasks)
        self.role_slugs = build_unique_slugs(bank.role for bank in self.plan.banks)
        self.tasks_by_family: defaultdict[str, list[str]] = defaultdict(list)
        for task_id, task in tournament.tasks.items():
            self.tasks_by_family[task.fields["family"]].append(task_id)
        self.family_slugs = build_unique_slugs(self.tasks_by_family)

    @cached_property
    def rows_by_task(self) -> dict[str, list[Row]]:
        """The rows of each task, sorted by row key. A task without rows is omitted."""
        rows_by_task = defaultdict(list)
        for row in sorted(self.tournament.rows, key=lambda row: row.slot):
            rows_by_task[row.slot.task].append(row)
        return rows_by_task

    @cached_property
    def stage_roles(self) -> list[tuple[Stage, str]]:
        """Each pair of a stage and a role that has rows, starting with the final stage."""
        stage_roles = {(row.slot.stage, row.role) for row in self.tournament.rows}
        return sorted(stage_roles, key=_get_stage_role_sort_key)

    @cached_property
    def published_digests(self) -> set[str]:
        """The digests of the artifacts that the bundle contains."""
        return {
            artifact.fields["sha256"]
            for artifact in self.tournament.get_records(record_types.ARTIFACT)
            if not artifact.fields.get("withheld")
        }

    @property
    def confidence_level(self) -> str:
        """The plan's confidence level as a percentage, such as "95%"."""
        return f"{formats.format_decimal(float(100 * self.plan.thresholds.confidence))}%"

    def list_finalist_results(self, role: str) -> list[CandidateResultDict]:
        """Return the results of the candidates in the final stage of `role`."""
        return [candidate for candidate in self.results["candidates"] if candidate["role"] == role]

    def qualify_name(self, role: str, name: str) -> str:
        """Prefix the entry name `name` with the slug of `role`, unless `role` is the default role."""
        return name if role == DEFAULT_ROLE else f"{self.role_slugs[role]}.{name}"

    def qualify_title(self, role: str, title: str) -> str:
        """Append `role` in parentheses to `title` if the study has several roles."""
        return title if len(self.role_slugs) == 1 else f"{title} ({role})"
