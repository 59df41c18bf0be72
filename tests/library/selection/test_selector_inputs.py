"""The inputs that scikit-learn's users pass: numeric targets, weights, DataFrames, limits and costs."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from Orange.data import Table
from Orange.modelling import KNNLearner, TreeLearner
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import FixedThresholdClassifier, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from orangecontrib.ischemia import BackwardElimination, Experiment, InputError, WrapperLearner, subset_curves
from orangecontrib.ischemia.model_selection.splits import make_strata, split_holdout
from orangecontrib.ischemia.study.tasks import select_features

X = np.random.default_rng(0).normal(size=(200, 6))
NUMERIC_TARGET = X[:, 1] - X[:, 4] + np.random.default_rng(1).normal(size=200) / 2
LABELS = NUMERIC_TARGET > 0


def select_columns(estimator, X=X, y=LABELS, fit_parameters=None, **options):
    selector = BackwardElimination(estimator, n_jobs=1, **options).fit(X, y, **fit_parameters or {})
    return selector.get_support(indices=True).tolist()


@pytest.mark.parametrize("metric", [None, "mae", "rmse"])
@pytest.mark.parametrize(
    "y", [NUMERIC_TARGET, np.round(3 * NUMERIC_TARGET).astype(int), 1e6 * NUMERIC_TARGET + 1e9]
)
def test_a_regressor_treats_any_target_as_numeric(y, metric):
    assert select_columns(Ridge(), y=y, metric=metric) == [1, 4]


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_squared_error", "neg_median_absolute_error"])
def test_numeric_scores_equal_those_of_scikit_learn(scoring):
    selector = BackwardElimination(Ridge(), "exhaustive", scoring, KFold(3), n_jobs=1).fit(X, NUMERIC_TARGET)
    expected = cross_val_score(
        Ridge(), X[:, selector.subset(3)], NUMERIC_TARGET, cv=KFold(3), scoring=scoring
    )
    assert selector.search_scores_[3] == pytest.approx(expected.mean())


@pytest.mark.parametrize("learner", [KNNLearner(), TreeLearner(max_depth=2)])
def test_orange_regression_has_curves_and_a_model(learner):
    data = Table("housing")[::3]
    data = select_features(data, data.domain.attributes[-4:])
    wrapper = WrapperLearner(learner, pure=True, n_jobs=1)
    curves = Experiment(wrapper, data).run()
    train, test = split_holdout(make_strata(data.Y, True), None, 5, 0)
    reduced = select_features(data, curves.selection.get_features(2))
    value, low, high = curves.test_score(2)
    assert (
        low < value == pytest.approx(r2_score(data.Y[test], learner(reduced[train])(reduced[test])))
        and value < high
    )
    assert r2_score(data.Y, wrapper(data)(data)) > 0.5
    comparison = subset_curves(data, [wrapper], sizes=[1], n_folds=2, metric="rmse", n_jobs=1)
    wrapper_scores, random_scores = (
        comparison.curve(learner.name, method).scores.mean(axis=0) for method in comparison.methods
    )
    assert 1 < wrapper_scores[0] < random_scores[0]


def test_a_metric_must_suit_the_target():
    with pytest.raises(InputError, match="numeric target.*r2"):
        select_columns(Ridge(), y=NUMERIC_TARGET, metric="roc_auc")


@pytest.mark.parametrize("estimator", [SVC(), make_pipeline(StandardScaler(), LogisticRegression())])
def test_rows_with_low_weights_do_not_decide_the_subset(estimator):
    has_high_weight = np.arange(200) < 60
    y = np.where(has_high_weight, X[:, 5], X[:, 0]) > 0
    weights = np.where(has_high_weight, 1, 1e-3)
    assert select_columns(estimator, y=y, fit_parameters={"sample_weight": weights}, size=1, pure=True) == [5]
    assert select_columns(estimator, y=y, size=1, pure=True) == [0]


def test_weighted_scores_equal_those_of_a_direct_fit():
    weights = np.random.default_rng(0).uniform(0, 3, 200)
    train, test = np.split(np.arange(200), 2)
    selector = BackwardElimination(Ridge(30), "exhaustive", "r2", [(train, test)], n_jobs=1)
    model = Ridge(30).fit(X[train], NUMERIC_TARGET[train], weights[train])
    score = selector.fit(X, NUMERIC_TARGET, sample_weight=weights).search_scores_[6]
    assert score == pytest.approx(model.score(X[test], NUMERIC_TARGET[test], weights[test]))


class ParameterCheckingClassifier(ClassifierMixin, BaseEstimator):
    """Needs ``y_copy`` to match its rows, and the user's column names."""

    def fit(self, X, y, y_copy=None, mode=None):
        assert np.array_equal(y_copy, y) and mode == "strict" and set(X.columns) <= set("abcdef")
        self.model_ = GaussianNB().fit(X, y)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_fit_parameters_and_names_reach_the_estimator():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    assert select_columns(
        ParameterCheckingClassifier(),
        frame,
        fit_parameters={"y_copy": LABELS, "mode": "strict"},
        size=2,
        pure=True,
    ) == [1, 4]


