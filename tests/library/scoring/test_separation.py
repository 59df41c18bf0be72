from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import integrate, stats

from orangecontrib.ischemia import InputError, NormalSeparation, ThresholdSeparation, TriangleSeparation

SEPARATIONS = [NormalSeparation, TriangleSeparation, ThresholdSeparation]


def test_published_overlaps_on_australian_credit(real_data, make_table):
    frame = pd.read_csv(real_data / "uci" / "australian.csv")
    overlaps = 1 - NormalSeparation()(make_table(frame[["A14", "A13"]], frame["class"]))
    assert overlaps == pytest.approx([0.1764, 0.9060], abs=5e-5)


@pytest.mark.parametrize("scorer", SEPARATIONS)
def test_published_categorical_overlap(scorer, make_table):
    x = np.repeat([0, 1, 2, 3, 4] * 2, [3, 1, 1, 8, 0, 0, 4, 7, 1, 1])
    assert scorer()(make_table(x, [0] * 13 + [1] * 13, categorical=[0]), 0) == pytest.approx(1 - 3 / 13)


@given(shift=st.floats(-8, 8), sd=st.floats(0.1, 5), width=st.sampled_from([2.5, 3]))
@example(shift=0, sd=1, width=2.5)
@example(shift=1, sd=1, width=2.5)
@example(shift=0, sd=3, width=3)  # one triangle inside the other's base
def test_overlaps_match_numerical_integration(make_table, shift, sd, width):
    data = make_table([-1, 1, shift - sd, shift + sd], [0, 0, 1, 1])
    grid = np.linspace(-10, 10, 20001)

    def compute_triangle_density(mean, sd):
        return stats.triang.pdf(grid, 0.5, mean - width * sd, 2 * width * sd)

    normal = integrate.trapezoid(np.minimum(stats.norm.pdf(grid), stats.norm.pdf(grid, shift, sd)), grid)
    triangles = integrate.trapezoid(
        np.minimum(compute_triangle_density(0, 1), compute_triangle_density(shift, sd)), grid
    )
    assert NormalSeparation()(data, 0) == pytest.approx(1 - normal, abs=1e-4)
    assert TriangleSeparation(width)(data, 0) == pytest.approx(1 - triangles, abs=1e-4)


@given(seed=st.integers(0, 10**6))
def test_threshold_separation_matches_trying_every_threshold(make_table, seed):
    rng = np.random.default_rng(seed)
    a = np.round(rng.normal(size=9), 1)
    b = np.round(rng.normal(rng.normal(), size=30), 1)
    errors = np.array([(np.mean(a > threshold) + np.mean(b <= threshold)) / 2 for threshold in [*a, *b]])
    min_error = np.minimum(errors, 1 - errors).min()
    assert ThresholdSeparation()(make_table([*a, *b], [0] * 9 + [1] * 30), 0) == pytest.approx(
        1 - 2 * min_error
    )


@pytest.mark.parametrize("scorer", SEPARATIONS)
def test_many_classes_average_their_pairs(scorer, make_table):
    y = np.arange(90) % 5
    data = make_table(np.random.default_rng(1).normal(y, 1 + y % 3), y)
    pairs = [scorer()(data[np.isin(y, pair)], 0) for pair in combinations(range(5), 2)]
    assert scorer()(data, 0) == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize("scorer", SEPARATIONS)
def test_a_constant_class_overlaps_another_by_their_shared_value(scorer, make_table):
    y = np.repeat([0, 1], 10)
    assert scorer()(make_table([0.1] * 19 + [5], y), 0) == pytest.approx(0.1)
    assert scorer()(make_table(y, y), 0) == 1


def test_a_zero_width_raises_input_error():
    with pytest.raises(InputError, match="width must be above 0, not 0"):
        TriangleSeparation(0)
