"""Paths of the schemas and templates: inside the package in a wheel, at the repository root in a checkout."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
_RESOURCE_ROOT = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "schemas").is_dir() else _PACKAGE_DIRECTORY.parent
)

SCHEMA_DIRECTORY = _RESOURCE_ROOT / "schemas"
TEMPLATE_DIRECTORY = _RESOURCE_ROOT / "templates"
