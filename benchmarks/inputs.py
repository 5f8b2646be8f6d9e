"""Generated inputs for the benchmarks."""

import random
from itertools import product

from benchmarks.timing import WMTPUB_EXECUTABLE, measure_command
from wmtpub.bundle.bag import ARTIFACTS_PREFIX, write_tag_files
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RESULTS_PATH
from wmtpub.util.digests import compute_sha256


def generate_bundle(directory, candidate_count, task_count, repetitions, *, is_graded):
    """Import a table of `candidate_count` x `task_count` x `repetitions` rows, and return the bundle's path.

    Both are written in `directory`. Scores are 0 or 100 unless `is_graded`. Each row has a cost, and so
    becomes three records.
    """
    name = f"{candidate_count}x{task_count}x{repetitions}"
    table_path = directory / f"{name}.csv"
    rng = random.Random(1)
    row_keys = product(range(candidate_count), range(task_count), range(1, repetitions + 1))
    with table_path.open("w") as stream:
        stream.write("candidate,task,repetition,score,cost\n")
        for candidate_index, task_index, repetition in row_keys:
            has_passed = rng.random() < 0.3 + 0.4 * candidate_index / candidate_count
            if is_graded:
                score = round(rng.uniform(0, 60) + (40 if has_passed else 0), 1)
            else:
                score = 100 if has_passed else 0
            cost = 3 * rng.random()
            stream.write(f"agent-{candidate_index},task-{task_index},{repetition},{score},{cost:.4f}\n")
    measure_command(WMTPUB_EXECUTABLE, "import", table_path, "--out", directory / name)
    return directory / name


def generate_bag(directory, file_count, file_size):
    """Write a bag of `file_count` random files of `file_size` bytes in `directory`, and return that path.

    Its documents are placeholders, so only its file integrity is valid.
    """
    (directory / ARTIFACTS_PREFIX).mkdir(parents=True)
    payload = {}

    def write_payload_file(relative_path, content):
        (directory / relative_path).write_bytes(content)
        payload[relative_path] = compute_sha256(content), len(content)

    for relative_path in (LEDGER_PATH, PLAN_PATH, RESULTS_PATH):
        write_payload_file(relative_path, b"{}\n")
    rng = random.Random(1)
    for _ in range(file_count):
        content = rng.randbytes(file_size // 16) * 16
        write_payload_file(ARTIFACTS_PREFIX + compute_sha256(content), content)
    write_tag_files(directory, payload, "0" * 64, 0)
    return directory
