import numpy as np
import pytest
from Orange.base import Model
from Orange.classification import KNNLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess import Normalize

from orangecontrib.ischemia import HyperplaneLearner, InputError, TwoStageLearner
from orangecontrib.ischemia.preprocessing.alignment import align_features
from orangecontrib.ischemia.preprocessing.training_record import TrainingRecord

X = np.random.default_rng(0).normal(size=(30, 3))


def make_table(names, values):
    return Table.from_numpy(Domain([ContinuousVariable(name) for name in names]), np.array(values))


TRAINING = make_table(["Node 1", "aVR", "V2"], X)
FEATURES = TRAINING.domain.attributes


def test_column_order_case_and_extra_columns_are_ignored():
    data = make_table(["v2", "extra", "AVR", "node.1"], X[:, [2, 0, 1, 0]])
    result = align_features(data, FEATURES)
    np.testing.assert_array_equal(result.X, X)
    np.testing.assert_array_equal(result.ids, data.ids)


def test_computed_features_use_the_matched_columns():
    scaled = Normalize()(TRAINING)
    data = make_table(["V2", "AVR", "NODE 1"], X[:, ::-1])
    np.testing.assert_allclose(align_features(data, scaled.domain.attributes).X, (X - X.mean(0)) / X.std(0))


def test_columns_of_another_type_are_converted():
    domain = Domain(
        [DiscreteVariable("V2", ["5", "7"]), ContinuousVariable("sex")], None, [StringVariable("aVR")]
    )
    data = Table.from_numpy(domain, [[1, 2], [0, 1]], metas=np.array([["0,5"], ["#N/A"]], dtype=object))
    result = align_features(data, [*FEATURES[1:], DiscreteVariable("sex", ["1", "2"])])
    np.testing.assert_array_equal(result.X, [[0.5, 7, 1], [np.nan, 5, 0]])


def test_absent_or_empty_electrode_is_named():
    with pytest.raises(InputError, match="lacks aVR"):
        align_features(make_table(["Node 1", "V2"], X[:, ::2]), FEATURES)
    with pytest.raises(InputError, match="no values for aVR"):
        align_features(make_table(["Node 1", "aVR", "V2"], X * [1, np.nan, 1]), FEATURES)


def test_feature_that_training_mostly_lacked_may_be_empty():
    values = X.copy()
    values[5:, 1] = np.nan
    incomplete = make_table(["Node 1", "aVR", "V2"], values)
    assert np.isnan(
        align_features(incomplete[25:], FEATURES, TrainingRecord.from_table(incomplete[:25])).X[:, 1]
    ).all()


def test_digits_are_not_joined_when_names_are_normalized():
    with pytest.raises(InputError, match="lacks 1_12"):
        align_features(make_table(["11_2"], X[:, :1]), [ContinuousVariable("1_12")])


@pytest.mark.parametrize("learner", [HyperplaneLearner(), TwoStageLearner(KNNLearner(), threshold=0.5)])
def test_one_patient_with_an_empty_lead_is_predicted_as_in_a_batch(learner):
    y = np.arange(60) % 2
    values = np.random.default_rng(0).normal(size=(60, 3)) + y[:, None]
    names = ["I__st60", "II__st60", "V2__st60"]
    domain = Domain([ContinuousVariable(name) for name in names], DiscreteVariable("y", ("normal", "MI")))
    model = learner(Table.from_numpy(domain, values[:40], y[:40]))

    values[40:46, 2] = np.nan
    batch_domain = Domain([ContinuousVariable(name) for name in names], None, [StringVariable("PATIENT")])
    patients = np.array(["p0"] * 6 + [f"p{index}" for index in range(1, 15)], dtype=object)
    batch = Table.from_numpy(batch_domain, values[40:], metas=patients[:, None])
    expected = model(batch, Model.Probs)
    without_lead = batch.transform(Domain(batch_domain.attributes[:2], None, batch_domain.metas))
    for data in (batch[:1], batch[:6], without_lead[:1]):
        with pytest.warns(UserWarning, match="no values for V2, so they are estimated"):
            np.testing.assert_allclose(model(data, Model.Probs), expected[: len(data)])
    with pytest.raises(InputError, match="lacks V2__st60"):
        model(without_lead)
    with pytest.raises(InputError, match="no values for I, II"):
        model(make_table(names, [[np.nan] * 3]))
