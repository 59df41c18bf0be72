"""The automatic stages, and the lesion subspace learner, which is one of their candidates."""

import pickle

import numpy as np
import pytest
from Orange.base import Model
from Orange.classification import LogisticRegressionLearner, SVMLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.ischemia import (
    HyperplaneLearner,
    InputError,
    LesionSubspaceLearner,
    TwoStageLearner,
    WrapperLearner,
    ischemia_task,
    subtract_baseline,
    zone_task,
)
from orangecontrib.ischemia.learners.two_stage.automatic import AutomaticLearner
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.simulation.table import make_simulated_study
from orangecontrib.ischemia.study.tasks import select_features

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

TRAINING = bundled_study()[::2]
TEST = bundled_study()[1::2]


def compute_accuracy(model, table):
    return np.mean(model(table) == table.Y)


def replace_features(table, X):
    return Table.from_numpy(table.domain, X, table.Y, table.metas)


def make_table(X, y, patients=None, weights=None):
    target = DiscreteVariable("class", ("normal", "a", "b")[: max(y) + 1])
    features = [ContinuousVariable(f"e{j}") for j in range(X.shape[1])]
    if patients is None:
        return Table.from_numpy(Domain(features, target), X, y, W=weights)
    names = patients.astype(str).astype(object)[:, None]
    return Table.from_numpy(Domain(features, target, [StringVariable("PATIENT")]), X, y, names)


def make_shifted_table(seed, counts):
    """Standard normal rows. Class a is shifted by 2 along e0, and class b by 2 along both e0 and e1."""
    y = np.repeat(range(len(counts)), counts)
    return make_table(np.random.default_rng(seed).normal(size=(len(y), 3)) + 2 * (y[:, None] > range(3)), y)


@pytest.fixture(scope="module")
def model():
    return TwoStageLearner()(TRAINING)


def test_ensemble_selects_the_subspace_on_potentials_and_beats_an_svm(model):
    assert [next(iter(probabilities)) for probabilities in model.chosen.values()] == ["lesion subspace"] * 2
    assert compute_accuracy(model, TEST) > max(
        0.86, compute_accuracy(SVMLearner(C=10)(TRAINING), TEST) + 0.05
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(TEST[:50]), model(TEST[:50]))


@pytest.mark.filterwarnings("ignore:The data has no values")
@pytest.mark.parametrize(("count", "factor", "offset"), [(10, np.nan, 0), (3, 0, 300), (3, -1, 0)])
def test_missing_stuck_and_inverted_electrodes_cost_under_two_points(model, count, factor, offset):
    X = TEST.X.copy()
    columns = np.random.default_rng(0).choice(100, count, replace=False)
    X[:, columns] = factor * X[:, columns] + offset
    assert compute_accuracy(model, replace_features(TEST, X)) > compute_accuracy(model, TEST) - 0.02


def test_table_with_half_the_electrodes_empty_is_refused(model):
    with pytest.raises(InputError, match="no values for"):
        model(replace_features(TEST, np.where(np.arange(100) % 2, np.nan, TEST.X)))


def test_rare_class_probabilities_match_the_closed_form_posterior():
    model = TwoStageLearner()(make_shifted_table(0, [900, 100]))
    test = make_shifted_table(1, [3600, 400])
    predicted, probabilities = model(test, Model.ValueProbs)
    expected = 1 / (1 + 9 * np.exp(2 - 2 * test.X[:, 0]))
    assert np.abs(probabilities[:, 1] - expected).mean() < 0.025
    assert model.threshold == pytest.approx(0.1)
    assert [np.mean(predicted[label == test.Y] == label) for label in (0, 1)] == pytest.approx(
        [0.84] * 2, abs=0.06
    )


def test_locator_predicts_rare_zones_with_equal_priors():
    model = TwoStageLearner(LogisticRegressionLearner(), threshold=0)(make_shifted_table(0, [50, 400, 20]))
    test = make_shifted_table(1, [1, 500, 500])
    assert np.mean(model(test)[test.Y == 2] == 2) > 0.7


@pytest.mark.parametrize("weight", [None, "balanced"])
def test_balanced_threshold_adapts_to_the_detectors_class_weights(weight):
    model = TwoStageLearner(LogisticRegressionLearner(class_weight=weight))(
        make_shifted_table(0, [1800, 200])
    )
    assert model.threshold == pytest.approx(0.5 if weight else 0.1, rel=0.25)


