"""Rendering of statements with templates."""

import pytest

from wmtpub.catalog.statements import VerdictTerm, build_statement
from wmtpub.presentation.wording import format_sentence, format_statement

SAMPLE_WORDING = {
    "list": "{names:, }{remainder}",
    "remainder": " and {count} more",
    "subject": "{subject} is first.",
}


def test_format_statement_joins_lists():
    assert (
        format_statement(build_statement("list", names=["a", "b"], remainder=None), SAMPLE_WORDING) == "a, b"
    )


def test_format_statement_inserts_nested_statements():
    remainder = build_statement("remainder", count="3")
    statement = build_statement("list", names=["{a}", "b"], remainder=remainder)
    assert format_statement(statement, SAMPLE_WORDING) == "{a}, b and 3 more"


def test_format_statement_omits_absent_clause():
    assert format_statement(build_statement("list", names=["a"], remainder=None), SAMPLE_WORDING) == "a"


def test_format_statement_raises_for_key_without_template():
    with pytest.raises(KeyError, match="no template for the key mean"):
        format_statement(build_statement("mean"), SAMPLE_WORDING)


@pytest.mark.parametrize(
    ("subject", "expected_text"), [("gpt", "gpt is first."), (VerdictTerm("cost"), "Cost is first.")]
)
def test_format_sentence_capitalizes_everything_except_names(subject, expected_text):
    assert format_sentence(build_statement("subject", subject=subject), SAMPLE_WORDING) == expected_text
