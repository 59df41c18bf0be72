"""How often Validate's 95% intervals contain the truth, and how often its verdicts are false, by simulation.

    python benchmarks/interval_coverage.py [--runs N] [--fitted | --verdicts]

By default, two fixed models are scored, as on separate test data. A row's features are its class's mean, plus
its patient's offset, plus noise. With --fitted, the models are linear discriminants on 5 and on 2 features,
they are cross-validated, and the truth is the score of the folds' models on new patients.

With --verdicts, a candidate's accuracy is lower than the reference's by exactly the margin, so every verdict
of non-inferiority is false. The nominal rate is 2.5%.
"""

import argparse
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from orangecontrib.ischemia.metrics.diagnostic_accuracy import HeldOutPredictions, estimate_metric_differences
from orangecontrib.ischemia.metrics.differences import estimate_proportion_difference
from orangecontrib.ischemia.metrics.intervals import compute_cv_variance_inflation
from orangecontrib.ischemia.metrics.risk_curves import FPR_GRID, compute_roc_band
from orangecontrib.ischemia.model_selection.splits import make_folds


class CohortSize(NamedTuple):
    patient_count: int
    min_beats: int
    max_beats: int

    def __str__(self):
        beats = (
            str(self.max_beats) if self.min_beats == self.max_beats else f"{self.min_beats}-{self.max_beats}"
        )
        return f"{self.patient_count} x {beats}"


class Population(NamedTuple):
    class_distance: float  # in standard deviations
    prevalence: float
    patient_variance: float  # the fraction of the variance that a patient's rows share
    has_mixed_patients: bool  # whether each patient has rows of both classes


class Discordance(NamedTuple):
    """How a candidate comes to lose ``MARGIN`` of accuracy."""

    gain_rate: float  # the fraction of rows in which only the candidate is correct
    patient_correlation: float  # the probability that a row repeats its patient's outcome


COHORT_SIZES = [
    CohortSize(*size)
    for size in [(10, 1, 1), (10, 50, 50), (10, 1, 50), (30, 1, 1), (30, 1, 50), (200, 1, 1), (200, 1, 50)]
]
POPULATIONS = [
    Population(1.5, 0.5, 0.6, False),
    Population(3, 0.3, 0.9, False),
    Population(1.5, 0.15, 0.3, False),
    Population(2, 0.4, 0.6, True),
    Population(0.5, 0.5, 0.6, False),
]
FEATURE_COUNT = 5
PREVALENCE = 0.1  # at which the predictive values are also computed
BAND_INDICES = [10, 40, 100]  # the false positive rates 0.05, 0.2 and 0.5 in FPR_GRID

MARGIN = 0.05
VERDICT_PATIENT_COUNTS = (20, 40, 75, 150, 400, 1000)
VERDICT_BEAT_RANGES = ((1, 1), (10, 10), (1, 20))
DISCORDANCES = {
    "one-sided, by patient": Discordance(0, 1),
    "one-sided, partly by patient": Discordance(0, 0.5),
    "one-sided, by row": Discordance(0, 0),
    "rare gains, by patient": Discordance(0.01, 1),
    "frequent gains, by patient": Discordance(0.15, 1),
    "frequent gains, by row": Discordance(0.15, 0),
}


def draw_patients(rng, size):
    beat_counts = rng.integers(size.min_beats, size.max_beats + 1, size.patient_count)
    return np.repeat(np.arange(size.patient_count), beat_counts)


def draw_cohort(rng, size, population):
    patients = draw_patients(rng, size)
    uniforms = (
        rng.random(len(patients))
        if population.has_mixed_patients
        else rng.random(size.patient_count)[patients]
    )
    y = (uniforms < population.prevalence).astype(int)
    offsets = rng.normal(size=(size.patient_count, FEATURE_COUNT))[patients]
    noise = rng.normal(size=(len(y), FEATURE_COUNT))
    X = population.patient_variance**0.5 * offsets + (1 - population.patient_variance) ** 0.5 * noise
    X[:, 0] += population.class_distance * (y - 0.5)
    return X, y, patients


def make_predictions(logits, y, patients, folds, variance_inflation=1):
    probabilities = np.column_stack([expit(-logits), expit(logits)])
    return HeldOutPredictions(y, 1 * (logits > 0), probabilities, patients, folds, variance_inflation)


def estimate_all(logits, y, patients, folds, variance_inflation=1):
    """Estimate the first model's metrics, and its differences from the second."""
    first, second = (make_predictions(model, y, patients, folds, variance_inflation) for model in logits)
    differences = estimate_metric_differences(
        first.compute_statistics([1]), second.compute_statistics([1]), variance_inflation
    )
    named_differences = {f"difference in {metric}": estimate for metric, estimate in differences.items()}
    return first.estimate_metrics([1], PREVALENCE) | named_differences


def predict_with_fixed_models(X):
    return [1.5 * X[:, 0], 1.2 * X[:, 0] + 0.8 * X[:, 1]]


def fit_discriminant(X, y):
    """Return the weights and the intercept of a regularized linear discriminant."""
    means = np.array([X[y == label].mean(axis=0) for label in (0, 1)])
    covariance = np.cov((X - means[y]).T) + 0.3 * np.eye(X.shape[1])
    weights = np.linalg.solve(covariance, means[1] - means[0])
    return weights, -means.mean(axis=0) @ weights


