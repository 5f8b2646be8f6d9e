"""SHA-256 digests of bytes and of small JSON documents."""

import hashlib
from typing import cast

import rfc8785

from wmtpub.util.json_types import JsonValue


def compute_sha256(data: bytes) -> str:
    """Return the SHA-256 of `data` in lower-case hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def encode_canonical_json(document: object) -> bytes:
    """Encode the JSON value `document` by RFC 8785, which is too slow for large documents."""
    return rfc8785.dumps(cast(JsonValue, document))
