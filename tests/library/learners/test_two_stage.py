import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.base import Model
from Orange.classification import (
    KNNLearner,
    LogisticRegressionLearner,
    MajorityLearner,
    RandomForestLearner,
    SVMLearner,
)
from Orange.classification.xgb import XGBClassifier
from Orange.data import ContinuousVariable, Domain, StringVariable, Table
from Orange.evaluation import CA, CrossValidation
from Orange.modelling import SVMLearner as SVMFitter
from Orange.preprocess import Normalize
from sklearn.linear_model import LogisticRegression

from orangecontrib.ischemia import HyperplaneLearner, InputError, TwoStageLearner, WrapperLearner, zone_task
from orangecontrib.ischemia.study.schema import make_study

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def make_toy_study(zones=(2, 7, 17), seed=0, unlocated_count=0):
    """e0 detects, e1 locates, and e2 and e3 are noise."""
    rng = np.random.default_rng(seed)
    zone_index = np.arange(60) % len(zones)
    ischemia = np.repeat([1, 0], 60)
    zone = np.concatenate([np.take(zones, zone_index), np.full(60, np.nan)])
    zone[:unlocated_count] = np.nan
    X = rng.normal(size=(120, 4))
    X[:, 0] += 3 * ischemia
    X[:, 1] += 5 * np.tile(zone_index, 2)
    patients = (StringVariable("PATIENT"), [f"p{row // 2}" for row in range(120)])
    return make_study(X, [ContinuousVariable(f"e{j}") for j in range(4)], ischemia, zone, [patients])


def make_linear_learner(**parameters):
    return TwoStageLearner(LogisticRegressionLearner(), LogisticRegressionLearner(), **parameters)


@pytest.fixture(scope="module")
def study():
    return make_toy_study()


@pytest.fixture(scope="module")
def model(study):
    return make_linear_learner(threshold=0.5)(study)


@given(threshold=st.floats(0, 1))
def test_predictions_match_two_scikit_learn_models(study, model, threshold):
    is_ischemic = study.Y > 0
    test = make_toy_study(seed=1)
    ischemic = LogisticRegression().fit(study.X, is_ischemic).predict_proba(test.X)[:, 1]
    locator = LogisticRegression().fit(study.X[is_ischemic], study.Y[is_ischemic])
    expected = np.zeros((len(test), 18))
    expected[:, 0] = 1 - ischemic
    expected[:, [2, 7, 17]] = ischemic[:, None] * locator.predict_proba(test.X)

    values, probabilities = model.with_threshold(threshold)(test, Model.ValueProbs)
    np.testing.assert_allclose(probabilities, expected, atol=1e-6)
    np.testing.assert_array_equal(values, np.where(ischemic >= threshold, locator.predict(test.X), 0))
    assert model.threshold == 0.5


@pytest.mark.parametrize(
    "stages",
    [(), (SVMLearner(), SVMLearner()), (RandomForestLearner(), SVMFitter(probability=True))],
    ids=["defaults", "hard SVMs", "unseeded"],
)
def test_model_is_accurate_reproducible_and_picklable(study, stages):
    test = make_toy_study(seed=1)
    first, second = (TwoStageLearner(*stages)(study) for _ in range(2))
    assert np.mean(first(test) == test.Y) > 0.85
    np.testing.assert_array_equal(
        first(test, Model.Probs), pickle.loads(pickle.dumps(second))(test, Model.Probs)
    )


@pytest.mark.parametrize("detector", [SVMLearner(), WrapperLearner(SVMLearner(), n_jobs=1)])
def test_detector_without_probabilities_is_calibrated(study, detector):
    model = TwoStageLearner(detector, MajorityLearner())(study)
    test = make_toy_study(seed=1)
    detected_counts = [np.sum(model.with_threshold(t)(test) > 0) for t in (0.1, 0.3, 0.5, 0.7, 0.9)]
    assert (np.diff(detected_counts) < 0).all()
    assert np.mean((1 - model(test, Model.Probs)[:, 0] - (test.Y > 0)) ** 2) < 0.08


def test_calibration_uses_out_of_fold_scores(study):
    noise = study.transform(Domain(study.domain.attributes[2:], study.domain.class_var))
    healthy = TwoStageLearner(KNNLearner(1), MajorityLearner())(noise)(noise, Model.Probs)[:, 0]
    assert np.abs(healthy - 0.5).max() < 0.2


