"""SHA-256 digests of files, computed in parallel."""

import hashlib
import multiprocessing
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import batched, chain

_CHUNK_BYTES = 1 << 16  # a larger buffer needs a new memory mapping for every read
_MIN_FILES_FOR_PROCESS_POOL = 2000
_MAX_WORKERS = 16
_BATCHES_PER_WORKER = 8
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)  # only Windows has O_BINARY

type DigestAndSize = tuple[str, int]


def hash_file(path: str | os.PathLike[str]) -> DigestAndSize:
    """Return the hexadecimal SHA-256 of the file at `path`, and its size in bytes."""
    # For a small file, creating a file object takes three times as long as hashing.
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        hasher = hashlib.sha256()
        byte_count = 0
        while chunk := os.read(descriptor, _CHUNK_BYTES):
            hasher.update(chunk)
            byte_count += len(chunk)
    finally:
        os.close(descriptor)
    return hasher.hexdigest(), byte_count


def _hash_batch(paths: Sequence[str]) -> list[DigestAndSize]:
    return [hash_file(path) for path in paths]


def _create_pool(file_count: int, worker_count: int) -> Executor:
    # Hashing small files holds the GIL, so a large batch needs processes. `fork` is safe only in a
    # single-threaded process, and the other start methods would import the caller's script again.
    can_fork = (
        sys.platform == "linux"
        and threading.active_count() == 1
        and not multiprocessing.current_process().daemon
    )
    if file_count >= _MIN_FILES_FOR_PROCESS_POOL and can_fork:
        return ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork"))
    return ThreadPoolExecutor(worker_count)


def hash_files(paths: Sequence[str]) -> list[DigestAndSize]:
    """Return the result of `hash_file` for each of `paths`, in order."""
    worker_count = min(os.process_cpu_count() or 1, _MAX_WORKERS)
    batch_size = len(paths) // (worker_count * _BATCHES_PER_WORKER) + 1
    with _create_pool(len(paths), worker_count) as pool:
        return list(chain.from_iterable(pool.map(_hash_batch, batched(paths, batch_size, strict=False))))
