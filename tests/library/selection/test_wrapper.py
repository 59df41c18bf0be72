import pickle

import numpy as np
import pytest
from Orange.base import Model
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.evaluation import CA, CrossValidation
from Orange.modelling import RandomForestLearner, SVMLearner, XGBLearner
from sklearn.datasets import make_classification

from orangecontrib.ischemia import Experiment, InputError, TwoStageLearner, WrapperLearner
from orangecontrib.ischemia.study.tasks import select_features


def make_table(names, X, y, values=("no", "yes")):
    domain = Domain([ContinuousVariable(name) for name in names], DiscreteVariable("class", values))
    return Table.from_numpy(domain, X, y)


def test_random_labels_score_at_chance_only_when_selected_inside_the_folds():
    nested_scores = []
    leaky_scores = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        data = make_table([f"e{i}" for i in range(80)], rng.normal(size=(80, 80)), np.arange(80) % 2)
        wrapper = WrapperLearner(SVMLearner())
        validate = CrossValidation(k=4)
        nested_scores += list(CA(validate(data, [wrapper], suppresses_exceptions=False)))
        reduced = select_features(data, wrapper.copy_as_pure()(data).domain.attributes)
        leaky_scores += list(CA(validate(reduced, [SVMLearner()])))
    assert np.mean(nested_scores) == pytest.approx(0.5, abs=0.08)
    assert np.mean(leaky_scores) > 0.7


def test_labels_and_identifiers_are_not_candidates():
    rng = np.random.default_rng(0)
    y = np.arange(60) // 30
    data = make_table(["id", "V1", "V2", "Zone"], np.c_[np.arange(60), rng.normal(size=(60, 2)), 7 * y], y)
    assert WrapperLearner(SVMLearner()).get_candidates(data).names == ["V1", "V2"]


def test_leads_are_grouped_and_can_be_kept_by_name():
    X = np.random.default_rng(0).normal(size=(100, 6))
    data = make_table([f"{lead}__{wave}" for lead in ("I", "V2", "V5") for wave in "st"], X, X[:, 2] > 0)
    model = WrapperLearner(SVMLearner(), keep=["I"], size=2)(data)
    assert [var.name for var in model.domain.attributes] == ["I__s", "I__t", "V2__s", "V2__t"]
    assert WrapperLearner(SVMLearner(), grouped=False, size=1)(data).domain.attributes[0].name == "V2__s"
    with pytest.raises(InputError, match="no feature 'V9'"):
        WrapperLearner(SVMLearner(), keep=["V9"])(data)


def test_the_model_requires_only_the_selected_features():
    iris = Table("iris")
    model = pickle.loads(pickle.dumps(WrapperLearner(RandomForestLearner(), size=2)(iris)))
    first, second = model.domain.attributes
    expected = model.model(select_features(iris, [first, second]))
    assert np.array_equal(model(iris.transform(Domain([second, first]))), expected)
    assert np.array_equal(model(iris.X), expected)
    with pytest.raises(InputError, match=first.name):
        model(iris.transform(Domain([second])))


def test_a_two_stage_learner_gets_one_subset_for_both_stages():
    rng = np.random.default_rng(0)
    y = np.tile([0, 0, 1, 2], 20)
    X = (
        rng.normal(size=(80, 4))
        + 6 * np.c_[0 * y, y > 0, 0 * y, (y == 2) + (y == 0) * rng.integers(2, size=80)]
    )
    data = make_table(["V1", "V2", "V3", "V4"], X, y, ("healthy", "front", "back"))
    model = WrapperLearner(
        TwoStageLearner(RandomForestLearner(), RandomForestLearner()), size=2, cv=2, n_jobs=1
    )(data)
    assert [var.name for var in model.domain.attributes] == ["V2", "V4"]


def test_xgboost_accepts_a_target_with_unused_values():
    data = Table("iris")
    data = data[data.Y != 1]
    wrapper = WrapperLearner(XGBLearner(n_estimators=5), size=2)
    values, probabilities = wrapper(data)(data, Model.ValueProbs)
    assert np.array_equal(values, data.Y) and np.array_equal(probabilities.argmax(axis=1), data.Y)
    assert Experiment(wrapper, data).run().test_score(4).value > 0.9


@pytest.mark.parametrize("size", [7, 14])
def test_a_fit_with_a_size_skips_nested_folds_and_has_the_same_subset(size):
    X, y = make_classification(200, 20, n_informative=9, n_redundant=9, random_state=0)
    data = Table.from_numpy(None, X, y)
    wrapper = WrapperLearner(SVMLearner(), size=size, n_jobs=1)
    model = wrapper(data)
    selection = wrapper.search(data)
    assert list(model.domain.attributes) == selection.get_features(size)
    assert model.selection.path.round_count < selection.path.round_count
