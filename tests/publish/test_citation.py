"""Tests of an edition's citation formats."""

import os
import subprocess

import pytest
import yaml

from wmtpub.publish import citation
from wmtpub.publish.publication import Author, Publication

AUTHORS = [
    Author("Zoë van der Test", "Zoë", "van der Test", "R&D", "0000-0002-1825-0097"),
    Author("Sand and Stone, Inc."),
    Author("A and B Test, Jr", "A and B", "Test, Jr"),
]
COMPLETE_EDITION = Publication(
    '} \\input{x} 100% "odd": #1\n@misc{y,',
    [],
    authors=AUTHORS,
    version="1.10",
    date="2027-01-02",
    url="https://example.org/a{b}/",
    abstract='First.\n"key": value',
    keywords=["no", "1e3", "no"],
    licences={"text": "CC-BY-4.0"},
)
MINIMAL_EDITION = Publication("Results", [], version="2", licences={"data": "LicenseRef-ours"})


def test_format_bibtex_escapes_special_characters():
    assert citation.format_bibtex(COMPLETE_EDITION).splitlines() == [
        "@misc{van-der-test-2027-v1.10,",
        "  author = {van der Test, Zoë and {Sand and Stone, Inc.} and {Test, Jr}, {A and B}},",
        r"  title = {{{\textbraceright} {\textbackslash}input{\textbraceleft}x{\textbraceright} "
        r'100\% "odd": \#1 @misc{\textbraceleft}y,}},',
        "  year = {2027},",
        "  date = {2027-01-02},",
        "  note = {Version 1.10},",
        "  url = {https://example.org/a%7Bb%7D/1.10/},",
        "}",
    ]


def test_format_cff_round_trips_through_yaml():
    document = yaml.safe_load(citation.format_cff(COMPLETE_EDITION))
    assert document["title"] == COMPLETE_EDITION.title
    assert document["abstract"] == COMPLETE_EDITION.abstract
    assert document["version"] == "1.10"
    assert document["date-released"] == "2027-01-02"
    assert document["keywords"] == ["no", "1e3"]
    assert document["authors"][0]["orcid"] == "https://orcid.org/0000-0002-1825-0097"


@pytest.mark.live
@pytest.mark.parametrize("publication", [COMPLETE_EDITION, MINIMAL_EDITION])
def test_format_cff_output_passes_schema_validation(publication, tmp_path):
    (tmp_path / "CITATION.cff").write_text(citation.format_cff(publication), "utf-8")
    subprocess.run(
        [os.environ.get("WMTPUB_CFFCONVERT", "cffconvert"), "--validate"], cwd=tmp_path, check=True
    )


def test_citation_line_and_meta_tags_omit_missing_fields():
    assert citation.format_citation_line(MINIMAL_EDITION) == "Results. Version 2."
    assert citation.build_meta_tags(MINIMAL_EDITION) == [
        ("citation_title", "Results"),
        ("citation_pdf_url", "paper.pdf"),
    ]
    assert citation.format_citation_line(COMPLETE_EDITION).endswith(
        "Version 1.10. https://example.org/a%7Bb%7D/1.10/"
    )
