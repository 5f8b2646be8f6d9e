"""The time to import an Inspect log, compared with Inspect's fastest reader."""

import shutil
import sys

from benchmarks.timing import ROOT, WMTPUB_EXECUTABLE, measure_command, measure_fastest_run, print_comparison

_INSPECT_PYTHON = ROOT / "build" / "inspect" / "bin" / "python"
_LOG_WRITER_PATH = ROOT / "tests" / "importers" / "tools" / "write_inspect_logs.py"
_INSPECT_READER = "read_eval_log_sample_summaries"
_BASELINE_CODE = f"import sys; from inspect_ai.log import {_INSPECT_READER}; {_INSPECT_READER}(sys.argv[1])"


def _time_read(source_path):
    return measure_fastest_run(sys.executable, "-m", "benchmarks.programs.read_source", source_path).seconds


def _time_import(source_path, bundle_directory):
    durations = []
    for _ in range(3):
        durations.append(
            measure_command(WMTPUB_EXECUTABLE, "import", source_path, "--out", bundle_directory).seconds
        )
        shutil.rmtree(bundle_directory)
    return min(durations)


def benchmark_inspect_import(directory):
    """Time reading and importing a log of 5,000 samples, which is written in `directory`."""
    measure_command(_INSPECT_PYTHON, _LOG_WRITER_PATH, directory / "logs", 5000, 1, 1)
    (log_path,) = (directory / "logs").glob("*.eval")
    read_seconds = _time_read(log_path)
    import_seconds = _time_import(log_path, directory / "bundle")
    baseline_seconds = measure_fastest_run(_INSPECT_PYTHON, "-c", _BASELINE_CODE, log_path).seconds
    baseline_name = f"`{_INSPECT_READER}`"
    print_comparison(
        "5,000 Inspect samples, read into a ledger", baseline_name, read_seconds, baseline_seconds, 4
    )
    print_comparison("The same, analysed and sealed", baseline_name, import_seconds, baseline_seconds, 4)
