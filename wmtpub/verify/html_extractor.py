"""Extraction of the markers (elements with `data-value` or `data-table`) from HTML pages.

The standard HTML parsing algorithm takes quadratic time and memory on some pages, so this file runs as a
subprocess with limits on both. It imports nothing from wmtpub, which keeps its startup fast.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NESTED_MARKERS_SELECTOR = "[data-value] [data-value], [data-table] [data-table], [data-table] table"

type ExtractedValue = tuple[str, str]  # the name and the text
type ExtractedTable = tuple[str, list[list[str]]]  # the name and the rows of cell texts
type ExtractedPage = tuple[list[ExtractedValue], list[ExtractedTable]]


def extract_marked_values(
    page_paths: Sequence[Path], max_cpu_seconds: int, max_memory_bytes: int
) -> Iterator[ExtractedPage | None]:
    """Yield the values and tables of each of `page_paths`, or None for a page whose markers are nested.

    Stops before the first page at which the subprocess exceeds `max_cpu_seconds` or `max_memory_bytes`.
    """
    arguments = json.dumps([[str(path) for path in page_paths], max_cpu_seconds, max_memory_bytes])
    process = subprocess.run([sys.executable, "-P", __file__], input=arguments.encode(), capture_output=True)
    *complete_lines, _incomplete_line = process.stdout.split(b"\n")
    return map(json.loads, complete_lines)


def _get_attribute(node: LexborNode, name: str) -> str:
    """Return the attribute `name` of `node`, or an empty string if the attribute has no value."""
    value = node.attributes[name]
    return "" if value is None else value


def _parse_page(html: bytes) -> ExtractedPage | None:
    tree = LexborHTMLParser(html)
    if tree.css_first(_NESTED_MARKERS_SELECTOR):
        return None
    values = [(_get_attribute(node, "data-value"), node.text()) for node in tree.css("[data-value]")]
    tables = []
    for node in tree.css("[data-table]"):
        rows = [[cell.text() for cell in row.iter()] for row in node.css("tr")]
        tables.append((_get_attribute(node, "data-table"), rows))
    return values, tables


def _set_resource_limits(max_cpu_seconds: int, max_memory_bytes: int) -> None:
    import resource

    resource_limits = {
        resource.RLIMIT_CPU: max_cpu_seconds,
        resource.RLIMIT_DATA: max_memory_bytes,
        resource.RLIMIT_CORE: 0,
    }
    for resource_id, limit in resource_limits.items():
        with suppress(ValueError):  # a lower limit is already set
            resource.setrlimit(resource_id, (limit, limit))


def _main() -> None:
    page_paths, max_cpu_seconds, max_memory_bytes = json.load(sys.stdin)
    if os.name == "posix":
        _set_resource_limits(max_cpu_seconds, max_memory_bytes)
    for page_path in page_paths:
        print(json.dumps(_parse_page(Path(page_path).read_bytes())), flush=True)


if __name__ == "__main__":
    _main()
