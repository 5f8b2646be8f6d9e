"""A bundle's rows as CSV, and its results as Markdown for a pull request."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.formats import format_identifier
from wmtpub.catalog.row_columns import build_row_columns
from wmtpub.core.analysis.companions import measures
from wmtpub.core.protocol.rows import Row
from wmtpub.presentation.blocks import encode_csv
from wmtpub.presentation.row_wording import ROW_WORDING
from wmtpub.presentation.sentences import ReadableResultsDict
from wmtpub.presentation.summary import build_summary_sections
from wmtpub.presentation.summary_section import SummarySection
from wmtpub.util.text import escape_unprintable

type _TitledColumn = tuple[str, Sequence[object]]

_TOKEN_CLASSES: Final = ("input", "cache_read", "cache_write", "output", "reasoning")
_MAX_COLUMNS_PER_KIND = 200  # the kinds are task attributes, measures and checks
_MAX_EXPANDED_ROWS = 12
_MAX_MARKDOWN_ROWS = 100  # a GitHub comment is limited to 65,536 characters

_MARKDOWN_SYNTAX = re.compile(
    r"""
    [\\`*\[\]<>|~&#$]             # a character that is special at any position
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore that is not between two alphanumeric characters
    | :(?=//) | (?<=www)\.        # the punctuation that starts an autolink
    | ^[-+=]                      # a bullet or a heading underline
    | (?<=\d)[.)](?=[ ])          # the marker of an ordered list item
    """,
    re.IGNORECASE | re.VERBOSE,
)
# GitHub resolves mentions, issue references and emoji after unescaping, so a word joiner disables them.
_GITHUB_REFERENCE = re.compile(r"@|#(?=\d)|(?<=GH)-(?=\d)|:(?=[\w+-]+:)", re.IGNORECASE)
_WORD_JOINER_ENTITY = "&#8288;"
_NUMERIC_CELL = re.compile(r"[-+./0-9]*")


def _iter_fixed_columns(bundle: BundleData, rows: Sequence[Row]) -> Iterator[_TitledColumn]:
    yield ROW_WORDING["task"], [row.slot.task for row in rows]
    yield ROW_WORDING["family"], [row.family for row in rows]
    yield "Role", [row.role for row in rows]
    for column in build_row_columns(bundle, rows):
        yield ROW_WORDING[column.key], column.cells
    yield "Tokens", [measures.get_variable(row, "tokens") for row in rows]
    for token_class in _TOKEN_CLASSES:
        title = f"{format_identifier(token_class).capitalize()} tokens"
        yield title, [row.usage.get(token_class) if row.usage else None for row in rows]


def _normalize_title(title: str) -> str:
    return title.lower().replace("_", " ")


def render_rows_csv(bundle: BundleData) -> bytes:
    """Return a CSV file of every row of `bundle`, with its tokens, task attributes, measures and checks."""
    tasks = bundle.tournament.tasks
    rows = sorted(bundle.tournament.rows, key=lambda row: row.slot)
    columns = list(_iter_fixed_columns(bundle, rows))
    used_titles = {_normalize_title(title) for title, _ in columns}

    def add_columns(kind: str, names: set[str], values_by_row: Sequence[Mapping[str, object]]) -> None:
        included_names = sorted(names)[:_MAX_COLUMNS_PER_KIND]
        for name in included_names:
            title = f"{kind} {name}" if _normalize_title(name) in used_titles else name
            columns.append((title, [values.get(name) for values in values_by_row]))
        used_titles.update(map(_normalize_title, included_names))

    attributes_by_task = {task_id: task.fields.get("attributes", {}) for task_id, task in tasks.items()}
    row_measures = [measures.get_measures(row) for row in rows]
    row_checks = [measures.get_checks(row) for row in rows]
    add_columns(
        "task",
        measures.collect_keys(attributes_by_task.values()),
        [attributes_by_task[row.slot.task] for row in rows],
    )
    add_columns("measure", measures.collect_keys(row_measures), row_measures)
    add_columns("check", measures.collect_keys(row_checks), row_checks)
    titles = [title for title, _ in columns]
    cells_by_column = [cells for _, cells in columns]
    return encode_csv(titles, zip(*cells_by_column, strict=True))


def _escape_markdown(text: str) -> str:
    escaped_text = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_unprintable(text).strip())
    return _GITHUB_REFERENCE.sub(rf"\g<0>{_WORD_JOINER_ENTITY}", escaped_text)


def _format_table_row(cells: Sequence[str]) -> str:
    escaped_cells = (cell if _NUMERIC_CELL.fullmatch(cell) else _escape_markdown(cell) for cell in cells)
    return f"| {' | '.join(escaped_cells)} |"


def _format_table(section: SummarySection) -> str:
    delimiter_row = "| :-- |" + " --: |" * (len(section.header) - 1)
    body_rows = map(_format_table_row, section.rows[:_MAX_MARKDOWN_ROWS])
    table = "\n".join([_format_table_row(section.header), delimiter_row, *body_rows])
    if len(section.rows) > _MAX_MARKDOWN_ROWS:
        table += f"\n\nThe table is truncated to {_MAX_MARKDOWN_ROWS} rows. `wmtpub analyze` shows every row."
    if len(section.rows) > _MAX_EXPANDED_ROWS:
        return f"<details><summary>{len(section.rows):,} rows</summary>\n\n{table}\n\n</details>"
    return table


def _iter_markdown_blocks(section: SummarySection) -> Iterator[str]:
    if section.rows:
        yield f"**{_escape_markdown(section.sentence)}**"
        yield _format_table(section)
    else:
        yield _escape_markdown(section.sentence)
    if section.remarks:
        yield "\n".join(f"- {_escape_markdown(remark)}" for remark in section.remarks)


def render_results_markdown(title: str, identity: str, results: ReadableResultsDict) -> str:
    """Return a Markdown summary of `results` under `title`, with the command that verifies `identity`."""
    blocks = [f"## {_escape_markdown(title)}"]
    for section in build_summary_sections(results):
        blocks += _iter_markdown_blocks(section)
    blocks.append(f"To check these results: `wmtpub verify BUNDLE --expect {identity}`")
    return "\n\n".join(blocks) + "\n"
