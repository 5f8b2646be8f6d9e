"""The licences of an edition. wmtpub never applies a default licence."""

from pathlib import Path
from urllib.parse import quote

from wmtpub.publish import layout
from wmtpub.publish.publication import Publication

# The SPDX ids that Citation File Format 1.2.0 accepts and that are common for text and data.
CFF_LICENCE_IDS = {
    *(f"CC-BY{terms_suffix}-4.0" for terms_suffix in ("", "-SA", "-ND", "-NC", "-NC-SA", "-NC-ND")),
    *("CC0-1.0", "ODbL-1.0", "ODC-By-1.0", "PDDL-1.0", "CDLA-Permissive-1.0", "CDLA-Sharing-1.0"),
    *("MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "MPL-2.0"),
}
_SCOPE_LABELS = {"text": "Text and figures", "data": "Bundles and tables", "code": "Code and patches"}


def get_licence_url(licence_id: str) -> str:
    """Return the URL of the SPDX page for `licence_id`."""
    return f"https://spdx.org/licenses/{quote(licence_id)}.html"


def format_licence_statements(edition: Publication) -> list[str]:
    """Return a sentence for each licence of `edition`, or a sentence stating that no licence is declared."""
    statements = []
    for scope, label in _SCOPE_LABELS.items():
        if licence_id := edition.licences.get(scope):
            statements.append(f"{label}: {licence_id} ({get_licence_url(licence_id)}).")
    return statements or ["The authors declare no licence, so they keep all rights."]


def list_licence_files(edition: Publication) -> dict[str, Path]:
    """Return the licence texts in the `LICENSES/` directory of `edition` (the REUSE convention), by path."""
    return layout.list_site_files(edition.source_directory, "LICENSES")


def format_licence_notice(edition: Publication) -> str:
    """Format the content of LICENSE.txt for `edition`."""
    paragraphs = [
        f"{edition.title}, version {edition.version}",
        "\n".join(format_licence_statements(edition)),
        "Results and files that came from others keep the licences of their sources.",
    ]
    return "\n\n".join(paragraphs) + "\n"
