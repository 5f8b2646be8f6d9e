"""One command, run as the worker and held to its limits."""

import os
import resource
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import frames, state, watch, workspace
from .link import Link

_MIB = 1 << 20
_BLOCK = 4096
_TICK_NS = 10**7  # a file's times can lag the clock by this much


class Runner:
    def __init__(self, link: Link, job: dict[str, Any]) -> None:
        self._link, self._job = link, job
        self.roots = workspace.writable()
        # Listing a large workspace is slow, and only a snapshot needs it.
        self.before = (
            dict(state.walk(self.roots)) if job["do"] == "work" and job["grading"] == "state" else {}
        )
        self._since = time.time_ns() - _TICK_NS
        self.output = bytearray()
        self.stopped: str | None = None  # the limit that ended a command
        self.strays = 0  # processes that outlived their parent
        self._disk = job["limits"]["disk_mb"] * _MIB
        self.most_output = job["limits"]["output_mb"] * _MIB

    def _confine(self) -> None:
        with open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # when memory runs out, the supervisor must be the last to go
        resource.setrlimit(resource.RLIMIT_FSIZE, (self._disk + _BLOCK, self._disk + _BLOCK))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.setgroups([])
        os.setgid(self._job["uid"])
        os.setuid(self._job["uid"])

    def _disk_is_full(self) -> bool:
        sizes = (max(s.st_size, _BLOCK) for _, s in state.walk(self.roots) if s.st_ctime_ns >= self._since)
        return bool(sum(sizes) + watch.unlinked_bytes() > self._disk)

    def run(self, command: str, seconds: float, see: Callable[[bytes], object] = len) -> int:
        """Give the exit status, or minus the signal. No process is left running."""
        reading, writing = os.pipe()
        uid = self._job["uid"]
        os.fchown(writing, uid, uid)  # for `> /dev/stdout`
        home = {"HOME": frames.HOME if uid else "/root", "USER": "worker" if uid else "root"}
        child = subprocess.Popen(
            ["/bin/sh", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=writing,
            stderr=writing,
            env=self._job["env"] | home,
            preexec_fn=self._confine,
            start_new_session=True,
        )

        def collect() -> bool:
            data = os.read(reading, 1 << 16)
            see(data)
            self.output += data
            if len(self.output) > self.most_output:
                del self.output[self.most_output :]
                self.stopped = self.stopped or "output"
            return bool(data)

        self._link.selector.register(reading, selectors.EVENT_READ, collect)
        status = self._wait(child.pid, time.monotonic() + seconds)
        self._link.selector.unregister(reading)
        self.strays += len(watch.others())
        with suppress(ProcessLookupError):
            os.kill(-1, signal.SIGKILL)  # every other process of this container
        with suppress(ChildProcessError):
            while True:
                os.wait()
        child.returncode = status
        os.close(writing)
        while collect():
            pass
        os.close(reading)
        if self._job["do"] == "work" and not self.stopped and self._disk_is_full():
            self.stopped = "disk"
        return status

    def _wait(self, pid: int, deadline: float) -> int:
        next_look = time.monotonic() + 1
        while not self.stopped:
            self._link.turn(max(0, min(deadline, next_look) - time.monotonic()))
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == pid:
                    return os.waitstatus_to_exitcode(ended[1])
                self.strays += 1
            now = time.monotonic()
            if now >= deadline:
                self.stopped = "seconds"
            elif now >= next_look:
                self.stopped = "disk" if self._disk_is_full() else self.stopped
                next_look = time.monotonic() + max(1, 20 * (time.monotonic() - now))
        return -signal.SIGKILL
