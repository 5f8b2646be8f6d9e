"""Rebuild the bundles in `bundles/`: `python -m examples.synthetic [NAME...]`."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.synthetic import BUNDLE_NAMES, build_bundle

BUNDLES_DIRECTORY = Path(__file__).parents[2] / "bundles"

BUNDLES_DIRECTORY.mkdir(exist_ok=True)
for name in sys.argv[1:] or BUNDLE_NAMES:
    with TemporaryDirectory(dir=BUNDLES_DIRECTORY) as staging_directory:
        staged_bundle = Path(staging_directory, name)
        build_bundle(name, staged_bundle)
        shutil.rmtree(BUNDLES_DIRECTORY / name, ignore_errors=True)
        staged_bundle.rename(BUNDLES_DIRECTORY / name)
    print(f"bundles/{name}")
