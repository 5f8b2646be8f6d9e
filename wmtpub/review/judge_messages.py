"""The request that a model judge receives, and the parsing of the provider's reply."""

import json
import re
from dataclasses import dataclass

from wmtpub.model.common import UsageDict
from wmtpub.model.user_files import AnswerDict, StudyRouteDict
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.runner.broker import provider_api
from wmtpub.study.review_settings import JudgeDefinition
from wmtpub.util.json_types import JsonValue
from wmtpub.util.schema_validation import parse_strict_json

_ANTHROPIC_MAX_TOKENS = 16_000  # the Anthropic API requires `max_tokens`
_CODE_FENCE = re.compile(r"\s*```(?:json)?\n(?P<content>.*)\n```\s*", re.DOTALL)
_LINE_PREFIXES = {"file": "FILE ", "note": "NOTE ", "gap": "..."}


@dataclass(frozen=True)
class JudgeResponse:
    """A judge's valid `answer`, or the reason that its reply is `unusable`. The fields are JSON keys."""

    answer: AnswerDict | None = None
    unusable: str | None = None
    text: str = ""
    usage: UsageDict | None = None
    seconds: float | None = None


def serialize_package(package: ReviewPackage) -> str:
    """Serialize `package` as JSON.

    Escaping stops its content from ending a string, starting a line or forming a model's control token.
    """
    numbered_diff = [
        f"{line_number} {_LINE_PREFIXES.get(line.kind, line.kind)}{line.text}"
        for line_number, line in enumerate(package.diff, 1)
    ]
    source_lines = {path: text.split("\n") for path, text in package.source.items()}
    document = {**package.to_document(), "source": source_lines, "diff": numbered_diff}
    return json.dumps(document, indent=0, ensure_ascii=False).replace("<|", "<\\u007c")


def build_judge_request(
    judge: JudgeDefinition, route: StudyRouteDict, package: ReviewPackage
) -> tuple[str, dict[str, object]]:
    """Return the path and the body of the request that asks `judge` to review `package` over `route`."""
    reasoning_effort = provider_api.get_reasoning_effort(route)
    user_message = {"role": "user", "content": serialize_package(package)}
    body: dict[str, object] = {"model": route["model"]}
    if route["api"] == "anthropic":
        path = provider_api.MESSAGES_PATH
        body |= {"system": judge.prompt, "messages": [user_message], "max_tokens": _ANTHROPIC_MAX_TOKENS}
        if reasoning_effort:
            body["output_config"] = {"effort": reasoning_effort}
    else:
        path = provider_api.CHAT_COMPLETIONS_PATH
        body["messages"] = [{"role": "system", "content": judge.prompt}, user_message]
        if reasoning_effort:
            body["reasoning_effort"] = reasoning_effort
    return path, body | judge.options


def parse_json_or_none(data: bytes) -> JsonValue:
    """Parse `data` as strict JSON, or return None if it is malformed."""
    try:
        return parse_strict_json(data)
    except ValueError:
        return None


def extract_reply_text(response_body: JsonValue) -> str:
    """Return the assistant's text in an Anthropic or OpenAI `response_body`."""
    text_parts = []
    content_blocks = provider_api.get_nested_value(response_body, "content")
    if isinstance(content_blocks, list):
        text_parts = [provider_api.get_nested_value(block, "text") for block in content_blocks]
    text_parts.append(provider_api.get_nested_value(response_body, "choices", 0, "message", "content"))
    return "".join(part for part in text_parts if isinstance(part, str))


def parse_reply_text(text: str) -> JsonValue:
    """Parse all of `text`, optionally in a code fence, as JSON. Return None if it is not JSON.

    JSON inside other text is not accepted, because the judge might be quoting it from the patch.
    """
    code_fence = _CODE_FENCE.fullmatch(text)
    json_text = code_fence["content"] if code_fence else text
    return parse_json_or_none(json_text.encode())
