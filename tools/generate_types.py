"""Generate the types of `wmtpub/model/` from `schemas/`: `python -m tools.generate_types [--check]`.

datamodel-code-generator writes the code. This module gives it one schema, in which each object and each
`enum` of `ENUM_NAMES` is a definition with a unique class name. A class is named after its
path in its schema.
"""

import json
import posixpath
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SCHEMA_DIRECTORY = ROOT / "schemas"
MODEL_DIRECTORY = ROOT / "wmtpub" / "model"
SCHEMA_SUFFIX = ".schema.json"
HEADER = "# Generated from schemas/ by `make types`. Do not edit."
ENVELOPE_KEYS = ("type", "prev", "parents")  # attributes of `Record`, which are not in `Record.fields`

# Any other `enum` becomes a `Literal`.
ENUM_NAMES = {
    "common#/$defs/stage": "Stage",
    "common#/$defs/state": "AttemptState",
    "common#/$defs/severity": "Severity",
    "common#/$defs/tier": "DataTier",
    "results/calibration#/$defs/claim/properties/status": "ClaimStatus",
    "results/checklist#/items/properties/status": "ChecklistStatus",
    "results/regressions#/items/properties/fits/items/properties/status": "RegressionStatus",
}
SCHEMAS_BY_MODULE = {
    "common": ("common", "thresholds", "sensitivity"),
    "plan": (
        "plan",
        "calibration-options",
        "reports",
        "execution",
        "import-options",
        "harbor",
        "limits",
    ),
    "release": ("release",),
}
DEFAULT_MODULE = "user_files"
GENERATOR_OPTIONS = (
    "--input-file-type=jsonschema",
    "--output-model-type=typing.TypedDict",
    "--target-python-version=3.14",
    "--enum-field-as-literal=none",
    "--untyped-value-type=object",
    "--capitalize-enum-members",
    "--no-use-closed-typed-dict",
    "--skip-root-model",
    "--use-exact-imports",
    "--use-schema-description",
    "--use-single-line-docstring",
    "--no-formatters",
    f"--custom-file-header={HEADER}",
)


def to_class_name(text: str) -> str:
    """Convert a schema name or a key to CamelCase."""
    return "".join(word.capitalize() for word in re.split(r"[-_]", text))


def to_singular(name: str) -> str:
    """Convert the name of a collection to the name of one item."""
    for plural, singular in (("ches", "ch"), ("ies", "y"), ("Strata", "Stratum"), ("ics", "ics"), ("s", "")):
        if name.endswith(plural):
            return name.removesuffix(plural) + singular
    return name


def get_module_name(schema_name: str) -> str:
    """Return the module of `wmtpub.model` that holds the types of `schema_name`."""
    if schema_name.startswith(("records/", "results")):
        return schema_name.partition("/")[0]
    modules = (module for module, schema_names in SCHEMAS_BY_MODULE.items() if schema_name in schema_names)
    return next(modules, DEFAULT_MODULE)


class SchemaBundler:
    """Merges `schemas` into one set of named definitions, without the keywords that no type can express."""

    def __init__(self, schemas: dict[str, dict]) -> None:
        self.schemas = schemas
        self.definitions: dict[str, dict] = {}
        self._locations_by_class: dict[str, str] = {}

    def convert(self, schema_name: str, pointer: str = "") -> dict:
        """Return the simplified form of the subschema at the JSON `pointer` of `schema_name`."""
        node = self._resolve_pointer(schema_name, pointer)
        location = f"{schema_name}#{pointer}"
        if "$ref" in node:
            file_name, _, target_pointer = node["$ref"].partition("#")
            if file_name:
                path = posixpath.normpath(posixpath.join(posixpath.dirname(schema_name), file_name))
                schema_name = path.removesuffix(SCHEMA_SUFFIX)
            return self.convert(schema_name, target_pointer)
        if location in ENUM_NAMES:
            definition = {"type": "string", "enum": node["enum"], "description": node["description"]}
            return self.define("enums", ENUM_NAMES[location], location, definition)
        if "enum" in node:
            return {"enum": node["enum"], "x-enum-field-as-literal": True}
        if isinstance(node.get("const"), list):
            return {"type": "array", "items": {"type": "string"}}
        if "const" in node:
            return {"const": node["const"]}
        if "anyOf" in node and "type" not in node:
            indexes = range(len(node["anyOf"]))
            return {"anyOf": [self.convert(schema_name, f"{pointer}/anyOf/{index}") for index in indexes]}
        json_types = [node["type"]] if isinstance(node.get("type"), str) else node.get("type", [])
        options = [self._convert_type(schema_name, pointer, json_type) for json_type in json_types]
        if len(options) > 1:
            return {"anyOf": options}
        return options[0] if options else {}

    def define(self, module_name: str, class_name: str, location: str, definition: dict) -> dict:
        """Add `definition` as `class_name` of `module_name`, and return a reference to it."""
        known_location = self._locations_by_class.setdefault(class_name, location)
        if known_location != location:
            raise ValueError(f"{known_location} and {location} both give the class name {class_name}")
        self.definitions[f"{module_name}.{class_name}"] = definition
        return {"$ref": f"#/$defs/{module_name}.{class_name}"}

    def _resolve_pointer(self, schema_name: str, pointer: str) -> dict:
        node = self.schemas[schema_name]
        for key in pointer.split("/")[1:]:
            node = node[int(key)] if isinstance(node, list) else node[key]
        return node

    def _convert_type(self, schema_name: str, pointer: str, json_type: str) -> dict:
        node = self._resolve_pointer(schema_name, pointer)
        if json_type == "array" and "items" in node:
            return {"type": "array", "items": self.convert(schema_name, f"{pointer}/items")}
        if json_type == "object" and "properties" in node:
            return self._convert_object(schema_name, pointer)
        if json_type == "object" and isinstance(node.get("additionalProperties"), dict):
            value_schema = self.convert(schema_name, f"{pointer}/additionalProperties")
            return {"type": "object", "additionalProperties": value_schema}
        return {"type": json_type}

    def _convert_object(self, schema_name: str, pointer: str) -> dict:
        node = self._resolve_pointer(schema_name, pointer)
        is_record = schema_name.startswith("records/") and not pointer
        keys = [key for key in node["properties"] if not (is_record and key in ENVELOPE_KEYS)]
        definition = {
            "type": "object",
            "description": node.get("description", ""),
            "properties": {key: self.convert(schema_name, f"{pointer}/properties/{key}") for key in keys},
            "required": [key for key in node.get("required", ()) if key in keys],
        }
        class_name = _build_class_name(schema_name, pointer) + ("Fields" if is_record else "Dict")
        return self.define(get_module_name(schema_name), class_name, f"{schema_name}#{pointer}", definition)


