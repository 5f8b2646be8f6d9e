"""Tests of sites that are built from bundles without site.yaml."""

import csv
import hashlib
import io
import os
import shutil
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest

from tests.support.editions import read_directory_files
from tests.support.sites import (
    FORMULA_STRING,
    HOSTILE_STRINGS,
    create_bundle_from_rows,
    create_small_bundle,
    find_broken_links,
    parse_html_page,
)
from wmtpub import api
from wmtpub.publish import site_config
from wmtpub.publish.site import write_site


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return create_small_bundle(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="module")
def site(bundle):
    return api.build_site(bundle, out=bundle.with_name("site"))


def read_html_table(path, table_name):
    [table] = parse_html_page(path).css(f'[data-table="{table_name}"]')
    header, *rows = [[cell.text() for cell in row.iter()] for row in table.css("tr")]
    return [dict(zip(header, row, strict=True)) for row in rows]


def read_csv_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))


def test_single_bundle_site_has_decision_as_home_page(bundle, site):
    home_page = parse_html_page(site / "index.html")
    assert home_page.css_first("article p").text() == api.analyze(bundle)["comparisons"][0]["sentence"]
    assert "Competing interests: no declaration" in home_page.text()
    assert "margin of ±3" in home_page.css_first("svg").text()
    count_rows = read_html_table(site / "index.html", "study/pair")
    assert [(row["Candidate"], row["Mean"], row["Assigned"]) for row in count_rows] == [
        ("alpha", "70.00", "4"),
        ("beta", "55.00", "4"),
    ]
    assert find_broken_links(site) == []


def test_retrospective_study_has_badge_on_every_page(site):
    for path in [*site.glob("*/*.html"), site / "index.html", site / "why.html"]:
        assert parse_html_page(path).css_first(".badge").text() == "retrospective"


def test_section_without_evidence_has_single_paragraph(site):
    sections = parse_html_page(site / "instruments.html").css("article section")
    assert [[node.tag for node in section.iter()] for section in sections] == [["h2", "p"]] * 2


def test_task_row_shows_digest_of_its_ledger_line(bundle, site):
    lines = (bundle / "data/ledger.jsonl").read_bytes().splitlines()
    [row, _] = read_html_table(site / "tasks/t3.html", "study/task.t3.rows")
    line = lines[int(row["Ledger line"]) - 1]
    assert (row["Score"], row["Record's digest"]) == ("60", hashlib.sha256(line).hexdigest())
    assert b'"score":60' in line


def test_bundle_archive_contains_exactly_the_verified_files(bundle, tmp_path):
    bundle_copy = shutil.copytree(bundle, tmp_path / "copy")
    (bundle_copy / ".DS_Store").write_text("private names")
    archive_path = api.build_site(bundle_copy, out=tmp_path / "site") / "bundles/study.zip"
    assert not any("DS_Store" in name for name in zipfile.ZipFile(archive_path).namelist())
    assert api.verify(archive_path, expect=api.load(bundle).identity)


def test_multiple_bundle_site_shows_each_study_separately(bundle, tmp_path):
    other_bundle = create_bundle_from_rows(tmp_path / "other", [("alpha", "t1", 20), ("alpha", "t2", 30)])
    site = api.build_site(bundle, other_bundle, out=tmp_path / "site")
    assert len(parse_html_page(site / "index.html").css(".finding")) == 2
    mean_scores = [
        read_csv_rows(site / f"tables/{key}/candidates.csv")[0]["Mean"] for key in ("bundle", "bundle-2")
    ]
    assert list(map(float, mean_scores)) == [70, 25]
    assert find_broken_links(site) == []


