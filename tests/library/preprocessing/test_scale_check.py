import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.modelling import KNNLearner
from Orange.preprocess import Normalize

from orangecontrib.ischemia import HyperplaneLearner, InputError, TwoStageLearner, WrapperLearner
from orangecontrib.ischemia.preprocessing.alignment import align_features
from orangecontrib.ischemia.preprocessing.training_record import TrainingRecord

RNG = np.random.default_rng(0)
Y = np.arange(150) % 3
NOISE = RNG.normal(size=(150, 12))
LESIONS = 20 * NOISE + 150 * (Y[:, None] == 1 + np.arange(12) % 2)


def make_table(X, y=Y):
    features = [ContinuousVariable(f"V{i}") for i in range(X.shape[1])]
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("healthy", "a", "b"))), X, y[: len(X)])


@pytest.mark.parametrize(
    "learner",
    [
        TwoStageLearner(KNNLearner(), KNNLearner()),
        WrapperLearner(KNNLearner(), n_jobs=1),
        HyperplaneLearner(),
        HyperplaneLearner(preprocessors=[Normalize()]),
    ],
)
def test_table_in_another_unit_is_refused_with_the_likely_cause(learner):
    model = learner(make_table(LESIONS[:120]))
    assert np.mean(model(make_table(LESIONS[120:])) == Y[120:]) > 0.8
    for factor, cause in [(1e-3, "smaller.*millivolts"), (1e3, "larger.*millivolts"), (0, "amplifier")]:
        with pytest.raises(InputError, match=cause):
            model(make_table(LESIONS[120:] * factor))


@pytest.mark.parametrize("factor", [0, 1e-3, 1e3])
@pytest.mark.parametrize(
    "learner",
    [
        TwoStageLearner(KNNLearner(), KNNLearner(), threshold=0.5),
        WrapperLearner(KNNLearner(), size=12, n_jobs=1),
        HyperplaneLearner(),
    ],
)
def test_off_scale_row_is_flagged_and_the_other_rows_are_predicted(learner, factor):
    model = learner(make_table(LESIONS[:120]))
    expected_classes, expected_probabilities = model(make_table(LESIONS[120:]), model.ValueProbs)
    X = LESIONS[120:].copy()
    X[3] *= factor
    with pytest.warns(UserWarning, match="Most values in row 4 are"):
        classes = model(make_table(X))
        paired_classes, probabilities = model(make_table(X), model.ValueProbs)
    assert not np.isnan(paired_classes).any()
    is_flagged = np.arange(len(X)) == 3
    np.testing.assert_array_equal(classes, np.where(is_flagged, np.nan, expected_classes))
    np.testing.assert_allclose(probabilities, np.where(is_flagged[:, None], np.nan, expected_probabilities))
    with pytest.raises(InputError, match="Most values in the data"):
        model(make_table(X[3:4]))


VALID_TABLES = {
    "lesions": LESIONS,
    "healthy is exactly zero": LESIONS * (Y[:, None] > 0),
    "healthy is a thousandth": LESIONS * np.where(Y[:, None], 1, 1e-3),
    "one class is huge": LESIONS * np.where(Y[:, None] == 2, 1e3, 1),
    "indicators": (NOISE > -1.5) * 1.0,
    "sparse": NOISE * (RNG.random(NOISE.shape) < 0.1),
    "coarse": (2 * NOISE).round(),
    "collinear": NOISE[:, :1] + 1e-3 * NOISE,
    "heavy tails": np.exp(3 * NOISE),
    "rows of any size": NOISE * np.exp(2 * RNG.normal(size=(150, 1))),
    "missing values": np.where(RNG.random(NOISE.shape) < 0.3, np.nan, LESIONS),
}


@pytest.mark.parametrize("name", VALID_TABLES)
@pytest.mark.parametrize("column_count", [1, 3, 12])
@pytest.mark.filterwarnings("error:Most values")
def test_valid_rows_pass_individually_and_by_class(name, column_count):
    X = VALID_TABLES[name]
    training = make_table(X[:90])
    test = make_table(X[90:])
    features = training.domain.attributes[:column_count]
    record = TrainingRecord.from_table(training)
    for rows in [*([row] for row in range(60)), *(np.flatnonzero(Y[90:] == label) for label in range(3))]:
        np.testing.assert_array_equal(
            align_features(test[rows], features, record).X, X[90:][rows, :column_count]
        )


def test_locator_trained_on_lesions_accepts_healthy_rows():
    X = VALID_TABLES["healthy is a thousandth"]
    model = TwoStageLearner(KNNLearner(), HyperplaneLearner())(make_table(X[:120]))
    assert not model(make_table(X[120::3])).any()
