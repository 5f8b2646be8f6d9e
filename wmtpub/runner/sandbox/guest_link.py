"""The host side of a container's standard streams, which transport files, the job and broker connections."""

import socket
import threading
from contextlib import suppress

from docker.utils.socket import SocketError, next_frame_header, read_exactly

from wmtpub.runner.sandbox.guest import frames
from wmtpub.study.executor import FileContents

_MAX_CONNECTIONS = 64
_RECEIVE_BUFFER_BYTES = 64 * 1024
_STDERR_STREAM_ID = 2
_STDERR_TAIL_BYTES = 2000


class GuestLink:
    """Exchanges frames over `attach_socket`, and relays the guest's connections to `broker_address`."""

    def __init__(self, attach_socket: socket.socket, broker_address: tuple[str, int] | None) -> None:
        # For some transports the `docker` library returns a `SocketIO` that wraps the socket.
        self._socket: socket.socket = getattr(attach_socket, "_sock", attach_socket)
        self._socket.settimeout(None)
        self._broker_address = broker_address
        self._send_lock = threading.Lock()
        self._is_closed = False
        self._connections_by_channel: dict[int, socket.socket] = {}
        self.received_files: FileContents = {}
        self.stderr_tail = b""

    def send_frame(self, frame: bytes) -> None:
        """Send the encoded `frame`. Errors are ignored, since `receive_result` detects a closed socket."""
        with self._send_lock, suppress(OSError):
            if not self._is_closed:
                self._socket.sendall(frame)

    def receive_result(self) -> bytes | None:
        """Handle frames until the job's result arrives, and return its JSON, or None if the link closes."""
        frame_decoder = frames.Frames()
        with suppress(SocketError, OSError):
            while True:
                stream_id, data_size = next_frame_header(self._socket)
                if data_size < 0:
                    break
                data = read_exactly(self._socket, data_size)
                if stream_id == _STDERR_STREAM_ID:
                    self.stderr_tail = (self.stderr_tail + data)[-_STDERR_TAIL_BYTES:]
                    continue
                for frame_type, channel_id, payload in frame_decoder.feed(data):
                    if frame_type == frames.RESULT:
                        return payload
                    if frame_type == frames.FILE:
                        name, _, content = payload.partition(b"\0")
                        self.received_files[name.decode()] = content
                    else:
                        self._handle_channel_frame(frame_type, channel_id, payload)
        return None

    def close(self) -> None:
        """Shut the socket down and stop all writes. The HTTP response that owns the socket closes it."""
        for channel_id in list(self._connections_by_channel):
            self._close_channel(channel_id)
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with self._send_lock:  # no relay thread may write to the file descriptor once it can be reused
            self._is_closed = True

    def _handle_channel_frame(self, frame_type: int, channel_id: int, payload: bytes) -> None:
        connections = self._connections_by_channel
        connection = connections.get(channel_id)
        with suppress(OSError):
            if frame_type == frames.OPEN and self._broker_address and len(connections) < _MAX_CONNECTIONS:
                self._open_channel(channel_id, self._broker_address)
            elif frame_type == frames.DATA and connection:
                connection.sendall(payload)
            else:
                self._close_channel(channel_id)
        if frame_type == frames.OPEN and channel_id not in connections:
            self.send_frame(frames.frame(frames.CLOSE, channel=channel_id))

    def _open_channel(self, channel_id: int, broker_address: tuple[str, int]) -> None:
        connection = socket.create_connection(broker_address)
        self._connections_by_channel[channel_id] = connection
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._forward_to_guest, args=(channel_id, connection), daemon=True).start()

    def _close_channel(self, channel_id: int) -> None:
        if connection := self._connections_by_channel.pop(channel_id, None):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _forward_to_guest(self, channel_id: int, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            while data := connection.recv(_RECEIVE_BUFFER_BYTES):
                self.send_frame(frames.frame(frames.DATA, data, channel_id))
        self._connections_by_channel.pop(channel_id, None)
        self.send_frame(frames.frame(frames.CLOSE, channel=channel_id))
