import base64
import subprocess
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from tests.support.timestamp_authority import (
    create_timestamp_authority,
    create_timestamp_response,
    serve_post_requests,
)
from wmtpub.bundle.timestamps import request_timestamp, verify_timestamp
from wmtpub.errors import EvidenceError, InputError
from wmtpub.util.digests import compute_sha256

FREEZE_LINE = b'{"type":"freeze"}'
FREEZE_DIGEST = compute_sha256(FREEZE_LINE)

# Responses in base64 that have a status and no token.
REJECTED_RESPONSE = "MAUwAwIBAg=="
GRANTED_RESPONSE_WITHOUT_TOKEN = "MAUwAwIBAA=="
UNKNOWN_STATUS_RESPONSE = "MAUwAwIBCQ=="


@pytest.fixture(scope="module")
def root_path(tmp_path_factory):
    return create_timestamp_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def response(root_path):
    with serve_post_requests(partial(create_timestamp_response, root_path.parent)) as url:
        return request_timestamp(FREEZE_LINE, url)


def encode_generalized_time(time):
    return time.strftime("%Y%m%d%H%M%SZ").encode()


def test_verify_timestamp_returns_time_of_response_that_openssl_accepts(root_path, response, tmp_path):
    attested_at = verify_timestamp(FREEZE_DIGEST, response, root_path)
    assert abs(attested_at - datetime.now(UTC)) < timedelta(minutes=5)

    response_path = tmp_path / "response"
    response_path.write_bytes(base64.b64decode(response))
    command = [
        "openssl",
        "ts",
        "-verify",
        "-digest",
        FREEZE_DIGEST,
        "-in",
        response_path,
        "-CAfile",
        root_path,
    ]
    assert b"OK" in subprocess.run(command, capture_output=True, check=True).stdout


def test_verify_timestamp_rejects_other_digest(root_path, response):
    with pytest.raises(EvidenceError, match="Mismatch"):
        verify_timestamp(compute_sha256(b"other"), response, root_path)


def test_verify_timestamp_rejects_untrusted_authority(response, tmp_path):
    with pytest.raises(EvidenceError, match="certificate"):
        verify_timestamp(FREEZE_DIGEST, response, create_timestamp_authority(tmp_path))


def test_verify_timestamp_rejects_modified_time(root_path, response):
    attested_at = verify_timestamp(FREEZE_DIGEST, response, root_path)
    original_bytes = base64.b64decode(response)
    forged_bytes = original_bytes.replace(
        encode_generalized_time(attested_at), encode_generalized_time(attested_at + timedelta(seconds=1)), 1
    )
    assert forged_bytes != original_bytes
    with pytest.raises(EvidenceError):
        verify_timestamp(FREEZE_DIGEST, base64.b64encode(forged_bytes).decode(), root_path)


@pytest.mark.parametrize(
    "invalid_response",
    ["", "not base64", "AAAA", REJECTED_RESPONSE, GRANTED_RESPONSE_WITHOUT_TOKEN, UNKNOWN_STATUS_RESPONSE],
)
def test_verify_timestamp_rejects_response_without_token(root_path, invalid_response):
    with pytest.raises(EvidenceError, match=r"timestamp\.invalid"):
        verify_timestamp(FREEZE_DIGEST, invalid_response, root_path)


def test_verify_timestamp_rejects_roots_file_without_certificate(response, root_path):
    with pytest.raises(InputError, match=r"timestamp\.roots"):
        verify_timestamp(FREEZE_DIGEST, response, root_path.with_suffix(".key"))


def test_request_timestamp_rejects_malformed_rejected_and_replayed_responses(response):
    for body in (b"<html>", base64.b64decode(REJECTED_RESPONSE), base64.b64decode(response)):
        with (
            serve_post_requests(lambda _, body=body: body) as url,
            pytest.raises(InputError, match="no time stamp"),
        ):
            request_timestamp(FREEZE_LINE, url)


def test_request_timestamp_rejects_non_http_url():
    with pytest.raises(InputError, match="expected an http or https URL"):
        request_timestamp(FREEZE_LINE, "authority.tsr")
