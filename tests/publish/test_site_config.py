"""Tests of sites that are built from site.yaml, with Markdown pages and custom templates."""

import re
import signal
import subprocess
import sys
import time
from typing import NamedTuple
from urllib.request import urlopen

import pytest

from tests.support.editions import read_directory_files
from tests.support.sites import create_small_bundle, find_broken_links, parse_html_page
from wmtpub import api

TIMEOUT_SECONDS = 30
EDIT_DELAY_SECONDS = 0.05  # so that each edit has a distinct modification time


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return create_small_bundle(tmp_path_factory.mktemp("small"))


@pytest.fixture
def write_source(bundle, tmp_path):
    """A function that writes a site's `files`, and a minimal site.yaml followed by `extra_config`."""

    def write_files(files=None, extra_config=""):
        config = f"title: Example\nbundles:\n  trial: {bundle}\n{extra_config}"
        for file_name, content in {"site.yaml": config, **(files or {})}.items():
            path = tmp_path / "site" / file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "site"

    return write_files


@pytest.fixture
def build_site(write_source, tmp_path):
    """A function that builds a site from the arguments of `write_source`."""
    return lambda *args, **kwargs: api.build_site(write_source(*args, **kwargs), out=tmp_path / "out")


class ReportedProblem(NamedTuple):
    code: str
    file_name: str
    line: int | None
    cause: str

    @property
    def code_and_location(self):
        return self.code, self.file_name, self.line


def collect_build_problems(build_site, *args, **kwargs):
    with pytest.raises(api.InputError) as exception_info:
        build_site(*args, **kwargs)
    problems = []
    for problem in exception_info.value.problems:
        _, _, file_name = problem.place.file.rpartition("site/")
        problems.append(ReportedProblem(problem.code, file_name, problem.place.line, problem.cause))
    return problems


def test_placeholders_render_results_with_links_to_evidence(build_site):
    text = (
        "# Home\n\nAhead by {{ difference }}, [{{trial/high}}](trial/why.html#rule).\n\n"
        "{{ figure interval }}\n{{ table pair }}\n\n{{ section failures }}\n\n"
        "`{{ code }}` and \\{{ plain }}\n\n```\n{{ fenced }}\n```\n"
    )
    site = build_site({"index.md": text})
    home_page = parse_html_page(site / "index.html")
    value_node = home_page.css_first('[data-value="trial/difference"]')
    assert (value_node.text(), value_node.attributes["href"]) == ("15.00", "trial/index.html#decision")
    assert home_page.css_first('a > [data-value="trial/high"]').text() == "alpha"
    assert home_page.css("figure.chart svg") and home_page.css('[data-table="trial/pair"]')
    for expected_text in ("Every assigned row has a grade.", "{{ code }}", "{{ plain }}", "{{ fenced }}"):
        assert expected_text in home_page.text()
    assert find_broken_links(site) == []


def test_invalid_placeholders_are_all_reported_with_file_and_line(build_site):
    text = (
        "One.\n\n{{ diference }}\n\n{{ interval x y }}\n\nSee {{ table pair }}.\n\n{{ pair }}\n\n{{ high }\n"
    )
    problems = collect_build_problems(build_site, {"notes/a.md": text}, "pages: [notes/a.md]")
    assert [problem.code_and_location for problem in problems] == [
        ("site.unknown-name", "notes/a.md", 3),
        ("site.placement", "notes/a.md", 5),
        ("site.placement", "notes/a.md", 7),
        ("site.unknown-name", "notes/a.md", 9),
        ("site.placement", "notes/a.md", 11),
    ]
    causes_by_line = {problem.line: problem.cause for problem in problems}
    assert "did you mean `difference`?" in causes_by_line[3]
    assert "did you mean `table pair`?" in causes_by_line[9]


def test_placeholder_requires_bundle_key_with_multiple_bundles(build_site, bundle):
    [problem] = collect_build_problems(build_site, {"index.md": "{{ difference }}"}, f"  again: {bundle}\n")
    assert problem.code == "site.unknown-name"
    assert "/difference`?" in problem.cause


def test_names_option_lists_only_valid_placeholders(run_cli, write_source, build_site):
    names_output = run_cli("build-site", write_source({"index.md": "{{ wrong }}"}), "--names").stdout
    assert "{{ difference }}  15.00\n" in names_output
    placeholders = re.findall(r"(?m)^\{\{.*?\}\}", names_output)
    assert find_broken_links(build_site({"index.md": "\n\n".join(placeholders)})) == []


