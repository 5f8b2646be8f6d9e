import pytest

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.util.format_version import check_format_version

NEWER_FORMAT = ProblemCode("test.newer-format", "Upgrade wmtpub.")
LOCATION = Location("plan.json")


@pytest.mark.parametrize("version", [1, 2])
def test_check_format_version_accepts_supported_version(version):
    check_format_version(version, 2, NEWER_FORMAT, LOCATION)


@pytest.mark.parametrize("version", [None, "3", 3.5, [3]])
def test_check_format_version_ignores_non_integer(version):
    check_format_version(version, 2, NEWER_FORMAT, LOCATION)


def test_check_format_version_rejects_newer_version():
    with pytest.raises(InputError, match="expected at most 2, got 3") as exception_info:
        check_format_version(3, 2, NEWER_FORMAT, LOCATION)
    (problem,) = exception_info.value.problems
    assert (problem.code, problem.place) == (NEWER_FORMAT.name, LOCATION)
