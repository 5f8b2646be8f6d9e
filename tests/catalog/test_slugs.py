"""Slugs for the names of candidates, tasks and roles."""

import re

from hypothesis import given
from hypothesis import strategies as st

from wmtpub.catalog.slugs import build_unique_slugs

NAME_STRATEGY = st.text("aA-_. /é模", max_size=4) | st.sampled_from(["con", "NUL.txt", "..", "workflow"])


@given(st.sets(NAME_STRATEGY))
def test_build_unique_slugs_returns_distinct_portable_names(names):
    slugs = set(build_unique_slugs(names, reserved_slugs=["workflow"]).values())
    assert len(slugs) == len(names)
    assert not slugs & {"con", "nul.txt", "workflow"}
    for slug in slugs:
        assert re.fullmatch(r"[-_.0-9a-z]+", slug)
        assert slug.strip("-.") == slug
