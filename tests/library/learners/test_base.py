"""The behaviour that all five interpretable learners share."""

import copy
import pickle
from functools import cache

import numpy as np
import pytest
from Orange.classification import KNNLearner, NaiveBayesLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.evaluation import CA, CrossValidation
from Orange.preprocess import Discretize, Normalize

from orangecontrib.ischemia import (
    BandedLearner,
    FoldStackLearner,
    FuzzyRulesLearner,
    HyperplaneLearner,
    InputError,
    LADLearner,
    TwoStageLearner,
    WrapperLearner,
)

IRIS = Table("iris")
HEART = Table("heart_disease")
FAST_LEARNERS = {
    "hyperplane": HyperplaneLearner,
    "lad": LADLearner,
    "banded": lambda **options: BandedLearner(n_folds=2, **options),
    "stack": lambda **options: FoldStackLearner([NaiveBayesLearner()], n_folds=2, **options),
    "fuzzy": lambda **options: FuzzyRulesLearner(population=20, generations=20, **options),
}


@pytest.fixture(params=FAST_LEARNERS)
def make_learner(request):
    return FAST_LEARNERS[request.param]


@cache
def fit_heart_model(make_learner):
    return make_learner()(HEART)


def test_labels_and_identifiers_are_excluded_from_the_features(make_learner):
    leaks = [ContinuousVariable("ZONE"), ContinuousVariable("ID")]
    domain = Domain([*leaks, *HEART.domain.attributes], HEART.domain.class_var)
    leaky = Table.from_numpy(domain, np.c_[HEART.Y, np.arange(len(HEART)), HEART.X], HEART.Y)
    with pytest.warns(UserWarning, match="features: ZONE, ID"):
        model = make_learner()(leaky)
    for data in (leaky, HEART):
        np.testing.assert_allclose(
            model(data, model.Probs), fit_heart_model(make_learner)(HEART, model.Probs)
        )


def replace_arrays(table, X=None, Y=None):
    return Table.from_numpy(table.domain, table.X if X is None else X, table.Y if Y is None else Y)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "learner_class", [HyperplaneLearner, LADLearner, BandedLearner, FoldStackLearner, FuzzyRulesLearner]
)
def test_defaults_support_categories_missing_values_and_three_classes(learner_class):
    rng = np.random.default_rng(0)
    X = np.c_[IRIS.X, np.where(rng.random(150) < 0.8, IRIS.Y, 0)]
    X[rng.random(X.shape) < 0.05] = np.nan
    features = [*IRIS.domain.attributes, DiscreteVariable("hint", ("a", "b", "c", "never"))]
    data = Table.from_numpy(Domain(features, IRIS.domain.class_var), X, IRIS.Y)
    values, probabilities = learner_class()(data[::2])(data[1::2], 2)
    assert np.mean(values == data.Y[1::2]) > 0.85
    assert probabilities.min() >= 0 and len(np.unique(probabilities.round(6))) > 3
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_copies_and_pickles_give_the_same_probabilities(make_learner):
    learner = make_learner()
    model = fit_heart_model(make_learner)
    expected = model(HEART, 1)
    for clone in (
        copy.deepcopy(model),
        copy.deepcopy(learner)(HEART),
        pickle.loads(pickle.dumps(learner))(HEART),
    ):
        np.testing.assert_allclose(pickle.loads(pickle.dumps(clone))(HEART, 1), expected, rtol=1e-12)
    assert type(learner)(**learner.params).params == learner.params


def test_prediction_depends_only_on_the_rows_own_features(make_learner):
    model = fit_heart_model(make_learner)
    expected = model(HEART, 1)
    np.testing.assert_allclose(model(HEART[87], 1), expected[87])  # It has a missing value.
    np.testing.assert_allclose(model(replace_arrays(HEART, Y=1 - HEART.Y), 1), expected)
    np.testing.assert_allclose(model(HEART.transform(Domain(HEART.domain.attributes[::-1])), 1), expected)
    assert model(HEART[:0], 1).shape == (0, 2)


def test_absent_column_is_refused_only_if_the_model_uses_it(make_learner):
    model = fit_heart_model(make_learner)
    features = HEART.domain.attributes
    required = [features[index] for index in model.features_read]
    np.testing.assert_allclose(model(HEART.transform(Domain(required)), 1), model(HEART, 1))
    with pytest.raises(InputError, match=f"lacks .*{required[0].name}"):
        model(HEART.transform(Domain(required[1:])))
    X = HEART.X.copy()
    X[:, model.features_read[0]] = np.nan
    with pytest.raises(InputError, match=f"no values for .*{required[0].name}"):
        model(replace_arrays(HEART, X))


