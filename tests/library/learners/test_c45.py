import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.tree import DiscreteNode, Node
from sklearn.tree import DecisionTreeClassifier

from orangecontrib.ischemia.learners.interpretable.c45 import fit_c45_tree, prune_tree

TARGET = DiscreteVariable("y", "01")


def make_categorical_table(y, **columns):
    features = [DiscreteVariable(name, sorted(set(text))) for name, text in columns.items()]
    return Table.from_list(
        Domain(features, TARGET), [list(row) for row in zip(*columns.values(), y, strict=True)]
    )


def test_tree_matches_quinlans_weather_example():
    data = make_categorical_table(
        "00111010111110",
        outlook="ssorrrossrsoor",
        temperature="hhhmcccmcmmmhm",
        humidity="hhhhnnnhnnnhnh",
        windy="ftfffttfffttft",
    )
    root = fit_c45_tree(data, prune=False).root
    assert root.attr.name == "outlook"
    assert [child.attr and child.attr.name for child in root.children] == [None, "windy", "humidity"]
    assert [len(child.subset) for child in root.children] == [4, 5, 5]


def test_gain_ratio_prefers_few_branches():
    # Gain / split information: many 1 / 3, two 0.72 / 0.99, weak 0.05 / 1. The average gain is 0.59.
    data = make_categorical_table(
        "0" * 8 + "1" * 8, many="aabbccddeeffgghh", two="a" * 9 + "b" * 7, weak="aaaaabbbaaabbbbb"
    )
    assert fit_c45_tree(data, prune=False).root.attr.name == "two"


@given(st.integers(0, 10**6))
def test_numeric_threshold_matches_a_scikit_learn_stump(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=80)
    x = (2.5 * y + rng.normal(size=80)).astype(np.float32).astype(float)
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1, min_samples_leaf=2).fit(x[:, None], y)
    with_missing = np.r_[x, [np.nan] * 6][:, None]
    data = Table.from_numpy(Domain([ContinuousVariable("x")], TARGET), with_missing, np.r_[y, [0, 1] * 3])
    assert fit_c45_tree(data, prune=False).root.threshold == x[x <= stump.tree_.threshold[0]].max()


@pytest.mark.parametrize(
    ("leaves", "is_kept"),
    [
        ([[10, 0], [0, 2]], True),  # 2 + 0.5 against 1 + sqrt(11 / 12) = 1.96
        ([[10, 0], [0, 1]], False),  # 1 + 0.5 against 1.95
        ([[15, 2], [1, 4]], True),  # 6.5 against 4 + sqrt(4 * 18 / 22) = 5.81
        ([[15, 2], [2, 4]], False),  # 6.5 against 5 + sqrt(5 * 18 / 23) = 6.98
    ],
)
def test_pessimistic_pruning_matches_hand_calculation(leaves, is_kept):
    root = DiscreteNode(TARGET, 0, np.sum(leaves, axis=0))
    root.children = [Node(None, None, np.array(counts)) for counts in leaves]
    assert bool(prune_tree(root).children) == is_kept


def test_unseen_or_missing_value_stops_at_its_split():
    data = make_categorical_table("00000111110", x="aaaaabbbbbc")
    tree = fit_c45_tree(data[:-2])
    np.testing.assert_allclose(
        tree(np.array([[1], [2], [np.nan]]), 1), [[0, 1], [5 / 9, 4 / 9], [5 / 9, 4 / 9]]
    )
