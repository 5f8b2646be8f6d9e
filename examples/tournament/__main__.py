"""Run the example tournament: `python -m examples.tournament OUT`."""

import sys
from pathlib import Path

from examples.tournament import run_steps

if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
    sys.exit("Usage: python -m examples.tournament OUT, where the directory OUT does not exist yet.")
output_directory = Path(sys.argv[1])
for step in run_steps(output_directory):
    print(f"{step.action:8} {step.reason}", flush=True)
print("wmtpub verify", output_directory / "tournament")
