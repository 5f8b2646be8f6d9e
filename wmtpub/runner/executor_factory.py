"""Selection of the executor that a study needs. Each executor's libraries are imported only when used."""

from contextlib import AbstractContextManager
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.study import harbor_settings
from wmtpub.study.config import Study, raise_if_problems
from wmtpub.study.executor import Executor
from wmtpub.util.digests import compute_sha256

RUNNER_NOT_INSTALLED = ProblemCode(
    "runner.not-installed", "In a clone of wmtpub, run: pip install '.[runner]'."
)
RAY_NOT_INSTALLED = ProblemCode(
    "cluster.not-installed", "Here and on each node, in a clone of wmtpub, run: pip install '.[ray]'."
)

_OWNER_LABEL_LENGTH = 16


def compute_owner_label(study_directory: Path) -> str:
    """Return the label on the containers of the study in `study_directory`."""
    return compute_sha256(bytes(study_directory.resolve()))[:_OWNER_LABEL_LENGTH]


def open_executor(study: Study) -> AbstractContextManager[Executor]:
    """Return the executor for `study`. Entering and exiting it removes all of the study's containers."""
    raise_if_problems(harbor_settings.check_harbor_settings(study))
    executor_arguments = (
        compute_owner_label(study.directory),
        study.limits,
        study.directory,
        study.plan.thresholds.admission_runs,
    )
    try:
        if harbor_settings.get_harbor_agents(study):
            from wmtpub.runner.backends.harbor.harbor_executor import HarborExecutor

            return HarborExecutor(study, *executor_arguments)
        if study.cluster_address is not None:
            from wmtpub.runner.backends.ray.ray_executor import ClusterExecutor

            return ClusterExecutor(study.cluster_address, *executor_arguments)
        from wmtpub.runner.docker_executor import DockerExecutor
    except ModuleNotFoundError as error:
        problem_code = RUNNER_NOT_INSTALLED if study.cluster_address is None else RAY_NOT_INSTALLED
        raise InputError(
            problem_code.create_problem(Location("wmtpub"), f"`{error.name}` is not installed")
        ) from error
    return DockerExecutor(*executor_arguments)
