"""Coverage-guided fuzzing: `python -m tests.fuzz TARGET SECONDS`, with atheris installed.

Fuzzing continues after an unexpected exception. The first input that raises each exception is saved in
build/fuzz/, next to the corpus.
"""

import gc
import sys
import tempfile
import traceback
from pathlib import Path
from types import FunctionType

import atheris

from tests.fuzz.targets import TARGET_BUILDERS, FuzzWorkspace, is_input_accepted

OUTPUT_DIRECTORY = Path("build/fuzz")
MAX_MESSAGE_LENGTH = 200
MAX_SEED_GROWTH_BYTES = 200
INSTRUMENTED_MODULE_PREFIXES = (
    "wmtpub.bundle",
    "wmtpub.importers",
    "wmtpub.verify",
    "wmtpub.util",
    "wmtpub.study.config",
    "wmtpub.publish.site_config",
)


def _instrument_loaded_functions():
    for value in gc.get_objects():
        module_name = value.__module__ if type(value) is FunctionType else None
        if module_name and module_name.startswith(INSTRUMENTED_MODULE_PREFIXES):
            atheris.instrument_func(value)


def _format_failure_id(error):
    """Identify `error` by its type and its innermost frame outside third-party libraries."""
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename
    ]
    innermost_frame = frames[-1]
    return f"{type(error).__name__}-{Path(innermost_frame.filename).stem}-{innermost_frame.lineno}"


def main(target_name, duration_seconds):
    """Fuzz the target `target_name` for `duration_seconds`."""
    corpus_directory = OUTPUT_DIRECTORY / target_name
    corpus_directory.mkdir(parents=True, exist_ok=True)
    target = TARGET_BUILDERS[target_name](FuzzWorkspace(Path(tempfile.mkdtemp(dir=OUTPUT_DIRECTORY))))
    for index, seed in enumerate(target.seeds):
        target.read_input(seed)  # this also loads the lazily imported modules, before instrumentation
        (corpus_directory / f"seed-{index}").write_bytes(seed)
    _instrument_loaded_functions()
    failure_ids = set()

    def check_input(content):
        try:
            is_input_accepted(target, content)
        except Exception as error:
            failure_id = _format_failure_id(error)
            if failure_id not in failure_ids:
                failure_ids.add(failure_id)
                (OUTPUT_DIRECTORY / f"{target_name}-{failure_id}").write_bytes(content)
                print(f"FAULT {failure_id}: {str(error)[:MAX_MESSAGE_LENGTH]}", flush=True)

    options = [
        f"-max_total_time={duration_seconds}",
        "-timeout=60",
        "-len_control=0",
        f"-artifact_prefix={corpus_directory}-",
        f"-max_len={max(map(len, target.seeds)) + MAX_SEED_GROWTH_BYTES}",
    ]
    atheris.Setup([sys.argv[0], *options, str(corpus_directory)], check_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
