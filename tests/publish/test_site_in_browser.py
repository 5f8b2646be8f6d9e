"""Tests of built sites in Chromium, opened from disk and served under a sub-path."""

import random
import threading
import zipfile
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import browser  # noqa: F401
from tests.support.sites import HOSTILE_STRINGS, create_bundle_from_rows, find_broken_links
from wmtpub import api

PHONE_VIEWPORT = {"width": 375, "height": 800}
DESKTOP_VIEWPORT = {"width": 1280, "height": 900}
MAX_STRIP_HEIGHT = 600  # in pixels; much less than the height of a printed page

REPOSITORY_ROOT = Path(__file__).parents[2]
LONG_NAME = "a-long-name-that-goes-on-for-some-time"

# Reports horizontal page overflow, tables that overflow on a desktop, and clipped or overlapping labels.
FIND_LAYOUT_ERRORS_SCRIPT = """() => {
  const errors = document.documentElement.scrollWidth > innerWidth ? ["the page overflows horizontally"] : [];
  for (const container of document.querySelectorAll(".scroll"))
    if (innerWidth > 1000 && container.scrollWidth > container.clientWidth + 1)
      errors.push(`table overflows: ${container.ariaLabel}`);
  for (const svg of document.querySelectorAll("svg")) {
    const svgBox = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")]
      .map((node) => [node.textContent, node.getBoundingClientRect()]);
    labels.forEach(([text, box], index) => {
      if (box.left < svgBox.left - 2 || box.right > svgBox.right + 2)
        errors.push(`label is clipped: ${text}`);
      for (const [otherText, otherBox] of labels.slice(0, index))
        if (box.left < otherBox.right && otherBox.left < box.right
            && box.top + 2 < otherBox.bottom && otherBox.top + 2 < box.bottom)
          errors.push(`${text} overlaps ${otherText}`);
    });
  }
  return errors;
}"""


