"""Helpers that create small bundles, and inspect the sites that are built from them."""

import csv
import posixpath
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from wmtpub import api

FORMULA_STRING = "=cmd|' /C calc'!A0"  # a spreadsheet would evaluate it
HOSTILE_STRINGS = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    FORMULA_STRING,
    "{{ 7*7 }} *bold* [a](b) &amp;",
    "../../outside",
    "模型-甲",
]


def create_bundle_from_rows(directory, rows, header=("candidate", "task", "score"), **import_options):
    """Import a CSV file of `header` and `rows` with `import_options`. Return the bundle, in `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "results.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])
    return api.import_results(directory / "results.csv", directory / "bundle", **import_options).path


def create_small_bundle(directory):
    """Create a bundle in `directory`, in which alpha's mean is 70 and beta's is 55."""
    # Four families are too few for the calibration's simulation, so the import is fast.
    scores_by_candidate = {"alpha": (90, 80, 60, 50), "beta": (70, 80, 30, 40)}
    rows = [
        (candidate, f"t{task_number}", score)
        for candidate, scores in scores_by_candidate.items()
        for task_number, score in enumerate(scores, 1)
    ]
    return create_bundle_from_rows(directory, rows)


def parse_html_page(path):
    """Parse the HTML file at `path`."""
    return LexborHTMLParser(path.read_bytes())


def _iter_links(page):
    for node in page.css("[href], [src]"):
        yield node.tag, node.attributes.get("href") or node.attributes["src"]


def find_broken_links(site_directory):
    """List the duplicate ids, the external resources, and the dangling links in `site_directory`."""
    file_names = {
        path.relative_to(site_directory).as_posix() for path in site_directory.rglob("*") if path.is_file()
    }
    pages_by_name = {
        name: parse_html_page(site_directory / name) for name in file_names if name.endswith(".html")
    }
    ids_by_page = {
        name: [node.attributes["id"] for node in page.css("[id]")] for name, page in pages_by_name.items()
    }
    errors = [
        f"{name} has a duplicate id"
        for name, element_ids in ids_by_page.items()
        if len(element_ids) != len(set(element_ids))
    ]
    for page_name, page in pages_by_name.items():
        for tag, url in set(_iter_links(page)):
            url_parts = urlsplit(url)
            if url_parts.scheme == "data" or (url_parts.scheme and tag == "a"):
                continue
            target_path = page_name
            if url_parts.path:
                target_path = posixpath.normpath(
                    posixpath.join(posixpath.dirname(page_name), unquote(url_parts.path))
                )
            has_valid_anchor = not url_parts.fragment or url_parts.fragment in ids_by_page.get(
                target_path, ()
            )
            if url_parts.netloc or target_path not in file_names or not has_valid_anchor:
                errors.append(f"{page_name} -> {url}")
    return errors
