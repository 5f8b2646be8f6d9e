"""Wall-clock timing of whole processes."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
BASELINE_BIN_DIRECTORY = ROOT / "build" / "peers" / "bin"
WMTPUB_EXECUTABLE = Path(sys.executable).with_name("wmtpub")

_MAX_RUN_COUNT = 3
_MAX_TOTAL_SECONDS = 20


class Measurement(NamedTuple):
    """A process's duration, its peak resident memory, and its standard output and error combined."""

    seconds: float
    megabytes: float
    output: str


def measure_command(*command, cwd=ROOT):
    """Run `command` once in `cwd`, and return its measurement. Raises `RuntimeError` if it fails."""
    start_time = time.perf_counter()
    arguments = [str(argument) for argument in command]
    with subprocess.Popen(
        arguments, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = process.stdout.read()
        _, wait_status, usage = os.wait4(process.pid, 0)
    if exit_code := os.waitstatus_to_exitcode(wait_status):
        raise RuntimeError(f"{arguments}: expected exit code 0, got {exit_code}:\n{output[-2000:]}")
    return Measurement(time.perf_counter() - start_time, usage.ru_maxrss / 1024, output)


def measure_fastest_run(*command, cwd=ROOT):
    """Return the fastest of three runs of `command` in `cwd`, or of fewer once they total 20 seconds."""
    runs = []
    while len(runs) < _MAX_RUN_COUNT and sum(run.seconds for run in runs) < _MAX_TOTAL_SECONDS:
        runs.append(measure_command(*command, cwd=cwd))
    return min(runs)


def print_comparison(workload, baseline_name, wmtpub_seconds, baseline_seconds, min_speedup):
    """Print the table row that compares wmtpub with `baseline_name` on `workload`.

    The target is met if `baseline_seconds` is at least `min_speedup` times `wmtpub_seconds`.
    """
    speedup = baseline_seconds / wmtpub_seconds
    verdict = "met" if speedup >= min_speedup else "missed"
    print(
        f"| {workload} | {baseline_name} | {wmtpub_seconds:.2f} | {baseline_seconds:.2f} "
        f"| {speedup:.2f} | {min_speedup:.2g}, {verdict} |",
        flush=True,
    )
