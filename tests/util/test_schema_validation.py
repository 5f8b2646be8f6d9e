import pytest

from wmtpub.bundle.schemas import CASE_SCHEMA, PLAN_SCHEMA
from wmtpub.errors import EvidenceError, InputError, Location
from wmtpub.util.schema_validation import iter_schema_problems, parse_strict_json, validate_document

LOCATION = Location("document.json")


def test_iter_schema_problems_summarizes_errors_of_large_document():
    (problem,) = iter_schema_problems(PLAN_SCHEMA, {"controls": [1] * 60_000}, LOCATION)
    assert "errors are listed only for documents of at most 50,000 values" in problem.cause


def test_parse_strict_json_rejects_too_many_values():
    with pytest.raises(ValueError, match="too many JSON values"):
        parse_strict_json(b"[" + b"{}," * 6_000_000 + b"{}]")


def test_validate_document_returns_valid_document():
    document = {}
    assert validate_document(CASE_SCHEMA, document, LOCATION) is document


@pytest.mark.parametrize("error_type", [InputError, EvidenceError])
def test_validate_document_raises_given_error_type(error_type):
    with pytest.raises(error_type, match=r"document\.json.*schema\.mismatch"):
        validate_document(PLAN_SCHEMA, [], LOCATION, error_type)
