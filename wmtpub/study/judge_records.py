"""The judges' records, which the confirmatory freeze binds (§8.4)."""

from collections.abc import Iterator

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import JudgeFields
from wmtpub.study.config import Study
from wmtpub.study.field_changes import describe_changes_since_freeze, list_field_changes
from wmtpub.study.review_settings import JudgeDefinition, ReviewSettings
from wmtpub.util.digests import compute_sha256

JUDGE_CHANGED = ProblemCode(
    "judge.changed",
    "Undo the change, which would invalidate the licence. Before any scored attempt, `wmtpub freeze --again` "
    "accepts a changed judge, but requires a new holdout if the current holdout was opened.",
    "8.4",
)


def build_judge_fields(study: Study, judge: JudgeDefinition) -> JudgeFields:
    """Return the record fields of `judge` in `study`, without `artifacts`."""
    route = study.routes[judge.route]
    fields: JudgeFields = {
        "id": judge.id,
        "seat": judge.seat,
        "human": False,
        "prompt": compute_sha256(judge.canonical_prompt),
    }
    if route.get("scripted"):
        fields["synthetic"] = True
    if reasoning := route.get("reasoning"):
        fields["reasoning"] = reasoning
    return fields


def _describe_change(
    name: str, record: Record[JudgeFields] | None, judge: JudgeDefinition | None
) -> str | None:
    if record is None:
        return f"the judge `{name}` was added after the freeze"
    if judge is None:
        return f"the judge `{name}` was removed after the freeze"
    prompt_digest = compute_sha256(judge.canonical_prompt)
    if prompt_digest != record.fields["prompt"]:
        return (
            f"the prompt, options or rubric of `{name}` changed after the freeze: "
            f"expected digest {record.fields['prompt']}, got {prompt_digest}"
        )
    frozen_fields = {
        "seat": record.fields["seat"],
        "route": record.get_parent(record_types.ROUTE).fields["id"],
    }
    if changes := list_field_changes(frozen_fields, {"seat": judge.seat, "route": judge.route}):
        return describe_changes_since_freeze(name, changes)
    return None


def check_judges_unchanged(settings: ReviewSettings, tournament: Tournament) -> Iterator[Problem]:
    """Yield a problem for each judge in `settings` that differs from the confirmatory freeze of `tournament`.

    The rubric is part of every prompt, so this also detects a changed rubric.
    """
    if not tournament.find_freeze("confirmatory"):
        return
    frozen_judges = {
        record.fields["id"]: record
        for record in tournament.get_records(record_types.JUDGE)
        if not record.fields["human"]
    }
    for name in sorted({*frozen_judges, *settings.judges}):
        if cause := _describe_change(name, frozen_judges.get(name), settings.judges.get(name)):
            yield JUDGE_CHANGED.create_problem(settings.get_location("judges", name), cause)
