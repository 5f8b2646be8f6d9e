"""The JSON jobs that the host sends to the supervisor in `guest/`, and the results that it returns.

Frozen studies bind the digest of `guest/`, so these types mirror its JSON keys, which cannot be renamed.
"""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from wmtpub.study.executor import IntegrityViolation
from wmtpub.study.task_definition import ResolvedLimits


class CommonJobFields(TypedDict):
    """The fields of every job."""

    workdir: str
    workspace: str
    uid: int
    network: bool  # whether the container has network access
    limits: ResolvedLimits
    patch_bytes: int  # the maximum size of a patch or snapshot
    grading: Literal["patch", "state"]
    separate: bool  # whether the verifier has a separate image
    artifacts: list[str]
    collect: list[tuple[str, float]]  # commands to run after the agent, each with its timeout in seconds
    # The path patterns of each path rule of the task.
    editable: list[str]
    protected: list[str]
    prohibited: list[str]
    writable: list[str]


class PrepareJob(CommonJobFields):
    """Create the worker user and a repository with a single commit. The result is empty."""

    do: Literal["prepare"]


class InspectJob(CommonJobFields):
    """Check the image statically, and return the workspace's files for the secret scan."""

    do: Literal["inspect"]
    hidden: list[tuple[str, int, str]]  # the name, size and SHA-256 of each file that must be absent
    credentials: Sequence[str]  # the names of credential files


class InspectResult(TypedDict):
    """The defects that each static check detected."""

    isolation: list[str]
    workspace: list[str]


class ShowJob(CommonJobFields):
    """Return the contents of the tracked files among `paths`."""

    do: Literal["show"]
    paths: list[str]
    most: int  # the maximum size of a file in bytes


class ShowResult(TypedDict):
    """The paths of the returned files. Each file is named by its index in `paths`."""

    paths: list[str]


class WorkJob(CommonJobFields):
    """Run an agent or a known solution, and return its changes."""

    do: Literal["work"]
    modes: dict[str, int]  # the permission bits of each file to install, by path
    command: str
    env: dict[str, str]
    agent: bool  # whether to install the canaries and expose the broker


class WorkResult(TypedDict):
    """The outcome of a `WorkJob`."""

    exit: int  # the exit status, or the negated signal number
    seconds: float
    cpu_seconds: float
    stopped: str | None  # the limit for which the supervisor killed the command
    reached: list[str]  # the cgroup limits that were reached
    denied: int  # the number of denied network connections
    violations: list[IntegrityViolation]
    files: NotRequired[int]  # the number of changed files in a snapshot
    changed: NotRequired[list[str]]  # the changed paths of the workspace
    unusable: NotRequired[Literal["too-large", "unreadable"]]


class GradeJob(CommonJobFields):
    """Apply a patch or snapshot, and run the hidden tests or another command."""

    do: Literal["grade"]
    modes: dict[str, int]
    command: str
    env: dict[str, str]
    revert: bool  # whether to revert the patch afterwards and report a second run


class GradeResult(TypedDict):
    """The outcome of a `GradeJob`. `rewards` and `strays` are absent if the patch did not apply."""

    exit: int  # as in `WorkResult`
    stopped: str | None  # as in `WorkResult`
    forged: bool  # whether a reward file or its directory was replaced or made read-only
    writes: int  # the number of writes to the reward files
    rewards: NotRequired[dict[str, str]]  # the contents of the reward files, by name
    strays: NotRequired[int]  # the number of orphaned processes


type GuestJob = PrepareJob | InspectJob | ShowJob | WorkJob | GradeJob
