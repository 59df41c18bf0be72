from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.svm import SVC, NuSVC

from orangecontrib.ischemia.selection.evaluators.base import Fold
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.evaluators.svm import evaluator as svm
from orangecontrib.ischemia.selection.evaluators.svm.evaluator import SVMEvaluator
from orangecontrib.ischemia.selection.options import Options
from orangecontrib.ischemia.selection.pipeline_decomposition import DecomposedLearner

ALL_FEATURES = np.ones(6, bool)
CANDIDATES = np.vstack([~np.eye(6, dtype=bool), np.eye(6, dtype=bool)[:2]])


def make_fold(seed, class_count=3, scale=1, row_count=90):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(class_count), rng.integers(class_count, size=row_count + 50 - class_count)]
    X = (rng.normal(size=(len(y), 6)) + rng.normal(size=(class_count, 6))[y] + 3) * scale
    X[5] = X[4]  # equal rows have no curvature between them
    return Fold(
        X[:row_count], y[:row_count], X[row_count:], y[row_count:], np.arange(6), np.arange(class_count)
    )


def refit_with_both_evaluators(fold, svc):
    options = Options(metric="accuracy")
    learner = DecomposedLearner(clone(svc).set_params(decision_function_shape="ovo"))
    assert SVMEvaluator.supports_learner(learner, fold, options)
    return [
        cls(fold, learner, options).refit(ALL_FEATURES, CANDIDATES) for cls in (SVMEvaluator, RefitEvaluator)
    ]


@given(
    st.integers(0, 999),
    st.integers(2, 6),
    st.sampled_from([0.05, 1, 30]),
    st.sampled_from(["auto", "scale", 0.7]),
    st.sampled_from([None, "balanced", {0: 3}]),
)
def test_refit_matches_the_refit_evaluator(seed, class_count, C, gamma, weights):
    # With balanced weights and a small C every row may be at its bound, and a range of biases optimal.
    assume(not (weights == "balanced" and C <= 1))
    actual, expected = refit_with_both_evaluators(
        make_fold(seed, class_count), SVC(C=C, gamma=gamma, class_weight=weights, tol=1e-5)
    )
    assert actual.objective == pytest.approx(expected.objective, abs=4e-3)
    assert actual.score == pytest.approx(expected.score, abs=0.021)


@pytest.mark.parametrize("class_count", [2, 17])
def test_accuracy_matches_svc(class_count):
    fold = make_fold(0, class_count, row_count=300)
    actual = SVMEvaluator(fold, DecomposedLearner(SVC()), Options(metric="accuracy")).refit(
        ALL_FEATURES, CANDIDATES
    )
    expected = [
        SVC().fit(fold.X[:, mask], fold.y).score(fold.X_test[:, mask], fold.y_test) for mask in CANDIDATES
    ]
    assert list(actual.score) == expected


def test_the_loss_is_log1p_of_the_squared_hinge():
    fold = make_fold(1, 2)
    margins = SVC().fit(fold.X, fold.y).decision_function(fold.X_test) * (2 * fold.y_test - 1)
    result = SVMEvaluator(fold, DecomposedLearner(SVC()), Options(metric="accuracy")).refit(
        ALL_FEATURES, ALL_FEATURES[None]
    )
    assert -result.objective == pytest.approx(np.log1p(np.maximum(0, 1 - margins) ** 2).mean(), abs=1e-3)


def test_dropping_a_huge_column_leaves_no_rounding_error():
    actual, expected = refit_with_both_evaluators(
        make_fold(2, scale=np.array([1e6, 1, 1, 1, 1, 1])), SVC(gamma="auto")
    )
    assert actual.objective == pytest.approx(expected.objective, abs=2e-3)


def test_the_smallest_cache_gives_the_same_result(monkeypatch):
    evaluator = SVMEvaluator(make_fold(3), DecomposedLearner(SVC()), Options(metric="accuracy"))
    expected = evaluator.refit(ALL_FEATURES, CANDIDATES)
    monkeypatch.setattr(svm, "CACHE_BYTES_PER_THREAD", 1)
    assert np.array_equal(evaluator.refit(ALL_FEATURES, CANDIDATES).objective, expected.objective)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(kernel="linear"),
        SVC(max_iter=5),
        SVC(C=1e6),
        SVC(C=-1),
        SVC(gamma="big"),
        SVC(break_ties=True),
        NuSVC(),
    ],
)
def test_unsupported_parameters_are_rejected(estimator):
    assert not SVMEvaluator.supports_learner(
        DecomposedLearner(estimator), make_fold(0), Options(metric="accuracy")
    )


@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([None, "balanced"]))
def test_row_weights_match_the_refit_evaluator(seed, class_count, class_weight):
    weights = np.random.default_rng(seed).choice([0.3, 1, 4], 90)
    fold = replace(make_fold(seed, class_count), train_weights=weights)
    actual, expected = refit_with_both_evaluators(fold, SVC(class_weight=class_weight, tol=1e-5))
    assert actual.objective == pytest.approx(expected.objective, abs=2e-3)


def test_a_row_with_zero_weight_is_ignored():
    fold = make_fold(0)
    svc = SVC(gamma=0.3, tol=1e-5)
    weighted = refit_with_both_evaluators(replace(fold, train_weights=1.0 * (np.arange(90) < 60)), svc)[0]
    absent = refit_with_both_evaluators(replace(fold, X=fold.X[:60], y=fold.y[:60]), svc)[1]
    assert weighted.objective == pytest.approx(absent.objective, abs=2e-3)


def test_estimates_on_many_rows_use_a_subsample_except_for_the_base():
    fold = make_fold(0, row_count=2400)
    subsets = np.vstack([CANDIDATES, ALL_FEATURES])
    evaluator = SVMEvaluator(fold, DecomposedLearner(SVC()), Options())
    estimated, exact = (
        method(ALL_FEATURES, subsets).objective for method in (evaluator.estimate, evaluator.refit)
    )
    assert len(evaluator._subsample_evaluator.fold.y) == pytest.approx(1000, abs=3)
    assert estimated[-1] == exact[-1]
    assert np.corrcoef(estimated, exact)[0, 1] > 0.99
