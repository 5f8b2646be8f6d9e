"""The supervisor's jobs. A container does one, reports, and ends."""

import json
import os
import resource
import selectors
import signal
import stat
import subprocess
import time
from contextlib import suppress
from functools import partial
from typing import Any

from . import frames, state, watch, workspace
from .command import Runner
from .link import Link
from .paths import matches, permitted

Json = dict[str, Any]
Report = tuple[Json, dict[str, bytes]]

_VERIFIER = "/logs/verifier"
_REWARDS = ("reward.json", "reward.txt")
_NEVER_CARRIED = ("/tests", "/solution", "/logs/agent", _VERIFIER, "/run/wmtpub", frames.HOME)
_PR_SET_DUMPABLE = 4


def _place(link: Link, job: Json) -> None:
    for path, mode in job["modes"].items():
        state.put(path, link.files[path], mode)


def prepare(link: Link, job: Json) -> Report:
    workspace.prepare(job)
    return {}, {}


def inspect(link: Link, job: Json) -> Report:
    from . import audit

    oracle = link.files["diff"].decode(errors="replace")
    findings = {"isolation": list(audit.exposed(job["hidden"])), "workspace": list(audit.flaws(oracle))}
    # For the secret scan. Git ignores the very files that hold credentials.
    ignored = [path[2:] for path, _ in state.walk(["."]) if os.path.basename(path) in job["credentials"]]
    paths = [path for path in {*workspace.tracked(), *ignored} if os.path.isfile(path)]
    return findings, {ascii(path)[1:-1]: state.read(path) for path in sorted(paths)}


def show(link: Link, job: Json) -> Report:
    """Files of the repository as every attempt finds them, for a reviewer."""
    paths = [path for path in set(job["paths"]) & set(workspace.tracked()) if os.path.isfile(path)]
    small = [path for path in paths if not os.path.islink(path) and os.path.getsize(path) <= job["most"]]
    return {"paths": small}, {str(number): state.read(path) for number, path in enumerate(small)}


def _snapshot(runner: Runner, job: Json) -> tuple[int, bytes]:
    """How many files changed, and all that a grader needs to restore the final state."""
    written = state.written(runner.before, runner.roots)
    gone = [path for path in runner.before if not os.path.lexists(path)]
    paths = {path for path in (*written, *gone) if not state.within(path, _NEVER_CARRIED)}
    folders = {path for path, status in written.items() if stat.S_ISDIR(status.st_mode)} & set(runner.before)
    noise = ("*/__pycache__", "*/.pytest_cache", "*/.git/index", "*/.git/objects")
    count = sum(not matches(path, noise) for path in paths - folders)
    paths |= {path for path, _ in state.walk(job["artifacts"])}
    if sum(os.lstat(path).st_size for path in paths if os.path.lexists(path)) > job["patch_bytes"]:
        raise OverflowError
    return count, state.pack(paths)


def _restore(job: Json, patch: bytes) -> None:
    """Put back all that an earlier attempt changed, for a repair to start from."""
    if job["grading"] == "patch":
        workspace.apply(patch, workspace.touched(patch), job["uid"])
    else:
        state.unpack(patch, lambda path, is_folder: True)


def work(link: Link, job: Json) -> Report:
    """Run an agent, or a known solution, and take what it changed."""
    _place(link, job)
    canaries = watch.Canaries() if job["agent"] else None
    see = canaries.see if canaries else lambda data: None
    if canaries:
        link.listen(see)
    runner = Runner(link, job)
    if earlier := link.files.get("earlier"):  # after the runner's listing, so that it counts as changed
        _restore(job, earlier)
    start = time.monotonic()
    result: Json = {"exit": runner.run(job["command"], job["limits"]["seconds"], see)}
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    result |= {
        "seconds": time.monotonic() - start,
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "stopped": runner.stopped,
        "reached": watch.limits_reached(),
        "denied": watch.connections_denied(),
    }
    files = {"output": bytes(runner.output)}
    logs = {path: s.st_size for path, s in state.walk(["/logs/agent"]) if stat.S_ISREG(s.st_mode)}
    if logs and sum(logs.values()) <= runner.most_output:
        files["logs"] = state.pack(logs)
    if runner.stopped != "disk":
        runner.stopped = None
        for command, seconds in job["collect"]:
            runner.run(command, seconds)
        try:
            if job["grading"] != "patch":
                result["files"], files["patch"] = _snapshot(runner, job)
            result["changed"], files["diff"] = workspace.changes()
            if len(files["diff"]) > job["patch_bytes"]:
                raise OverflowError
            see(files["diff"])
        except (OverflowError, OSError, subprocess.CalledProcessError) as error:
            result["unusable"] = "too-large" if isinstance(error, OverflowError) else "unreadable"
            files = {name: files[name] for name in ("output", "logs") if name in files}
    result["violations"] = canaries.violations() if canaries else []
    return result, files


