import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn import metrics

from orangecontrib.ischemia.metrics.diagnostic_accuracy import HeldOutPredictions
from orangecontrib.ischemia.metrics.scores import METRICS, estimate_score


@given(st.integers(0, 999), st.integers(2, 5))
def test_metrics_agree_with_scikit_learn(seed, class_count):
    rng = np.random.default_rng(seed)
    y_true = np.r_[np.arange(class_count), rng.integers(class_count, size=30)]
    y_scores = rng.integers(1, 5, size=(3, len(y_true), class_count)).astype(float)  # with ties
    y_scores /= y_scores.sum(axis=-1, keepdims=True)
    y_preds = y_scores.argmax(axis=-1)
    expected = {
        "accuracy": [metrics.accuracy_score(y_true, y_pred) for y_pred in y_preds],
        "balanced_accuracy": [metrics.balanced_accuracy_score(y_true, y_pred) for y_pred in y_preds],
        "f1_macro": [metrics.f1_score(y_true, y_pred, average="macro") for y_pred in y_preds],
        "roc_auc": [metrics.roc_auc_score(np.eye(class_count)[y_true], y_score) for y_score in y_scores],
    }
    for metric, values in expected.items():
        assert METRICS[metric](y_true, y_preds, y_scores) == pytest.approx(values)


@given(st.integers(0, 999))
def test_weighted_and_regression_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y_true = np.arange(30) % 3
    weights = rng.uniform(0.1, 3, 30)
    y_score = rng.integers(1, 4, size=(30, 3)) / 4
    y_pred = y_score.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(y_true, y_pred, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(y_true, y_pred, sample_weight=weights),
        "f1_macro": metrics.f1_score(y_true, y_pred, average="macro", sample_weight=weights),
        "roc_auc": metrics.roc_auc_score(np.eye(3)[y_true], y_score, sample_weight=weights),
        "r2": metrics.r2_score(y_true, y_pred, sample_weight=weights),
        "mae": metrics.mean_absolute_error(y_true, y_pred, sample_weight=weights),
        "rmse": metrics.root_mean_squared_error(y_true, y_pred, sample_weight=weights),
    }
    for metric, value in expected.items():
        assert METRICS[metric](y_true, y_pred[None], y_score[None], weights) == pytest.approx([value])


def test_a_test_score_has_the_interval_that_validate_reports():
    rng = np.random.default_rng(0)
    y_true = np.arange(300) % 3
    patients = np.arange(300) // 4
    probabilities = rng.dirichlet(np.ones(3), 300) / 2 + np.eye(3)[y_true] / 8
    y_pred = probabilities.argmax(axis=1)
    predictions = HeldOutPredictions(y_true, y_pred, probabilities, patients, np.zeros(300, dtype=int))
    expected = predictions.estimate_metrics(None)
    for metric in ("accuracy", "balanced_accuracy", "roc_auc"):
        estimate = estimate_score(metric, y_true, y_pred, probabilities, patients)
        assert estimate == pytest.approx(expected[metric.removeprefix("roc_")])


@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc"])
@pytest.mark.parametrize(
    ("patient_count", "beat_count", "is_weighted"), [(10, 20, False), (30, 1, False), (10, 20, True)]
)
def test_coverage_of_classification_metrics(metric, patient_count, beat_count, is_weighted, compute_coverage):
    patients = np.repeat(np.arange(patient_count), beat_count)
    y_true = (patients % 5 < 2).astype(int)
    weights = np.ones(len(y_true)) if is_weighted else None

    def draw_estimate(rng):
        noise = 0.8 * rng.normal(size=patient_count)[patients] + 0.6 * rng.normal(size=len(y_true))
        scores = 2 * y_true - 1 + noise
        y_score = np.column_stack([-scores, scores])
        return estimate_score(metric, y_true, 1 * (scores > 0), y_score, patients, weights)

    assert compute_coverage(draw_estimate, norm.cdf(np.sqrt(2) if metric == "roc_auc" else 1), 80) >= 0.9


@pytest.mark.parametrize(("metric", "expected"), [("r2", 0.8), ("rmse", 1), ("mae", np.sqrt(2 / np.pi))])
@pytest.mark.parametrize("beat_count", [1, 20])
def test_coverage_of_regression_metrics(metric, expected, beat_count, compute_coverage):
    patients = np.repeat(np.arange(10), beat_count)

    def draw_estimate(rng):
        signal, patient_effect = rng.normal(size=(2, 10))[:, patients]
        y_true = 2 * signal + 0.8 * patient_effect + 0.6 * rng.normal(size=len(patients))
        return estimate_score(metric, y_true, 2 * signal, None, patients)

    assert compute_coverage(draw_estimate, expected) >= 0.9
