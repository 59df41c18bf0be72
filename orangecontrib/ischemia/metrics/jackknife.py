"""Leave-one-patient-out (jackknife) variances of statistics that are computed from rows.

For a mean over rows, the change caused by omitting each patient has a closed form: the patient's influence
value. Influence values are linear in the statistic, so the variance of an average or of a paired difference
is one sum of squares, computed in time that is linear in the number of rows.

Throughout, ``patients`` holds each row's patient code, an integer from 0. Statistics can be combined only if
they were computed with the same ``patients`` array.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

MIN_JACKKNIFE_PATIENTS = 5  # with fewer, the sample variance is too unreliable to be used alone
MAX_JACKKNIFE_BLOCKS = 40  # limits how often a statistic without a closed form is recomputed
_MAX_PROPORTION_VARIANCE = 0.25  # of one observation in [0, 1]


@dataclass(frozen=True, eq=False)
class JackknifeStatistic:
    """A statistic with each patient's influence on it.

    Attributes
    ----------
    value : float
        NaN if the statistic has no rows.
    influence_values : ndarray of shape (patient_count,)
        Scaled so that their sum of squares is the jackknife variance.
    patient_weights : ndarray of shape (patient_count,)
        Each patient's weight in the statistic; 0 for a patient without rows in it.
    extra_variance : float
        An upper bound on the variance of those classes that have too few patients to estimate it.
    """

    value: float
    influence_values: np.ndarray
    patient_weights: np.ndarray
    extra_variance: float = 0

    @property
    def variance(self) -> float:
        return float(np.sum(self.influence_values**2)) + self.extra_variance

    def __sub__(self, other: JackknifeStatistic) -> JackknifeStatistic:
        return JackknifeStatistic(
            self.value - other.value,
            self.influence_values - other.influence_values,
            (self.patient_weights + other.patient_weights) / 2,
            self.extra_variance + other.extra_variance,
        )


def encode_patients(patients: np.ndarray | None, row_count: int) -> np.ndarray:
    """Convert patient identifiers to codes from 0. If ``patients`` is None, each row gets its own."""
    return np.arange(row_count) if patients is None else np.unique(patients, return_inverse=True)[1]


def jackknife_mean(
    values: np.ndarray, patients: np.ndarray, weights: np.ndarray | None = None
) -> JackknifeStatistic:
    """Compute the weighted mean of ``values``. A boolean mask as ``weights`` selects the rows to average."""
    patient_count = patients.max(initial=-1) + 1
    weights = np.ones(len(values)) if weights is None else weights.astype(float)
    total_weight = weights.sum()
    if not total_weight:
        return JackknifeStatistic(math.nan, np.zeros(patient_count), np.zeros(patient_count))

    mean = float(np.sum(weights * values) / total_weight)
    patient_totals = np.bincount(patients, weights, patient_count)
    residual_sums = np.bincount(patients, weights * (values - mean), patient_count)
    included_count = int(np.count_nonzero(patient_totals))
    if included_count > 1:
        leave_one_out_changes = residual_sums / (total_weight - patient_totals)
        influence_values = leave_one_out_changes * math.sqrt(1 - 1 / included_count)
    else:
        influence_values = np.zeros(patient_count)
    has_few_patients = included_count < MIN_JACKKNIFE_PATIENTS
    extra_variance = _MAX_PROPORTION_VARIANCE / (included_count + 1) if has_few_patients else 0
    return JackknifeStatistic(mean, influence_values, patient_totals / total_weight, extra_variance)


def average_statistics(statistics: Sequence[JackknifeStatistic]) -> JackknifeStatistic:
    """Average the statistics whose value is not NaN."""
    defined = [statistic for statistic in statistics if not math.isnan(statistic.value)] or statistics
    return JackknifeStatistic(
        float(np.mean([statistic.value for statistic in defined])),
        np.mean([statistic.influence_values for statistic in defined], axis=0),
        np.mean([statistic.patient_weights for statistic in defined], axis=0),
        sum(statistic.extra_variance for statistic in defined) / len(defined) ** 2,
    )


def jackknife_balanced_accuracy(
    y_true: np.ndarray, y_pred: np.ndarray, patients: np.ndarray, labels: Sequence[int] | None = None
) -> JackknifeStatistic:
    """Compute the mean recall of ``labels``; by default, of the classes that occur in ``y_true``."""
    is_correct = y_true == y_pred
    labels = np.unique(y_true).tolist() if labels is None else labels
    return average_statistics([jackknife_mean(is_correct, patients, y_true == label) for label in labels])


def compute_placements(
    y_true: np.ndarray, y_score: np.ndarray, folds: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Compare each row with the rows of the opposite class in its own fold.

    Parameters
    ----------
    y_true : ndarray of bool
    y_score : ndarray
    folds : ndarray of int, optional
        Each row's fold index. By default all rows are in one fold.

    Returns
    -------
    placements : ndarray
        The fraction of those rows that have a lower score; a tie counts as one half.
    pair_counts : ndarray of int
        The number of those rows. Where it is 0, the placement is 0.
    """
    folds = np.zeros(len(y_true), dtype=int) if folds is None else folds
    score_ranks = rankdata(y_score, "dense")
    # Each (class, fold) group occupies its own range of keys, so one sorted array serves all of them.
    group_width = len(y_true) + 1
    keys = np.sort((2 * folds + y_true) * group_width + score_ranks)
    opposite_start = (2 * folds + ~y_true) * group_width
    first_index = np.searchsorted(keys, opposite_start)
    pair_counts = np.searchsorted(keys, opposite_start + group_width) - first_index
    lower_counts = np.searchsorted(keys, opposite_start + score_ranks, "left") - first_index
    lower_or_equal_counts = np.searchsorted(keys, opposite_start + score_ranks, "right") - first_index
    return (lower_counts + lower_or_equal_counts) / (2 * np.maximum(pair_counts, 1)), pair_counts


def jackknife_auc(
    y_true: np.ndarray, y_score: np.ndarray, patients: np.ndarray, folds: np.ndarray | None = None
) -> JackknifeStatistic:
    """Compute the fraction of correctly ordered (positive, negative) pairs of rows within a fold.

    Different folds are scored by different models, whose scores are not comparable: a model trained without
    a site of high prevalence scores that whole site too low. With one fold and one row per patient, the
    variance is that of DeLong et al. (1988). The value is NaN if no fold has rows of both classes.
    """
    placements, pair_counts = compute_placements(y_true, y_score, folds)
    positives = jackknife_mean(placements, patients, pair_counts * y_true)
    negatives = jackknife_mean(1 - placements, patients, pair_counts * ~y_true)
    return JackknifeStatistic(
        positives.value,
        positives.influence_values + negatives.influence_values,
        (positives.patient_weights + negatives.patient_weights) / 2,
        positives.extra_variance + negatives.extra_variance,
    )


def compute_block_jackknife_variance(
    compute_statistic: Callable[[np.ndarray], float], patients: np.ndarray
) -> tuple[float, int]:
    """Estimate the variance of any statistic by recomputing it without each block of patients.

    ``compute_statistic`` takes a boolean mask of the rows to use. Returns the variance, which is NaN with too
    few patients, and the number of blocks.
    """
    blocks = patients % MAX_JACKKNIFE_BLOCKS
    block_count = int(blocks.max()) + 1
    if block_count < MIN_JACKKNIFE_PATIENTS:
        return math.nan, block_count
    replicates = [compute_statistic(blocks != omitted_block) for omitted_block in range(block_count)]
    return float((block_count - 1) * np.var(replicates)), block_count
