"""Tests of Typst escaping, and of the paper and supplement PDFs."""

import json
import shutil

import pytest
import typst
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.editions import (
    FIRST_CANDIDATE,
    INDEX_PAGE,
    TITLE,
    extract_pdf_text,
    find_layout_errors,
    write_bundle,
    write_site,
)
from wmtpub import api
from wmtpub.publish.paper.typesetter import Typesetter

MARKDOWN_SAMPLE = """\
# Method

- one *two*(three) **four**.five
    1. nested
    2. items
- `#code "x"`; and a note[^n], twice[^n]

> Quoted = text
> // kept

```
#panic("in a block")
```

| Name | Points |
|---|--:|
| *a* | {{ difference }} |

![A square](square.svg) #read("/etc/hostname") <!-- a private remark -->

[^n]: The note.
"""


@pytest.fixture(scope="module")
def typesetter(tmp_path_factory):
    return Typesetter(tmp_path_factory.mktemp("source"), "2027-01-01")


def extract_node_text(node):
    if "children" in node:
        return "".join(map(extract_node_text, node["children"]))
    return " " if node["func"] in ("space", "parbreak") else node["text"]


@settings(max_examples=150)
@given(st.lists(st.text("\\#$*_`<>@[]~/-+=.?:;()19 \nahttp{}", max_size=12), min_size=1, max_size=3))
@example(["https://example.org/a", "/", "/ b"])
@example(["1", ". first"])
@example(["..", ".", "-", "-"])
def test_typesetter_escaping_preserves_arbitrary_text(typesetter, text_parts):
    markup = "".join(map(typesetter.escape_markup, text_parts))
    expected_string = '"' + text_parts[0]
    string_literal = typesetter.format_string_literal(expected_string)
    source = f"#metadata(([\n{markup}\n], {string_literal}))<it>".encode()
    content, parsed_string = json.loads(
        typst.query(source, "<it>", field="value", one=True, ignore_system_fonts=True)
    )
    assert extract_node_text(content).split() == "".join(text_parts).split()
    assert parsed_string == expected_string


def test_replace_missing_glyphs_substitutes_code_points(typesetter):
    assert typesetter.replace_missing_glyphs("e\u0301 Ж 中\u202e\x1b") == "é Ж [U+4E2D][U+202E][U+001B]"
    assert typesetter.missing_characters == {"中"}


def test_paper_contains_site_text_and_values(released_edition):
    text = extract_pdf_text(released_edition.path / "paper.pdf")
    values = json.loads((released_edition.path / "release.json").read_bytes())["values"]
    assert f"The lead is {values['main/difference']} points." in text
    for expected_text in (
        TITLE,
        FIRST_CANDIDATE,
        values["main/headline"].replace("中", "[U+4E2D]"),
        "Sand and Stone, Inc.",
    ):
        assert "".join(expected_text.split()) in "".join(text.split())
    assert find_layout_errors(released_edition.path / "paper.pdf") == []
    assert find_layout_errors(released_edition.path / "supplement.pdf") == []


def test_typst_source_compiles_standalone(released_edition, tmp_path):
    source_directory = shutil.copytree(released_edition.path / "source", tmp_path / "source")
    for name in ("paper", "supplement"):
        typst.compile(
            source_directory / f"{name}.typ", output=tmp_path / "recompiled.pdf", ignore_system_fonts=True
        )
        assert extract_pdf_text(tmp_path / "recompiled.pdf") == extract_pdf_text(
            released_edition.path / f"{name}.pdf"
        )


def test_markdown_pages_are_rendered_in_their_configured_parts(sample_bundle, tmp_path):
    pages = {
        "index.md": INDEX_PAGE,
        "appendix.md": MARKDOWN_SAMPLE,
        "extra.md": "Extra words.",
        "web.md": "Web words.",
    }
    source_directory = write_site(tmp_path / "site", sample_bundle, pages)
    page_entries = [
        "index.md",
        "appendix.md",
        {"file": "extra.md", "part": "supplement"},
        {"file": "web.md", "part": "site"},
    ]
    config_path = source_directory / "site.yaml"
    config = json.loads(config_path.read_text())
    config_path.write_text(json.dumps(config | {"pages": page_entries}))
    (source_directory / "square.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    )
    edition_path = api.release(source_directory, version="1", out=tmp_path / "out").path
    paper_text, supplement_text = (
        extract_pdf_text(edition_path / name) for name in ("paper.pdf", "supplement.pdf")
    )
    for expected_text in (
        "• one two(three) four.five 1. nested 2. items",
        '#code "x"; and a note',
        "Quoted = text // kept",
        '#panic("in a block")',
        "Name Points a",
        "/etc/hostname",
    ):
        assert expected_text in paper_text
    assert paper_text.count("The note.") == 1
    assert "Extra words" not in paper_text
    assert "Extra words" in supplement_text
    assert "Web words" not in paper_text + supplement_text
    assert (edition_path / "source/pictures/square.svg").exists()
    assert not any(
        b"private remark" in path.read_bytes() for path in edition_path.rglob("*") if path.is_file()
    )


def test_release_error_names_invalid_image(run_cli, sample_bundle, tmp_path):
    source_directory = write_site(tmp_path / "site", sample_bundle, {"index.md": "![A plot](plot.png)"})
    (source_directory / "plot.png").write_text("not a picture")
    result = run_cli("release", source_directory, "--version", "1", "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert "site/plot.png: " in result.stderr


def test_paper_prints_every_candidate_of_large_study_with_long_names(tmp_path):
    candidate_count = 60
    candidates = [
        f"2027{index:04}_{'Harness_' * (index % 5)}{'W' * (index % 31)}_end{index:02}"
        for index in range(candidate_count)
    ]
    bundle = write_bundle(tmp_path / "bundle", candidate_names=candidates)
    edition_path = api.release(bundle, version="1", out=tmp_path / "out").path
    assert (
        find_layout_errors(edition_path / "paper.pdf")
        == find_layout_errors(edition_path / "supplement.pdf")
        == []
    )
    text_before_table, _, _ = extract_pdf_text(edition_path / "paper.pdf").partition("Table 1")
    _, _, figure_text = text_before_table.partition("Figure 1")
    assert [figure_text.count(f"_end{index:02}") for index in range(candidate_count)] == [1] * candidate_count