@pytest.fixture(scope="module")
def example_site(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("www") / "sub" / "path"
    return api.build_site(REPOSITORY_ROOT / "site", out=output_directory)


@pytest.fixture(scope="module")
def http_base_url(example_site):
    class SilentRequestHandler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    document_root = example_site.parent.parent
    handler = partial(SilentRequestHandler, directory=document_root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
        yield f"http://127.0.0.1:{server.server_port}/sub/path/"
        server.shutdown()


@pytest.fixture(params=["disk", "sub-path"])
def base_url(request, example_site):
    return (
        f"{example_site.as_uri()}/" if request.param == "disk" else request.getfixturevalue("http_base_url")
    )


@pytest.fixture
def page(browser):  # noqa: F811
    """A browser page that fails the test on a script error, a dialog or an HTTP error."""
    errors = []

    def record_dialog(dialog):
        errors.append(dialog.message)
        dialog.dismiss()

    def record_http_error(response):
        if response.status >= HTTPStatus.BAD_REQUEST:
            errors.append(response.url)

    with browser.new_page(viewport=DESKTOP_VIEWPORT) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", record_dialog)
        page.on("response", record_http_error)
        yield page
    assert errors == []


def test_example_site_has_no_broken_links(example_site):
    assert find_broken_links(example_site) == []


def test_example_site_shows_all_decision_outcomes(example_site):
    home_html = (example_site / "index.html").read_text("utf-8")
    for outcome in (" beats ", "are co-winners", "is selected because", "is no winner", "is inconclusive"):
        assert outcome in home_html


def test_table_sorts_by_column_header(page, base_url):
    page.goto(f"{base_url}worked-decision/differences.html")
    table = page.locator("#differences figure.table")
    difference_cells = table.locator("tbody td:last-child")
    for is_descending in (True, False):
        table.get_by_role("button", name="Difference").press("Enter")
        differences = [
            float(text.replace("\N{MINUS SIGN}", "-")) for text in difference_cells.all_inner_texts()
        ]
        assert differences == sorted(differences, reverse=is_descending)
    assert differences[0] < 0 < differences[-1]
    table.locator("thead th").first.click()
    expect(table.locator("tbody th").first).to_have_text("F01")


def test_table_filters_rows(page, base_url):
    page.goto(f"{base_url}worked-decision/differences.html")
    table = page.locator("#differences figure.table")
    table.get_by_role("searchbox").fill("f07")
    expect(table.locator("tbody tr:visible th")).to_have_text(["F07"])
    expect(table.get_by_role("status")).to_have_text("1 of 64 rows")


def test_search_finds_phrase_and_task(page, base_url):
    page.goto(f"{base_url}search.html?q=leaderboard+first")
    expect(page.locator(".hits a")).to_have_text(["No winner"])
    page.get_by_role("searchbox").fill("f07-t1")
    page.locator(".hits a").first.click()
    expect(page.locator("h1")).to_have_text("F07-T1")


def test_links_navigate_from_headline_to_patch_and_digest(page, base_url):
    page.goto(f"{base_url}index.html")
    for link_text in ("See the evidence", "see each task family", "F07"):
        page.get_by_role("link", name=link_text, exact=True).first.click()
    row = page.locator("#outcomes tbody tr").nth(1)
    digest = row.locator("code").text_content()
    row.get_by_role("link", name="scored").click()
    attempt_details = page.locator("details[open]")
    for expected_text in (
        "53 automated points and 33 from review give 86",
        "+++ b/",
        "adjudicator-1",
        digest,
    ):
        expect(attempt_details).to_contain_text(expected_text)


def test_hash_check_accepts_only_unchanged_bundle(page, base_url, example_site, tmp_path):
    archive_path = example_site / "bundles/workflow.zip"
    page.goto(f"{base_url}workflow/verify.html")
    status_element = page.locator("#hashes [role=status]")

    def assert_check_status(input_name, path, expected_status):
        page.set_input_files(f"[name={input_name}]", path)
        expect(status_element).to_contain_text(expected_status)

    assert_check_status("zip", archive_path, "files match")
    (tmp_path / "changed.zip").write_bytes(archive_path.read_bytes().replace(b'"adopted"', b'"Adopted"'))
    assert_check_status("zip", tmp_path / "changed.zip", "changed: data/results.json")
    assert_check_status("zip", example_site / "bundles/comparator.zip", "another bundle")
    assert_check_status("zip", example_site / "index.html", "not the zip")
    zipfile.ZipFile(archive_path).extractall(tmp_path)
    assert_check_status("folder", tmp_path / "workflow", "files match")
    (tmp_path / "workflow/data/plan.json").rename(tmp_path / "workflow/data/extra.json")
    assert_check_status("folder", tmp_path / "workflow", "missing: data/plan.jsonnot listed: data/extra.json")
    if base_url.startswith("http"):
        page.get_by_role("button", name="Check this site's copy").click()
        expect(status_element).to_contain_text("files match")


def test_pages_render_from_local_resources_without_javascript(browser, http_base_url):  # noqa: F811
    request_urls = []
    with browser.new_page(java_script_enabled=False) as page:
        page.on("request", lambda request: request_urls.append(request.url))
        page.goto(f"{http_base_url}worked-decision/index.html")
        expect(page.locator(".lead")).to_contain_text("A-03 beats B-01")
        expect(page.locator("svg:visible")).to_have_count(1)
        page.goto(f"{http_base_url}worked-decision/verify.html")
        expect(page.get_by_text("This check needs JavaScript")).to_be_visible()
    assert request_urls
    assert all(url.startswith(http_base_url) for url in request_urls)


@pytest.mark.parametrize(
    ("page_name", "colour_scheme", "viewport"),
    [
        ("index", "light", DESKTOP_VIEWPORT),
        ("tournament/index", "dark", PHONE_VIEWPORT),
        ("worked-decision/tasks/f07-t1", "dark", DESKTOP_VIEWPORT),
        ("workflow/tasks", "light", PHONE_VIEWPORT),
        ("workflow/verify", "light", DESKTOP_VIEWPORT),
        ("search", "dark", PHONE_VIEWPORT),
    ],
)
def test_page_has_no_serious_accessibility_violations(page, example_site, page_name, colour_scheme, viewport):
    page.emulate_media(color_scheme=colour_scheme)
    page.set_viewport_size(viewport)
    page.goto(f"{example_site.as_uri()}/{page_name}.html?q=winner")
    page.evaluate("document.querySelectorAll('details')[1]?.setAttribute('open', '')")
    serious_violations = [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
    assert serious_violations == []


def test_layout_has_no_overlapping_labels_or_overflowing_tables(page, example_site, tmp_path):
    long_candidates = [f"20250101_A-Long-Name_{'WM' * (index % 20)}_{index}" for index in range(26)]
    candidates = [*HOSTILE_STRINGS, *long_candidates]
    rng = random.Random(1)
    rows = []
    for candidate_index, candidate in enumerate(candidates):
        cost = 1.4**candidate_index / 20
        for task_index in range(5):
            score = round(rng.uniform(20, 100), 3)
            rows.append(
                (candidate, f"{LONG_NAME}-{task_index}", f"{LONG_NAME}{task_index // 2}", score, cost)
            )
    bundle = create_bundle_from_rows(
        tmp_path,
        rows,
        ("candidate", "task", "family", "score", "cost"),
        pair=[HOSTILE_STRINGS[0], max(long_candidates, key=len)],
    )
    large_site = api.build_site(bundle, out=tmp_path / "site")
    page_names = ("index", "candidates", "tasks", "differences", "operations")
    paths = [large_site / f"{page_name}.html" for page_name in page_names]
    for path in [*paths, example_site / "index.html", example_site / "tournament/index.html"]:
        page.goto(path.as_uri())
        for viewport in (DESKTOP_VIEWPORT, PHONE_VIEWPORT):
            page.set_viewport_size(viewport)
            assert page.evaluate(FIND_LAYOUT_ERRORS_SCRIPT) == [], (path.name, viewport)


def test_decision_and_gate_tables_fit_phone_viewport(page, example_site):
    page.set_viewport_size(PHONE_VIEWPORT)
    for page_name, table_name in (("index", "pair"), ("why", "gates")):
        page.goto(f"{example_site.as_uri()}/tournament/{page_name}.html")
        scroll_container = page.locator(f'.scroll:has([data-table="tournament/bug-fix.{table_name}"])')
        assert scroll_container.evaluate("node => node.scrollWidth <= node.clientWidth + 1"), table_name


def test_printed_interval_chart_breaks_between_rows(page, tmp_path):
    candidates = [f"agent-{index:02}" for index in range(97)]
    rows = [
        (candidate, f"t{task_index}", (7 * task_index + candidate_index) % 100)
        for candidate_index, candidate in enumerate(candidates)
        for task_index in range(3)
    ]
    site = api.build_site(create_bundle_from_rows(tmp_path, rows), out=tmp_path / "site")
    page.goto((site / "index.html").as_uri())
    page.emulate_media(media="print")
    strips = page.locator(".chart svg:visible")
    assert max(strip.bounding_box()["height"] for strip in strips.all()) < MAX_STRIP_HEIGHT
    labels = strips.locator("text").all_text_contents()
    assert sorted(label for label in labels if label in candidates) == candidates
