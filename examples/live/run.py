"""Run a copy of this study from admission to a site, in real containers and without an API key.

`make live` runs `python -m examples.live.run OUT`.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from examples.live.provider import generate_worker_reply
from examples.study_copy import write_study_file
from tools.local_engine import ensure_engine
from wmtpub.runner.mock_provider import serve_mock_provider

EXAMPLE_DIRECTORY = Path(__file__).parent


def run_wmtpub(*arguments: str | Path, capture_stdout: bool = False) -> str:
    """Run wmtpub with `arguments`, and exit if it fails. Return its output if `capture_stdout` is true."""
    print("\n$ wmtpub", *arguments, flush=True)
    stdout = subprocess.PIPE if capture_stdout else None
    process = subprocess.run([sys.executable, "-m", "wmtpub", *arguments], stdout=stdout, text=True)
    if process.returncode:
        sys.exit(process.returncode)
    return (process.stdout or "").strip()


def copy_study(output_directory: Path, provider_url: str) -> Path:
    """Copy this study under `output_directory`, routed to `provider_url`, and return the copy's path."""
    study_directory = output_directory / "study"
    ignored_files = shutil.ignore_patterns("state", "bundle", "__pycache__")
    shutil.copytree(EXAMPLE_DIRECTORY, study_directory, ignore=ignored_files)
    write_study_file(EXAMPLE_DIRECTORY, study_directory, provider_url)
    return study_directory


def main(output_directory: Path) -> None:
    """Write the study, its bundle and its site under the new `output_directory`."""
    if output_directory.exists():
        sys.exit(f"{output_directory} already exists. Remove it, or pass another directory.")
    with ensure_engine(), serve_mock_provider(generate_worker_reply) as provider_url:
        study_directory = copy_study(output_directory, provider_url)
        run_wmtpub("admit", study_directory)
        freeze_digest = run_wmtpub("freeze", study_directory, capture_stdout=True)
        print(freeze_digest)
        run_wmtpub("run", study_directory, "--dry-run")
        run_wmtpub("run", study_directory)
    bundle_directory = output_directory / "live"
    run_wmtpub("seal", study_directory, "--out", bundle_directory)
    run_wmtpub("verify", bundle_directory, "--freeze", freeze_digest)
    run_wmtpub("build-site", bundle_directory, "--out", output_directory / "site")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
