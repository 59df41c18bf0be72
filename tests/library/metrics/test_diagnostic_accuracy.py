from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, ndtr, ndtri
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import confint_proportions_2indep

from orangecontrib.ischemia.metrics import risk_curves
from orangecontrib.ischemia.metrics.diagnostic_accuracy import HeldOutPredictions


def make_predictions(y_true, y_score, patients=None):
    y_true = np.asarray(y_true, int)
    y_score = np.asarray(y_score, float)
    patients = np.arange(len(y_true)) if patients is None else patients
    probabilities = np.column_stack([1 - y_score, y_score])
    return HeldOutPredictions(y_true, 1 * (y_score > 0.5), probabilities, patients, np.zeros_like(y_true))


def draw_cohort(rng, patient_count, max_beat_count=1):
    """Return labels, scores of unit variance whose class means are 1.5 apart, and patient codes."""
    patients = np.repeat(np.arange(patient_count), rng.integers(1, max_beat_count + 1, patient_count))
    y_true = patients % 5 < 2
    noise = 0.8 * rng.normal(size=patient_count)[patients] + 0.6 * rng.normal(size=len(y_true))
    return y_true, 1.5 * (y_true - 0.5) + noise, patients


def test_liver_scans_of_altman_and_bland():
    """BMJ 1994, Diagnostic tests 1 and 2: the scan detects 231 of 258 abnormal and clears 54 of 86 normal."""
    cell_counts = [231, 27, 32, 54]
    predictions = make_predictions(np.repeat([1, 1, 0, 0], cell_counts), np.repeat([1, 0, 1, 0], cell_counts))
    estimates = predictions.estimate_metrics([1], prevalence=0.25)

    fractions = {"sensitivity": (231, 258), "specificity": (54, 86), "ppv": (231, 263), "npv": (54, 81)}
    for metric, (count, total) in fractions.items():
        interval = binomtest(count, total).proportion_ci(method="wilson")
        assert estimates[metric] == pytest.approx((count / total, *interval))
    for metric, (abnormal, normal) in {"lr_positive": (231, 32), "lr_negative": (27, 54)}.items():
        interval = confint_proportions_2indep(abnormal, 258, normal, 86, compare="ratio", method="score")
        assert estimates[metric] == pytest.approx((abnormal / 258 / (normal / 86), *interval), rel=0.015)
    for metric, expected in {"ppv_at_prevalence": 0.45, "npv_at_prevalence": 0.95}.items():
        value, low, high = estimates[metric]
        assert round(value, 2) == expected
        assert low < value < high
    assert np.isnan(estimates["calibration_slope"].value)


@given(st.integers(0, 10**6))
def test_values_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y_true = rng.permutation(np.arange(40) % 3)
    probabilities = rng.multinomial(8, [1 / 3] * 3, 40) / 8
    y_pred = np.r_[0, 1, 2, probabilities.argmax(axis=1)[3:]]
    predictions = HeldOutPredictions(y_true, y_pred, probabilities, rng.integers(0, 9, 40), 0 * y_true)
    brier_scores = [metrics.brier_score_loss(y_true == label, probabilities[:, label]) for label in range(3)]
    expected = {
        "accuracy": metrics.accuracy_score(y_true, y_pred),
        "balanced_accuracy": metrics.balanced_accuracy_score(y_true, y_pred),
        "auc": metrics.roc_auc_score(y_true, probabilities, multi_class="ovr"),
        "ppv": metrics.precision_score(y_true, y_pred, average="macro"),
        "brier": np.sum(brier_scores) / 2,
    }
    averaged = predictions.estimate_metrics(None)
    assert {metric: averaged[metric].value for metric in expected} == pytest.approx(expected)

    binary = predictions.estimate_metrics([1, 2], 0.1)
    assert binary["auc"].value == pytest.approx(metrics.roc_auc_score(y_true > 0, 1 - probabilities[:, 0]))
    assert binary["sensitivity"].value == pytest.approx(metrics.recall_score(y_true > 0, y_pred > 0))
    assert all(e.low <= e.value <= e.high for e in binary.values() if e.has_interval)


def test_calibration_agrees_with_a_cluster_robust_glm():
    y_true, scores, patients = draw_cohort(np.random.default_rng(0), 600, 4)
    y_score = expit(0.7 * scores + 0.3)
    estimates = make_predictions(y_true, y_score, patients).estimate_metrics([1])
    family = sm.families.Binomial()
    models = {
        "calibration_slope": sm.GLM(y_true, sm.add_constant(logit(y_score)), family),
        "calibration_intercept": sm.GLM(y_true, np.ones(len(y_true)), family, offset=logit(y_score)),
    }
    for metric, model in models.items():
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": patients})
        interval = fit.conf_int()[-1]
        assert estimates[metric].value == pytest.approx(fit.params[-1], abs=1e-6)
        assert estimates[metric][1:] == pytest.approx(interval, abs=0.15 * np.ptp(interval))


