"""Seeded draws: the order of assignments (§7.4), and the samples that get an additional review (§8.4)."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from wmtpub.core.protocol.plan import RowKey
from wmtpub.core.stats.exact import Exact
from wmtpub.util.digests import compute_sha256

TIME_BLOCK_COUNT = 4


def _hash_labels(seed: int, *labels: object) -> str:
    """Return a pseudorandom sort key from `seed` and `labels`, reproducible in any programming language."""
    return compute_sha256(json.dumps([seed, *labels], separators=(",", ":")).encode())


def order_row_keys(seed: int, row_keys: Iterable[RowKey]) -> list[RowKey]:
    """Return the `row_keys` of one stage in the execution order that `seed` determines.

    A block is one repetition of one task. Blocks are shuffled. Within them the candidates and arms follow
    a Latin square, so that each occupies every position equally often.
    """
    blocks: defaultdict[tuple[str, str, int], list[RowKey]] = defaultdict(list)
    for row_key in row_keys:
        blocks[row_key.stage, row_key.task, row_key.repetition].append(row_key)
    ordered_keys: list[RowKey] = []
    block_counts: Counter[frozenset[tuple[str, str]]] = Counter()
    for block_key in sorted(blocks, key=lambda block_key: _hash_labels(seed, "block", *block_key)):
        block = blocks[block_key]
        candidate_arms = frozenset((row_key.candidate, row_key.arm) for row_key in block)
        square_index, rotation = divmod(block_counts[candidate_arms], len(candidate_arms))
        block_counts[candidate_arms] += 1
        block.sort(
            key=lambda key: _hash_labels(seed, "seat", key.stage, square_index, key.candidate, key.arm)
        )
        ordered_keys += block[rotation:] + block[:rotation]
    return ordered_keys


def sample_row_keys(seed: int, purpose: str, row_keys: Sequence[RowKey], share: Exact) -> set[RowKey]:
    """Draw `share` of `row_keys`, rounded up, as determined by `seed` and `purpose`.

    `row_keys` must be in execution order. The sample is systematic, over the keys sorted by candidate and
    then by time block, so each stratum gets its share to within one row.
    """
    row_count = len(row_keys)
    sample_size = math.ceil(share * row_count)
    time_blocks = {row_key: index * TIME_BLOCK_COUNT // row_count for index, row_key in enumerate(row_keys)}
    stratified_keys = sorted(
        row_keys, key=lambda key: (key.candidate, time_blocks[key], _hash_labels(seed, purpose, *key))
    )
    offset = int(_hash_labels(seed, purpose), 16) % max(row_count, 1)
    return {stratified_keys[(offset + step * row_count) // sample_size] for step in range(sample_size)}
