"""Terminal output. Results are written to standard output, and diagnostics to standard error."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import click

from wmtpub.errors import InputError, Location, Problem, ProblemCode, WmtpubError
from wmtpub.util.text import escape_unprintable

FILE_SYSTEM_FAILURE = ProblemCode(
    "file.system", "Check the path, its permissions and the free space on its disk."
)

_MAX_PROBLEMS_PER_CODE = 5


def print_stdout(text: str = "") -> None:
    """Print `text` to standard output, with control characters escaped."""
    click.echo(escape_unprintable(text))


def print_stderr(text: str = "") -> None:
    """Print `text` to standard error, with control characters escaped."""
    click.echo(escape_unprintable(text), err=True)


def print_json(document: Mapping[str, object]) -> None:
    """Print `document` to standard output as indented JSON."""
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1) -> None:
    """Print `header` and `rows` as a table, right-aligned after the first `text_column_count` columns.

    No cell is truncated, so that names can be copied.
    """
    from rich.cells import cell_len

    cells = [[escape_unprintable(cell) for cell in row] for row in (header, *rows)]
    column_widths = [max(cell_len(cell) for cell in column) for column in zip(*cells, strict=True)]
    for row_index, row in enumerate(cells):
        padded_cells = [
            cell + " " * (width - cell_len(cell)) if index < text_column_count else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, column_widths, strict=True))
        ]
        line = "  ".join(padded_cells).rstrip()
        is_header = row_index == 0
        click.secho(line, bold=True if is_header else None)


def format_problem_lines(problems: Iterable[Problem]) -> Iterator[str]:
    """Yield lines for `problems`, grouped by code and limited to `_MAX_PROBLEMS_PER_CODE`."""
    problems_by_code: defaultdict[str, list[Problem]] = defaultdict(list)
    for problem in problems:
        problems_by_code[problem.code].append(problem)
    for code, code_problems in problems_by_code.items():
        first_problem = code_problems[0]  # problems with one code share their section and remedy
        section = first_problem.section
        yield f"error {code} (§{section})" if section else f"error {code}"
        for problem in code_problems[:_MAX_PROBLEMS_PER_CODE]:
            yield f"  {problem.place}: {problem.cause}"
        if len(code_problems) > _MAX_PROBLEMS_PER_CODE:
            yield f"  and {len(code_problems) - _MAX_PROBLEMS_PER_CODE:,} more"
        yield f"  remedy: {first_problem.remedy}"


def report_failure(error: WmtpubError | OSError) -> int:
    """Print the problems of `error` to standard error, and return its exit code."""
    if isinstance(error, OSError):
        location = Location(str(error.filename or "output"))
        error = InputError(FILE_SYSTEM_FAILURE.create_problem(location, error.strerror or str(error)))
    for line in format_problem_lines(error.problems):
        print_stderr(line)
    return error.exit_code
