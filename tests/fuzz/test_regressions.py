"""Regression tests for the bugs that fuzzing exposed, and for similar ones."""

import base64
import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.fuzz.samples import JSON_SAMPLES
from tests.support.imports import collect_import_problems, write_file
from wmtpub import limits
from wmtpub.bundle import signatures
from wmtpub.errors import EvidenceError, Location


def test_import_rejects_huge_repetition_count_before_creating_rows(tmp_path):
    for relative_path, document in JSON_SAMPLES["harbor"].items():
        write_file(tmp_path / relative_path, document | {"n_attempts": 10**15})
    assert collect_import_problems(tmp_path)[0].code == "file.too-large"


def test_import_applies_cell_limit_to_rows_with_distinct_keys(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_CELLS", 1000)
    rows = [{"candidate": "a", "task": f"t{index}", "score": 50, f"k{index}": 1} for index in range(40)]
    table_path = write_file(tmp_path / "r.jsonl", "\n".join(map(json.dumps, rows)))
    assert collect_import_problems(table_path)[0].code == "file.too-large"


def test_verify_signature_rejects_key_with_compressed_point():
    private_key = ec.derive_private_key(7, ec.SECP256R1())
    header, *body_lines, footer = signatures.sign_message(b"", private_key).splitlines()
    # The point is a string of 65 bytes, whose first byte is 4 if uncompressed and 2 if compressed.
    blob = base64.b64decode(b"".join(body_lines)).replace(b"\0\0\0A\4", b"\0\0\0A\2")
    with pytest.raises(EvidenceError, match="cannot be read"):
        signatures.verify_signature(
            b"", b"\n".join([header, base64.b64encode(blob), footer]), Location("sig")
        )
