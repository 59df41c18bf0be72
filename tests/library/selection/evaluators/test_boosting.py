import numpy as np
import pytest
from Orange.data import ContinuousVariable
from xgboost import XGBClassifier

from orangecontrib.ischemia.model_selection.fitting import clone_with_seed
from orangecontrib.ischemia.selection.evaluators.base import Fold
from orangecontrib.ischemia.selection.evaluators.registry import create_evaluator
from orangecontrib.ischemia.selection.options import Options
from orangecontrib.ischemia.selection.pipeline_decomposition import DecomposedLearner, decompose_learner


def test_numeric_frames_are_passed_as_arrays_despite_enable_categorical():
    learner = decompose_learner(
        XGBClassifier(enable_categorical=True), [ContinuousVariable("x")], None, False, {"x": None}
    )
    assert type(learner.estimator) is XGBClassifier


@pytest.mark.parametrize(
    ("class_count", "search", "parameters"),
    [
        (5, "screened", {"n_estimators": 15, "learning_rate": 0.2, "max_bin": 64}),
        (5, "exhaustive", {}),
        (2, "screened", {"n_estimators": 15, "learning_rate": 0.2}),
    ],
)
def test_only_the_screened_search_reduces_the_rounds(class_count, search, parameters):
    y = np.arange(200) % class_count
    X = np.random.default_rng(0).normal(size=(200, 2)) + y[:, None]
    fold = Fold(X[:150], y[:150], X[150:], y[150:], np.arange(2), np.arange(class_count))
    all_features = np.ones(2, bool)
    model = XGBClassifier(n_estimators=60, learning_rate=0.05, n_jobs=1)
    result = create_evaluator(fold, DecomposedLearner(model), Options(search)).refit(
        all_features, all_features[None]
    )
    assert model.n_estimators == 60
    probabilities = model.set_params(**parameters).fit(fold.X, fold.y).predict_proba(fold.X_test)
    brier = ((probabilities - np.eye(class_count)[fold.y_test]) ** 2).sum(axis=1)
    assert -result.objective == pytest.approx(
        np.mean([brier[fold.y_test == label].mean() for label in range(class_count)])
    )


@pytest.mark.parametrize(
    ("alias", "name", "value"), [("eta", "learning_rate", 0.01), ("seed", "random_state", 7)]
)
def test_a_native_alias_gives_the_same_result_as_its_parameter(alias, name, value):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + y[:, None]
    fold = Fold(X[:150], y[:150], X[150:], y[150:], np.arange(2), np.arange(2))
    all_features = np.ones(2, bool)

    def compute_objective(**parameters):
        estimator = clone_with_seed(XGBClassifier(subsample=0.5, **parameters), 0)
        learner = decompose_learner(
            estimator, [ContinuousVariable("a"), ContinuousVariable("b")], None, False
        )
        return create_evaluator(fold, learner, Options()).refit(all_features, all_features[None]).objective[0]

    assert compute_objective(**{alias: value}) == compute_objective(**{name: value}) != compute_objective()