@pytest.mark.parametrize(
    ("link", "code"),
    [
        ("[a](absent.md)", "site.broken-link"),
        ("[a](draft.md)", "site.broken-link"),
        ("[a](trial/why.html#absent)", "site.broken-link"),
        ("[a](#absent)", "site.broken-link"),
        ("[a](javascript:alert)", "site.broken-link"),
        ("[a](//example.org/)", "site.broken-link"),
        ("![a](https://example.org/a.png)", "site.other-host"),
        ("![a](absent.png)", "site.file"),
        ("[a](../private.txt)", "site.file"),
        ("[a](linked.txt)", "site.file"),
    ],
)
def test_invalid_link_is_reported_with_its_line(write_source, build_site, tmp_path, link, code):
    (tmp_path / "private.txt").write_text("private")
    (write_source() / "linked.txt").symlink_to(tmp_path / "private.txt")
    [problem] = collect_build_problems(
        build_site, {"index.md": f"Text.\n\n{link}\n", "draft.md": "Not listed."}
    )
    assert problem.code_and_location == (code, "index.md", 3)


def test_build_publishes_only_listed_or_linked_files(build_site):
    files = {
        "index.md": "[More](my%20notes/more.md#deep) <!-- private aside -->\n\n<!-- private\n\nnote -->\n",
        "my notes/more.md": "# More\n\n## Deep\n\n![Plot](plot.png) <b onclick=x>bold</b> [up](../index.md)",
        **dict.fromkeys(["my notes/plot.png", "CNAME", "draft.md", ".env"], "content"),
    }
    site = build_site(files, "pages: [index.md, my notes/more.md]\nfiles: [CNAME]")
    assert {"CNAME", "my notes/plot.png"} <= read_directory_files(site).keys()
    assert not [name for name in read_directory_files(site) if "draft" in name or name == ".env"]
    for name, data in read_directory_files(site).items():
        assert b"private aside" not in data, name
        assert b"note --" not in data, name
    assert "<b onclick=x>bold</b>" in parse_html_page(site / "my notes/more.html").text()
    assert find_broken_links(site) == []


def test_first_line_with_colon_is_not_front_matter(build_site):
    site = build_site({"index.md": "Warning: read this."})
    assert "Warning: read this." in parse_html_page(site / "index.html").text()


