"""Escaping of text for Typst, and reproducible compilation that uses neither system fonts nor the clock."""

import re
import shutil
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import typst

from wmtpub.errors import InputError, Location, ProblemCode

TYPESETTING_FAILED = ProblemCode("paper.typeset", "Check the images and fonts in the site directory.")

# PDF/A is an archival format. It also rejects a missing glyph, which plain PDF would print as an empty box.
_ARCHIVAL_PDF_STANDARD: typst.PDFStandard = "a-2b"
# Includes the preceding ASCII character, which may be the base of a combining mark.
_NON_ASCII_RUN_PATTERN = re.compile(r"[ -~]?[^ -~\n\t]+")
_ALLOWED_FORMAT_CHARACTERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}\N{SOFT HYPHEN}"
# The last character of each match needs a backslash.
_MARKUP_PATTERN = re.compile(r"[\\#$*_`<>@\[\]~]|/(?=[/*])|/$|-(?=[-?\d])|-$|\.(?=\.)|^ ?[-+=/]|^ ?\d*\.")
_DEFAULT_DATE = "1970-01-01"


def _is_allowed_character(character: str) -> bool:
    return (
        character.isprintable()
        or character in _ALLOWED_FORMAT_CHARACTERS
        or unicodedata.category(character) == "Zs"
    )


def _split_clusters(text: str) -> list[str]:
    """Split `text` into base characters, each with its combining marks."""
    clusters: list[str] = []
    for character in text:
        if clusters and unicodedata.category(character).startswith("M"):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _escape_last_character(match: re.Match[str]) -> str:
    text = match.group()
    prefix, last_character = text[:-1], text[-1]
    return f"{prefix}\\{last_character}"


def _format_code_points(cluster: str) -> str:
    return "".join(
        character if " " <= character <= "~" else f"[U+{ord(character):04X}]" for character in cluster
    )


class Typesetter:
    """A Typst compiler whose root is `source_directory`. `date` is the ISO date of the PDFs, if any."""

    def __init__(self, source_directory: Path, date: str | None) -> None:
        self.source_directory = source_directory
        self.date = date
        self.missing_characters: set[str] = set()
        self._fonts = typst.Fonts(include_system_fonts=False, font_paths=[str(source_directory / "fonts")])
        self._compiler = typst.Compiler(
            root=source_directory, font_paths=self._fonts, ignore_system_fonts=True
        )
        self._replacements_by_cluster: dict[str, str] = {}

    def replace_missing_glyphs(self, text: str) -> str:
        """Replace each character of `text` that no font covers with its code point, and record it."""
        return _NON_ASCII_RUN_PATTERN.sub(
            lambda match: "".join(map(self._replace_cluster, _split_clusters(match.group()))),
            unicodedata.normalize("NFC", text),
        )

    def format_string_literal(self, text: str | None) -> str:
        """Format `text` as a Typst string literal, or as `none`."""
        if text is None:
            return "none"
        escaped_text = re.sub(r'["\\]', r"\\\g<0>", self.replace_missing_glyphs(text)).replace("\n", "\\n")
        return f'"{escaped_text}"'

    def escape_markup(self, text: str) -> str:
        """Escape `text` as one line of Typst markup. Escapes are minimal, so that the source is editable."""
        line = self.replace_missing_glyphs(re.sub(r"[ \t\r\n]+", " ", text))
        return _MARKUP_PATTERN.sub(_escape_last_character, line)

    def add_image(self, file_name: str, image_path: Path) -> str:
        """Copy `image_path` into the source as `file_name`, and return a string literal of the copy's path.

        Raises `InputError` if Typst cannot render the image.
        """
        relative_path = f"pictures/{file_name}"
        destination_path = self.source_directory / relative_path
        destination_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(image_path, destination_path)
        path_literal = self.format_string_literal(relative_path)
        self._compile_or_raise(f"#image({path_literal})".encode(), Location(str(image_path)))
        return path_literal

    def compile_document(self, name: str, source: str) -> bytes:
        """Save `source` as `name`.typ, and return its PDF. Raise `InputError` if it does not compile."""
        path = self.source_directory / f"{name}.typ"
        path.write_bytes(source.encode())
        return self._compile_or_raise(path, Location(f"{name}.pdf"))

    def _can_render_cluster(self, cluster: str) -> bool:
        if not all(_is_allowed_character(character) for character in cluster):
            return False
        escape_sequences = "".join(f"\\u{{{ord(character):x}}}" for character in cluster)
        try:
            self._compile_pdf(f'#"{escape_sequences}"'.encode(), is_archival=True)
        except typst.TypstError, ValueError:
            return False
        return True

    def _replace_cluster(self, cluster: str) -> str:
        if cluster not in self._replacements_by_cluster:
            if self._can_render_cluster(cluster):
                self._replacements_by_cluster[cluster] = cluster
            else:
                self._replacements_by_cluster[cluster] = _format_code_points(cluster)
                self.missing_characters.update(
                    character for character in cluster if character.isprintable() and not character.isascii()
                )
        return self._replacements_by_cluster[cluster]

    def _compile_pdf[Source: (bytes, Path)](self, source: Source, is_archival: bool) -> bytes:
        timestamp = datetime.fromisoformat(self.date or _DEFAULT_DATE).replace(tzinfo=UTC)
        pdf = self._compiler.compile(
            source,
            root=self.source_directory,
            pdf_standards=[_ARCHIVAL_PDF_STANDARD] if is_archival else [],
            timestamp=timestamp,
        )
        assert isinstance(pdf, bytes)
        return pdf

    def _compile_or_raise[Source: (bytes, Path)](self, source: Source, location: Location) -> bytes:
        try:
            return self._compile_pdf(source, is_archival=self.date is not None)  # PDF/A requires a date
        except typst.TypstError as error:
            raise InputError(TYPESETTING_FAILED.create_problem(location, error.message)) from None
