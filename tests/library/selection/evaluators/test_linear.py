"""The linear evaluators, compared with RefitEvaluator and mlxtend."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.feature_selection import SequentialFeatureSelector
from Orange.classification import LogisticRegressionLearner
from Orange.data import Table
from Orange.regression import LassoRegressionLearner, LinearRegressionLearner, RidgeRegressionLearner
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from orangecontrib.ischemia import BackwardElimination, WrapperLearner
from orangecontrib.ischemia.selection.evaluators import registry
from orangecontrib.ischemia.selection.evaluators.base import Fold
from orangecontrib.ischemia.selection.evaluators.linear import least_squares
from orangecontrib.ischemia.selection.evaluators.linear.least_squares import LeastSquaresEvaluator
from orangecontrib.ischemia.selection.evaluators.linear.logistic import (
    LargeLogisticEvaluator,
    LogisticEvaluator,
)
from orangecontrib.ischemia.selection.evaluators.linear.sweep import SweepOperator
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.options import CLASS_METRICS, Options
from orangecontrib.ischemia.selection.pipeline_decomposition import DecomposedLearner

CONVERGED = {"solver": "newton-cholesky", "tol": 1e-10}
ESTIMATORS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    Ridge(7.0),
    RidgeClassifier(3.0, class_weight="balanced"),
    LinearDiscriminantAnalysis(),
    LogisticRegression(**CONVERGED),
    LogisticRegression(C=30, class_weight="balanced", fit_intercept=False, **CONVERGED),
]
FEATURE_INDICES = np.array([0, 1, 1, 2, 3, 4, 5, 6, 7])
masks = st.lists(st.booleans(), min_size=8, max_size=8).map(np.array)


def make_converged(estimator):
    """Return a reference estimator that reaches the optimum."""
    return clone(estimator).set_params(**CONVERGED) if type(estimator) is LogisticRegression else estimator


def make_data(estimator, seed, row_count, column_count, class_count=3, data_kind="regular"):
    rng = np.random.default_rng(seed)
    y = rng.permutation(row_count) % class_count
    X = rng.normal(size=(row_count, column_count)) + 0.7 * rng.normal(size=(class_count, column_count))[y]
    X += rng.normal(size=(row_count, 1))
    y = y if is_classifier(estimator) else X[:, :3].sum(axis=1) + rng.normal(size=row_count)
    if data_kind == "collinear":
        X[:, 4], X[:, 6] = X[:, 0], X[:, 2] - X[:, 3]
    elif data_kind == "constant":
        X[:, 3], X[:, 5] = 0.1, 0
    elif data_kind == "unscaled":
        X = (X + 3) * 10.0 ** rng.integers(-2, 3, column_count)
    return X, y


def make_fold(estimator, seed, class_count=3, data_kind="regular"):
    """Class 1 occurs only in the test rows."""
    X, y = make_data(estimator, seed, 100, 9, class_count, data_kind)
    if not is_classifier(estimator):
        return Fold(X[:70], y[:70], X[70:], y[70:], FEATURE_INDICES, None)
    y = np.r_[y[:-1] + (y[:-1] > 0), 1]
    return Fold(X[:70], y[:70], X[70:], y[70:], FEATURE_INDICES, np.array(list("abcde"))[: class_count + 1])


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@given(
    st.integers(0, 999),
    st.sampled_from([2, 4]),
    st.sampled_from(["regular", "collinear", "constant", "unscaled"]),
    st.booleans(),
    masks,
    st.lists(st.sets(st.integers(0, 7), max_size=5), min_size=1, max_size=3),
)
def test_refit_matches_the_refit_evaluator(estimator, seed, class_count, data_kind, weighted, base, changes):
    fold = make_fold(estimator, seed, class_count, data_kind)
    subsets = np.array([base ^ np.isin(range(8), list(change)) for change in changes])
    if weighted and type(estimator) is not LinearDiscriminantAnalysis:
        fold = replace(fold, train_weights=np.random.default_rng(seed).integers(0, 4, 70) * 0.7)
    metric = list(CLASS_METRICS)[seed % 4] if is_classifier(estimator) else "mae"
    learner = DecomposedLearner(estimator)
    options = Options(metric=metric)
    evaluator = registry.create_evaluator(fold, learner, options)
    assert evaluator.is_cheap
    actual = evaluator.refit(base, subsets)
    expected = RefitEvaluator(fold, learner, options).refit(base, subsets)
    tolerance = 1e-4 if type(evaluator) is LogisticEvaluator else 1e-7
    assert actual.objective == pytest.approx(expected.objective, rel=tolerance, nan_ok=True)
    if data_kind in ("regular", "unscaled"):  # otherwise rows may tie
        assert actual.score == pytest.approx(expected.score, nan_ok=True)
        assert evaluator.estimate(base, subsets).objective == pytest.approx(
            actual.objective, rel=0.05, nan_ok=True
        )


@pytest.mark.parametrize(
    ("row_count", "column_count", "expected_class"),
    [(600, 100, LogisticEvaluator), (3000, 100, LargeLogisticEvaluator)],
)
def test_seventeen_classes_solve_every_candidate_unless_there_are_many_rows(
    row_count, column_count, expected_class
):
    X, y = make_data(estimator := LogisticRegression(), 0, row_count, column_count, class_count=17)
    fold = Fold(X, y, X[:9], y[:9], np.arange(column_count), np.arange(17))
    assert type(registry.create_evaluator(fold, DecomposedLearner(estimator), Options())) is expected_class


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_large_logistic_estimates_match_the_refit_evaluator(class_count, fit_intercept):
    estimator = LogisticRegression(fit_intercept=fit_intercept, **CONVERGED)
    arguments = (make_fold(estimator, 0, class_count, "unscaled"), DecomposedLearner(estimator), Options())
    base = np.arange(8) != 3
    subsets = base & ~np.eye(8, dtype=bool)
    actual = LargeLogisticEvaluator(*arguments).estimate(base, subsets)
    expected = RefitEvaluator(*arguments).estimate(base, subsets)
    assert actual.objective == pytest.approx(expected.objective, rel=1e-4)
    assert actual.score == pytest.approx(expected.score)


def run_search(estimator, X, y, scoring, cv, direction="backward"):
    selector = BackwardElimination(estimator, "exhaustive", scoring, cv, direction=direction, n_jobs=1).fit(
        X, y
    )
    return {size: (tuple(selector.subset(size)), score) for size, score in selector.search_scores_.items()}


def run_mlxtend(estimator, X, y, scoring, cv):
    peer = SequentialFeatureSelector(estimator, k_features=1, forward=False, scoring=scoring, cv=cv).fit(X, y)
    return {size: (result["feature_idx"], result["avg_score"]) for size, result in peer.subsets_.items()}


def assert_same_path(actual, expected):
    assert {k: subset for k, (subset, _) in actual.items()} == {
        k: subset for k, (subset, _) in expected.items()
    }
    assert [actual[k][1] for k in actual] == pytest.approx([expected[k][1] for k in actual])


def assert_matches_refit_evaluator(monkeypatch, estimator, *arguments):
    actual = run_search(estimator, *arguments)
    monkeypatch.setattr(registry, "FAST_EVALUATORS", ())
    assert_same_path(actual, run_search(make_converged(estimator), *arguments))


@pytest.mark.parametrize("data_kind", ["regular", "collinear", "constant", "unscaled", "wide"])
@pytest.mark.parametrize(
    "estimator",
    [LinearRegression(), Ridge(), RidgeClassifier(), LinearDiscriminantAnalysis(), LogisticRegression()],
)
def test_the_exhaustive_search_matches_mlxtend(estimator, data_kind):
    X, y = make_data(estimator, 0, 60, 7, 2 + (data_kind == "regular"), data_kind)
    cv = [(np.arange(6 if data_kind == "wide" else 35), np.arange(35, 60))]
    scoring = "accuracy" if is_classifier(estimator) else "r2"
    assert_same_path(
        run_search(estimator, X, y, scoring, cv), run_mlxtend(make_converged(estimator), X, y, scoring, cv)
    )


def load_unscaled_wine(seed):
    X, y = load_wine(return_X_y=True)
    # With more than eight columns, mlxtend breaks ties in the iteration order of a set.
    return X[:, 5:], y, "accuracy", [train_test_split(np.arange(len(y)), test_size=0.5, random_state=seed)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(2))
def test_a_low_max_iter_is_respected(seed):
    estimator = LogisticRegression(C=10, max_iter=20)
    arguments = load_unscaled_wine(seed)
    assert clone(estimator).fit(*arguments[:2]).n_iter_ == estimator.max_iter
    assert_same_path(run_search(estimator, *arguments), run_mlxtend(estimator, *arguments))


@pytest.mark.parametrize("seed", range(2))
def test_the_default_max_iter_gives_the_converged_search(seed):
    estimator = LogisticRegression(C=10)
    arguments = load_unscaled_wine(seed)
    assert_same_path(run_search(estimator, *arguments), run_mlxtend(make_converged(estimator), *arguments))
    assert estimator.max_iter == 100


@pytest.mark.parametrize("scoring", ["accuracy", "smooth"])
def test_a_column_that_is_empty_in_one_fold_does_not_end_the_search(scoring, monkeypatch):
    X, y = make_data(LogisticRegression(), 0, 80, 2)
    X[:40, 0] = np.nan
    halves = np.arange(80).reshape(2, -1)
    arguments = (
        make_pipeline(SimpleImputer(), LogisticRegression(**CONVERGED)),
        X,
        y,
        scoring,
        [halves, halves[::-1]],
    )
    assert_matches_refit_evaluator(monkeypatch, *arguments)


@pytest.mark.parametrize("scoring", ["accuracy", "smooth"])
@pytest.mark.parametrize("estimator", [LogisticRegression(), LogisticRegression(C=10, **CONVERGED)])
def test_a_multiclass_exhaustive_search_matches_the_refit_evaluator(estimator, scoring, monkeypatch):
    arguments = estimator, *make_data(estimator, 3, 240, 9, class_count=12), scoring, 2
    assert_matches_refit_evaluator(monkeypatch, *arguments)


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("estimator", [Ridge(), LinearDiscriminantAnalysis(), LogisticRegression()])
def test_the_smooth_search_matches_the_refit_evaluator(estimator, direction, monkeypatch):
    arguments = (
        estimator,
        *make_data(estimator, 1, 80, 7, 2, "collinear" if type(estimator) is Ridge else "regular"),
        "smooth",
        2,
    )
    assert_matches_refit_evaluator(monkeypatch, *arguments, direction)


@pytest.mark.parametrize(
    "estimator", [LinearRegression(), LinearDiscriminantAnalysis(), LogisticRegression(**CONVERGED)]
)
def test_the_default_search_never_fits_the_learner(estimator, monkeypatch):
    monkeypatch.setattr(RefitEvaluator, "_fit_model", lambda *_: pytest.fail("the learner was fitted"))
    X, y = make_data(estimator, 2, 150, 8)
    serial, parallel = (BackwardElimination(estimator, n_jobs=n).fit(X, y).path_ for n in (1, 2))
    assert serial == parallel
    assert not serial.failure


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(-1),
        Ridge(solver="sag"),
        LinearRegression(positive=True),
        RidgeClassifier(class_weight="nonsense"),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3),
        LogisticRegression(solver="liblinear"),
        LogisticRegression(l1_ratio=1, solver="saga"),
        LogisticRegression(C=np.inf),
    ],
)
def test_unsupported_parameters_use_the_refit_evaluator(estimator):
    options = Options().resolve_for_target(not is_classifier(estimator))
    assert (
        type(registry.create_evaluator(make_fold(estimator, 0), DecomposedLearner(estimator), options))
        is RefitEvaluator
    )


@pytest.mark.parametrize(
    ("learner", "name", "expected_class"),
    [
        (LinearRegressionLearner(), "housing", LeastSquaresEvaluator),
        (RidgeRegressionLearner(), "housing", LeastSquaresEvaluator),
        (LassoRegressionLearner(), "housing", RefitEvaluator),
        (LogisticRegressionLearner(), "heart_disease", LogisticEvaluator),
    ],
)
def test_orange_learners_get_the_linear_evaluators(learner, name, expected_class):
    wrapper = WrapperLearner(learner)
    data = Table(name)
    assert (
        type(wrapper.make_problem(data, wrapper.get_candidates(data), Options()).get_evaluators()[0])
        is expected_class
    )


def test_a_subset_with_far_more_columns_than_rows_is_not_swept(monkeypatch):
    def record_sweep(system, base):
        swept_column_counts.append(len(system.gram))
        return SweepOperator(system, base)

    swept_column_counts = []
    monkeypatch.setattr(least_squares, "SweepOperator", record_sweep)
    X, y = make_data(Ridge(), 0, 40, 400)
    fold = Fold(X[:30], y[:30], X[30:], y[30:], np.arange(400), None)
    arguments = (fold, DecomposedLearner(Ridge()), Options().resolve_for_target(True))
    subsets = np.arange(400) < np.array([[5], [400]])
    actual = LeastSquaresEvaluator(*arguments).refit(subsets[0], subsets)
    assert actual.objective == pytest.approx(RefitEvaluator(*arguments).refit(subsets[0], subsets).objective)
    assert swept_column_counts == [5]
