"""Loading of third-party formats from entry points."""

import sys
from importlib.metadata import EntryPoint
from types import ModuleType

from tests.support.imports import CheckedImport, collect_import_problem_codes, write_file
from wmtpub.importers.model import Attempt


def is_ticks_file(file):
    return file.suffix == ".ticks"


def read_ticks_files(files, context):
    for file in files:
        run = context.run(context.system(file, file.stem, file), None, file)
        for task, score in map(str.split, file.text().splitlines()):
            context.add(run, Attempt(task, file, context.graded(score)))


def install_ticks_plugin(monkeypatch):
    module = ModuleType("ticks_plugin")
    module.recognises = is_ticks_file
    module.read = read_ticks_files
    monkeypatch.setitem(sys.modules, module.__name__, module)
    entry_point = EntryPoint("ticks", module.__name__, "wmtpub.formats")
    monkeypatch.setattr(
        "importlib.metadata.entry_points", lambda group: [entry_point] if group == entry_point.group else []
    )


def test_registry_loads_a_format_from_an_entry_point(tmp_path, monkeypatch):
    path = write_file(tmp_path / "agent.ticks", "t 1\nu 0.5")
    assert collect_import_problem_codes(path)[0] == "import.unknown-format"
    assert collect_import_problem_codes(path, format="ticks")[0] == "import.unknown-format"
    install_ticks_plugin(monkeypatch)
    assert CheckedImport(path).get_scores("agent") == [100, 50]
    assert CheckedImport(path, format="ticks").get_scores() == [100, 50]
