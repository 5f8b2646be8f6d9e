"""The planner and the advisor that a study declares, and the configuration that its freeze binds for them."""

from collections.abc import Iterator

from wmtpub.errors import Problem, ProblemCode
from wmtpub.study import briefs
from wmtpub.study.config import ActorName, Study
from wmtpub.study.executor import CandidateConfiguration, Executor

ACTOR_MISSING = ProblemCode(
    "study.no-actor", "docs/workflows.md shows how to declare a planner and an advisor.", "7.6"
)

# The sessions that precede the worker's session, in order.
ACTORS_BY_ARM: dict[str, tuple[ActorName, ...]] = {
    "A": (),
    "B": ("planner",),
    "C": ("planner", "advisor", "planner"),
}


def check_required_actors(study: Study) -> Iterator[Problem]:
    """Yield a problem for each actor that a bank's arms require and `study` does not declare."""
    for index, bank in enumerate(study.plan.banks):
        # The arms are reversed so that an earlier arm overwrites a later arm.
        first_arm_by_actor = {actor: arm for arm in reversed(bank.arms) for actor in ACTORS_BY_ARM[arm]}
        for actor, arm in first_arm_by_actor.items():
            if actor not in study.actors:
                location = study.document.get_location("banks", index, "arms")
                yield ACTOR_MISSING.create_problem(location, f"arm {arm} needs `workflow.{actor}`")


def list_route_names(study: Study, candidate_name: str) -> list[str]:
    """Return the distinct routes that `candidate_name` uses in `study`, with the worker's route first."""
    actor_routes = [actor["route"] for actor in study.actors.values()]
    # `dict.fromkeys` removes duplicates and preserves the order.
    return list(dict.fromkeys([study.candidates[candidate_name]["route"], *actor_routes]))


def build_workflow_configuration(study: Study, executor: Executor) -> CandidateConfiguration:
    """Return the keys that the actors and repairs of `study` add to each candidate's `configuration`.

    `executor` resolves the actors' agents.
    """
    configuration: CandidateConfiguration = {}
    for name, actor in study.actors.items():
        actor_configuration = executor.resolve_configuration(actor["agent"], study.routes[actor["route"]])
        for key, value in actor_configuration.items():
            if key.startswith(("model", "harness")):
                configuration[f"{name}_{key}"] = value
    if study.actors or any(bank.max_repairs for bank in study.plan.banks):
        configuration["workflow_briefs"] = briefs.BRIEFS_DIGEST
    if study.actors:
        configuration["workflow"] = (
            f"direct dispatch; in workflow arms, with the {' and '.join(study.actors)}"
        )
    return configuration
