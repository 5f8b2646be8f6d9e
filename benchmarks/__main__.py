"""Time wmtpub against each baseline: `make bench`, or `python -m benchmarks [NAME...]`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import calibration_speed, import_speed, runner_speed, site_speed, verify_speed

# Each function takes an empty working directory, and prints its rows of the table.
BENCHMARKS = {
    "verify": verify_speed.benchmark_verification,
    "growth": verify_speed.benchmark_scaling,
    "files": verify_speed.benchmark_file_integrity,
    "site": site_speed.benchmark_site_build,
    "calibration": calibration_speed.benchmark_calibration,
    "inspect": import_speed.benchmark_inspect_import,
    "runner": runner_speed.benchmark_attempt_overhead,
    "start": verify_speed.benchmark_startup,
}

if __name__ == "__main__":
    print("| Work | Against | Ours, s | Theirs, s | Ratio | Target |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or BENCHMARKS:
        with TemporaryDirectory() as working_directory:
            BENCHMARKS[name](Path(working_directory))