def _wanted(job: Json, path: str, is_folder: bool) -> bool:
    if job["separate"] and not state.within(path, job["artifacts"]):
        return False
    inside = os.path.relpath(path, job["workspace"])
    if inside.startswith("../") or matches(inside, [".git"]):
        return True
    return permitted(inside, [] if is_folder else job["editable"], job["protected"])


def _test(link: Link, job: Json) -> Report:
    """Run the hidden tests, and note signs that the code under test wrote the reward itself."""
    if job["modes"]:
        state.remove("/tests")
    _place(link, job)
    with suppress(FileNotFoundError):
        os.chmod("/tests/test.sh", 0o755)
    state.remove(_VERIFIER)
    os.mkdir(_VERIFIER)
    os.chown(_VERIFIER, job["uid"], job["uid"])
    events = watch.Events({_VERIFIER: watch.CLOSE_WRITE | watch.MOVED_TO | watch.OPEN | watch.MOVE_SELF})
    runner = Runner(link, job)
    result: Json = {"exit": runner.run(job["command"], job["limits"]["seconds"]), "rewards": {}}
    seen = list(events)
    writes = sum(name in _REWARDS for _, mask, name in seen if mask & (watch.CLOSE_WRITE | watch.MOVED_TO))
    forged = any(mask & watch.MOVE_SELF for _, mask, _ in seen)
    for name in _REWARDS:
        with suppress(OSError):
            mode = os.lstat(path := f"{_VERIFIER}/{name}").st_mode
            if not stat.S_ISREG(mode) or not mode & 0o200:
                forged = True
            else:
                result["rewards"][name] = state.read(path, 1 << 20).decode(errors="replace")
    result |= {"stopped": runner.stopped, "forged": forged, "writes": writes, "strays": runner.strays}
    return result, {"output": bytes(runner.output)}


def grade(link: Link, job: Json) -> Report:
    """Restore a patch or a final state, and test it. With `revert`, undo it and test again."""
    patch = link.files["patch"]
    if not patch:
        return _test(link, job)
    if job["grading"] == "patch":
        try:
            paths = [p for p in workspace.touched(patch) if permitted(p, job["editable"], job["protected"])]
            workspace.apply(patch, paths, job["uid"])
        except subprocess.CalledProcessError as error:
            return {"exit": 1, "stopped": "apply", "forged": False, "writes": 0}, {"output": error.stderr}
    else:
        undo = state.unpack(patch, partial(_wanted, job))
    report = _test(link, job)
    if not job["revert"]:
        return report
    if job["grading"] == "patch":
        workspace.apply(patch, paths, job["uid"], "--reverse")
    else:
        state.unpack(undo, lambda path, is_folder: True)
    for cache in [path for path, _ in state.walk(["."]) if path.endswith("/__pycache__")]:
        state.remove(cache)  # Python would trust it for a file of the same size and second
    return _test(link, job)


def main() -> None:
    if os.getpid() != 1:
        raise SystemExit("the supervisor ends every other process, so it runs only as a container's first")
    watch.LIBC.prctl(_PR_SET_DUMPABLE, 0)  # even a root agent cannot open the link through /proc
    link = Link()
    waking, woken = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(woken, warn_on_full_buffer=False)
    link.selector.register(waking, selectors.EVENT_READ, partial(os.read, waking, 4096))
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
    job = link.job()
    if not job["network"]:
        with suppress(OSError), open("/etc/hosts", "a") as hosts:
            hosts.write("127.0.0.1 localhost sandbox\n")
    os.makedirs(job["workdir"], exist_ok=True)
    os.chdir(job["workdir"])
    result, files = {"prepare": prepare, "inspect": inspect, "show": show, "work": work, "grade": grade}[
        job["do"]
    ](link, job)
    for name, content in files.items():
        link.send(frames.file_frame(name, content))
    link.send(frames.frame(frames.RESULT, json.dumps(result).encode()))
    link.selector.close()
    while os.read(0, 1 << 16):  # an engine may drop the unread output of a container that has ended
        pass
