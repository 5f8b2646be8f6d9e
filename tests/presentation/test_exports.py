"""The CSV and Markdown output of `wmtpub analyze`."""

import csv
import io

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from examples.synthetic.tables import seal_table
from wmtpub import api

FORMULA_NAME = "=1+1"
MARKUP_NAMES = [
    "a|b `c` **d** _e_ $x$ \\",
    "<b>[x](https://example.com)</b> &amp; @team #12 :tada:",
    "1. 模型_v2",
]
CANDIDATE_NAMES = [FORMULA_NAME, *MARKUP_NAMES]


@pytest.fixture(scope="module")
def bundle_directory(tmp_path_factory):
    rows = [
        {"candidate": name, "task": task, "score": 20 * index, "cost": 0.25, "output_tokens": 7}
        | {"language": "-go", "note": "@SUM(A1)", "linted": True}
        for index, name in enumerate(CANDIDATE_NAMES, 1)
        for task in ("t", "u")
    ]
    replaced_row_index = 1  # the scored row of the same candidate and task
    rows[replaced_row_index] = {"candidate": FORMULA_NAME, "task": "u", "status": "invalid"}
    output_directory = tmp_path_factory.mktemp("exports") / "bundle"
    seal_table(
        rows, {"title": "# <i>Title</i> #", "measures": ["note"], "checks": ["linted"]}, output_directory
    )
    return output_directory


@pytest.fixture
def exported_rows(bundle_directory, run_cli):
    export_text = run_cli("analyze", bundle_directory, "--csv").stdout_bytes.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(export_text)))


def test_csv_export_escapes_only_names_that_are_formulas(exported_rows):
    assert {row["Candidate"] for row in exported_rows} == {f"'{FORMULA_NAME}", *MARKUP_NAMES}


def test_csv_export_has_every_row_of_a_candidate(exported_rows):
    rows = [row for row in exported_rows if row["Candidate"] == f"'{FORMULA_NAME}"]
    column_titles = ("Status", "Score", "Cost", "Tokens", "Output tokens", "language", "note", "linted")
    actual_cells = [[row[key] for key in column_titles] for row in rows]
    assert actual_cells == [
        ["scored", "20", "0.25", "7", "7", "'-go", "'@SUM(A1)", "true"],
        ["invalid", "", "", "", "", "'-go", "", ""],
    ]


def test_csv_export_reimports_with_equal_means(bundle_directory, tmp_path):
    (tmp_path / "rows.csv").write_bytes(api.export_csv(bundle_directory))
    reimported_candidates = api.import_results(tmp_path / "rows.csv", tmp_path / "reimported").results[
        "candidates"
    ]
    original_candidates = api.analyze(bundle_directory)["candidates"]
    expected_summaries = [(candidate["mean"], candidate["rows"]) for candidate in original_candidates]
    actual_summaries = [(candidate["mean"], candidate["rows"]) for candidate in reimported_candidates]
    assert actual_summaries == expected_summaries


@pytest.fixture
def markdown_page(bundle_directory, run_cli):
    export_text = run_cli("analyze", bundle_directory, "--markdown").stdout
    return LexborHTMLParser(MarkdownIt().enable(["table", "strikethrough"]).render(export_text))


def test_markdown_export_escapes_names(markdown_page):
    name_cells = markdown_page.css("td:first-child")
    rendered_names = [cell.text().replace("\N{WORD JOINER}", "") for cell in name_cells]

    assert rendered_names == list(reversed(CANDIDATE_NAMES))
    assert markdown_page.css_first("h2").text() == "# <i>Title</i> #"
    assert not markdown_page.css("a, b, i, em, ol, td *")
    assert not any(reference in markdown_page.text() for reference in ("@team", "#12", ":tada:"))


def test_markdown_export_ends_with_bundle_identity(bundle_directory, markdown_page):
    last_code_element = markdown_page.css("code")[-1]
    verify_command = last_code_element.text()
    assert api.load(bundle_directory).identity in verify_command


def test_analyze_rejects_two_output_formats(bundle_directory, run_cli):
    assert run_cli("analyze", bundle_directory, "--csv", "--json").exit_code == 2
