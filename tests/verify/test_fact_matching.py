"""The check of published text against the facts of a statement."""

import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wmtpub.catalog import findings
from wmtpub.catalog.companions.contract import build_contract_statement
from wmtpub.catalog.entries import CatalogTable, build_text_column
from wmtpub.catalog.statements import ColumnTitle, VerdictTerm, build_statement
from wmtpub.presentation.blocks import encode_csv
from wmtpub.presentation.companion_sentences import CONTRACT_WORDING
from wmtpub.presentation.sentences import FINDING_WORDING
from wmtpub.presentation.wording import format_sentence
from wmtpub.verify.catalog_comparison import find_csv_mismatch
from wmtpub.verify.fact_matching import find_fact_mismatch

MAX_CPU_SECONDS = 5
STATEMENT = build_statement("winner", high="gpt-5", verdict=VerdictTerm("beats"), low="b", difference="4.61")

# Fragments of the facts and of the wording, which a matcher could confuse with a name.
NAME_FRAGMENTS = (
    *("a", "A", "5", "4.61", "95%", "gpt-5", "gpt-5.1", "<b>", "&amp;", "模型", "ß", "\0"),
    *("beats", "Retrospective", "no", "winner", "inconclusive", "level", "and", "by", "the", "is", "points"),
    *("of", "not", "never", "has", "Whether", "\N{GREEK CAPITAL LETTER SIGMA}", " a", " and"),
    *" \t()[],;:.!-+='@",
)
CANDIDATE_NAMES = st.lists(st.sampled_from(NAME_FRAGMENTS), min_size=1, max_size=4).map("".join) | st.text(
    min_size=1
)


@st.composite
def draw_findings(draw):
    """Draw a statement of each kind of finding, about candidates with arbitrary names."""
    high_candidate = draw(CANDIDATE_NAMES)
    low_candidate = draw(CANDIDATE_NAMES)
    registration = draw(st.sampled_from(["frozen", "retrospective"]))
    comparison = {
        "decision": draw(
            st.sampled_from(["winner", "operational-selection", "co-winners", "no-winner", "inconclusive"])
        ),
        "high": high_candidate,
        "low": low_candidate,
        "selected": [draw(st.sampled_from([high_candidate, low_candidate]))],
        "challenger": low_candidate,
        "difference": draw(st.sampled_from([0, 4.61, 5])),
        "interval": [-4.61, 4.61],
        "confidence": 0.95,
        "families": draw(st.sampled_from([0, 1, 5])),
        "bounded": draw(st.booleans()),
        "non_inferior": draw(st.booleans()),
        "preferred_by": draw(st.sampled_from([None, "cost"])),
    }
    pair = [high_candidate, low_candidate]
    screening = {
        "outcome": draw(st.sampled_from(["advanced", "inconclusive"])),
        "finalists": pair,
        "tied": pair,
    }
    row_counts = {"passed": 5, "assigned": 5, "invalid": draw(st.integers(0, 1))}
    return [
        findings.build_decision_statement(comparison, registration),
        findings.build_screening_statement(screening),
        findings.build_all_pairs_statement({"candidates": pair, "groups": [[high_candidate]]}, registration),
        findings.build_unpaired_statement([{"id": name, "mean": 4.61, "rows": row_counts} for name in pair]),
    ]


@settings(max_examples=500)
@given(draw_findings())
def test_find_fact_mismatch_accepts_rendered_findings_for_any_candidate_names(statements):
    for statement in statements:
        assert find_fact_mismatch(format_sentence(statement, FINDING_WORDING), statement) is None


@given(draw_findings())
def test_find_fact_mismatch_rejects_extra_number_for_any_candidate_names(statements):
    for statement in statements:
        assert find_fact_mismatch(f"5 {format_sentence(statement, FINDING_WORDING)}", statement)


@given(CANDIDATE_NAMES, CANDIDATE_NAMES, st.sampled_from(["clears", "falls-short", "unresolved", "barred"]))
def test_find_fact_mismatch_accepts_rendered_contract_for_any_candidate_names(challenger, incumbent, verdict):
    contract = {
        "verdict": verdict,
        "challenger": challenger,
        "incumbent": incumbent,
        "margin": 5,
        "outcome": "score",
        "difference": 4.61,
        "interval": [-4.61, 4.61],
    }
    statement = build_contract_statement(contract, "retrospective")
    assert find_fact_mismatch(format_sentence(statement, CONTRACT_WORDING), statement) is None