def test_large_study_site_is_complete(tmp_path):
    candidate_count = 45
    rows = [
        (
            f"c{candidate_index:02}",
            f"t{task_index}",
            f"f{task_index // 2}",
            20 + candidate_index + (candidate_index * task_index) % 7,
        )
        for candidate_index in range(candidate_count)
        for task_index in range(10)
    ]
    site = api.build_site(
        create_bundle_from_rows(tmp_path, rows, ("candidate", "task", "family", "score")),
        out=tmp_path / "site",
    )
    assert "no winner" in parse_html_page(site / "index.html").css_first(".lead").text()
    group_rows = read_html_table(site / "index.html", "study/groups")
    assert sum(int(row["Candidates"]) for row in group_rows) >= candidate_count
    numbered_pages = [
        (site / "tasks.html", 1),
        (site / "parts/tasks-2.html", 2),
        (site / "parts/tasks-3.html", 3),
    ]
    label_column_count = 2  # these precede the candidates' columns
    actual_scores = {
        (candidate, row["Task"], float(score))
        for path, page_number in numbered_pages
        for row in read_html_table(path, f"study/tasks-{page_number}")
        for candidate, score in list(row.items())[label_column_count:]
    }
    assert actual_scores == {(candidate, task, score) for candidate, task, _, score in rows}
    family_rows = read_html_table(site / "families/f1.html", "study/family.f1.tasks-2")
    assert [row["Task"] for row in family_rows] == ["t2", "t3"]
    assert parse_html_page(site / "candidates/c00.html").css('a[href="../parts/tasks-3.html"]')
    assert len(read_csv_rows(site / "tables/study/pairs.csv")) == candidate_count * (candidate_count - 1) // 2
    assert find_broken_links(site) == []


def test_hostile_names_are_sanitized_in_all_output(tmp_path):
    tasks = [*HOSTILE_STRINGS, "Task", "task", "con", "x" * 250]
    rows = [
        (candidate, task, 20 + 7 * candidate_index + task_index, 1 + candidate_index)
        for candidate_index, candidate in enumerate(HOSTILE_STRINGS)
        for task_index, task in enumerate(tasks)
    ]
    bundle = create_bundle_from_rows(
        tmp_path / "in", rows, ("candidate", "task", "score", "cost"), pair=HOSTILE_STRINGS[:2]
    )
    site = api.build_site(bundle, out=tmp_path / "site")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "site"]
    assert {parse_html_page(path).css_first("h1").text() for path in site.glob("tasks/*")} == set(tasks)
    candidate_headings = {parse_html_page(path).css_first("h1").text() for path in site.glob("candidates/*")}
    assert candidate_headings == set(HOSTILE_STRINGS)
    file_names = list(read_directory_files(site))
    max_path_length = 119
    assert all(name.isascii() and len(name) <= max_path_length for name in file_names)
    assert len({name.lower() for name in file_names}) == len(file_names)
    assert "tasks/con.html" not in file_names
    for path in site.rglob("*.html"):
        assert not parse_html_page(path).css("img, [onerror], script:not([src])")
    for path in site.rglob("*.svg"):
        assert not [node for node in ElementTree.parse(path).iter() if node.tag.endswith(("script", "img"))]
    csv_fields = set()
    for path in site.rglob("*.csv"):
        for row in read_csv_rows(path):
            csv_fields.update(row.keys(), row.values())
    assert f"'{FORMULA_STRING}" in csv_fields
    assert not [field for field in csv_fields if field.startswith("=")]
    assert find_broken_links(site) == []


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "t", 50, "scored")],
        [("a", "t", 50, "scored"), ("b", "t", 50, "scored")],
        [("a", "t", 50, "scored"), ("b", "t", "", "invalid")],
        [("a", "t", 50, "scored"), ("b", "t", "", "invalid"), ("c", "t", "", "missing")],
        [(candidate, task, 100, "scored") for candidate in ("a", "b") for task in ("t", "u")],
    ],
    ids=["one candidate", "one family", "no paired rows", "no means", "no variance"],
)
def test_minimal_evidence_builds_complete_site(tmp_path, rows):
    site = api.build_site(
        create_bundle_from_rows(tmp_path, rows, ("candidate", "task", "score", "status")),
        out=tmp_path / "site",
    )
    visible_words = {
        word
        for path in site.rglob("*.html")
        for word in parse_html_page(path).body.text(separator=" ").split()
    }
    assert not visible_words & {"nan", "inf", "None"}
    assert find_broken_links(site) == []


