"""A decision does not depend on the candidates' names or on the order of the rows."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.tables import build_score_rows, import_and_analyze

UNSCORED_CELLS = [{"status": status} for status in ("missing", "invalid", "failed")]


@st.composite
def generate_table(draw):
    difference = draw(st.sampled_from([0, 1, 3, 9]))
    max_offset = draw(st.sampled_from([1, 4, 12]))
    base_score = draw(st.sampled_from([72, 78]))

    def draw_cells(mean):
        offsets = draw(st.lists(st.integers(-max_offset, max_offset), min_size=8, max_size=8))
        cells = [mean + offset for offset in offsets]
        if draw(st.integers(0, 3)) == 0:
            cells[draw(st.integers(0, 7))] = draw(st.sampled_from(UNSCORED_CELLS))
        return cells

    columns = {"mandatory": "pass", "defect": "none"}
    a_rows = build_score_rows(columns | {"cost": 1}, a=draw_cells(base_score + difference))
    b_rows = build_score_rows(columns | {"cost": 2}, b=draw_cells(base_score))
    return a_rows + b_rows, draw(st.sampled_from(["scores", "reference"]))


def decide_with_names(rows, profile, new_names):
    """Analyse `rows` under `profile` with `new_names`, and return the decision in the original names."""
    renamed_rows = [row | {"candidate": new_names[row["candidate"]]} for row in rows]
    results = import_and_analyze(renamed_rows, {"incumbent": new_names["b"]}, profile=profile, interval="t")
    (comparison,) = results["comparisons"]
    interval_low, interval_high = comparison["interval"]
    return {
        **{key: comparison[key] for key in ("indicated", "decision", "non_inferior", "difference")},
        "selected": sorted(
            name for name, new_name in new_names.items() if new_name in comparison["selected"]
        ),
        "interval_width": interval_high - interval_low,
    }


@settings(max_examples=40)
@given(generate_table(), st.randoms())
def test_decision_is_invariant_under_renaming_swapping_and_reordering(table, random_generator):
    rows, profile = table
    expected = decide_with_names(rows, profile, {"a": "a", "b": "b"})
    assert decide_with_names(rows, profile, {"a": "b", "b": "a"}) == expected
    shuffled_rows = random_generator.sample(rows, len(rows))
    assert decide_with_names(shuffled_rows, profile, {"a": "Zed 2", "b": "älpha"}) == expected