@given(CANDIDATE_NAMES)
@example("=a")
@example("'=a")
def test_find_csv_mismatch_accepts_any_candidate_name_in_header_and_cell(name):
    table = CatalogTable("table", [build_text_column("score", [name], candidate=name)])
    assert find_csv_mismatch(encode_csv([name], [[name]]), table) is None


@pytest.mark.parametrize(
    "text",
    [
        "gpt-5 beats b by 4.61.",
        "On these tasks,\n  gpt-5 BEATS b (the margin is 4.61 points)!",
        "The mean of gpt-5 beats that OF b \N{EM DASH} by 4.61.",
    ],
)
def test_find_fact_mismatch_accepts_other_wording(text):
    assert find_fact_mismatch(text, STATEMENT) is None


@pytest.mark.parametrize(
    ("text", "expected_token"),
    [
        ("gpt-5.1 beats b by 4.61.", "gpt-5"),
        ("gpt-5-mini beats b by 4.61.", "gpt-5"),
        ("GPT-5 beats b by 4.61.", "gpt-5"),
        ("b beats gpt-5 by 4.61.", "beats"),
        ("gpt-5 trails, and Claude Opus beats b by 4.61.", "trails"),
        ("gpt-5 never beats b by 4.61.", "never"),
        ("gpt-5 not beats b by 4.61.", "not"),
        ("gpt-5 beats b mini by 4.61.", "mini"),
        ("Turbo gpt-5 beats b by 4.61.", "Turbo"),
        ("gpt-5's successor beats b by 4.61.", "gpt-5"),
        ("gpt-5 beats c by 4.61.", "b"),
        ("gpt-5 trails b by 4.61.", "trails"),
        ("gpt-5 beats b by 14.61.", "4.61"),
        ("gpt-5 beats b by 4.619.", "4.61"),
        ("gpt-5 beats b by 1,004.61.", "4.61"),
        ("gpt-5 beats b by -4.61.", "4.61"),
        ("gpt-5 beats b by \N{MINUS SIGN} 4.61.", "\N{MINUS SIGN}"),
        ("gpt-5 beats b by 9.99, formerly 4.61.", "9.99"),
        ("gpt-5 beats b by 4.61 \N{FULLWIDTH DIGIT NINE}", "\N{FULLWIDTH DIGIT NINE}"),
        ("Inconclusive: gpt-5 beats b by 4.61.", "Inconclusive"),
        ("gpt-5 beats b by 4.61, and b is non-inferior.", "non-inferior"),
    ],
)
def test_find_fact_mismatch_names_forged_or_extra_fact(text, expected_token):
    assert find_fact_mismatch(text, STATEMENT).startswith(f"`{expected_token}`")


def test_find_fact_mismatch_accepts_verdict_word_only_in_title_without_facts():
    assert find_fact_mismatch("Reviews of a winner", ColumnTitle("reviews", {})) is None
    assert find_fact_mismatch("Reviews of a winner", build_statement("label"))


def test_find_fact_mismatch_accepts_only_allowlisted_number_in_title_without_facts():
    assert find_fact_mismatch("Lower quartile (Q1)", ColumnTitle("quartile_low", {})) is None
    assert find_fact_mismatch("Q3", ColumnTitle("quartile_low", {}))
    assert find_fact_mismatch("Q1", ColumnTitle("mean", {}))


def test_find_fact_mismatch_finds_name_that_overlaps_rejected_occurrence():
    assert find_fact_mismatch("x of of of", ColumnTitle("mean", {"candidate": "of of"})) is None


def test_find_fact_mismatch_takes_linear_time_for_overlapping_occurrences():
    start_time = time.process_time()
    assert find_fact_mismatch("a " * 200_000, ColumnTitle("mean", {"candidate": "a " * 100_000}))
    assert time.process_time() - start_time < MAX_CPU_SECONDS


@pytest.mark.parametrize("fragment", ["a ", "(", ".", "gpt-5 "])
def test_find_fact_mismatch_takes_linear_time(fragment):
    start_time = time.process_time()
    assert find_fact_mismatch(fragment * 300_000, STATEMENT)
    assert time.process_time() - start_time < MAX_CPU_SECONDS
