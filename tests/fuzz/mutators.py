"""Deterministic mutations of bytes and of JSON documents."""

import copy
import random
import struct

EDGE_CASE_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 0.5, 100, 101, 5e-324, 1e15, 1e308, 2**53, 10**400),
    *(float("nan"), float("inf"), "", " ", "a", "1", "-1", "1e999", "\0", "\u202e", "x" * 5000, "../x"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"),
    *([], {}, [None], [[]], ["a"], {"a": 1}, {"": {}}),
]

_INSTRUCTION = struct.Struct(">HBB")  # selector, opcode and operand
_OPCODE_COUNT = 8
_OPERAND_COUNT = 256
_MAX_EXCERPT_SIZE = 20
_MAX_INSTRUCTION_COUNT = 6
# Any other opcode replaces the value with one of `EDGE_CASE_VALUES`.
_DELETE_OPCODE = 1
_DUPLICATE_OPCODE = 2
_COPY_OPCODE = 3


def _iter_entries(container):
    """Yield the container and the key or index of every value nested in `container`."""
    for key in list(container) if isinstance(container, dict) else range(len(container)):
        yield container, key
        if isinstance(container[key], dict | list):
            yield from _iter_entries(container[key])


def mutate_document(document, instructions):
    """Return a copy of `document` with the edits that the bytes `instructions` encode.

    Each instruction has two bytes that select a value, an opcode and an operand.
    """
    document = copy.deepcopy(document)
    for index in range(min(len(instructions) // _INSTRUCTION.size, _MAX_INSTRUCTION_COUNT)):
        entries = list(_iter_entries(document))
        if not entries:
            break
        selector, opcode, operand = _INSTRUCTION.unpack_from(instructions, index * _INSTRUCTION.size)
        opcode %= _OPCODE_COUNT
        container, key = entries[selector % len(entries)]
        if opcode == _DELETE_OPCODE:
            del container[key]
        elif opcode == _DUPLICATE_OPCODE and isinstance(container, list):
            container.append(copy.deepcopy(container[key]))
        elif opcode == _COPY_OPCODE:
            source_container, source_key = entries[operand * len(entries) // _OPERAND_COUNT]
            container[key] = copy.deepcopy(source_container[source_key])
        else:
            container[key] = copy.deepcopy(EDGE_CASE_VALUES[operand % len(EDGE_CASE_VALUES)])
    return document


def mutate_bytes(content, seed):
    """Return `content` with up to three edits generated from `seed`, so that the tests need no fuzzer."""
    rng = random.Random(seed)
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(content) + 1)
        excerpt_start = rng.randrange(len(content) + 1)
        excerpt = content[excerpt_start : excerpt_start + rng.randrange(_MAX_EXCERPT_SIZE)]
        insertion = rng.choice(
            [b"", rng.randbytes(1), rng.randbytes(4), excerpt, str(rng.choice(EDGE_CASE_VALUES)).encode()]
        )
        deleted_size = rng.choice([0, 1, len(insertion)])
        content = content[:offset] + insertion + content[offset + deleted_size :]
    return content
