"""The 95% confidence interval of one score, allowing for correlated rows of the same patient."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, stdtrit

from .jackknife import MIN_JACKKNIFE_PATIENTS, JackknifeStatistic, encode_patients, jackknife_mean

Z95 = 1.959963984540054  # the 97.5th percentile of the standard normal distribution
MIN_PATIENT_COUNT = MIN_JACKKNIFE_PATIENTS  # a score of fewer patients gets no interval
TOO_FEW_PATIENTS_MESSAGE = f"No interval, since fewer than {MIN_PATIENT_COUNT} patients were tested."
# A few patients can have nearly equal scores by chance. Variances are therefore computed as if the sample
# also had this many patients with a score of 0, and as many with a score of 1.
PSEUDOCOUNT = 1.0
_MAX_POISSON_COUNT = 3  # up to this many successes or failures, Poisson's bound replaces Wilson's
_ROUNDING_TOL = 1e-9


class Estimate(NamedTuple):
    """A value with its 95% interval. ``low`` and ``high`` are NaN if there are too few patients."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def __str__(self) -> str:
        """Format as percentages, such as ``91% (88 to 94)``."""
        interval = f" ({100 * self.low:z.0f} to {100 * self.high:z.0f})" if self.has_interval else ""
        return "–" if math.isnan(self.value) else f"{self.value:z.0%}{interval}"

    def __format__(self, format_spec: str) -> str:
        """Apply ``format_spec``, such as ``.3f``, to the value and to both bounds."""
        if not format_spec:
            return str(self)
        interval = f" ({self.low:{format_spec}} to {self.high:{format_spec}})" if self.has_interval else ""
        return "–" if math.isnan(self.value) else f"{self.value:{format_spec}}{interval}"


MISSING_ESTIMATE = Estimate(math.nan)


class VarianceEstimate(NamedTuple):
    """A statistic with its estimated sampling variance."""

    value: float
    variance: float
    degrees_of_freedom: float  # of the variance; 0 if there are too few patients to estimate it
    effective_sample_size: float  # in patients

    @property
    def t_quantile(self) -> float:
        """The 97.5th percentile of Student's t distribution."""
        return float(stdtrit(self.degrees_of_freedom, 0.975))


def compute_effective_sample_size(weights: np.ndarray, patients: np.ndarray | None = None) -> float:
    """Compute Kish's effective sample size: the number of equally weighted units with the same precision.

    If ``patients`` is given, the units are patients, and each has the sum of its rows' ``weights``.
    """
    if patients is not None:
        weights = np.bincount(encode_patients(patients, len(weights)), weights)
    return float(weights.sum() ** 2 / np.sum(weights**2))


def compute_cv_variance_inflation(patient_count: int) -> float:
    """Compute the factor by which a cross-validated score's variance exceeds its jackknife estimate.

    Each patient trains the models that score the other folds, so the folds' errors are correlated. One run of
    cross-validation cannot estimate that correlation (Bengio and Grandvalet, 2004). This factor is empirical:
    ``benchmarks/interval_coverage.py --fitted`` measures the coverage that it gives.
    """
    return 1.1 + 3 / math.sqrt(patient_count)


def estimate_jackknife_variance(statistic: JackknifeStatistic) -> VarianceEstimate:
    if math.isnan(statistic.value):
        return VarianceEstimate(math.nan, math.nan, 0, 0)
    sample_size = compute_effective_sample_size(statistic.patient_weights)
    has_enough_patients = np.count_nonzero(statistic.patient_weights) >= MIN_PATIENT_COUNT
    degrees_of_freedom = max(sample_size - 1, 1) if has_enough_patients else 0
    return VarianceEstimate(statistic.value, statistic.variance, degrees_of_freedom, sample_size)


def estimate_fold_variance(scores: np.ndarray, n_folds: int, patient_count: float) -> VarianceEstimate:
    """Estimate the mean of per-fold ``scores``, with the corrected variance of Nadeau and Bengio (2003).

    ``scores`` may cover only the finished folds. ``patient_count`` is that of all ``n_folds`` folds.
    """
    finished_count = len(scores)
    mean = float(np.mean(scores))
    tested_patient_count = patient_count * finished_count / n_folds
    if finished_count < 2 or tested_patient_count < MIN_PATIENT_COUNT - _ROUNDING_TOL:
        return VarianceEstimate(mean, math.nan, 0, tested_patient_count)
    variance = (1 / finished_count + 1 / (n_folds - 1)) * np.var(scores, ddof=1)
    return VarianceEstimate(mean, float(variance), finished_count - 1, tested_patient_count)


