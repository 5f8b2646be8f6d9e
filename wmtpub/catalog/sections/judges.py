"""The judges, their licences and their review counts (§8.4)."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.conditions import build_condition_columns
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_text_column,
    build_value,
    split_bounds,
)
from wmtpub.catalog.slugs import build_unique_slugs
from wmtpub.catalog.statements import Statement, build_statement
from wmtpub.core.protocol.scoring import SEVERITIES
from wmtpub.model.results import (
    JudgeResultDict,
    JudgeResultInstrumentDict,
    JudgeResultInstrumentLicenceDict,
    JudgeResultInstrumentLicenceOverallDict,
    JudgeResultInstrumentLicenceStratumDict,
    JudgeResultStageDict,
)

# The name of a stratum of the holdout, or a label for all strata, with the judge's results on it.
type _LabelledStratum = tuple[
    str | Statement, JudgeResultInstrumentLicenceStratumDict | JudgeResultInstrumentLicenceOverallDict
]

_STRATUM_COUNT_KEYS: Final = ("patches", "agreed", "unusable", "both")
_UNUSABLE_COUNT_INDEX = len(SEVERITIES)
_DEFECT_KINDS: Final = ("critical", "integrity")
_STAGE_COUNT_KEYS: Final = (
    "patches",
    "scored_twice",
    "unusable",
    "adjudicated",
    "winner_reviews",
    "sentinels",
)


class _ConfusionRow(NamedTuple):
    stratum_label: str | Statement
    reference_severity: str
    counts: Sequence[int]  # one for each judged severity, then the count of unusable responses


def get_judges_by_name(judge_result: JudgeResultDict) -> dict[str, JudgeResultInstrumentDict]:
    """Return each judge in `judge_result`, by the prefix of its entries."""
    slug_by_judge = build_unique_slugs(judge["id"] for judge in judge_result["instruments"])
    return {f"judge.{slug_by_judge[judge['id']]}": judge for judge in judge_result["instruments"]}


def _get_judge_kind(judge: JudgeResultInstrumentDict) -> str:
    if judge["synthetic"]:
        return "script"
    return "person" if judge["human"] else "model"


def _build_judges_table(judges: Sequence[JudgeResultInstrumentDict]) -> CatalogTable:
    # A judge's `seat` is its role in the review: "primary", "second" or "adjudicator".
    columns = [
        build_text_column("judge", (judge["id"] for judge in judges)),
        build_text_column("seat", (judge["seat"] for judge in judges)),
        build_text_column("kind", map(_get_judge_kind, judges)),
        build_column("licensed", formats.format_yes_no, (judge["licensed"] for judge in judges)),
    ]
    return CatalogTable("judges", columns)


def _build_strata_table(name: str, strata: Sequence[_LabelledStratum]) -> CatalogTable:
    columns = [build_text_column("stratum", (label for label, _ in strata))]
    for key in _STRATUM_COUNT_KEYS:
        columns.append(build_count_column(key, [stratum[key] for _, stratum in strata]))
    for kind in _DEFECT_KINDS:
        defect_counts = [stratum[kind] for _, stratum in strata]
        _, miss_rate_bounds = split_bounds(
            defect_summary["interval"] if defect_summary["present"] else None
            for defect_summary in defect_counts
        )
        columns += [
            build_count_column(
                f"{kind}_present", (defect_summary["present"] for defect_summary in defect_counts)
            ),
            build_count_column(
                f"{kind}_missed", (defect_summary["missed"] for defect_summary in defect_counts)
            ),
            build_column(f"{kind}_miss_bound", formats.format_proportion, miss_rate_bounds),
        ]
    return CatalogTable(name, columns)


def _build_confusion_table(name: str, strata: Sequence[_LabelledStratum]) -> CatalogTable:
    rows = [
        _ConfusionRow(label, reference_severity, severity_counts)
        for label, stratum in strata
        for reference_severity, severity_counts in zip(SEVERITIES, stratum["severity_confusion"], strict=True)
        if any(severity_counts)
    ]
    columns = [
        build_text_column("stratum", (row.stratum_label for row in rows)),
        build_text_column("reference", (row.reference_severity for row in rows)),
    ]
    for index, severity in enumerate(SEVERITIES):
        columns.append(build_count_column("judged", [row.counts[index] for row in rows], severity=severity))
    columns.append(build_count_column("unusable", (row.counts[_UNUSABLE_COUNT_INDEX] for row in rows)))
    return CatalogTable(name, columns)


def _iter_licence_entries(name: str, licence: JudgeResultInstrumentLicenceDict) -> Iterator[CatalogEntry]:
    strata: list[_LabelledStratum] = [(stratum["stratum"], stratum) for stratum in licence["strata"]]
    strata.append((build_statement("stratum.all"), licence["overall"]))
    yield CatalogTable(
        f"{name}.conditions", build_condition_columns(licence["conditions"], formats.format_pass_fail)
    )
    yield _build_strata_table(f"{name}.strata", strata)
    yield build_value(f"{name}.macro-agreement", licence["macro_agreement"], formats.format_proportion)
    yield _build_confusion_table(f"{name}.severity", strata)


def _build_review_counts_table(stages: Sequence[JudgeResultStageDict]) -> CatalogTable:
    columns = [
        build_text_column("stage", (stage["stage"] for stage in stages)),
        *(build_count_column(key, [stage[key] for stage in stages]) for key in _STAGE_COUNT_KEYS),
        build_column(
            "sentinel_drift", formats.format_signed_points, (stage["sentinel_drift"] for stage in stages)
        ),
    ]
    return CatalogTable("reviews", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `judges` analysis, if `bundle` has a judge."""
    judge_result = bundle.results.get("judges")
    if not judge_result:
        return
    yield _build_judges_table(judge_result["instruments"])
    for name, judge in get_judges_by_name(judge_result).items():
        if judge["licence"]:
            yield from _iter_licence_entries(name, judge["licence"])
    if judge_result["stages"]:
        yield _build_review_counts_table(judge_result["stages"])