def test_class_without_rows_gets_zero_probability(make_learner):
    probabilities = make_learner()(IRIS[IRIS.Y != 1])(IRIS, 1)
    assert not probabilities[:, 1].any()
    assert (probabilities.argmax(axis=1) == IRIS.Y)[IRIS.Y != 1].mean() > 0.95


def test_sparse_input_unlabelled_rows_and_constant_columns_change_nothing(make_learner):
    expected = make_learner()(IRIS)(IRIS, 1)
    np.testing.assert_allclose(make_learner()(IRIS.to_sparse())(IRIS.to_sparse(), 1), expected)
    unlabelled = replace_arrays(IRIS, np.r_[IRIS.X, IRIS.X[:9] * 7], np.r_[IRIS.Y, [np.nan] * 9])
    np.testing.assert_allclose(make_learner()(unlabelled)(IRIS, 1), expected)
    features = [*IRIS.domain.attributes, *map(ContinuousVariable, ("constant", "empty", "infinite"))]
    X = np.c_[IRIS.X, np.tile([1, np.nan, np.inf], (150, 1))]
    padded = Table.from_numpy(Domain(features, IRIS.domain.class_var), X, IRIS.Y)
    np.testing.assert_allclose(make_learner()(padded)(padded, 1), expected)


@pytest.mark.parametrize("rows", [[0, 50], [0, 1, 50], [0, 1, 2, 3, 4, 50, 100]])
def test_minimal_tables_give_valid_probabilities(make_learner, rows):
    model = make_learner()(IRIS[rows])
    np.testing.assert_allclose(model(IRIS, 1).sum(axis=1), 1)
    assert model.describe().domain.metas


def test_unusable_data_raises_an_error_that_names_the_cause(make_learner):
    for data, cause in (
        (IRIS[:0], "no row has a known class"),
        (IRIS[:50], "two classes"),
        (replace_arrays(IRIS, IRIS.X * np.nan), "no feature has two different values"),
        (IRIS.transform(Domain([], IRIS.domain.class_var)), "no feature has two different values"),
        (Table("housing"), "Categorical class"),
    ):
        with pytest.raises(InputError, match=cause):
            make_learner()(data)


@pytest.mark.parametrize("preprocessor", [Normalize(), Discretize()])
def test_preprocessors_apply_to_new_rows(make_learner, preprocessor):
    model = pickle.loads(pickle.dumps(make_learner(preprocessors=preprocessor)(IRIS[::2])))
    assert model.domain != IRIS.domain
    assert np.mean(model(IRIS[1::2]) == IRIS.Y[1::2]) > 0.8


def test_progress_is_monotonic_and_can_cancel(make_learner):
    fractions = []
    make_learner()(IRIS, lambda fraction, *_: fractions.append(fraction))
    assert len(set(fractions)) > 3 and fractions[-1] == 1 and (np.diff(fractions) > -1e-9).all()

    def cancel(fraction, *_):
        if fraction > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_learner()(IRIS, cancel)


def test_learner_works_in_cross_validation_and_in_both_stages(make_learner):
    learner = TwoStageLearner(make_learner(), make_learner(), healthy="Iris-setosa")
    assert (
        CA(CrossValidation(k=2)(IRIS, [make_learner(), learner], suppresses_exceptions=False)) > 0.85
    ).all()


def test_learner_works_in_the_wrapper(make_learner):
    features = [IRIS.domain["sepal width"], IRIS.domain["petal width"]]
    data = IRIS.transform(Domain(features, IRIS.domain.class_var))
    model = WrapperLearner(make_learner(), size=1, cv=2, n_jobs=1)(data)
    assert [var.name for var in model.domain.attributes] == ["petal width"]


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (HyperplaneLearner("widest"), "normal must be .*; got 'widest'"),
        (HyperplaneLearner(m=0), "m must be .*; got 0"),
        (HyperplaneLearner(ridge="1"), "ridge must be .*; got '1'"),
        (LADLearner(diverse="no"), "diverse must be .*; got 'no'"),
        (LADLearner(d=0), "d must be .*; got 0"),
        (LADLearner(d=4, max_degree=3), "max_degree must be at least d, which is 4; got 3"),
        (LADLearner(max_other=-1), "max_other must be .*; got -1"),
        (BandedLearner(lower_edge=0.7), "lower_edge=0.7 and upper_edge=0.6"),
        (BandedLearner(n_folds=1), "n_folds must be .*; got 1"),
        (FoldStackLearner([KNNLearner(n_neighbors=500)]), "knn failed in a fold: .*500"),
        (FuzzyRulesLearner(max_rules=1), "max_rules must be .*; got 1"),
        (FuzzyRulesLearner(population=4.5), "population must be an integer .*; got 4.5"),
    ],
)
def test_invalid_parameter_is_named_with_its_value(learner, message):
    with pytest.raises(InputError, match=message):
        learner(IRIS)