def test_duplicated_rows_narrow_no_interval():
    y_true, scores, patients = draw_cohort(np.random.default_rng(1), 60)
    predictions = make_predictions(y_true, expit(scores))
    duplicated = predictions[patients.repeat(20)].estimate_metrics([1], 0.1)
    for metric, expected in predictions.estimate_metrics([1], 0.1).items():
        tolerance = 0.2 * (expected.high - expected.low) if "calibration" in metric else 1e-6
        assert duplicated[metric] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(("patient_count", "max_beat_count"), [(13, 50), (30, 1), (30, 50)])
def test_coverage_of_diagnostic_metrics_and_of_the_roc_band(patient_count, max_beat_count):
    rng = np.random.default_rng(0)
    accuracy = ndtr(0.75)
    true_values = {
        "auc": ndtr(1.5 / 2**0.5),
        "lr_positive": accuracy / (1 - accuracy),
        "calibration_slope": 1,
        "balanced_accuracy": accuracy,
        "ppv_at_prevalence": accuracy / (9 - 8 * accuracy),
    }
    true_roc = ndtr(1.5 + ndtri(risk_curves.FPR_GRID))
    is_covered = {name: [] for name in [*true_values, "band"]}
    for run_index in range(100):
        y_true, scores, patients = draw_cohort(rng, patient_count, max_beat_count)
        predictions = make_predictions(y_true, expit(1.5 * scores), patients)
        for metric, estimate in predictions.estimate_metrics([1], 0.1).items():
            if metric in true_values and estimate.has_interval:
                is_covered[metric].append(estimate.low <= true_values[metric] <= estimate.high)
        if run_index < 15:
            low, high = risk_curves.compute_roc_band(predictions.binarize([1]))
            is_covered["band"].append(np.mean((low <= true_roc) & (true_roc <= high)))
    coverages = {name: np.mean(flags) for name, flags in is_covered.items() if flags}
    assert min(coverages.values()) >= 0.9, coverages
    assert ("calibration_slope" in coverages) == (patient_count >= 30)
    assert "lr_positive" in coverages


def test_four_positive_patients_give_no_interval_however_many_rows_they_have():
    patients = np.arange(30).repeat(50)
    predictions = make_predictions(patients < 4, np.random.default_rng(0).random(1500), patients)
    estimates = predictions.estimate_metrics([1])
    assert estimates["specificity"].has_interval
    assert not estimates["sensitivity"].has_interval
    assert not estimates["lr_positive"].has_interval


def test_no_false_positive_gives_an_infinite_ratio_with_a_finite_lower_bound():
    estimates = make_predictions(np.arange(40) < 20, np.arange(40) < 15).estimate_metrics([1], 0.1)
    assert estimates["lr_positive"].value == estimates["lr_positive"].high == np.inf
    assert 2 < estimates["lr_positive"].low < 10
    assert estimates["ppv_at_prevalence"].value == 1


def test_aggregation_takes_the_majority_and_the_mean_probability_of_each_patient_and_class():
    patients = np.array([0, 0, 0, 1, 1, 1])
    predictions = make_predictions([1, 1, 1, 0, 0, 1], [0.6, 0.6, 0.0, 0.9, 0.3, 0.2], patients)
    aggregated = predictions.aggregate_by_patient()
    assert aggregated.patients.tolist() == [0, 1, 1]
    assert aggregated.y_true.tolist() == [1, 0, 1]
    assert aggregated.y_pred.tolist() == [1, 1, 0]
    assert aggregated.probabilities[:, 1] == pytest.approx([0.4, 0.6, 0.2])


def test_roc_curve_ignores_offsets_between_folds_and_its_area_is_the_auc():
    y_true, scores, patients = draw_cohort(np.random.default_rng(3), 200)
    folds = np.where(y_true, patients % 2, patients % 3)
    unshifted, shifted = (
        replace(make_predictions(y_true, expit(scores.round(1) + offset * folds)), folds=folds).binarize([1])
        for offset in (0, 2)
    )
    false_rates, true_rates = risk_curves.compute_roc_curve(shifted)
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(shifted.statistics["auc"].value)
    assert true_rates == pytest.approx(risk_curves.compute_roc_curve(unshifted)[1])
    low, high = risk_curves.compute_roc_band(shifted)
    curve = np.interp(risk_curves.FPR_GRID, false_rates, true_rates)
    assert np.all((low - 1e-9 <= curve) & (curve <= high + 1e-9))


def test_calibration_bins_agree_with_scikit_learn():
    y_true, scores, _ = draw_cohort(np.random.default_rng(2), 300)
    observed, predicted = calibration_curve(y_true, expit(scores), n_bins=10, strategy="quantile")
    bins = risk_curves.compute_calibration_bins(make_predictions(y_true, expit(scores)).binarize([1]))
    points = np.array([(mean_score, proportion.value) for mean_score, proportion in bins])
    assert points == pytest.approx(np.column_stack([predicted, observed]))


def test_net_benefit_agrees_with_its_definition():
    y_true, scores, _ = draw_cohort(np.random.default_rng(2), 300)
    y_score = expit(scores)
    expected = [
        np.mean((y_score >= threshold) * np.where(y_true, 1, -threshold / (1 - threshold)))
        for threshold in risk_curves.DECISION_THRESHOLDS
    ]
    assert risk_curves.compute_net_benefit(y_true, y_score) == pytest.approx(expected)