def cross_validate(rng, X, y, patients, new_X):
    """Return two learners' out-of-fold logits and the folds, for the cohort and then for ``new_X``."""
    patient_counts = [len(np.unique(patients[y == label])) for label in (0, 1)]
    splits = make_folds(y, patients, min(10, *patient_counts), int(rng.integers(2**31)))
    logits = np.zeros((2, len(X)))
    folds = np.zeros(len(X), dtype=int)
    new_logits = np.zeros((2, len(new_X)))
    new_folds = np.arange(len(new_X)) % len(splits)
    for fold, (training_rows, test_rows) in enumerate(splits):
        folds[test_rows] = fold
        for learner, feature_count in enumerate((FEATURE_COUNT, 2)):
            weights, intercept = fit_discriminant(X[training_rows, :feature_count], y[training_rows])
            logits[learner, test_rows] = X[test_rows, :feature_count] @ weights + intercept
            new_logits[learner, new_folds == fold] = (
                new_X[new_folds == fold, :feature_count] @ weights + intercept
            )
    return logits, folds, new_logits, new_folds


def measure_coverage(rng, run_count, is_fitted):
    is_covered = defaultdict(list)
    for population in POPULATIONS:
        new_X, new_y, _ = draw_cohort(rng, CohortSize(5_000 if is_fitted else 400_000, 1, 1), population)
        new_patients = np.arange(len(new_y)) % 50  # only the values are used; few groups make them quick
        truth = estimate_all(predict_with_fixed_models(new_X), new_y, new_patients, np.zeros_like(new_y))
        true_roc = ndtr(population.class_distance + ndtri(FPR_GRID))
        for size in COHORT_SIZES:
            for run_index in range(run_count):
                X, y, patients = draw_cohort(rng, size, population)
                if min(len(np.unique(patients[y == label])) for label in (0, 1)) < 2:
                    continue
                if is_fitted:
                    logits, folds, new_logits, new_folds = cross_validate(rng, X, y, patients, new_X)
                    truth = estimate_all(new_logits, new_y, new_patients, new_folds)
                    inflation = compute_cv_variance_inflation(size.patient_count)
                else:
                    logits = predict_with_fixed_models(X)
                    folds = np.zeros_like(y)
                    inflation = 1
                    predictions = make_predictions(logits[0], y, patients, folds).binarize([1])
                    if run_index % 4 == 0 and (band := compute_roc_band(predictions)):
                        in_band = (band[0] <= true_roc) & (true_roc <= band[1])
                        is_covered["ROC band", str(size), population] += list(in_band[BAND_INDICES])
                for name, estimate in estimate_all(logits, y, patients, folds, inflation).items():
                    if estimate.has_interval:
                        is_covered[name, str(size), population].append(
                            estimate.low <= truth[name].value <= estimate.high
                        )

    coverages = pd.Series(
        {key: np.mean(flags) for key, flags in is_covered.items() if len(flags) >= run_count / 4}
    )
    for title, aggregate in (("Mean", "mean"), ("Lowest", "min")):
        print(f"{title} coverage over the populations, by patients x beats of each")
        print(
            coverages.groupby(level=[0, 1], sort=False)
            .agg(aggregate)
            .unstack(sort=False)
            .round(2)
            .to_string()
        )


def compute_false_verdict_rate(rng, size, discordance, run_count):
    """All runs share one set of patients, so their outcomes are drawn as one array."""
    patients = draw_patients(rng, size)
    shape = (run_count, len(patients))
    repeats_patient = rng.random(shape) < discordance.patient_correlation
    patient_uniforms = rng.random((run_count, size.patient_count))[:, patients]
    uniforms = np.where(repeats_patient, patient_uniforms, rng.random(shape))
    candidate_is_correct = uniforms >= discordance.gain_rate + MARGIN
    reference_is_correct = uniforms < 1 - discordance.gain_rate
    lower_bounds = [
        estimate_proportion_difference(candidate, reference, patients).low
        for candidate, reference in zip(candidate_is_correct, reference_is_correct, strict=True)
    ]
    return np.mean(np.array(lower_bounds) > -MARGIN)


def measure_false_verdicts(rng, run_count):
    rates = {}
    for name, discordance in DISCORDANCES.items():
        for min_beats, max_beats in VERDICT_BEAT_RANGES:
            if max_beats == 1 and discordance.patient_correlation < 1:
                continue  # with one row for each patient, this repeats the scenario "by patient"
            rates[name, f"{min_beats}-{max_beats}"] = {
                count: compute_false_verdict_rate(
                    rng, CohortSize(count, min_beats, max_beats), discordance, run_count
                )
                for count in VERDICT_PATIENT_COUNTS
            }
    frame = pd.DataFrame(rates).T.rename_axis(index=["discordance", "beats"], columns="patients")
    print(f"False verdicts of non-inferiority at a margin of {MARGIN}, in %")
    print((100 * frame).round(1).to_string())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, help="for each scenario (default: 400, or 3000 with --verdicts)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--fitted", action="store_true")
    mode.add_argument("--verdicts", action="store_true")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    if args.verdicts:
        measure_false_verdicts(rng, args.runs or 3000)
    else:
        measure_coverage(rng, args.runs or 400, args.fitted)


if __name__ == "__main__":
    main()
