import os
import subprocess
import sys

import pytest

from tests.support.tables import build_score_rows, write_table
from wmtpub import api


def import_in_subprocess(directory, table_path, **environment):
    """Run `wmtpub import` on `table_path` in `directory` with `environment`, and return the tag manifest."""
    command = [sys.executable, "-m", "wmtpub", "import", table_path, "--pair", "a", "ç", "--out", "bundle"]
    subprocess.run(command, cwd=directory, env=os.environ | environment, check=True, capture_output=True)
    return (directory / "bundle/tagmanifest-sha256.txt").read_bytes()


def test_seal_does_not_overwrite_existing_bundle(tmp_path):
    first_table = write_table(tmp_path / "first.csv", build_score_rows(a=[60]))
    second_table = write_table(tmp_path / "second.csv", build_score_rows(a=[50]))
    sealed_bundle = api.import_results(first_table, tmp_path / "bundle")
    with pytest.raises(api.InputError, match="exists"):
        api.import_results(second_table, sealed_bundle.path)
    assert api.verify(sealed_bundle.path, expect=sealed_bundle.identity).valid


def test_sealed_bytes_do_not_depend_on_path_time_zone_locale_or_hash_seed(tmp_path):
    scores = {
        candidate: [multiplier * task_index % 91 + 0.5 for task_index in range(9)]
        for multiplier, candidate in enumerate("aİç", 7)
    }
    rows = build_score_rows({"started": "2026-01-02T03:04:05Z"}, **scores)
    first_directory = tmp_path / "first"
    second_directory = tmp_path / "second/nested"
    for directory in (first_directory, second_directory):
        directory.mkdir(parents=True)
        write_table(directory / "results.csv", rows)

    first_manifest = import_in_subprocess(
        first_directory, "results.csv", TZ="UTC", LC_ALL="C", PYTHONHASHSEED="1"
    )
    second_manifest = import_in_subprocess(
        second_directory,
        second_directory / "results.csv",
        TZ="Asia/Tokyo",
        LC_ALL="tr_TR.UTF-8",
        PYTHONHASHSEED="2",
    )
    assert first_manifest == second_manifest
