"""The time of `verify`, of its file integrity check alone, and of starting the command line."""

import shutil
import sys

from benchmarks.inputs import generate_bag, generate_bundle
from benchmarks.timing import (
    BASELINE_BIN_DIRECTORY,
    ROOT,
    WMTPUB_EXECUTABLE,
    measure_fastest_run,
    print_comparison,
)

_BASELINE_PYTHON = BASELINE_BIN_DIRECTORY / "python"
_BASELINE_VERIFIER_PATH = ROOT / "benchmarks" / "programs" / "stock_verify.py"
# `python -m bagit --processes 2` hangs under `forkserver`, the default start method since Python 3.14.
_BAGIT_PROGRAM = "import bagit, multiprocessing; multiprocessing.set_start_method('fork'); bagit.main()"
_OPENSSL_COMMAND = (
    "find data -type f | xargs -P 2 -n {batch_size} -s 2000000 openssl dgst -sha256 > /dev/null"
)


def _measure_verification(bundle_directory):
    """Measure `wmtpub verify`, excluding calibration, which the baseline lacks."""
    run = measure_fastest_run(
        sys.executable, "-m", "benchmarks.programs.timed_command", "verify", bundle_directory
    )
    calibration_seconds = float(run.output.split()[-1])
    return run._replace(seconds=run.seconds - calibration_seconds)


def _measure_bag_check(bag_directory):
    return measure_fastest_run(sys.executable, "-m", "benchmarks.programs.check_bag", bag_directory)


def benchmark_verification(directory):
    """Time `verify` on two bundles of 100,000 records, which are written in `directory`."""
    bundles = {
        "a graded pair": generate_bundle(directory, 2, 4000, 4, is_graded=True),
        "200 candidates": generate_bundle(directory, 200, 166, 1, is_graded=False),
    }
    for description, bundle_directory in bundles.items():
        baseline = measure_fastest_run(
            _BASELINE_PYTHON, _BASELINE_VERIFIER_PATH, bundle_directory, ROOT / "schemas"
        )
        print_comparison(
            f"`verify`, 100,000 records, {description}",
            "bagit, jsonschema, pandas, SciPy",
            _measure_verification(bundle_directory).seconds,
            baseline.seconds,
            min_speedup=10,
        )


def benchmark_scaling(directory):
    """Compare `verify` on 1,000,000 records with 100,000. The bundles are written in `directory`."""
    small = _measure_verification(generate_bundle(directory, 2, 4000, 4, is_graded=True))
    large = _measure_verification(generate_bundle(directory, 2, 40_000, 4, is_graded=True))
    workload = f"`verify`, 1,000,000 records ({large.megabytes:,.0f} MB)"
    print_comparison(workload, "12 times our own 100,000", large.seconds, 12 * small.seconds, 1)


def benchmark_file_integrity(directory):
    """Time the file integrity check on bags of small, medium and large files, written in `directory`."""
    for file_count, file_size, size_label in (
        (50_000, 4 * 1024, "4 KB"),
        (5000, 200 * 1024, "200 KB"),
        (4, 256 * 1024**2, "256 MB"),
    ):
        bag_directory = generate_bag(directory / "bag", file_count, file_size)
        workload = f"File integrity, {file_count:,} x {size_label}"
        run = _measure_bag_check(bag_directory)
        has_many_files = file_count > 4
        if has_many_files:
            bagit = measure_fastest_run(
                _BASELINE_PYTHON,
                "-c",
                _BAGIT_PROGRAM,
                "--quiet",
                "--validate",
                "--processes",
                2,
                bag_directory,
            )
            print_comparison(workload, "bagit on 2 processes", run.seconds, bagit.seconds, 2)
        command = _OPENSSL_COMMAND.format(batch_size=file_count // 4 + 1 if has_many_files else 1)
        openssl = measure_fastest_run("sh", "-c", command, cwd=bag_directory)
        check_seconds = float(run.output)
        print_comparison(
            f"{workload}, start-up aside", "two `openssl dgst`", check_seconds, openssl.seconds, 0.8
        )
        shutil.rmtree(bag_directory)


def benchmark_startup(_directory):
    """Compare `wmtpub --help` with starting the interpreter."""
    interpreter_seconds = measure_fastest_run(sys.executable, "-c", "pass").seconds
    help_seconds = measure_fastest_run(WMTPUB_EXECUTABLE, "--help").seconds
    print_comparison("`--help`", "a bare Python start and 0.1 s", help_seconds, interpreter_seconds + 0.1, 1)
