"""Tests of the `populations` analysis."""

from tests.support.reports import derive_source_results, index_by_id


def test_population_lists_excluded_row_without_changing_means(subsets_example_results):
    populations = index_by_id(subsets_example_results["populations"]["populations"], "name")
    [exclusion] = populations["relationship"]["exclusions"]
    assert exclusion["value"] > 90
    assigned_row_counts = {
        candidate["rows"]["assigned"]
        for candidate in subsets_example_results["candidates"]
        if candidate["role"] == "repair"
    }
    assert assigned_row_counts == {60}


def test_tura_exclusions_are_reported_without_declaration(data_directory):
    results = derive_source_results(data_directory / "tura")
    assert results["populations"]["populations"][0]["reasons"] == [
        {"reason": "tura-balanced-rounds-over-90-long-tail", "rows": 2}
    ]


def test_tura_checks_are_reported_without_declaration(data_directory):
    results = derive_source_results(data_directory / "tura")
    assert index_by_id(results["checks"][0]["checks"])["deepswe-verifier"]["failed"] == 1
