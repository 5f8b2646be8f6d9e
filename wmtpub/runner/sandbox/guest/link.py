"""The supervisor's end of the link to the host, which also carries connections to the broker."""

import json
import os
import selectors
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from . import frames

_CHUNK = 1 << 18


class Link:
    def __init__(self) -> None:
        self.selector = selectors.DefaultSelector()
        self.selector.register(0, selectors.EVENT_READ, self._from_host)
        self.files: dict[str, bytes] = {}
        self._job: dict[str, Any] = {}
        self._frames = frames.Frames()
        self._numbers = count(1)
        self._clients: dict[int, socket.socket] = {}
        self._unsent: dict[int, bytearray] = {}
        self._ending: set[int] = set()

    def send(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def turn(self, seconds: float | None) -> None:
        for key, _ in self.selector.select(seconds):
            key.data()

    def job(self) -> dict[str, Any]:
        while not self._job:
            self.turn(None)
        return self._job

    def listen(self, see: Callable[[bytes], None]) -> None:
        """Offer the broker on loopback. `see` is shown all that is sent to it."""
        self._see = see
        server = socket.create_server(("127.0.0.1", frames.BROKER_PORT))
        server.setblocking(False)
        self.selector.register(server, selectors.EVENT_READ, partial(self._accept, server))

    def _from_host(self) -> None:
        data = os.read(0, _CHUNK)
        if not data:
            os._exit(1)  # the runner is gone, and the container goes with it
        for kind, channel, payload in self._frames.feed(data):
            if kind == frames.FILE:
                name, _, content = payload.partition(b"\0")
                self.files[name.decode()] = content
            elif kind == frames.JOB:
                self._job = json.loads(payload)
            elif channel in self._clients:
                self._unsent[channel] += payload
                if kind == frames.CLOSE:
                    self._ending.add(channel)
                self._serve(channel)

    def _accept(self, server: socket.socket) -> None:
        with suppress(OSError):
            client, _ = server.accept()
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            channel = next(self._numbers)
            self._clients[channel], self._unsent[channel] = client, bytearray()
            self.selector.register(client, selectors.EVENT_READ, partial(self._serve, channel))
            self.send(frames.frame(frames.OPEN, channel=channel))

    def _serve(self, channel: int) -> None:
        if channel not in self._clients:
            return
        client, unsent = self._clients[channel], self._unsent[channel]
        try:
            with suppress(BlockingIOError):
                if unsent:
                    del unsent[: client.send(unsent)]
            with suppress(BlockingIOError):
                if not (data := client.recv(_CHUNK)):
                    raise ConnectionError
                self._see(data)
                self.send(frames.frame(frames.DATA, data, channel))
            if channel in self._ending and not unsent:
                raise ConnectionError
        except OSError:
            self.selector.unregister(client)
            client.close()
            del self._clients[channel], self._unsent[channel]
            self.send(frames.frame(frames.CLOSE, channel=channel))
        else:
            events = selectors.EVENT_READ | (selectors.EVENT_WRITE if unsent else 0)
            self.selector.modify(client, events, partial(self._serve, channel))