def test_front_matter_sets_title(build_site):
    site = build_site({"more.md": "---\ntitle: Given\n---\nText."}, "pages: [more.md]")
    assert parse_html_page(site / "more.html").css_first("main").text().split() == ["Given", "Text."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_and_line_endings_give_identical_site(build_site, encoding):
    text = "# Café\n\nThe café’s déjà vu lead is {{ difference }}.\n\n{{ table pair }}\n"  # noqa: RUF001
    expected_files = read_directory_files(build_site({"index.md": text}))
    actual_files = read_directory_files(build_site({"index.md": text.replace("\n", "\r\n").encode(encoding)}))
    assert actual_files == expected_files


@pytest.mark.parametrize(
    ("extra_config", "code", "expected_cause"),
    [
        ("autors: [A]", "yaml.unknown-key", "did you mean `authors`?"),
        ("colours: {accent: 'red; } body { display: none'}", "yaml.value", "#rrggbb"),
        ("pages: [absent.md]", "site.file", "no file `absent.md`"),
        ("pages: [about.md]", "site.reserved-name", "about.html"),
        ("pages: [index.md, ./index.md]", "site.page", "twice"),
        ("  tables: ../bundle", "site.reserved-name", "`tables`"),
        ("  other: ../absent", "site.source", "the bundle directory `../absent`"),
    ],
)
def test_invalid_site_config_is_reported_with_its_line(build_site, extra_config, code, expected_cause):
    [problem] = collect_build_problems(build_site, {"index.md": "Text.", "about.md": "Text."}, extra_config)
    assert problem.code_and_location == (code, "site.yaml", 4)
    assert expected_cause in problem.cause


def test_build_rejects_unexpected_bundle_identity(build_site, bundle):
    with pytest.raises(api.EvidenceError, match=r"identity\.unexpected"):
        build_site(extra_config=f"  pinned: {{path: {bundle}, expect: {'ab' * 32}}}")


def test_metadata_is_rendered_verbatim(build_site):
    site = build_site(extra_config="version: 1.10\nauthors: [{given: A., family: <Name>}]")
    byline_nodes = parse_html_page(site / "index.html").css(".byline dd")
    assert [node.text(strip=True) for node in byline_nodes] == ["A. <Name>", "1.10"]


def test_competing_interests_appear_with_decision(build_site):
    site = build_site(extra_config="declarations: {interests: We sell alpha.}")
    assert "We sell alpha." in parse_html_page(site / "trial/index.html").css_first(".heading").text()


def test_custom_templates_and_colours_override_defaults(build_site):
    footer_template = (
        '{% extends "default/base.html" %}{% block footer %}<footer>{{ site.title }}!</footer>{% endblock %}'
    )
    files = {"templates/base.html": footer_template, "templates/custom.css": "h1 { color: teal }"}
    site = build_site(files, 'colours: {accent: "#123456"}')
    assert parse_html_page(site / "trial/tasks/t1.html").css_first("footer").text() == "Example!"
    assert (site / "theme/site.css").read_text().endswith("--accent-given: #123456; }\nh1 { color: teal }")


@pytest.mark.parametrize(
    "template",
    [
        '{% include "../../private.html" %}',
        '{% include "../site.yaml" %}',
        "{{ cycler.__init__.__globals__.os.getcwd() }}",
        "{{ site.folder.parent.read_text() }}",
        "{% if %}",
        "{{ 1 / 0 }}",
    ],
)
def test_unsafe_or_invalid_template_is_reported_with_its_line(build_site, tmp_path, template):
    (tmp_path / "private.html").write_text("private")
    [problem] = collect_build_problems(build_site, {"templates/about.html": f"Text.\n{template}"})
    assert problem.code_and_location == ("site.template", "templates/about.html", 2)


def test_template_symlink_outside_site_is_rejected(write_source, build_site, tmp_path):
    (tmp_path / "private.html").write_text("private")
    (write_source({"templates/custom.css": ""}) / "templates/about.html").symlink_to(
        tmp_path / "private.html"
    )
    assert collect_build_problems(build_site)[0].code == "site.file"


def test_leak_fails_build_until_listed_as_false_alarm(build_site, tmp_path):
    files_before = read_directory_files(build_site({"index.md": "Clean."}))
    files_with_leak = {"index.md": "Our runs are in\n/home" + "/someone/runs."}
    with pytest.raises(api.EvidenceError) as exception_info:
        build_site(files_with_leak)
    [problem] = exception_info.value.problems
    assert (problem.code, problem.place.line) == ("leak.home-path", 2)
    assert read_directory_files(tmp_path / "out") == files_before
    [digest] = re.findall(r"[0-9a-f]{64}$", problem.cause)
    site = build_site(files_with_leak, f"false_alarms: [{digest}]")
    assert b"someone" in (site / "index.html").read_bytes()


def test_preview_server_serves_latest_successful_build(write_source):
    source_directory = write_source({"index.md": "First draft."})
    command = [sys.executable, "-m", "wmtpub", "build-site", source_directory, "--serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:

        def edit_and_fetch_page(text, expected_message):
            time.sleep(EDIT_DELAY_SECONDS)
            (source_directory / "index.md").write_text(text)
            assert any(expected_message in line for line in server.stderr)
            return urlopen(url, timeout=TIMEOUT_SECONDS).read().decode()

        try:
            [url] = re.findall(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())
            assert "First draft." in urlopen(url, timeout=TIMEOUT_SECONDS).read().decode()
            assert "First draft." in edit_and_fetch_page("{{ wrong }}", "index.md:1")
            assert "Second draft." in edit_and_fetch_page("Second draft.", "Rebuilt")
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(TIMEOUT_SECONDS) == 0


@pytest.mark.parametrize(
    ("markdown", "expected_html"),
    [
        ("- a\n  - b\n- c", "<ul><li>a<ul><li>b</li></ul></li><li>c</li></ul>"),
        ("- a\n    - b\n- c", "<ul><li>a<ul><li>b</li></ul></li><li>c</li></ul>"),
        ("1. a\n   - b\n2. c", "<ol><li>a<ul><li>b</li></ul></li><li>c</li></ol>"),
        ("Steps:\n1. a\n2. b", "<p>Steps:</p><ol><li>a</li><li>b</li></ol>"),
        ("- a\n\n  b\n\nc", "<ul><li><p>a</p><p>b</p></li></ul><p>c</p>"),
        ("It began in\n2026. Then", "<p>It began in2026. Then</p>"),
        ("Code:\n\n    - a\n      - b", "<code>- a  - b</code>"),
        ("```\nx\n- a\n  - b\n```", "<code>x- a  - b</code>"),
    ],
)
def test_markdown_lists_render_as_on_github(build_site, markdown, expected_html):
    html = (build_site({"index.md": markdown}) / "index.html").read_text("utf-8")
    assert expected_html in html.replace("\n", "")
