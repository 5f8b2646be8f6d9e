"""The audit of a tournament against the protocol. docs/protocol.md maps each requirement to its check."""

from collections.abc import Iterator

from wmtpub.bundle.audit import (
    attempts,
    denominators,
    freeze_order,
    identity,
    judge_licences,
    maintainer_reviews,
    review_coverage,
    task_evaluators,
)
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Problem


def audit_tournament(tournament: Tournament) -> Iterator[Problem]:
    """Yield every protocol violation in `tournament`, which must have passed `structure.check_structure`."""
    yield from denominators.check_denominators(tournament)
    yield from freeze_order.check_freezes(tournament)
    yield from attempts.check_attempts(tournament)
    if not tournament.is_imported:
        yield from identity.check_candidate_identity(tournament)
        yield from task_evaluators.check_evaluators(tournament)
        yield from judge_licences.check_judges(tournament)
        yield from review_coverage.check_reviews(tournament)
        yield from maintainer_reviews.check_acceptance(tournament)
