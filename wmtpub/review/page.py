"""Rendering of the review page as one self-contained HTML file."""

import base64
import hashlib
import json

from wmtpub.review.page_documents import PacketDocument
from wmtpub.util.resources import TEMPLATE_DIRECTORY

# The scripts are concatenated in this order into one module, so they share a scope.
_SCRIPT_NAMES = ("store.js", "patch.js", "form.js", "queue.js")


def _read_template(file_name: str) -> str:
    return (TEMPLATE_DIRECTORY / "review" / file_name).read_text("utf-8")


def _build_hash_source(content: str) -> str:
    """Return the Content Security Policy source expression that allows the inline `content`."""
    digest = hashlib.sha256(content.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


def render_review_page(packet: PacketDocument | None = None) -> str:
    """Return the page with `packet` embedded. If `packet` is None, the page fetches items from the server.

    Its Content Security Policy allows only its own script and style, and denies a packet all network access.
    """
    import jinja2

    style = _read_template("review.css")
    script = "\n".join(map(_read_template, _SCRIPT_NAMES))
    directives = [
        "default-src 'none'",
        "base-uri 'none'",
        "form-action 'none'",
        "img-src data:",
        f"style-src {_build_hash_source(style)}",
        f"script-src {_build_hash_source(script)}",
    ]
    if packet is None:
        directives.append("connect-src 'self'")
    # Escaping `<` stops a patch from closing the script element that contains the JSON.
    packet_json = json.dumps(packet, separators=(",", ":")).replace("<", "\\u003c")
    template = jinja2.Template(_read_template("review.html"))
    return str(template.render(policy="; ".join(directives), style=style, script=script, packet=packet_json))