@pytest.mark.parametrize("estimator_requests", [False, True])
def test_metadata_is_routed_to_a_clone(estimator_requests):
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = GaussianNB().set_fit_request(sample_weight=True) if estimator_requests else GaussianNB()
        selector = BackwardElimination(estimator, pure=True, n_jobs=1)
        selector.set_fit_request(groups=True, sample_weight=True)
        pipeline = make_pipeline(clone(selector), GaussianNB().set_fit_request(sample_weight=False))
        pipeline.fit(X, LABELS, groups=np.arange(200) // 2, sample_weight=np.ones(200))
        with pytest.raises(InputError, match="too few patients"):
            pipeline.fit(X, LABELS, groups=np.zeros(200))


@pytest.mark.parametrize(
    "numeric_columns", [list("abc"), [0, 1, 2], slice("a", "c"), make_column_selector(dtype_include="number")]
)
def test_a_column_transformer_loses_the_dropped_columns(numeric_columns):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(ward=np.where(X[:, 4] > 0, "x", "z"))
    transformer = make_column_transformer(
        (StandardScaler(), numeric_columns), (OneHotEncoder(sparse_output=False), ["ward"])
    )
    assert select_columns(
        make_pipeline(transformer, LinearRegression()), frame, NUMERIC_TARGET, size=2, cv=2, pure=True
    ) == [
        1,
        3,
    ]


def test_column_names_object_columns_and_sparse_matrices_are_accepted():
    frame = pd.DataFrame(X, columns=list("abcdef")).astype({"b": object})
    assert select_columns(GaussianNB(), frame, keep=["a"], feature_groups=[["e", "f"]], size=3) == [
        0,
        1,
        4,
        5,
    ]
    with pytest.raises(InputError, match="no column named 'z'"):
        select_columns(GaussianNB(), frame, keep=["z"])
    sparse = scipy.sparse.csr_array(np.where(abs(X) > 0.3, X, 0))
    transformed = BackwardElimination(SVC(), size=2).fit(sparse, LABELS).transform(sparse)
    assert scipy.sparse.issparse(transformed) and (transformed != sparse[:, [1, 4]]).nnz == 0


def test_scores_follow_predict_and_scorers_see_the_labels():
    constant_classifier = FixedThresholdClassifier(GaussianNB(), threshold=1.1)
    seen_labels = set()
    selector = BackwardElimination(constant_classifier, pure=True, n_jobs=1).fit(X[:, :2], LABELS)
    assert list(selector.search_scores_.values()) == pytest.approx([0.5, 0.5])

    def record_labels(model, X, y):
        seen_labels.update(y, model.predict(X))
        return 0

    select_columns(XGBClassifier(n_estimators=1), X[:, :2], np.where(LABELS, 7, 3), scoring=record_labels)
    assert seen_labels == {3, 7}


@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_the_search_ends_at_its_limit(direction):
    wide_X = np.c_[X, np.random.default_rng(2).normal(size=(200, 34))]
    selector = BackwardElimination(GaussianNB(), direction=direction, size=27).fit(wide_X, LABELS)
    assert selector.size_ == selector.path_.size == 27 and 27 in selector.search_scores_
    assert len(select_columns(GaussianNB(), min_size=4, direction=direction)) >= 4
    assert len(select_columns(GaussianNB(), max_size=1, direction=direction)) == 1


@pytest.mark.parametrize("expensive_column", [1, 6])
def test_of_two_near_copies_the_cheaper_is_kept(expensive_column):
    with_near_copy = np.c_[X, X[:, 1] + np.random.default_rng(3).normal(size=200) / 10]
    assert select_columns(SVC(), with_near_copy, cost={expensive_column: 5}, size=2) == sorted(
        {1, 4, 6} - {expensive_column}
    )


def test_costs_are_assigned_by_wildcard_patterns():
    groups = (
        WrapperLearner(KNNLearner(), cost="petal* = 3; sepal width=0,5").get_candidates(Table("iris")).groups
    )
    assert groups.cost == (1, 0.5, 3, 3)
    with pytest.raises(InputError, match="cost must be written"):
        WrapperLearner(KNNLearner(), cost="petal 3").get_candidates(Table("iris"))


def test_fit_parameters_reach_a_pipeline_step():
    weights = np.where(np.arange(200) < 60, 1, 1e-3)
    train, test = np.split(np.arange(200), [150])
    pipeline = make_pipeline(StandardScaler(), Ridge(30))
    selector = BackwardElimination(pipeline, "exhaustive", "r2", [(train, test)], n_jobs=1)
    selector.fit(X, NUMERIC_TARGET, ridge__sample_weight=weights)
    pipeline.fit(X[train], NUMERIC_TARGET[train], ridge__sample_weight=weights[train])
    assert selector.search_scores_[6] == pytest.approx(pipeline.score(X[test], NUMERIC_TARGET[test]))


class ColumnCountScorer(GaussianNB):
    def score(self, X, y, sample_weight=None):
        return -abs(X.shape[1] - 4)


@pytest.mark.parametrize("data", [X, pd.DataFrame(X, columns=list("abcdef"))], ids=["array", "frame"])
def test_scoring_none_calls_the_score_method(data):
    assert len(select_columns(ColumnCountScorer(), data, search="exhaustive", scoring=None)) == 4


def test_scoring_none_is_accuracy_for_an_orange_classifier():
    expected = select_columns(KNNLearner(), scoring="accuracy", pure=True)
    assert select_columns(KNNLearner(), scoring=None, pure=True) == expected
