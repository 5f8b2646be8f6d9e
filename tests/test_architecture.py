"""Structural rules of docs/architecture.md that import-linter and mypy do not check."""

import ast
import graphlib
import re
from collections import defaultdict
from pathlib import Path

import grimp
import pytest

from wmtpub.model import enums, row_status  # noqa: F401
from wmtpub.model.json_enum import JsonEnum

PACKAGE_DIRECTORY = Path(__file__).parents[1] / "wmtpub"
# The modules in these directories read third-party input without a schema, or run inside a container.
UNTYPED_INPUT_DIRECTORIES = ("importers/", "runner/sandbox/guest/")


@pytest.fixture(scope="module")
def syntax_trees():
    return {
        path.relative_to(PACKAGE_DIRECTORY).as_posix(): ast.parse(path.read_bytes())
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
    }


def find_nodes(syntax_trees, node_type):
    return [
        (path, node)
        for path, syntax_tree in syntax_trees.items()
        for node in ast.walk(syntax_tree)
        if isinstance(node, node_type)
    ]


def test_modules_have_no_import_cycle():
    import_graph = grimp.build_graph("wmtpub", cache_dir=None)
    dependencies = {
        module: import_graph.find_modules_directly_imported_by(module) for module in import_graph.modules
    }
    import_order = list(graphlib.TopologicalSorter(dependencies).static_order())
    assert import_order.index("wmtpub.errors") < import_order.index("wmtpub.api")


def test_class_names_are_unique(syntax_trees):
    paths_by_name = defaultdict(list)
    for path, node in find_nodes(syntax_trees, ast.ClassDef):
        paths_by_name[node.name].append(path)
    assert {name: paths for name, paths in paths_by_name.items() if len(paths) > 1} == {}


def test_untyped_mappings_contain_only_third_party_input(syntax_trees):
    locations = [
        f"{path}:{node.lineno}"
        for path, node in find_nodes(syntax_trees, ast.Subscript)
        if re.fullmatch(r"\w*(dict|Mapping)\[str, Any\]", ast.unparse(node))
        and not path.startswith(UNTYPED_INPUT_DIRECTORIES)
    ]
    assert locations == []


def test_json_enums_are_never_compared_by_identity(syntax_trees):
    enum_names = "|".join(enum_class.__name__ for enum_class in JsonEnum.__subclasses__())
    locations = [
        f"{path}:{node.lineno}"
        for path, node in find_nodes(syntax_trees, ast.Compare)
        if re.search(rf" is (not )?({enum_names})\.", ast.unparse(node))
    ]
    assert locations == []
