"""Assertions on the audit of a `MutableStudy`. They match causes, because several rules share a code."""

from wmtpub.bundle.audit import audit_tournament, structure


def list_audit_causes(study):
    """Return the causes of the structural problems of `study`, or else those of its rule violations."""
    tournament = study.build_tournament()
    problems = list(structure.check_structure(tournament)) or audit_tournament(tournament)
    return [problem.cause for problem in problems]


def assert_audit_reports(study, expected_fragment):
    """Assert that the cause of a problem of `study` contains `expected_fragment`."""
    causes = list_audit_causes(study)
    assert any(expected_fragment in cause for cause in causes), f"expected {expected_fragment!r} in {causes}"
