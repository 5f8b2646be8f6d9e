"""Settings and fixtures for every test."""

import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from wmtpub.cli import main

pytest_plugins = ["tests.support.editions", "tests.support.studies"]

# A shell starts a background job with SIGINT ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_directory():
    """The directory of real results from third-party harnesses, which the project does not ship."""
    directory = Path(os.environ.get("WMTPUB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        skip_reason = f"expected real results in {directory}; set WMTPUB_TEST_DATA to their directory"
        if os.environ.get("CI"):
            pytest.fail(skip_reason)
        pytest.skip(skip_reason)
    return directory


@pytest.fixture(scope="session")
def run_cli():
    """A function that runs a command in this process. An unhandled exception fails the test."""

    def invoke_command(*arguments):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)

    return invoke_command
