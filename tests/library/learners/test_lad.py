import operator
import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.util import dummy_callback

from orangecontrib.ischemia import LADLearner
from orangecontrib.ischemia.learners.interpretable import literals
from orangecontrib.ischemia.learners.interpretable.literals import (
    Cutpoints,
    find_candidate_cutpoints,
    find_support_set,
    round_midpoint,
)
from orangecontrib.ischemia.learners.interpretable.pattern_search import PatternSearch

HEART = Table("heart_disease")
SEEDS = st.integers(0, 10**6)


def make_random_bits(rng, rows, columns):
    """Zeros, ones and a few missing values, with the truth of their literals."""
    X = rng.choice([0, 1, np.nan], size=(rows, columns), p=[0.47, 0.47, 0.06])
    return X, Cutpoints(np.arange(columns), np.full(columns, 0.5), np.zeros(columns, bool)).evaluate_literals(
        X
    )


@settings(max_examples=150)
@given(SEEDS, st.integers(1, 3), st.integers(0, 20), st.integers(3, 8), st.sampled_from([6, 30, 70]))
def test_pattern_search_matches_brute_force(seed, d, max_other, max_degree, other_count):
    rng = np.random.default_rng(seed)
    own, own_truth = make_random_bits(rng, 70, 8)
    other, other_truth = make_random_bits(rng, other_count, 8)
    weights = np.r_[1, rng.integers(0, 4, 69)]
    max_other = min(max_other, other_count - 1)

    def score_pattern(columns):
        differing = (np.abs(other[:, columns] - own[0, columns]) == 1).sum(axis=1)
        covered = (own[:, columns] == own[0, columns]).all(axis=1)
        return (weights @ covered, -len(columns)) if np.sum(differing < d) <= max_other else (0, 0)

    known = np.flatnonzero(~np.isnan(own[0]))
    best = max(
        score_pattern(list(subset)) for size in range(max_degree + 1) for subset in combinations(known, size)
    )
    pattern = PatternSearch(own_truth, other_truth, d, max_other, max_degree, 10**6).find_best_pattern(
        0, weights
    )
    assert score_pattern([literal // 2 for literal in pattern]) == best


@given(SEEDS, st.integers(1, 3))
def test_support_set_separates_every_separable_pair(seed, depth):
    rng = np.random.default_rng(seed)
    X, truth_table = make_random_bits(rng, 20, 40)
    y = np.arange(20) % 3
    differ = (np.abs(X[:, None] - X) == 1)[y[:, None] != y]
    chosen = find_support_set(truth_table, y, depth, 0, dummy_callback)
    assert (differ[:, chosen].sum(axis=1) >= np.minimum(differ.sum(axis=1), depth)).all()
    assert len(chosen) < 25


def test_support_set_of_sampled_rows_finds_the_informative_cutpoint(monkeypatch):
    monkeypatch.setattr(literals, "MAX_ROWS_FOR_ALL_PAIRS", 20)
    monkeypatch.setattr(literals, "SAMPLED_ROW_COUNT", 5)
    X = np.random.default_rng(0).integers(2, size=(200, 6)).astype(float)
    truth_table = Cutpoints(np.arange(6), np.full(6, 0.5), np.zeros(6, bool)).evaluate_literals(X)
    assert find_support_set(truth_table, X[:, 4].astype(int), 1, 0, dummy_callback).tolist() == [4]


def test_cutpoints_lie_on_class_boundaries():
    X = np.array([[1, 2, 10, 20, 20, 41, np.nan]]).T
    y = np.array([0, 0, 1, 1, 0, 0, 1])
    assert find_candidate_cutpoints([ContinuousVariable("x")], X, y, 8).values.tolist() == [6, 15, 30]


@given(st.floats(-1e9, 1e9), st.floats(0, 1e3))
def test_rounded_midpoint_separates_its_neighbours(low, gap):
    high = max(low + gap, np.nextafter(low, np.inf))
    assert low <= round_midpoint(low, high) < high


def test_xor_needs_four_patterns_of_degree_two():
    domain = Domain([DiscreteVariable(name, ("no", "yes")) for name in "ab"], DiscreteVariable("y", "01"))
    data = Table.from_numpy(domain, [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    model = LADLearner()(data)
    assert sorted(map(tuple, model.describe().metas)) == [
        ("0", "a = no and b = no"),
        ("0", "a = yes and b = yes"),
        ("1", "a = no and b = yes"),
        ("1", "a = yes and b = no"),
    ]
    np.testing.assert_array_equal(model(data), data.Y)
    assert model(np.array([np.nan, 1]), 1) == pytest.approx([0.5, 0.5])
    assert not LADLearner(max_degree=1)(data).describe()


@pytest.mark.parametrize("diverse", [False, True])
def test_displayed_patterns_cover_the_reported_row_counts(diverse):
    operators = {">": operator.gt, "≤": operator.le, "=": operator.eq, "≠": operator.ne}
    table = LADLearner(diverse, max_other=3)(HEART).describe()
    for row in table:
        covered = np.ones(len(HEART), bool)
        for literal in row["Pattern"].value.split(" and "):
            name, sign, value = re.fullmatch("(.*) ([>≤=≠]) (.*)", literal).groups()
            column = HEART.get_column(name)
            covered &= operators[sign](column, HEART.domain[name].to_val(value)) & ~np.isnan(column)
        own = int(row["Class"].value) == HEART.Y
        assert (row["Own"], row["Other"]) == (np.sum(covered & own), np.sum(covered & ~own))
    assert table.get_column("Other").max() == 3


def test_diverse_patterns_are_fewer_and_min_gain_controls_coverage():
    plain = LADLearner(diverse=False)(HEART)
    diverse = LADLearner(diverse=True)(HEART)
    full = LADLearner(diverse=True, min_gain=0)(HEART)
    assert len(diverse.patterns) < len(plain.patterns) / 3

    def count_uncovered_rows(model):
        truth_table = model.cutpoints.evaluate_literals(HEART.X)
        hits = [
            truth_table[list(pattern.literals)].all(axis=0) & (pattern.label == HEART.Y)
            for pattern in model.patterns
        ]
        return np.sum(~np.any(hits, axis=0))

    assert count_uncovered_rows(full) <= 2 < count_uncovered_rows(diverse)


def test_default_chooses_plain_patterns_on_a_weak_signal_and_diverse_ones_on_a_strong_signal():
    rng = np.random.default_rng(0)
    y = (np.arange(1600) % 10 < 3).astype(float)
    domain = Domain([ContinuousVariable(f"x{index}") for index in range(12)], DiscreteVariable("y", "01"))
    weak = Table.from_numpy(domain, rng.normal(size=(1600, 12)) + 0.45 * y[:, None], y)
    training = weak[:600]
    test = weak[600:]
    automatic = LADLearner()(training)
    assert automatic.diverse is False
    assert np.mean(automatic(test) == test.Y) > np.mean(LADLearner(diverse=True)(training)(test) == test.Y)
    assert LADLearner()(Table("iris")).diverse is True


def test_pattern_type_is_resolved_once_for_a_wrapper():
    learner = LADLearner(max_degree=3)
    assert learner.resolve_learner(Table("iris"), 0).params == learner.params | {"diverse": True}
    assert learner.diverse is None