def test_prediction_depends_only_on_the_rows_own_features(study, model):
    expected = model(study, Model.Probs)
    reordered = study.transform(Domain([ContinuousVariable(f"e{j}") for j in (3, 1, 0, 2)]))
    np.testing.assert_allclose(model(reordered, Model.Probs), expected)
    np.testing.assert_allclose(model(study[5], Model.Probs), expected[5])
    np.testing.assert_allclose(model(study.X, Model.Probs), expected)
    np.testing.assert_allclose(model(study.to_sparse(), Model.Probs), expected)
    assert model(study[:0], Model.Probs).shape == (0, 18)


def test_absent_electrode_is_named_in_the_error(study, model):
    with pytest.raises(InputError, match="e2"):
        model(study.transform(Domain([study.domain[name] for name in ("e0", "e1", "e3")])))


def test_model_of_normalized_data_predicts_raw_data(study):
    scaled = Normalize()(study)
    model = make_linear_learner()(scaled)
    np.testing.assert_allclose(model(study, Model.Probs), model(scaled, Model.Probs))


def test_each_stage_selects_and_requires_only_its_own_electrodes(study):
    wrapper = WrapperLearner(LogisticRegressionLearner(), n_jobs=1)
    model = TwoStageLearner(wrapper, wrapper)(study)
    used = [[var.name for var in model.features_of(stage)] for stage in (model.detector, model.locator)]
    assert used == [["e0"], ["e1"]]
    np.testing.assert_array_equal(model(study.transform(Domain(study.domain.attributes[:2]))), model(study))


def test_outer_wrapper_selects_one_subset_for_both_stages(study):
    search = WrapperLearner(make_linear_learner(), n_jobs=1).search(study)
    assert {var.name for var in search.get_features(2)} == {"e0", "e1"}


def test_ischemic_row_without_zone_trains_only_the_detector():
    model = make_linear_learner()(make_toy_study(unlocated_count=10))
    assert np.bincount(model.detector.original_data.Y.astype(int)).tolist() == [60, 60]
    assert len(model.locator.original_data) == 50
    assert model.detector.original_data[0]["PATIENT"] == "p0"
    assert model.locator.original_data[0]["PATIENT"] == "p5"


def test_leaking_labels_are_left_out_with_a_warning(study, model):
    domain = study.domain
    leaky = study.transform(
        Domain([domain["ZONE"], *domain.attributes, domain["ISCHEMIA"]], domain.class_var)
    )
    with pytest.warns(UserWarning, match="ZONE, ISCHEMIA"):
        fitted = make_linear_learner()(leaky)
    np.testing.assert_allclose(fitted(leaky, Model.Probs), model(study, Model.Probs))


def test_zone_absent_from_a_training_fold_is_supported(study):
    rare = study[(study.Y != 7) | (np.arange(120) == 1)]
    learner = TwoStageLearner(LogisticRegressionLearner(), XGBClassifier(n_estimators=5, n_jobs=1))
    assert CA(CrossValidation(k=3)(rare, [learner], suppresses_exceptions=False))[0] > 0.8


def test_single_zone_needs_no_locator():
    study = make_toy_study(zones=[4])
    assert set(make_linear_learner()(study)(study)) == {0, 4}


def test_healthy_parameter_selects_the_negative_class():
    iris = Table("iris")
    model = make_linear_learner(healthy="Iris-virginica")(iris)
    assert model.locator.domain.class_var.values == ("Iris-setosa", "Iris-versicolor")
    assert np.mean(model(iris) == iris.Y) > 0.9
    with pytest.raises(InputError, match="Which value of iris is healthy"):
        make_linear_learner()(iris)


def test_invalid_data_and_parameters_raise_input_errors(study):
    for data, message in [
        (study[:0], "no rows"),
        (Table.from_numpy(study.domain, study.X * np.nan, study.Y, study.metas), "No feature has a known"),
        (study[:60], "No row is 'healthy'"),
        (study[60:], "no zone to learn"),
        (zone_task(study), "Diagnosis output"),
        (Table("housing"), "Categorical"),
        (study.transform(Domain([], study.domain.class_var)), "no features"),
    ]:
        with pytest.raises(InputError, match=message):
            make_linear_learner()(data)
    with pytest.raises(InputError, match="no value 'well'"):
        make_linear_learner(healthy="well")(study)
    with pytest.raises(InputError, match="threshold must be a number from 0 to 1; got 50"):
        make_linear_learner(threshold=50)


@pytest.mark.parametrize("learner", [make_linear_learner(), HyperplaneLearner(preprocessors=[Normalize()])])
def test_training_record_recognises_the_training_rows(study, learner):
    fingerprint = learner(study[::2]).training_record.row_fingerprint
    np.testing.assert_array_equal(fingerprint.match_rows(study), np.arange(len(study)) % 2 == 0)