@pytest.mark.parametrize("detector", [LesionSubspaceLearner(), LogisticRegressionLearner(), SVMLearner()])
def test_requested_sensitivity_and_specificity_hold_on_new_rows(detector):
    model = TwoStageLearner(detector, sensitivity=0.95)(make_shifted_table(0, [1500, 1500]))
    test = make_shifted_table(1, [2000, 2000])
    assert np.mean(model(test)[test.Y == 1]) == pytest.approx(0.95, abs=0.025)
    assert np.mean(model.with_threshold(specificity=0.9)(test)[test.Y == 0]) == pytest.approx(0.1, abs=0.035)
    with pytest.raises(InputError, match="only one"):
        model.with_threshold(0.5, sensitivity=0.9)


def test_inner_folds_keep_each_patients_rows_together():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 6))[patients] + 0.01 * rng.normal(size=(200, 6))
    ungrouped, grouped = (
        AutomaticLearner()(make_table(X, patients % 2, names)) for names in (None, patients)
    )
    recalls = [model.describe().get_column("Recognised").mean() for model in (ungrouped, grouped)]
    assert recalls[0] > 0.95 and recalls[1] < 0.7


def test_sample_weights_determine_the_class_priors():
    data = make_shifted_table(0, [100, 100])
    weighted = make_table(data.X, data.Y.astype(int), weights=np.where(data.Y, 1.0, 3.0))
    assert TwoStageLearner(LesionSubspaceLearner())(weighted).threshold == pytest.approx(0.25)


@pytest.mark.parametrize("counts", [(1, 1), (2, 1, 1), (1, 6, 6)])
def test_minimal_tables_give_valid_probabilities(counts):
    probabilities = TwoStageLearner()(make_shifted_table(0, counts))(
        make_shifted_table(1, [3] * len(counts)), Model.Probs
    )
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_categorical_features_and_missing_values_are_supported():
    heart = Table("heart_disease")
    assert compute_accuracy(TwoStageLearner()(heart[::2]), heart[1::2]) > 0.78


def test_lesion_subspace_is_unit_invariant_and_needs_few_healthy_rows():
    learner = LesionSubspaceLearner()
    units = np.random.default_rng(0).uniform(0.001, 1000, 100)
    assert (
        compute_accuracy(
            learner(replace_features(TRAINING, TRAINING.X * units)), replace_features(TEST, TEST.X * units)
        )
        > 0.86
    )
    assert compute_accuracy(learner(ischemia_task(TRAINING)), ischemia_task(TEST)) > 0.91
    small_reference_model = LesionSubspaceLearner(reference=TRAINING[:20])(zone_task(TRAINING))
    assert compute_accuracy(small_reference_model, zone_task(TEST)) > 0.77
    with pytest.raises(InputError, match="Diagnosis output"):
        learner(zone_task(TRAINING))


def test_wrapped_locator_receives_the_healthy_reference():
    study = select_features(TRAINING, TRAINING.domain.attributes[3:12])
    locator = LesionSubspaceLearner()
    model = TwoStageLearner(locator, WrapperLearner(locator, size=6, n_jobs=1))(study)
    assert len(model.features_of(model.locator)) == 6 and compute_accuracy(model, TEST) > 0.65
    assert locator.reference is None
    assert type(TwoStageLearner().resolve_learner(study, 0)) is LesionSubspaceLearner


@pytest.mark.filterwarnings("ignore:There is no patient")
@pytest.mark.parametrize(
    "learner",
    [
        LesionSubspaceLearner(),
        TwoStageLearner(*[HyperplaneLearner()] * 2),
        WrapperLearner(HyperplaneLearner(), n_jobs=1),
    ],
)
def test_changes_and_raw_values_are_not_mixed_and_baseline_rows_are_not_learnt(learner):
    zone = np.r_[np.arange(60) % 3, 5, 5]
    X = np.random.default_rng(0).normal(size=(62, 3)) + zone[:, None]
    raw = make_simulated_study(X, TRAINING.domain.attributes[:3], zone, 0 * zone, 0 * zone, baseline_count=2)
    changes = subtract_baseline(raw)
    raw_model = learner(raw)
    change_model = learner(changes)
    assert not raw_model(raw, Model.Probs)[:, 5].any() and len(change_model(changes)) == 60
    with pytest.raises(InputError, match="Subtract it first"):
        change_model(raw)
    with pytest.raises(InputError, match="Do not subtract"):
        raw_model(changes)


def test_inner_folds_keep_copies_of_a_row_together():
    X = np.random.default_rng(0).normal(size=(60, 6))
    model = AutomaticLearner()(make_table(np.tile(X, (4, 1)), np.arange(240) % 2))
    assert model.describe().get_column("Recognised").mean() < 0.7
