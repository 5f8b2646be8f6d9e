"""Agreement statistics and exact bounds, compared with scikit-learn, SciPy and published values."""

import gzip
import json
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from wmtpub.core.stats import agreement

NON_CONSTANT_RATING_PAIRS = st.lists(
    st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=3, max_size=60
).filter(lambda pairs: all(len(set(ratings)) > 1 for ratings in zip(*pairs, strict=True)))


@given(NON_CONSTANT_RATING_PAIRS)
def test_agreement_statistics_match_scikit_learn_and_scipy(pairs):
    first_ratings, second_ratings = zip(*pairs, strict=True)
    expected = [
        cohen_kappa_score(first_ratings, second_ratings),
        cohen_kappa_score(first_ratings, second_ratings, labels=range(5), weights="linear"),
        stats.spearmanr(first_ratings, second_ratings).statistic,
    ]
    actual = [
        float(agreement.compute_cohen_kappa(first_ratings, second_ratings)),
        float(agreement.compute_linear_kappa(first_ratings, second_ratings)),
        float(agreement.compute_spearman_correlation(first_ratings, second_ratings)),
    ]
    assert actual == pytest.approx(expected, abs=1e-12)


def test_agreement_statistics_are_none_for_constant_rater():
    assert agreement.compute_cohen_kappa("aaa", "aaa") is None
    assert agreement.compute_spearman_correlation([1, 1, 1], [1, 2, 3]) is None


def test_clopper_pearson_upper_bound_matches_miss_bounds_in_paper():
    def compute_bound(miss_count, patch_count):
        return agreement.compute_clopper_pearson_upper_bound(miss_count, patch_count, 0.95)

    assert round(100 * compute_bound(0, 60), 2) == 4.87
    assert round(100 * compute_bound(0, 58), 2) == 5.03
    assert compute_bound(1, 93) <= 0.05 < compute_bound(1, 92)


@pytest.mark.parametrize(("event_count", "trial_count"), [(0, 10), (3, 60), (10, 10)])
def test_clopper_pearson_interval_matches_scipy(event_count, trial_count):
    expected = stats.binomtest(event_count, trial_count).proportion_ci(0.95)
    actual = agreement.compute_clopper_pearson_interval(event_count, trial_count, 0.95)
    assert actual == pytest.approx(tuple(expected))


def test_cohen_kappa_matches_pandalm_annotator_agreement(data_directory):
    (path,) = (data_directory / "judge-pandalm").glob("testset*")
    items = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    labels_by_annotator = [
        [item[f"annotator{annotator_number}"] for item in items] for annotator_number in (1, 2, 3)
    ]
    kappas = [agreement.compute_cohen_kappa(*pair) for pair in combinations(labels_by_annotator, 2)]
    assert [round(float(kappa), 3) for kappa in kappas] == [0.852, 0.879, 0.862]
