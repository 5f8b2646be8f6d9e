"""Normalization of unified diffs, so that their format does not identify the tool that wrote them (§14.5)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wmtpub import limits
from wmtpub.util.text import escape_unprintable

type DiffLineKind = Literal["file", "note", "gap", " ", "+", "-"]

TRUNCATION_NOTICE = "The rest of the patch is too long to show."

_HUNK_HEADER = re.compile(
    r"@@ -(?P<old_start>\d{1,9})(?:,(?P<old_count>\d{1,9}))?"
    r" \+(?P<new_start>\d{1,9})(?:,(?P<new_count>\d{1,9}))? @@"
)
_GIT_HEADER = re.compile(r'diff --git ("?)a/(.+?)\1 ("?)b/(?P<new_path>.+)\3')
_EXTENDED_HEADER = re.compile(
    r"(new|deleted) file mode .*|(old|new) mode .*|(rename|copy) from .*"
    r"|(?P<binary>GIT binary|Binary files).*"
)
_HUNK_LINE_PREFIXES = (" ", "+", "-", "\\")  # a backslash starts "No newline at end of file"
_DEFAULT_FILE_MODE = re.compile(r"(?<=file) mode 100644")


class DiffLine(NamedTuple):
    """One line of a normalized diff. A line number is 0 if the line is absent from that version of the file.

    `kind` is a file heading, a note, a gap between hunks, or the prefix of a line in a hunk.
    """

    kind: DiffLineKind
    text: str
    old_line_number: int = 0
    new_line_number: int = 0


@dataclass
class _FileDiff:
    path: str
    lines: list[DiffLine] = field(default_factory=list)


def escape_control_characters(text: str) -> str:
    """Escape the control and bidirectional characters of `text`, which can obfuscate code. Tabs are kept."""
    return text if text.isprintable() else "\t".join(map(escape_unprintable, text.split("\t")))


def _parse_header_path(header: str) -> str:
    """Return the path in a `---` or `+++` `header`, or "" for /dev/null."""
    _marker, _, description = header.partition(" ")
    quoted_path, _, _timestamp = description.partition("\t")
    path = quoted_path.strip('"')
    return "" if path == "/dev/null" else re.sub(r"^[ab]/", "", path)


def _parse_hunk(header: re.Match[str], lines: Iterator[str]) -> Iterator[DiffLine]:
    """Consume as many `lines` as `header` declares, so that a hunk's content is never parsed as a header."""
    header_fields = header.groupdict(default="1")  # a header omits a count of 1
    old_line_number = int(header_fields["old_start"])
    old_count = int(header_fields["old_count"])
    new_line_number = int(header_fields["new_start"])
    new_count = int(header_fields["new_count"])
    old_end = old_line_number + old_count
    new_end = new_line_number + new_count
    while old_line_number < old_end or new_line_number < new_end:
        line = next(lines, None)
        if line is None or (line and not line.startswith(_HUNK_LINE_PREFIXES)):
            actual_old_count = old_count - (old_end - old_line_number)
            actual_new_count = new_count - (new_end - new_line_number)
            raise ValueError(
                f"the hunk `{header.group()}` has fewer lines than its header declares: "
                f"expected {old_count} old and {new_count} new, got {actual_old_count} and {actual_new_count}"
            )
        prefix, text = line[:1], line[1:]
        match prefix:
            case "+":
                yield DiffLine("+", text, new_line_number=new_line_number)
                new_line_number += 1
            case "-":
                yield DiffLine("-", text, old_line_number=old_line_number)
                old_line_number += 1
            case " " | "":  # editors strip the space of an empty context line
                yield DiffLine(" ", text, old_line_number, new_line_number)
                old_line_number += 1
                new_line_number += 1


def _parse_files(text: str) -> list[_FileDiff]:
    """Return the files in the diff `text`, in their order of appearance."""
    file_diffs: list[_FileDiff] = []
    current_file = None
    lines = iter(text.removesuffix("\n").split("\n"))
    old_path = ""
    has_git_header = False
    for line in lines:
        if git_header := _GIT_HEADER.fullmatch(line):
            current_file = _FileDiff(git_header["new_path"])
            file_diffs.append(current_file)
            has_git_header = True
        elif line.startswith("--- "):
            old_path = _parse_header_path(line)
        elif line.startswith("+++ "):
            path = _parse_header_path(line) or old_path
            if current_file and has_git_header:
                current_file.path = path
            else:
                current_file = _FileDiff(path)
                file_diffs.append(current_file)
            has_git_header = False
        elif current_file is None:
            continue
        elif hunk_header := _HUNK_HEADER.match(line):
            follows_hunk = current_file.lines and current_file.lines[-1].kind in (" ", "+", "-")
            if follows_hunk:
                current_file.lines.append(DiffLine("gap", ""))
            current_file.lines.extend(_parse_hunk(hunk_header, lines))
        elif extended_header := _EXTENDED_HEADER.fullmatch(line):
            note = "binary content" if extended_header["binary"] else _DEFAULT_FILE_MODE.sub("", line)
            current_file.lines.append(DiffLine("note", note))
    return file_diffs


def parse_diff(text: str) -> list[DiffLine]:
    """Parse the unified diff `text`, sorting files by path and dropping blob ids, dates and hunk headings.

    A diff that exceeds the review limits ends with `TRUNCATION_NOTICE`. Raises `ValueError` if a hunk is
    incomplete.
    """
    all_lines = []
    for file_diff in sorted(_parse_files(text), key=lambda file_diff: file_diff.path):
        all_lines += [DiffLine("file", file_diff.path), *file_diff.lines]
    lines = []
    character_count = 0
    for line in all_lines[: limits.MAX_REVIEW_LINES]:
        character_count += len(line.text)
        if character_count > limits.MAX_REVIEW_CHARACTERS:
            break
        lines.append(line._replace(text=escape_control_characters(line.text.removesuffix("\r"))))
    if len(lines) < len(all_lines):
        lines.append(DiffLine("note", TRUNCATION_NOTICE))
    return lines
