"""What the host and the supervisor say to each other, over the container's standard streams."""

import struct
from collections.abc import Iterator

# FILE: a name, a zero byte and the content. JOB and RESULT: JSON.
# OPEN, DATA, CLOSE: a connection to the broker.
FILE, JOB, RESULT, OPEN, DATA, CLOSE = range(6)

KIT = "/opt/wmtpub"
AGENT = "/opt/agent"
BRIEF = "/run/wmtpub/brief.md"
HOME = "/home/worker"
WORKER = 61000
BROKER_PORT = 18119

_HEADER = struct.Struct("!BII")


def frame(kind: int, payload: bytes = b"", channel: int = 0) -> bytes:
    return _HEADER.pack(kind, channel, len(payload)) + payload


def file_frame(name: str, content: bytes) -> bytes:
    return frame(FILE, name.encode() + b"\0" + content)


class Frames:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The kind, channel and payload of each frame that `data` completes."""
        self._buffer += data
        while len(self._buffer) >= _HEADER.size:
            kind, channel, size = _HEADER.unpack_from(self._buffer)
            end = _HEADER.size + size
            if len(self._buffer) < end:
                return
            payload = bytes(self._buffer[_HEADER.size : end])
            del self._buffer[:end]
            yield kind, channel, payload
