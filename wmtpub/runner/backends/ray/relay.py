"""A TCP tunnel over Ray from a node to the broker, so that the broker only needs to listen on loopback."""

import asyncio
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from ray import ObjectRef
from ray.actor import ActorHandle
from ray.exceptions import RayError

_CHUNK_BYTES = 64 * 1024  # small enough for Ray to inline in the call, bypassing its object store
_SHUTDOWN_POLL_SECONDS = 0.05


class BrokerRelay:
    """A Ray actor on the scheduler's node that connects only to `broker_address`.

    Its methods are called by name through `.remote`, which the type checker does not verify.
    """

    def __init__(self, broker_address: tuple[str, int]) -> None:
        self._broker_address = broker_address
        self._channel_ids = count()
        self._streams_by_channel: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}
        self._claimed_job_ids: set[str] = set()

    async def claim_job(self, job_id: str) -> bool:
        """Return True only for the first claim of `job_id`, so that no job runs twice even if Ray retries."""
        is_first_claim = job_id not in self._claimed_job_ids
        self._claimed_job_ids.add(job_id)
        return is_first_claim

    async def open_channel(self) -> int:
        """Connect to the broker, and return the id of the new channel."""
        streams = await asyncio.open_connection(*self._broker_address)
        channel_id = next(self._channel_ids)
        self._streams_by_channel[channel_id] = streams
        return channel_id

    async def send_data(self, channel_id: int, data: bytes) -> None:
        """Send `data` to the broker over `channel_id`, unless the channel is closed."""
        with suppress(KeyError, OSError):
            _, writer = self._streams_by_channel[channel_id]
            writer.write(data)
            await writer.drain()

    async def receive_data(self, channel_id: int) -> bytes:
        """Return the broker's next chunk on `channel_id`, or b"" if the channel is closed."""
        with suppress(KeyError, OSError):
            reader, _ = self._streams_by_channel[channel_id]
            return await reader.read(_CHUNK_BYTES)
        return b""

    async def close_channel(self, channel_id: int) -> None:
        """Close the connection of `channel_id`."""
        _, writer = self._streams_by_channel.pop(channel_id)
        writer.close()


def wait_for_result[Result](result_reference: ObjectRef[Result]) -> Result:
    """Return the value of `result_reference`. Unlike `ray.get`, this does not release the task's CPUs."""
    result: Result = result_reference.future().result()
    return result


@contextmanager
def open_broker_proxy(relay: ActorHandle[BrokerRelay]) -> Iterator[tuple[str, int]]:
    """Yield a loopback address on this node whose connections are tunnelled through `relay` to the broker."""

    def forward_to_client(channel_id: int, connection: socket.socket) -> None:
        with suppress(OSError, RayError):
            data: bytes
            while data := wait_for_result(relay.receive_data.remote(channel_id)):
                connection.sendall(data)
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    class TunnelHandler(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(RayError):
                channel_id: int = wait_for_result(relay.open_channel.remote())
                threading.Thread(
                    target=forward_to_client, args=(channel_id, self.request), daemon=True
                ).start()
                with suppress(OSError):
                    while data := self.request.recv(_CHUNK_BYTES):
                        wait_for_result(relay.send_data.remote(channel_id, data))
                relay.close_channel.remote(channel_id)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), TunnelHandler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        try:
            yield server.socket.getsockname()
        finally:
            server.shutdown()
