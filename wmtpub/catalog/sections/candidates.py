"""Each candidate's results by stage, and its pairwise tests against every other candidate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_text_column,
)
from wmtpub.catalog.row_columns import build_record_digest_value
from wmtpub.catalog.sections.estimates import RowSummary, build_summary_columns
from wmtpub.model.results import FieldResultDict, FieldResultPairDict


class StageSummary(NamedTuple):
    """The `summary` of the rows of `candidate` in `stage`: a stage or arm, qualified by its role."""

    candidate: str
    stage: str
    summary: RowSummary


class _OpponentTest(NamedTuple):
    opponent: str
    difference: float
    won_family_count: int
    lost_family_count: int
    pair: FieldResultPairDict


def iter_stage_summaries(bundle: BundleData) -> Iterator[StageSummary]:
    """Yield every summary in the results of `bundle`: final stage, workflow arms, then screening."""
    for finalist in bundle.results["candidates"]:
        yield StageSummary(finalist["id"], bundle.qualify_title(finalist["role"], "final"), finalist)
    if workflow := bundle.results.get("workflow"):
        for stratum in workflow["strata"]:
            for arm in stratum["arms"]:
                stage = bundle.qualify_title(stratum["role"], f"arm {arm['arm']}")
                yield StageSummary(stratum["worker"], stage, arm)
    for screening in bundle.results["screening"]:
        for candidate in screening["candidates"]:
            yield StageSummary(
                candidate["id"], bundle.qualify_title(screening["role"], "screening"), candidate
            )


def get_stages_table_name(bundle: BundleData, candidate: str) -> str:
    """Return the name of the table of the results of `candidate` in each stage of `bundle`."""
    return f"candidate.{bundle.candidate_slugs[candidate]}.stages"


def get_opponents_table_name(bundle: BundleData, role: str, candidate: str) -> str:
    """Return the name of the table of `candidate` against each other candidate for `role` in `bundle`."""
    return bundle.qualify_name(role, f"candidate.{bundle.candidate_slugs[candidate]}.pairs")


def _build_opponents_table(name: str, opponent_tests: Sequence[_OpponentTest]) -> CatalogTable:
    columns = [
        build_text_column("opponent", (opponent_test.opponent for opponent_test in opponent_tests)),
        build_column(
            "difference",
            formats.format_signed_points,
            (opponent_test.difference for opponent_test in opponent_tests),
        ),
        build_count_column(
            "families_ahead", (opponent_test.won_family_count for opponent_test in opponent_tests)
        ),
        build_count_column(
            "families_behind", (opponent_test.lost_family_count for opponent_test in opponent_tests)
        ),
        build_column(
            "holm_p",
            formats.format_p_value,
            (opponent_test.pair["holm_p"] for opponent_test in opponent_tests),
        ),
        build_column(
            "differs",
            formats.format_yes_no,
            (opponent_test.pair["differs"] for opponent_test in opponent_tests),
        ),
    ]
    return CatalogTable(name, columns)


def _iter_opponents_tables(bundle: BundleData, all_pairs: FieldResultDict) -> Iterator[CatalogTable]:
    tests_by_candidate = defaultdict(list)
    for pair in all_pairs["pairs"]:
        tests_by_candidate[pair["high"]].append(
            _OpponentTest(
                opponent=pair["low"],
                difference=pair["difference"],
                won_family_count=pair["high_ahead"],
                lost_family_count=pair["low_ahead"],
                pair=pair,
            )
        )
        # Subtraction from 0, unlike negation, never gives a negative zero.
        tests_by_candidate[pair["low"]].append(
            _OpponentTest(
                opponent=pair["high"],
                difference=0 - pair["difference"],
                won_family_count=pair["low_ahead"],
                lost_family_count=pair["high_ahead"],
                pair=pair,
            )
        )
    for candidate, opponent_tests in tests_by_candidate.items():
        yield _build_opponents_table(
            get_opponents_table_name(bundle, all_pairs["role"], candidate), opponent_tests
        )


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the record digest, the results by stage and the pairwise tests of each candidate of `bundle`."""
    yield from map(build_record_digest_value, bundle.tournament.candidates.values())
    stages_by_candidate = defaultdict(list)
    for stage_summary in iter_stage_summaries(bundle):
        stages_by_candidate[stage_summary.candidate].append(stage_summary)
    for candidate, stage_summaries in stages_by_candidate.items():
        columns = [
            build_text_column("stage", (stage_summary.stage for stage_summary in stage_summaries)),
            *build_summary_columns([stage_summary.summary for stage_summary in stage_summaries]),
        ]
        yield CatalogTable(get_stages_table_name(bundle, candidate), columns)
    for all_pairs in bundle.results["field"]:
        yield from _iter_opponents_tables(bundle, all_pairs)