def compute_bounded_interval(estimate: VarianceEstimate, variance_inflation: float = 1) -> Estimate:
    """Compute the interval of a score in [0, 1]: Wilson's, for a binomial sample of equal precision.

    With up to three successes or failures, Wilson's interval covers as little as 84%. There its outer bound
    is the one-sided Poisson bound, as Brown, Cai and DasGupta (2001) recommend.
    """
    if not estimate.degrees_of_freedom:
        return Estimate(estimate.value)
    proportion = float(estimate.value)
    sample_size = _compute_binomial_sample_size(estimate) / variance_inflation
    low = _compute_lower_bound(proportion, sample_size)
    high = 1 - _compute_lower_bound(1 - proportion, sample_size)
    return Estimate(proportion, min(low, proportion), max(high, proportion))


def compute_student_interval(estimate: VarianceEstimate) -> Estimate:
    """Compute the interval of a statistic with an unbounded range."""
    half_width = estimate.t_quantile * math.sqrt(estimate.variance)
    return Estimate(estimate.value, estimate.value - half_width, estimate.value + half_width)


def compute_interval(statistic: JackknifeStatistic, variance_inflation: float = 1) -> Estimate:
    """Compute the interval of a score in [0, 1] from its influence values."""
    return compute_bounded_interval(estimate_jackknife_variance(statistic), variance_inflation)


def estimate_proportion(
    is_success: np.ndarray, patients: np.ndarray | None = None, variance_inflation: float = 1
) -> Estimate:
    """Estimate the proportion of rows for which ``is_success`` is true.

    Parameters
    ----------
    is_success : ndarray of bool
    patients : ndarray, optional
        Each row's patient. By default the rows are independent.
    variance_inflation : float
        For cross-validated predictions, the result of `compute_cv_variance_inflation`.
    """
    statistic = jackknife_mean(is_success, encode_patients(patients, len(is_success)))
    return compute_interval(statistic, variance_inflation)


def _compute_lower_bound(proportion: float, sample_size: float) -> float:
    shrinkage = 1 + Z95**2 / sample_size
    center = (proportion + Z95**2 / (2 * sample_size)) / shrinkage
    variance = max(proportion * (1 - proportion), 0) / sample_size
    half_width = Z95 * math.sqrt(variance + Z95**2 / (4 * sample_size**2)) / shrinkage
    bound = max(center - half_width, 0.0)
    success_count = proportion * sample_size
    if _ROUNDING_TOL < success_count <= _MAX_POISSON_COUNT + _ROUNDING_TOL:
        bound = min(bound, float(gammaincinv(success_count, 0.05)) / sample_size)
    return bound


def _compute_binomial_sample_size(estimate: VarianceEstimate) -> float:
    """Compute how many independent binary outcomes would have the variance of this score in [0, 1].

    A patient counts as one outcome if each patient's rows are all correct or all incorrect, and as more if
    the patients' scores vary less than that. As in Korn and Graubard (1998), the ratio of Student's quantile
    to the normal one allows for the uncertainty of the variance.
    """
    score, variance, _, patient_count = estimate
    smoothed_count = patient_count + 2 * PSEUDOCOUNT
    smoothed_score = (patient_count * score + PSEUDOCOUNT) / smoothed_count
    patient_variance = max(patient_count - 1, 1) * variance
    observed_squares = patient_count * (patient_variance + (score - smoothed_score) ** 2)
    pseudo_squares = PSEUDOCOUNT * (smoothed_score**2 + (1 - smoothed_score) ** 2)
    binomial_squares = smoothed_count * smoothed_score * (1 - smoothed_score)
    variance_ratio = (observed_squares + pseudo_squares) / binomial_squares
    # The allowance alone never makes a patient count as less than one outcome.
    variance_ratio = min(variance_ratio * (estimate.t_quantile / Z95) ** 2, max(variance_ratio, 1))
    return patient_count / variance_ratio
