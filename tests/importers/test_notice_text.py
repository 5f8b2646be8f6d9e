"""Rendering of notices, and comparison of their facts."""

import ast
from pathlib import Path

import pytest

from wmtpub import importers
from wmtpub.importers.notice_text import NoticeText, build_count_template, build_list_template
from wmtpub.util.text import format_count_with_noun, format_truncated_list

NOTICE = NoticeText.from_message(
    t"{build_count_template(3, 'row')} had {build_count_template(1200, 'rerun')} of {'gpt-4'}."
)


@pytest.mark.parametrize("count", [0, 1, 1234])
def test_count_template_renders_like_the_formatter_with_only_the_count_as_fact(count):
    notice = NoticeText.from_message(build_count_template(count, "further attempt"))
    assert notice.text == format_count_with_noun(count, "further attempt")
    assert notice.facts == (f"{count:,}",)


@pytest.mark.parametrize(("items", "facts"), [("", ()), ("ab", ("a", "b")), ("abcde", ("a", "b", "3"))])
def test_list_template_renders_like_the_formatter_with_items_and_remainder_as_facts(items, facts):
    notice = NoticeText.from_message(build_list_template(items, 2))
    assert notice.text == format_truncated_list(items, 2)
    assert notice.facts == facts


@pytest.mark.parametrize(
    "stored_text", [NOTICE.text, "In 3 assignments, 1,200 more runs used gpt-4.", "(3; 1,200; `gpt-4`)"]
)
def test_reworded_notice_has_the_same_facts(stored_text):
    assert NOTICE.has_same_facts(stored_text)


@pytest.mark.parametrize(
    ("original_text", "forged_text"),
    [
        ("3", "4"),
        ("3", "13"),
        ("3", "30"),
        ("3", "3.5"),
        ("3", "0.3"),
        ("3", "-3"),
        ("3", "3,000"),
        ("3", "some"),
        ("3", "3 000"),
        ("3", "3\N{NARROW NO-BREAK SPACE}000"),
        ("3 rows", "0 rows (rule 3)"),
        ("3 rows", "\N{FULLWIDTH DIGIT ZERO} rows (rule 3)"),
        ("3 rows", "\N{CIRCLED DIGIT ZERO} rows (rule 3)"),
        ("3 rows", "3 of 3 rows"),
        ("3 rows had 1,200", "1,200 assignments had 3"),
        ("1,200", "1,200,000"),
        ("gpt-4", "gpt-4-turbo"),
        ("gpt-4", "other/gpt-4"),
        ("3 rows had 1,200", "1,200 rows had 3"),
    ],
)
def test_notice_with_a_changed_value_has_other_facts(original_text, forged_text):
    assert not NOTICE.has_same_facts(NOTICE.text.replace(original_text, forged_text))


def test_repeated_fact_must_occur_each_time():
    notice = NoticeText.from_message(t"{2} rows had {2} retries.")
    assert not notice.has_same_facts("2 rows had 9 retries.")


def test_plain_string_has_no_facts():
    assert NoticeText.from_message("3 rows were retried.").has_same_facts("Any other text.")


def test_rewording_of_a_template_without_values_must_not_add_a_number():
    notice = NoticeText.from_message(t"Results were pooled.")
    assert notice.has_same_facts("The results are pooled.")
    assert not notice.has_same_facts("0 results were pooled.")


def test_number_in_the_wording_is_a_fact():
    notice = NoticeText.from_message(t"Rule 7 skipped {2} rows.")
    assert notice.has_same_facts("Under rule 7, 2 rows were skipped.")
    assert not notice.has_same_facts("Under rule 8, 2 rows were skipped.")


def test_no_built_in_notice_is_a_plain_string():
    message_count = 0
    for path in Path(importers.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        values_by_name = {
            ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)
        }
        for node in nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".add_notice"):
                _, message_argument, *_ = node.args
                message = values_by_name.get(ast.unparse(message_argument), message_argument)
                assert isinstance(message, ast.TemplateStr), f"{path.name}:{node.lineno}"
                message_count += 1
    assert message_count
