"""Run a wmtpub command, and then print the seconds that it spent in calibration."""

import atexit
import time

from wmtpub.cli import main
from wmtpub.core.analysis.context import AnalysisVersion

_calibrate_design = AnalysisVersion.calibrate_design
_durations = []


def _calibrate_design_with_timer(*arguments, **keywords):
    start_time = time.perf_counter()
    calibration = _calibrate_design(*arguments, **keywords)
    _durations.append(time.perf_counter() - start_time)
    return calibration


if __name__ == "__main__":
    AnalysisVersion.calibrate_design = _calibrate_design_with_timer
    atexit.register(lambda: print(sum(_durations)))
    main()