def _build_class_name(schema_name: str, pointer: str) -> str:
    directory, _, base_name = schema_name.rpartition("/")
    name = "" if base_name in ("common", "parts") else to_class_name(base_name)
    if directory == "results" and name:
        name = to_singular(name) + "Result"
    elif directory == "records" and pointer:
        name += "Record"
    for keyword, key in re.findall(r"/(properties|\$defs)/([^/]+)|/(?:items|additionalProperties)", pointer):
        name = name + to_class_name(key) if keyword else to_singular(name)
    return name


def bundle_schemas(schemas: dict[str, dict]) -> dict:
    """Return the generator's input: a definition for each object of `schemas`, and one for all results."""
    bundler = SchemaBundler(schemas)
    roots = {name: bundler.convert(name) for name in schemas}
    results = {
        name.removeprefix("results/"): root
        for name, root in roots.items()
        if name.startswith("results/") and name != "results/parts"
    }
    definition = {
        "type": "object",
        "description": "The result of each analysis, by its name.",
        "properties": results,
        "required": list(results),
    }
    bundler.define("results", "AnalysisResultsDict", "results/", definition)
    return {"$defs": bundler.definitions}


def render_record_types(schemas: dict[str, dict]) -> str:
    """Return the source of `record_types.py`, which has one typed constant for each record of `schemas`."""
    names = [name.removeprefix("records/") for name in schemas if name.startswith("records/")]
    lines = [HEADER, "from typing import Final", "from . import records", "from .record import RecordType"]
    for name in names:
        lines.append(f'{name.upper()}: Final = RecordType[records.{to_class_name(name)}Fields]("{name}")')
    return "\n".join(lines) + "\n"


def format_source(source: str, path: Path) -> str:
    """Return `source` as ruff fixes and formats it for the file `path`."""
    for arguments in (("check", "--fix-only", "--quiet"), ("format",)):
        command = [sys.executable, "-m", "ruff", *arguments, f"--stdin-filename={path}"]
        source = subprocess.check_output(command, input=source, encoding="utf-8", cwd=ROOT)
    return source


def generate_modules() -> dict[Path, str]:
    """Return the source of each generated module, by its path."""
    schemas = {
        path.relative_to(SCHEMA_DIRECTORY).as_posix().removesuffix(SCHEMA_SUFFIX): json.loads(
            path.read_bytes()
        )
        for path in sorted(SCHEMA_DIRECTORY.rglob(f"*{SCHEMA_SUFFIX}"))
    }
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_directory = Path(directory, "bundled.json"), Path(directory, "model")
        input_path.write_text(json.dumps(bundle_schemas(schemas)), encoding="utf-8")
        paths = [f"--input={input_path}", f"--output={output_directory}"]
        subprocess.run(
            [sys.executable, "-m", "datamodel_code_generator", *paths, *GENERATOR_OPTIONS], check=True
        )
        sources = {path.name: path.read_text("utf-8") for path in output_directory.glob("[a-z]*.py")}
    enum_source = sources["enums.py"].replace("from enum import StrEnum", "from .json_enum import StrEnum")
    sources["enums.py"] = enum_source.replace("StrEnum", "JsonEnum")
    sources["record_types.py"] = render_record_types(schemas)
    return {
        MODEL_DIRECTORY / name: format_source(source, MODEL_DIRECTORY / name)
        for name, source in sources.items()
    }


def main(arguments: list[str]) -> None:
    """Write the generated modules or, with `--check` in `arguments`, exit with 1 if one is out of date."""
    modules = generate_modules()
    stale_paths = [
        path for path, source in modules.items() if not path.exists() or path.read_text("utf-8") != source
    ]
    if "--check" not in arguments:
        for path in stale_paths:
            path.write_text(modules[path], encoding="utf-8")
    elif stale_paths:
        names = ", ".join(sorted(path.name for path in stale_paths))
        sys.exit(f"{names} in wmtpub/model/ differ from schemas/. Run `make types`.")


if __name__ == "__main__":
    main(sys.argv[1:])
