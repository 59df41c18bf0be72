from math import comb, factorial, log2, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table
from Orange.preprocess.score import Gini, InfoGain
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.ischemia import MDL, SplitGini, SplitInfoGain


def make_sample(seed, class_count):
    rng = np.random.default_rng(seed)
    y = rng.permutation(80) % class_count
    return np.round(rng.normal(y / 3), 1), y  # rounded, so that values tie


@pytest.mark.parametrize(("scorer", "criterion"), [(SplitInfoGain, "entropy"), (SplitGini, "gini")])
@given(seed=st.integers(0, 10**6), class_count=st.integers(2, 17))
def test_gain_is_that_of_a_stump(make_table, scorer, criterion, seed, class_count):
    x, y = make_sample(seed, class_count)
    tree = DecisionTreeClassifier(criterion=criterion, max_depth=1).fit(x[:, None], y).tree_
    gain = tree.impurity[0] - tree.impurity[1:] @ tree.n_node_samples[1:] / len(y)
    assert scorer()(make_table(x, y), 0) == pytest.approx(gain)


@given(seed=st.integers(0, 10**6), class_count=st.integers(2, 17))
def test_mdl_follows_kononenkos_formula(make_table, seed, class_count):
    def compute_description_length(labels):
        multinomial = factorial(len(labels)) // prod(factorial(count) for count in np.bincount(labels))
        return log2(multinomial) + log2(comb(len(labels) + class_count - 1, class_count - 1))

    x, y = make_sample(seed, class_count)
    best = max(
        compute_description_length(y)
        - compute_description_length(y[x <= threshold])
        - compute_description_length(y[x > threshold])
        for threshold in np.unique(x)[:-1]
    )
    assert MDL()(make_table(x, y), 0) == pytest.approx(best / len(y))


def test_gini_gain_on_17_balanced_zones_peaks_at_a_seventeenth(make_table):
    y = np.repeat(np.arange(17), 50)
    assert SplitGini()(make_table(y, y), 0) == pytest.approx(1 / 17)


@pytest.mark.parametrize(("scorer_class", "orange_class"), [(SplitInfoGain, InfoGain), (SplitGini, Gini)])
def test_categorical_features_score_as_in_orange(scorer_class, orange_class):
    titanic = Table("titanic")
    assert scorer_class()(titanic) == pytest.approx(orange_class()(titanic))


def test_the_gain_is_scaled_by_the_fraction_of_known_values(make_table):
    assert SplitInfoGain()(make_table([0, 1, np.nan, np.nan], [0, 1, 0, 1]), 0) == pytest.approx(0.5)
