"""Check the file integrity of the bag in the first argument, and print the seconds that the check took."""

import sys
import time
from pathlib import Path

from wmtpub.bundle.bag import Bag

if __name__ == "__main__":
    start_time = time.perf_counter()
    problems = Bag(Path(sys.argv[1])).problems
    assert not problems, problems
    print(time.perf_counter() - start_time)
