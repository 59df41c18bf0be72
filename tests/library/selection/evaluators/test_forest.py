from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

from orangecontrib.ischemia.selection.evaluators.base import Fold
from orangecontrib.ischemia.selection.evaluators.forest import evaluator as forest_evaluator
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.evaluators.registry import create_evaluator
from orangecontrib.ischemia.selection.options import Options
from orangecontrib.ischemia.selection.pipeline_decomposition import DecomposedLearner

ALL_FEATURES = np.ones(9, bool)
CANDIDATES = ~np.eye(9, dtype=bool)[:2]
CLASS_COUNTS = (0, 2, 3)  # 0 means regression


def make_fold(seed, rows, class_count=3, weighted=False):
    rng = np.random.default_rng(seed)
    y = rng.integers(class_count or 3, size=rows + 200)
    X = rng.normal(size=(len(y), 9)) + 0.7 * rng.normal(size=(3, 9))[y]
    X[:, 6] = X[:, 6] + y > 1  # binary
    X[:, 7] = X[:, 7].round()  # tied values
    X[:, 8] = 1  # constant
    weights = rng.exponential(size=rows) * (1 + 4 * (y[:rows] == 1)) if weighted else None
    y, labels = (y, np.arange(class_count)) if class_count else (1000 + (y + X[:, 2]) / 2, None)
    return Fold(X[:rows], y[:rows], X[rows:], y[rows:], np.arange(9), labels, weights)


def create_evaluators(family, fold, **parameters):
    numeric = fold.labels is None
    model = getattr(ensemble, family + ("Regressor" if numeric else "Classifier"))(
        random_state=0, **parameters
    )
    arguments = fold, DecomposedLearner(model), Options().resolve_for_target(numeric)
    actual = create_evaluator(*arguments)
    assert type(actual) is getattr(forest_evaluator, f"{family}Evaluator")
    return actual, RefitEvaluator(*arguments)


def compute_objectives(family, fold, **parameters):
    return [
        evaluator.refit(ALL_FEATURES, CANDIDATES).objective
        for evaluator in create_evaluators(family, fold, **parameters)
    ]


def use_training_rows_for_testing(fold):
    """Splits with equal gains partition the training rows identically, but not new rows."""
    return replace(fold, X_test=fold.X, y_test=fold.y)


@given(
    st.integers(0, 999),
    st.sampled_from([600, 5000]),
    st.sampled_from(CLASS_COUNTS),
    st.integers(1, 3),
    st.sampled_from([40, 90]),
)
def test_a_deterministic_tree_matches_sklearn(seed, rows, class_count, max_depth, min_samples_leaf):
    parameters = {
        "bootstrap": False,
        "max_features": None,
        "max_depth": max_depth,
        "min_samples_leaf": min_samples_leaf,
    }
    fold = use_training_rows_for_testing(make_fold(seed, rows, class_count, weighted=True))
    actual, expected = compute_objectives("RandomForest", fold, n_estimators=1, **parameters)
    assert actual == pytest.approx(expected, abs=1e-9)


def test_thresholds_are_midpoints():
    parameters = {"n_estimators": 1, "bootstrap": False, "max_features": None, "max_depth": 1}
    actual, expected = compute_objectives("RandomForest", make_fold(0, 60), **parameters)
    assert actual == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("class_count", "weighted", "parameters"),
    [
        (3, False, {}),
        (3, False, {"max_features": 1}),
        (3, False, {"max_features": 0.8, "min_samples_split": 30}),
        (3, True, {"min_samples_leaf": 5}),
        (2, True, {}),
        (0, False, {}),
    ],
)
def test_a_large_forest_scores_like_sklearn(monkeypatch, class_count, weighted, parameters):
    monkeypatch.setattr(forest_evaluator, "MAX_TREES", 400)
    actual, expected = compute_objectives(
        "RandomForest", make_fold(0, 150, class_count, weighted), n_estimators=400, **parameters
    )
    # Three standard deviations. These weights leave few rows that count, and move the score by 0.06 or more.
    assert actual == pytest.approx(expected, abs=0.025 if weighted else 0.01)


def test_balanced_class_weights_match_sklearn(monkeypatch):
    monkeypatch.setattr(forest_evaluator, "MAX_TREES", 400)
    fold = make_fold(0, 400, 2)
    rows = (fold.y == 0) | (np.arange(400) < 60)
    fold = replace(fold, X=fold.X[rows], y=fold.y[rows])
    parameters = {"max_depth": 3, "n_estimators": 400}
    actual, expected = compute_objectives("RandomForest", fold, class_weight="balanced", **parameters)
    assert actual == pytest.approx(expected, abs=0.02)
    assert (actual > compute_objectives("RandomForest", fold, **parameters)[1] + 0.05).all()


@given(st.integers(0, 999), st.sampled_from(CLASS_COUNTS), st.integers(1, 3), st.sampled_from([0.1, 0.5]))
def test_boosting_matches_sklearn(seed, class_count, max_depth, learning_rate):
    fold = use_training_rows_for_testing(make_fold(seed, 200, class_count, weighted=True))
    parameters = {
        "n_estimators": 6,
        "max_depth": max_depth,
        "learning_rate": learning_rate,
        "min_samples_leaf": 4,
    }
    actual, expected = compute_objectives("GradientBoosting", fold, **parameters)
    assert actual == pytest.approx(expected, abs=1e-7)


def test_many_boosting_rounds_are_reduced_to_a_quarter():
    fold = use_training_rows_for_testing(make_fold(0, 200, 0))
    expected = compute_objectives("GradientBoosting", fold, n_estimators=25, learning_rate=0.3)[1]
    assert compute_objectives("GradientBoosting", fold)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(class_weight="balanced_subsample"),
        RandomForestClassifier(class_weight={0: 2, 1: 1, 2: 1}),
        RandomForestClassifier(criterion="entropy"),
        RandomForestClassifier(criterion="squared_error"),
        RandomForestClassifier(max_samples=0.5),
        RandomForestClassifier(max_features="x"),
        GradientBoostingClassifier(subsample=0.5),
        GradientBoostingClassifier(n_iter_no_change=3),
        GradientBoostingClassifier(init=RandomForestClassifier()),
        GradientBoostingClassifier(learning_rate=-1),
    ],
    ids=repr,
)
def test_unsupported_parameters_use_the_refit_evaluator(model):
    learner = DecomposedLearner(model.set_params(random_state=0))
    assert type(create_evaluator(make_fold(0, 50), learner, Options())) is RefitEvaluator


@given(
    st.integers(0, 999),
    st.sampled_from(["RandomForest", "GradientBoosting"]),
    st.sampled_from(CLASS_COUNTS),
    st.lists(st.lists(st.booleans(), min_size=9, max_size=9), min_size=1, max_size=4),
)
def test_incremental_prediction_matches_full_prediction(seed, family, class_count, subsets):
    fold = make_fold(seed, 60, class_count)
    subsets = np.array(subsets) | (np.arange(9) == seed % 9)
    if class_count:  # class 1 then occurs only in the test rows
        fold = replace(fold, y=fold.y + (fold.y > 0), labels=np.arange(class_count + 1))
    evaluator = create_evaluators(family, fold, n_estimators=8)[0]
    model = evaluator._fit_model(ALL_FEATURES)
    X = fold.X_test
    X_stack = np.where(subsets[:, None], X, X[::-1])
    actual = evaluator._score_imputed(model, X, X_stack, subsets)
    expected = evaluator._score_model(model, X_stack)
    assert actual.objective == pytest.approx(expected.objective)
    assert np.isfinite(evaluator.estimate(ALL_FEATURES, subsets).objective).all()
