import pickle

import numpy as np
import pytest
from Orange.base import Model
from Orange.classification import LogisticRegressionLearner, MajorityLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.validation.document import compose_document
from orangecontrib.ischemia.zones.predictions import from_results
from orangecontrib.ischemia.zones.scores import ZoneScores

CLASS_MEANS = {
    "normal": (0, 0),
    "anterior infarction": (3, 0),
    "inferior infarction": (0, 3),
    "healthy control": (0, 0),
    "anteroseptal infarction": (3, 0),
    "inferolateral infarction": (0, 3),
    "lateral infarction": (2, 2),
    "other diagnosis": (1.5, 1.5),
}
TRAINING_CLASSES = ("anterior infarction", "inferior infarction", "normal")
EXTERNAL_CLASSES = tuple(CLASS_MEANS)[3:]


def make_table(class_names, seed):
    y = np.arange(40 * len(class_names)) % len(class_names)
    means = np.array([CLASS_MEANS[name] for name in class_names])
    X = np.random.default_rng(seed).normal(means[y])
    domain = Domain(
        [ContinuousVariable("a"), ContinuousVariable("b")], DiscreteVariable("diagnosis", class_names)
    )
    return Table.from_numpy(domain, X, y)


@pytest.fixture(scope="module")
def training():
    return make_table(TRAINING_CLASSES, seed=0)


@pytest.fixture(scope="module")
def model(training):
    return LogisticRegressionLearner()(training)


def test_scores_are_those_of_the_models_own_predictions(model, run_validation):
    external = make_table(EXTERNAL_CLASSES, seed=1)
    report = run_validation(external, [model])
    predicted = np.array(TRAINING_CLASSES)[model(external.X, Model.Value).astype(int)]
    actual = np.array(EXTERNAL_CLASSES)[external.Y.astype(int)]
    is_infarction = np.char.endswith(actual, "infarction")
    is_cleared = predicted == "normal"
    recalls = [
        np.mean(predicted[actual == name] == model_class)
        for name, model_class in zip(EXTERNAL_CLASSES, ("normal", *TRAINING_CLASSES[:2]), strict=False)
    ]
    expected = {
        "balanced_accuracy": np.mean(recalls),
        "sensitivity": np.mean(~is_cleared[is_infarction]),
        "specificity": np.mean(is_cleared[~is_infarction]),
        "specificity_without_other_diagnoses": np.mean(is_cleared[actual == "healthy control"]),
        "specificity_on_other_diagnoses": np.mean(is_cleared[actual == "other diagnosis"]),
    }
    assert report.scores.set_index("measure").value[list(expected)].to_dict() == pytest.approx(expected)
    stages = {score.name: score.estimate for score in ZoneScores(from_results(report.results)[0]).stages()}
    for name, metric in {"Specificity": "specificity", "Accuracy, all cases": "accuracy"}.items():
        assert stages[name] == pytest.approx(report.estimates[model.name][metric])
    methods = " ".join(compose_document(report).methods)
    assert "anteroseptal infarction as anterior infarction" in methods
    assert "fitted earlier on 120 rows, and was not refitted" in methods
    assert "fold" not in methods


def test_training_rows_are_left_out_also_if_they_were_read_again(training, model, run_validation):
    unseen = make_table(TRAINING_CLASSES, seed=1)
    X = np.vstack([training.X[:30], unseen.X])
    report = run_validation(Table.from_numpy(unseen.domain, X, np.r_[training.Y[:30], unseen.Y]), [model])
    assert np.array_equal(report.results.data.X, unseen.X)
    assert "used to train a model: 30" in report.methods
    with pytest.raises(InputError, match="trained on all of these rows"):
        run_validation(training, [model])


def test_training_patients_are_left_out_unless_there_is_no_patient_column(make_cohort, run_validation):
    model = LogisticRegressionLearner()(make_cohort())
    external = make_cohort(seed=1, first_id=50)
    assert len(run_validation(external, [model]).results.actual) == 150
    assert len(run_validation(external, [model], patient="").results.actual) == 180


def test_a_model_without_its_training_data_is_checked_against_the_data_input(training, model, run_validation):
    saved_model = pickle.loads(pickle.dumps(model))
    external = Table.concatenate([training[:30], make_table(TRAINING_CLASSES, seed=1)])
    assert "does not record its training data" in run_validation(external, [saved_model]).notes[0]
    report = run_validation(training, [saved_model], test=external)
    assert len(report.results.actual) == 120
    assert not any("does not record" in note for note in report.notes)


def test_a_model_is_compared_with_a_cross_validated_learner_on_the_same_rows(model, run_validation):
    report = run_validation(make_table(EXTERNAL_CLASSES, seed=1), [MajorityLearner(), model], folds=3)
    assert report.against("majority").verdict[0] == "better"
    assert len(report.results.folds) == 3


def test_data_with_a_single_class_gives_only_its_own_score(model, run_validation):
    document = compose_document(run_validation(make_table(("other diagnosis",), seed=1), [model]))
    scores = document.report.scores.set_index("measure").value
    assert 0 < scores["specificity_on_other_diagnoses"] < 0.5
    assert scores[["sensitivity", "accuracy", "balanced_accuracy", "auc"]].isna().all()


def test_a_missing_feature_is_an_error_instead_of_being_imputed(model, run_validation):
    external = make_table(TRAINING_CLASSES, seed=1)
    reduced = external.transform(Domain(external.domain.attributes[:1], external.domain.class_var))
    with pytest.raises(InputError, match=r"failed: .*\bb\b"):
        run_validation(reduced, [model])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"class_mapping": {"lateral infarction": "x"}},
            "class_mapping must map 'lateral infarction'.*not to 'x'",
        ),
        ({"class_mapping": {"laterel": "normal"}}, "class_mapping has 'laterel'"),
        ({"folds": 3}, "Omit folds"),
    ],
)
def test_an_invalid_parameter_is_named(options, message, model, run_validation):
    with pytest.raises(InputError, match=message):
        run_validation(make_table(EXTERNAL_CLASSES, seed=1), [model], **options)
