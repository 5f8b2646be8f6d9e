"""Role slugs in the catalog that `build_catalog` returns."""

import pytest

from examples.synthetic.tables import seal_table
from wmtpub import api
from wmtpub.catalog.builder import build_catalog
from wmtpub.catalog.bundle_data import BundleData


def load_headline_name(bundle_directory):
    """Return the name of the only headline in the catalog of the bundle in `bundle_directory`."""
    verified_bundle = api.load(bundle_directory)
    catalog = build_catalog(
        BundleData(verified_bundle.identity, verified_bundle.tournament, verified_bundle.results)
    )
    (headline_name,) = catalog.headline_names
    return headline_name


@pytest.mark.parametrize(("role", "has_digest"), [("review", False), ("calibration", True)])
def test_build_catalog_adds_digest_to_role_slug_only_after_name_collision(tmp_path, role, has_digest):
    # The role "calibration" and the calibration section both have an entry `calibration.families`.
    rows = [
        {"candidate": candidate, "role": role, "task": f"task-{index}", "score": score + index}
        for candidate, score in (("a", 60), ("b", 30))
        for index in range(4)
    ]
    rows[0] = {"candidate": "a", "role": role, "task": "task-0", "status": "invalid"}
    seal_table(rows, {}, tmp_path / "bundle")
    headline_name = load_headline_name(tmp_path / "bundle")
    assert headline_name.startswith(f"{role}--" if has_digest else f"{role}.")


@pytest.mark.parametrize(("regression_name", "has_digest"), [("by-rounds", False), ("interval", True)])
def test_build_catalog_adds_digest_to_role_slug_after_figure_name_collision(
    tmp_path, regression_name, has_digest
):
    rows = [
        {"candidate": candidate, "role": "regressions", "task": f"task-{index}"}
        | {"score": score + index**2, "rounds": index + 1}
        for candidate, score in (("a", 60), ("b", 30))
        for index in range(4)
    ]
    regression = {"model": "ols", "response": "score", "predictor": "rounds"}
    seal_table(rows, {"reports": {"regressions": {regression_name: regression}}}, tmp_path / "bundle")
    headline_name = load_headline_name(tmp_path / "bundle")
    assert headline_name.startswith("regressions--" if has_digest else "regressions.")
