import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from scipy.stats import chi2_contingency

from orangecontrib.ischemia import BandedLearner
from orangecontrib.ischemia.learners.interpretable.banded import (
    MAX_BALANCED_SAMPLES,
    Band,
    draw_balanced_samples,
)
from orangecontrib.ischemia.learners.interpretable.chi_squared import compute_chi_squared

TARGET = DiscreteVariable("y", ("well", "ill"))


def make_numeric_table(X, y):
    return Table.from_numpy(Domain([ContinuousVariable(f"x{i}") for i in range(X.shape[1])], TARGET), X, y)


def test_chi_squared_tests_match_scipy():
    y = np.array([0] * 9 + [1, 0, 0] + [1] * 8)
    X = np.c_[np.arange(20), np.arange(20) % 3, np.ones(20), np.arange(20) > 1].astype(float)
    X[0, 1] = np.nan
    features = [ContinuousVariable("n"), DiscreteVariable("c", "abcd"), *map(ContinuousVariable, "kr")]
    results = np.column_stack(compute_chi_squared(features, X, y))
    tables = {0: [[5, 0], [4, 1], [2, 3], [0, 5]], 1: [[2, 4], [4, 3], [4, 2]], 3: [[2, 0], [9, 9]]}
    for column, counts in tables.items():
        expected = chi2_contingency(counts, correction=False)
        assert results[column] == pytest.approx([expected.statistic, expected.dof, expected.pvalue])
    assert results[2].tolist() == [0, 0, 1]


@given(st.integers(1, 20), st.integers(0, 300))
def test_balanced_samples_pair_the_minority_with_disjoint_majority_parts(minority_count, excess_count):
    y = np.repeat([0, 1], [minority_count + excess_count, minority_count])
    samples = draw_balanced_samples(y, np.random.default_rng(0))
    assert all(
        y[sample].sum() == minority_count and 0.5 <= np.sum(y[sample] == 0) / minority_count <= 1.5
        for sample in samples
    )
    majority = np.concatenate([sample[y[sample] == 0] for sample in samples])
    assert len(set(majority)) == len(majority)
    assert len(majority) == minority_count + excess_count or len(samples) == MAX_BALANCED_SAMPLES


def test_odds_ratio_matches_a_two_by_two_table():
    counts = [3000, 1000, 500, 1500]
    X = np.repeat([[0], [0], [1], [1]], counts, axis=0)
    y = np.repeat([0, 1, 0, 1], counts)
    data = Table.from_numpy(Domain([DiscreteVariable("smokes", ("no", "yes"))], TARGET), X, y)
    (row,) = BandedLearner(n_folds=2)(data).odds_ratios()
    assert row["Odds ratio"] == pytest.approx(9, rel=0.01)
    assert list(row.metas) == ["ill against well", "smokes = yes, against no"]


def test_tree_in_the_middle_band_learns_a_nonlinear_boundary():
    X = np.random.default_rng(0).uniform(-1, 1, size=(1200, 2))
    data = make_numeric_table(X, np.abs(X[:, 0]) > 0.5)
    model = BandedLearner()(data[:600])
    assert list(model.describe().get_column("Uses"))[1] == "tree"
    assert model.screen().metas.tolist() == [["x0", "yes"], ["x1", "no"]]
    assert np.mean(model(data[600:]) == data.Y[600:]) > 0.97
    tree = model.bands[1].tree
    assert len(tree.instances) == tree.root.value.sum() and set(tree.instances.ids) <= set(data.ids[:600])


def test_band_accuracies_are_out_of_fold():
    """On noise, a screen and a regression that saw the rows would be right about four times in five."""
    rng = np.random.default_rng(0)
    table = BandedLearner()(make_numeric_table(rng.normal(size=(120, 400)), np.arange(120) % 2)).describe()
    assert np.average(table.get_column("Regression CA"), weights=table.get_column("Rows")) < 0.62


def test_tie_selects_the_tree_and_empty_band_selects_the_regression():
    assert Band("", tree_accuracy=0.7, regression_accuracy=0.7).uses_tree
    assert not Band("").uses_tree


def test_band_edges_belong_to_the_upper_band():
    model = BandedLearner()(Table("iris")[50:])
    probabilities = np.array([[0, 1 - p, p] for p in (0, 0.39, 0.4, 0.59, 0.6, 1)])
    assert model.assign_bands(probabilities).tolist() == [0, 0, 1, 1, 2, 2]
