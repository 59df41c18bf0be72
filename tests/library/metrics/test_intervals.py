import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import binom, binomtest

from orangecontrib.ischemia.metrics.intervals import (
    Estimate,
    compute_bounded_interval,
    compute_cv_variance_inflation,
    compute_effective_sample_size,
    estimate_fold_variance,
    estimate_proportion,
)

# For each population: a function that draws its patients' accuracies, and their expected value.
POPULATIONS = {
    "homogeneous": (lambda rng, size: np.full(size, 0.8), 0.8),
    "heterogeneous": (lambda rng, size: rng.beta(2, 0.5, size), 0.8),
    "binary": (lambda rng, size: 1.0 * (rng.random(size) < 0.7), 0.7),
    "rare failures": (lambda rng, size: np.where(rng.random(size) < 0.1, 0, 0.98), 0.882),
}


def draw_correct_rows(rng, population, patients):
    draw_accuracies, _ = POPULATIONS[population]
    return rng.random(len(patients)) < draw_accuracies(rng, patients.max() + 1)[patients]


@pytest.mark.parametrize("success_count", [0, 37, 50])
def test_independent_rows_have_the_wilson_interval(success_count):
    expected = binomtest(success_count, 50).proportion_ci(method="wilson")
    assert estimate_proportion(np.arange(50) < success_count)[1:] == pytest.approx(expected, abs=1e-6)


def test_duplicated_rows_of_a_patient_do_not_narrow_the_interval():
    patients = np.repeat(np.arange(30), 20)
    expected = binomtest(21, 30).proportion_ci(method="wilson")
    assert estimate_proportion(patients < 21, patients)[1:] == pytest.approx(expected, abs=1e-6)


def test_independent_rows_of_a_patient_narrow_the_interval():
    patients = np.repeat(np.arange(100), 20)
    is_correct = draw_correct_rows(np.random.default_rng(0), "homogeneous", patients)
    _, low, high = estimate_proportion(is_correct, patients)
    independent_width = 2 * 1.96 * np.sqrt(0.8 * 0.2 / 2000)
    assert high - low < 2 * independent_width


def test_four_patients_get_no_interval():
    patients = np.repeat(np.arange(4), 100)
    estimate = estimate_proportion(patients > 0, patients)
    assert not estimate.has_interval
    assert f"{estimate:.2f}" == "0.75"
    assert str(estimate) == "75%"


def test_a_format_applies_to_the_value_and_both_bounds():
    assert f"{Estimate(0.5, 0.25, 0.75):.2f}" == "0.50 (0.25 to 0.75)"


def test_effective_sample_size_sums_the_weights_of_each_patient():
    assert compute_effective_sample_size(np.array([1, 1, 2])) == pytest.approx(16 / 6)
    assert compute_effective_sample_size(np.array([1, 1, 2]), np.array([7, 7, 3])) == pytest.approx(2)


@pytest.mark.parametrize("size", [5, 10, 25, 200])
def test_exact_binomial_coverage_exceeds_90_percent_at_every_proportion(size):
    """Wilson's interval without the Poisson bounds falls to 84%."""
    counts = np.arange(size + 1)
    _, low, high = np.transpose([estimate_proportion(np.arange(size) < count) for count in counts])
    proportions = np.linspace(0.0005, 0.9995, 2000)[:, None]
    is_covered = (low <= proportions) & (proportions <= high)
    assert (binom.pmf(counts, size, proportions) * is_covered).sum(axis=1).min() > 0.9


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize(("patient_count", "beat_count"), [(10, 1), (10, 50), (30, 8), (200, 3)])
def test_coverage_of_a_proportion_and_of_a_mean_over_folds(
    population, patient_count, beat_count, compute_coverage
):
    patients = np.repeat(np.arange(patient_count), beat_count)
    _, expected = POPULATIONS[population]

    def estimate_from_rows(rng):
        return estimate_proportion(draw_correct_rows(rng, population, patients), patients)

    def estimate_from_folds(rng):
        fold_scores = draw_correct_rows(rng, population, patients).reshape(5, -1).mean(axis=1)
        return compute_bounded_interval(estimate_fold_variance(fold_scores, 5, patient_count))

    assert compute_coverage(estimate_from_rows, expected) >= 0.9
    assert compute_coverage(estimate_from_folds, expected) >= 0.9


def test_cv_variance_inflation_restores_the_coverage_that_overlapping_folds_lose():
    """Ten-fold cross-validation of a nearest-centroid classifier, whose true accuracy has a closed form."""
    rng = np.random.default_rng(0)
    patient_count = 40
    folds = np.arange(patient_count) // 4
    signs = np.resize([-1, 1], patient_count)
    class_offset = np.array([0.15, 0, 0, 0, 0])
    inflations = (1, compute_cv_variance_inflation(patient_count))
    is_covered = []
    for noise in rng.normal(size=(1500, patient_count, 5)):
        signed_rows = class_offset + signs[:, None] * noise
        directions = np.array([signed_rows[folds != fold].mean(axis=0) for fold in range(10)])
        is_correct = np.sum(signed_rows * directions[folds], axis=1) > 0
        true_accuracy = ndtr(directions @ class_offset / np.linalg.norm(directions, axis=1)).mean()
        estimates = [estimate_proportion(is_correct, None, inflation) for inflation in inflations]
        is_covered.append([low <= true_accuracy <= high for _, low, high in estimates])
    uncorrected_coverage, corrected_coverage = np.mean(is_covered, axis=0)
    assert uncorrected_coverage < 0.9
    assert 0.93 < corrected_coverage < 0.98
