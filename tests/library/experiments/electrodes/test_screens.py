import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from orangecontrib.ischemia.experiments.electrodes import screens
from orangecontrib.ischemia.experiments.electrodes.screens import ColumnSelection, LinearScreen, MixtureScreen
from orangecontrib.ischemia.experiments.electrodes.task import DiagnosticTask

ROW_COUNT = 6000
TRAIN = np.arange(ROW_COUNT - 30)
VALIDATION = np.arange(ROW_COUNT - 30, ROW_COUNT)


@pytest.fixture
def task():
    return DiagnosticTask(np.arange(ROW_COUNT) % 3, ("a", "b", "c"), False, np.arange(ROW_COUNT))


@pytest.fixture
def X(task):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(ROW_COUNT, 6)) @ (np.eye(6) + rng.normal(0, 0.2, (6, 6)))
    return noise * (1 + 0.3 * task.y[:, np.newaxis]) + rng.normal(size=(3, 6))[task.y]


@pytest.mark.parametrize("uses_differences", [False, True])
@pytest.mark.parametrize("base", [(1,), (0, 1, 4)])
def test_mixture_screen_equals_a_gaussian_fitted_to_the_subset(X, task, base, uses_differences, monkeypatch):
    monkeypatch.setattr(screens, "_PRIOR_ROW_COUNT", 0)
    candidates = np.array([2, 5])
    screen = MixtureScreen(X, task, [(TRAIN, VALIDATION)], uses_differences)
    probabilities = screen.predict_extensions(base, candidates)
    for index, candidate in enumerate(candidates):
        features = X[:, [*base, candidate]]
        features = np.diff(features, axis=1) if uses_differences else features
        by_class = [features[TRAIN][task.y[TRAIN] == label] for label in range(3)]
        models = [multivariate_normal(rows.mean(axis=0), np.cov(rows.T, bias=True)) for rows in by_class]
        densities = np.array([model.pdf(features[VALIDATION]) for model in models])
        assert probabilities[..., index] == pytest.approx(densities / densities.sum(axis=0), abs=2e-3)


def test_linear_screen_equals_lda_on_the_differences(X, task):
    def select_columns(subset):
        return ColumnSelection(np.array(subset[1:]), np.full(len(subset) - 1, subset[0]))

    screen = LinearScreen(X, task, [(TRAIN, VALIDATION)], select_columns)
    features = np.diff(X[:, [0, 2, 3]], axis=1)
    expected = (
        LinearDiscriminantAnalysis().fit(features[TRAIN], task.y[TRAIN]).predict_proba(features[VALIDATION])
    )
    assert screen.predict_extensions((2, 3), np.array([0]))[..., 0] == pytest.approx(expected.T, abs=2e-3)
