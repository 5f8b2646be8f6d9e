"""RFC 3161 time stamps of a freeze: requested once from a time stamp authority, and verified offline."""

import base64
from datetime import datetime
from pathlib import Path

from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    PKIStatus,
    TimestampRequestBuilder,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from wmtpub import limits
from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.model.record import LEDGER_PATH
from wmtpub.util.text import format_short_digest

TIMESTAMP_REQUEST_FAILED = ProblemCode(
    "timestamp.request", "Check the authority's URL, and try again. Nothing was recorded.", "5.3"
)
INVALID_ROOT_CERTIFICATES = ProblemCode(
    "timestamp.roots", "Pass the authority's root certificate as a PEM file.", "5.3"
)
INVALID_TIMESTAMP = ProblemCode(
    "timestamp.invalid",
    "Check that the root certificates belong to the authors' time stamp authority.",
    "5.3",
)

_REQUEST_TIMEOUT_SECONDS = 30
_MAX_REASON_LENGTH = 200
_MAX_RESPONSE_BYTES = limits.MIB


def request_timestamp(message: bytes, url: str) -> str:
    """Request a time stamp of `message` from the authority at `url`, and return its response in base64.

    Only the SHA-256 of `message` is sent. Raises `InputError` if the request fails or is rejected.
    """
    import http.client
    import urllib.request

    query = TimestampRequestBuilder().data(message).hash_algorithm(HashAlgorithm.SHA256).build()
    try:
        if not url.startswith(("https://", "http://")):
            raise ValueError("expected an http or https URL")
        request = urllib.request.Request(
            url, query.as_bytes(), {"Content-Type": "application/timestamp-query"}
        )
        with urllib.request.urlopen(request, timeout=_REQUEST_TIMEOUT_SECONDS) as http_response:
            body = http_response.read(_MAX_RESPONSE_BYTES)
        response = decode_timestamp_response(body)
        if response.status != PKIStatus.GRANTED:
            raise ValueError(f"the authority rejected the request: {' '.join(response.status_string)}")
        token = response.tst_info
        if token.message_imprint.message != query.message_imprint.message or token.nonce != query.nonce:
            raise ValueError("the response's digest or nonce does not match the request")
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = f"no time stamp was received: {error}"
        raise InputError(TIMESTAMP_REQUEST_FAILED.create_problem(Location(url), cause)) from error
    return base64.b64encode(body).decode()


def verify_timestamp(freeze_digest: str, response_base64: str, roots_path: Path) -> datetime:
    """Return the time at which `response_base64` attests `freeze_digest`.

    Raises `EvidenceError` unless its signer chains to a certificate in the PEM file at `roots_path`, and
    `InputError` if that file has no certificate.
    """
    try:
        root_certificates = x509.load_pem_x509_certificates(roots_path.read_bytes())
    except ValueError as error:
        cause = "the file contains no PEM certificate"
        raise InputError(
            INVALID_ROOT_CERTIFICATES.create_problem(Location(str(roots_path)), cause)
        ) from error
    try:
        response = decode_timestamp_response(base64.b64decode(response_base64, validate=True))
        VerifierBuilder(roots=root_certificates).build().verify(response, bytes.fromhex(freeze_digest))
    except (ValueError, VerificationError) as error:
        reason = str(error)[:_MAX_REASON_LENGTH]
        cause = f"invalid time stamp for freeze {format_short_digest(freeze_digest)}: {reason}"
        raise EvidenceError(INVALID_TIMESTAMP.create_problem(Location(LEDGER_PATH), cause)) from error
    return response.tst_info.gen_time