def test_role_name_can_equal_section_name(tmp_path):
    task_counts = {"calibration-2": 3, "other": 4}  # two designs, of which the second has four families
    rows = [
        (candidate, f"{role}-{task_index}", role, 40 + task_index)
        for candidate in ("a", "b")
        for role, task_count in task_counts.items()
        for task_index in range(task_count)
    ]
    site = api.build_site(
        create_bundle_from_rows(tmp_path, rows, ("candidate", "task", "role", "score")), out=tmp_path / "site"
    )
    assert len(parse_html_page(site / "index.html").css(".lead")) == 2
    assert find_broken_links(site) == []


def test_build_site_is_reproducible_across_environments(bundle, site, tmp_path):
    shutil.copytree(bundle, tmp_path / "renamed")
    environment = {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONHASHSEED": "7", "SOURCE_DATE_EPOCH": "1"}
    command = [sys.executable, "-m", "wmtpub", "build-site", "renamed"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True, capture_output=True)
    assert read_directory_files(tmp_path / "public") == read_directory_files(site)


def test_modified_bundle_is_never_published(run_cli, bundle, tmp_path):
    bundle_copy = shutil.copytree(bundle, tmp_path / "copy")
    files_before = read_directory_files(api.build_site(bundle_copy, out=tmp_path / "site"))
    publication = site_config.load_publication([bundle_copy])
    results_path = bundle_copy / "data/results.json"
    results_path.write_text(results_path.read_text().replace("70", "71"))
    result = run_cli("build-site", bundle_copy, "--out", tmp_path / "site")
    assert result.exit_code == 1
    assert read_directory_files(tmp_path / "site") == files_before
    assert str(results_path) in result.stderr
    with pytest.raises(api.EvidenceError, match="changed after it was verified"):
        write_site(publication, tmp_path / "second-site")


def test_build_site_reports_cause_of_invalid_arguments(run_cli, bundle, tmp_path):
    for arguments, expected_cause in [
        ((tmp_path / "absent", "--out", tmp_path / "out"), "the path is not a directory"),
        ((tmp_path, "--out", tmp_path / "out"), "contains no site.yaml"),
        ((bundle, "--out", bundle / "data" / "site"), "inside the bundle"),
        ((bundle, "--out", bundle), "was not created by wmtpub"),
        ((bundle, "--serve", "--names"), "only one of"),
    ]:
        result = run_cli("build-site", *arguments)
        assert result.exit_code == 2
        assert expected_cause in result.stderr
    assert api.verify(bundle)


def test_harbor_comparison_shows_published_counts(data_directory, tmp_path):
    api.import_results(
        sorted((data_directory / "harbor-predev").glob("*/")), tmp_path / "bundle", interval="t"
    )
    site = api.build_site(tmp_path / "bundle", out=tmp_path / "site")
    lead_text = parse_html_page(site / "index.html").css_first(".lead").text()
    assert "14.61 points (95% interval 4.29 to 24.92" in lead_text
    count_rows = read_html_table(site / "index.html", "study/pair")
    assert [(row["Passed"], row["Assigned"]) for row in count_rows] == [("50", "89"), ("37", "89")]
    assert not parse_html_page(site / "operations.html").css("#cost svg")  # only 2 of 89 attempts have a cost


def test_unscored_task_shows_artifact_state_without_score(tmp_path):
    scores = [("a", "art", 100), ("b", "art", 0), ("a", "t", 80), ("b", "t", 60)]
    unscored_task = "art"
    rows = [(candidate, task, score, task == unscored_task) for candidate, task, score in scores]
    bundle = create_bundle_from_rows(tmp_path, rows, ("candidate", "task", "score", "unscored"))
    table = parse_html_page(api.build_site(bundle, out=tmp_path / "out") / "tasks/art.html").css_first(
        "[data-table]"
    )
    assert "Score" not in table.css_first("thead").text()
    state_column_index = 1
    states = [row.css("td")[state_column_index].text() for row in table.css("tbody tr")]
    assert states == ["valid-artifact", "invalid-artifact"]
