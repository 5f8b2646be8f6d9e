"""The seeded execution order (§7.4) and review samples (§8.4)."""

from collections import Counter
from fractions import Fraction

from wmtpub.core.protocol.assignments import TIME_BLOCK_COUNT, order_row_keys, sample_row_keys
from wmtpub.core.protocol.plan import RowKey
from wmtpub.util.digests import compute_sha256

AUDIT_SHARE = Fraction(1, 4)


def build_row_keys(candidates, task_count):
    return [
        RowKey("screening", candidate, f"t{index}", 1)
        for candidate in candidates
        for index in range(task_count)
    ]


def format_row_keys(row_keys):
    """Format each of `row_keys` as its candidate and task number: `b6` is candidate b on task t6."""
    return " ".join(row_key.candidate + row_key.task.removeprefix("t") for row_key in row_keys)


def test_order_row_keys_keeps_each_block_contiguous():
    ordered_keys = order_row_keys(1, build_row_keys("abc", 12))
    for block_start in range(0, 36, 3):
        assert len({row_key.task for row_key in ordered_keys[block_start : block_start + 3]}) == 1


def test_order_row_keys_gives_each_candidate_each_position_equally_often():
    ordered_keys = order_row_keys(1, build_row_keys("abc", 12))
    position_counts = Counter((index % 3, row_key.candidate) for index, row_key in enumerate(ordered_keys))
    assert set(position_counts.values()) == {4}


def test_order_row_keys_is_independent_of_input_order():
    row_keys = build_row_keys("abc", 12)
    assert order_row_keys(1, row_keys) == order_row_keys(1, reversed(row_keys))


def test_order_row_keys_depends_on_seed():
    row_keys = build_row_keys("abc", 12)
    assert order_row_keys(1, row_keys) != order_row_keys(2, row_keys)


def test_sample_row_keys_draws_a_proportional_stratified_sample():
    ordered_keys = order_row_keys(1, build_row_keys("abcdefghi", 10) + build_row_keys("xy", 6))
    sample = sample_row_keys(1, "audit", ordered_keys, AUDIT_SHARE)
    counts_by_candidate = Counter(row_key.candidate for row_key in sample)
    assert len(sample) == 26
    assert {counts_by_candidate[candidate] for candidate in "abcdefghi"} <= {2, 3}
    assert {counts_by_candidate[candidate] for candidate in "xy"} <= {1, 2}
    time_blocks = {ordered_keys.index(row_key) * TIME_BLOCK_COUNT // len(ordered_keys) for row_key in sample}
    assert time_blocks == {0, 1, 2, 3}
    assert sample != sample_row_keys(2, "audit", ordered_keys, AUDIT_SHARE)


def test_order_and_samples_match_format_1_values():
    # Released bundles are verified against these draws, so the values must never change.
    row_keys = [RowKey("final", candidate, f"t{index}", 1) for index in range(7) for candidate in "abc"]
    ordered_keys = order_row_keys(1, row_keys)
    assert format_row_keys(ordered_keys) == "b6 c6 a6 c0 a0 b0 a4 b4 c4 b2 c2 a2 c3 a3 b3 a5 b5 c5 b1 a1 c1"
    assert (
        format_row_keys(sorted(sample_row_keys(1, "audit", ordered_keys, AUDIT_SHARE))) == "a1 a2 b1 b2 c1 c2"
    )
    samples = [
        sorted(map(tuple, sample_row_keys(seed, "audit", ordered_keys, AUDIT_SHARE))) for seed in range(30)
    ]
    assert compute_sha256(repr(samples).encode()).startswith("facd283c5d2508f0")
