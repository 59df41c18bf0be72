"""The evaluators for nearest neighbours and naive Bayes, compared with RefitEvaluator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table
from Orange.modelling import KNNLearner
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from orangecontrib.ischemia import BackwardElimination, WrapperLearner
from orangecontrib.ischemia.selection.evaluators import registry
from orangecontrib.ischemia.selection.evaluators.base import Fold
from orangecontrib.ischemia.selection.evaluators.bayes import GaussianNBEvaluator
from orangecontrib.ischemia.selection.evaluators.neighbours.evaluator import KNNEvaluator
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.options import METRIC_NAMES, Options
from orangecontrib.ischemia.selection.pipeline_decomposition import DecomposedLearner

EVALUATOR_CLASSES = {KNeighborsClassifier: KNNEvaluator, GaussianNB: GaussianNBEvaluator}
FEATURE_INDICES = np.array([0, 1, 1, 2, 3, 4, 5])
ALL_FEATURES = np.ones(6, bool)
masks = st.lists(st.booleans(), min_size=6, max_size=6).map(np.array)
subsets = st.lists(masks.filter(np.any), min_size=1, max_size=5).map(np.array)


def make_fold(seed, row_count=150):
    """Class 1 occurs only in the test rows."""
    rng = np.random.default_rng(seed)
    y = np.r_[rng.choice([0, 2, 3], row_count), rng.integers(4, size=40)]
    X = rng.normal(size=(len(y), 7)) + rng.normal(size=(4, 7))[y]
    return Fold(
        X[:row_count], y[:row_count], X[row_count:], y[row_count:], FEATURE_INDICES, np.array(list("abcd"))
    )


def assert_matches_refit_evaluator(fold, estimator, base, candidates, metric="accuracy"):
    learner = DecomposedLearner(estimator)
    options = Options(metric=metric)
    evaluator_class = EVALUATOR_CLASSES[type(estimator)]
    assert evaluator_class.supports_learner(learner, fold, options)
    actual, expected = (
        cls(fold, learner, options).refit(base, candidates) for cls in (evaluator_class, RefitEvaluator)
    )
    assert actual.objective == pytest.approx(expected.objective, abs=1e-6)
    assert actual.score == pytest.approx(expected.score, abs=1e-9)


@given(
    st.integers(0, 999),
    st.sampled_from([20, 128, 1100]),
    st.sampled_from([1, 4, 15]),
    st.sampled_from([{}, {"p": 1}, {"metric": "euclidean"}, {"metric": "manhattan"}]),
    st.sampled_from(["uniform", "distance"]),
    masks,
    subsets,
)
def test_knn_matches_the_refit_evaluator(seed, row_count, k, metric, weights, base, candidates):
    assert_matches_refit_evaluator(
        make_fold(seed, row_count), KNeighborsClassifier(k, weights=weights, **metric), base, candidates
    )


@given(st.integers(0, 999), st.sampled_from([1e-9, 0.3]), st.sampled_from(list(METRIC_NAMES)), masks, subsets)
def test_bayes_matches_the_refit_evaluator(seed, smoothing, metric, base, candidates):
    assert_matches_refit_evaluator(
        make_fold(seed), GaussianNB(var_smoothing=smoothing), base, candidates, metric
    )


@given(st.integers(0, 999), masks, subsets)
def test_tied_neighbours_match_sklearn(seed, base, candidates):
    fold = make_fold(seed)
    assert_matches_refit_evaluator(
        replace(fold, X=fold.X.round(), X_test=fold.X_test.round()), KNeighborsClassifier(), base, candidates
    )


@given(st.integers(0, 999), masks, subsets)
def test_without_ties_estimate_equals_refit(seed, base, candidates):
    evaluator = KNNEvaluator(make_fold(seed), DecomposedLearner(KNeighborsClassifier()), Options())
    estimated = evaluator.estimate(base, candidates)
    refitted = evaluator.refit(base, candidates)
    assert list(estimated.objective) == list(refitted.objective)


def test_neighbours_at_distance_zero_get_all_the_weight():
    fold = make_fold(0)
    fold.X_test[:20, 1:] = fold.X[:20, 1:]
    assert_matches_refit_evaluator(
        fold,
        KNeighborsClassifier(weights="distance", algorithm="kd_tree"),
        ALL_FEATURES,
        ~np.eye(6, dtype=bool),
    )


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(algorithm="kd_tree"), GaussianNB()])
def test_removing_a_huge_column_leaves_no_rounding_error(estimator):
    fold = make_fold(1)
    fold.X[:, 3] *= 1e10
    fold.X_test[:, 3] *= 1e10
    assert_matches_refit_evaluator(fold, estimator, ALL_FEATURES, ~np.eye(6, dtype=bool))


def test_bayes_smooths_a_column_that_is_constant_within_a_class():
    fold = make_fold(2)
    fold.X[:, 0], fold.X_test[:, 0] = fold.y == 2, fold.y_test == 2
    assert_matches_refit_evaluator(fold, GaussianNB(), ALL_FEATURES, ~np.eye(6, dtype=bool))


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), GaussianNB()])
def test_the_empty_subset_fails(estimator):
    result = EVALUATOR_CLASSES[type(estimator)](make_fold(0), DecomposedLearner(estimator), Options()).refit(
        ALL_FEATURES, ~ALL_FEATURES[None]
    )
    assert np.isnan([result.objective, result.score]).all()


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(metric="chebyshev"),
        KNeighborsClassifier(p=3),
        KNeighborsClassifier(metric_params={"w": np.arange(7)}),
        KNeighborsClassifier(weights=np.exp),
        KNeighborsClassifier(0),
        KNeighborsClassifier(151),
        GaussianNB(priors=[0.2, 0.3, 0.5]),
        GaussianNB(var_smoothing=0),
    ],
)
def test_unsupported_parameters_are_rejected(estimator):
    assert not EVALUATOR_CLASSES[type(estimator)].supports_learner(
        DecomposedLearner(estimator), make_fold(0), Options()
    )


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), GaussianNB()])
def test_missing_values_are_rejected(estimator):
    fold = make_fold(0)
    fold = replace(fold, X=np.where(fold.X > 2, np.nan, fold.X))
    assert not EVALUATOR_CLASSES[type(estimator)].supports_learner(
        DecomposedLearner(estimator), fold, Options()
    )


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), GaussianNB()])
def test_the_exhaustive_search_matches_the_refit_evaluator(estimator, monkeypatch):
    fold = make_fold(3)
    selector = BackwardElimination(estimator, "exhaustive", n_jobs=1)
    actual = list(selector.fit(fold.X, fold.y).elimination_order_)
    monkeypatch.setattr(registry, "FAST_EVALUATORS", ())
    assert actual == list(selector.fit(fold.X, fold.y).elimination_order_)


def test_the_orange_learner_gets_the_knn_evaluator():
    wrapper = WrapperLearner(KNNLearner())
    table = Table("heart_disease")
    evaluators = wrapper.make_problem(table, wrapper.get_candidates(table), wrapper.options).get_evaluators()
    assert {type(evaluator) for evaluator in evaluators} == {KNNEvaluator}
