"""Generate docs/problems.md from the source and docs/keys.md from the schemas: `make reference`."""

import importlib
import json
import pkgutil
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

import wmtpub
from wmtpub.core.analysis.registry import get_latest_version
from wmtpub.errors import ProblemCode
from wmtpub.util.json_types import JsonValue
from wmtpub.util.schema_validation import SCHEMA_SUFFIX, load_schemas

type SchemaNode = Mapping[str, JsonValue]

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"

_USER_FILE_TITLES = {"import-plan": "An import's plan", "study": "study.yaml", "site": "site.yaml"}
# These schemas get a separate section, to which each reference links.
_SHARED_SCHEMA_TITLES = {
    "thresholds": "Thresholds",
    "reports": "reports",
    "calibration-options": "calibration",
    "agent": "agent",
}


def collect_problem_codes() -> list[ProblemCode]:
    """Import every module of wmtpub, and return its module-level problem codes sorted by name."""
    codes = set()
    for module_info in pkgutil.walk_packages(wmtpub.__path__, "wmtpub."):
        if "__main__" not in module_info.name and ".guest" not in module_info.name:
            module = importlib.import_module(module_info.name)
            codes.update(value for value in vars(module).values() if isinstance(value, ProblemCode))
    return sorted(codes, key=lambda code: (code.name, code.remedy))


def _format_row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def _format_table_header(*titles: str) -> list[str]:
    return ["", _format_row(*titles), "|" + "---|" * len(titles)]


def _iter_problems_page_lines() -> Iterator[str]:
    yield "# Problem codes\n"
    yield "Each problem has a stable code, a location, a cause and a remedy. § is a section of the protocol."
    yield "`make reference` writes this page from the source."
    yield from _format_table_header("Code", "§", "Remedy")
    for code in collect_problem_codes():
        yield _format_row(f"`{code.name}`", code.section, code.remedy)


def _resolve_references(schema_name: str, node: SchemaNode) -> tuple[str, SchemaNode]:
    """Follow the references of `node`, and return the name of the last schema and the merged node."""
    while "$ref" in node:
        file_name, _, pointer = node["$ref"].partition("#")
        if file_name:
            path = posixpath.normpath(posixpath.join(posixpath.dirname(schema_name), file_name))
            schema_name = path.removesuffix(SCHEMA_SUFFIX)
            if schema_name in _SHARED_SCHEMA_TITLES and not pointer:
                title = _SHARED_SCHEMA_TITLES[schema_name]
                description = f"{node.get('description', '')} See [{title}](#{title.lower()})."
                return schema_name, {"description": description.strip()}
        target = load_schemas()[schema_name]
        for key in filter(None, pointer.split("/")):
            target = target[key]
        node = target | {key: value for key, value in node.items() if key != "$ref"}
    return schema_name, node


def _describe_field(schema_name: str, field: SchemaNode, is_required: bool) -> str:
    _, field = _resolve_references(schema_name, field)
    description = field.get("description", "")
    choices = [f"`{value}`" for value in field.get("enum", ())]
    if any(choice not in description for choice in choices):
        description += f" One of {', '.join(choices)}."
    return f"{description} Required." if is_required else description


def _iter_key_descriptions(schema_name: str, node: SchemaNode, key_path: str) -> Iterator[tuple[str, str]]:
    schema_name, node = _resolve_references(schema_name, node)
    for key, field in node.get("properties", {}).items():
        field_path = f"{key_path}.{key}"
        yield field_path.lstrip("."), _describe_field(schema_name, field, key in node.get("required", ()))
        yield from _iter_key_descriptions(schema_name, field, field_path)
    for keyword, path_suffix in (("items", "[]"), ("additionalProperties", ".NAME")):
        if isinstance(node.get(keyword), dict):
            yield from _iter_key_descriptions(schema_name, node[keyword], key_path + path_suffix)
    for alternative in (*node.get("anyOf", ()), *node.get("oneOf", ())):
        yield from _iter_key_descriptions(schema_name, alternative, key_path)


def _iter_threshold_lines(descriptions_by_key: Mapping[str, str]) -> Iterator[str]:
    yield "\nA value other than the profile's default needs an entry under `amendments` (§8.3)."
    yield from _format_table_header("Key", "`reference`", "`scores`", "Meaning")
    thresholds_by_profile = get_latest_version().defaults.thresholds_by_profile
    documents = [thresholds_by_profile[profile].to_document() for profile in ("reference", "scores")]
    for key, description in descriptions_by_key.items():
        yield _format_row(f"`{key}`", *(json.dumps(document[key]) for document in documents), description)


def _iter_keys_page_lines() -> Iterator[str]:
    yield "# Keys\n"
    yield "Every key of the files that you write. `make reference` writes this page from `schemas/`."
    for schema_name, title in (_USER_FILE_TITLES | _SHARED_SCHEMA_TITLES).items():
        yield f"\n## {title}"
        descriptions_by_key = dict(_iter_key_descriptions(schema_name, load_schemas()[schema_name], ""))
        if schema_name == "thresholds":
            yield from _iter_threshold_lines(descriptions_by_key)
        else:
            yield from _format_table_header("Key", "Meaning")
            for key, description in descriptions_by_key.items():
                yield _format_row(f"`{key}`", description)


def render_pages() -> dict[Path, str]:
    """Return the text of each reference page by its path."""
    return {
        DOCS_DIRECTORY / "problems.md": "\n".join(_iter_problems_page_lines()) + "\n",
        DOCS_DIRECTORY / "keys.md": "\n".join(_iter_keys_page_lines()) + "\n",
    }


if __name__ == "__main__":
    for page_path, text in render_pages().items():
        page_path.write_text(text, encoding="utf-8")
