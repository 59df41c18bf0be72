"""Curves over all thresholds of a predicted probability: ROC, calibration and decision curves."""

import numpy as np
from sklearn.metrics import roc_curve

from .diagnostic_accuracy import BinaryPredictions
from .intervals import Estimate
from .jackknife import compute_placements

FPR_GRID = np.linspace(0, 1, 201)  # the false positive rates at which the ROC band is evaluated
DECISION_THRESHOLDS = np.linspace(0.01, 0.99, 99)
_BAND_QUANTILE_LEVELS = np.linspace(0, 1, 41)  # of each class's scores; they give the band's thresholds
_BAND_ANGLES = np.linspace(0, np.pi / 2, 7)  # sample a quarter of each threshold's confidence ellipse
_MIN_BIN_COUNT = 3
_MAX_BIN_COUNT = 10
_PATIENTS_PER_BIN = 20
_ROUNDING_TOL = 1e-12


def compute_roc_curve(predictions: BinaryPredictions) -> tuple[np.ndarray, np.ndarray]:
    """Compute the false and true positive rates of the vertical average of the folds' ROC curves.

    Each fold is weighted by its number of (positive, negative) pairs, so the area is the within-fold AUC. At
    least one fold must have rows of both classes.
    """
    curves = []
    pair_counts = []
    for fold in np.unique(predictions.folds):
        in_fold = predictions.folds == fold
        y_true = predictions.y_true[in_fold]
        if pair_count := y_true.sum() * (~y_true).sum():
            curves.append(roc_curve(y_true, predictions.y_score[in_fold])[:2])
            pair_counts.append(pair_count)
    corners = np.unique(np.concatenate([false_rates for false_rates, _ in curves]))
    # A curve can be vertical at a corner, so it is evaluated on both sides of each one.
    sides = (corners[:, None] + [-_ROUNDING_TOL, _ROUNDING_TOL]).ravel()
    true_rates = np.average([np.interp(sides, *curve) for curve in curves], axis=0, weights=pair_counts)
    return corners.repeat(2), true_rates


def compute_roc_band(predictions: BinaryPredictions) -> tuple[np.ndarray, np.ndarray] | None:
    """Compute the 95% interval of the sensitivity at each point of ``FPR_GRID``; None with too few patients.

    Both rates at a threshold are uncertain, and their intervals span an ellipse. The band is the envelope of
    all thresholds' ellipses.
    """
    y_true = predictions.y_true
    scores, pair_counts = _rank_within_folds(predictions)
    class_weights = [pair_counts * ~y_true, pair_counts * y_true]
    quantiles = [
        np.quantile(scores[weights > 0], _BAND_QUANTILE_LEVELS, method="lower") for weights in class_weights
    ]
    rates = [
        [predictions.estimate_mean(scores >= threshold, weights) for weights in class_weights]
        for threshold in [np.inf, *np.unique(quantiles)[::-1]]
    ]
    if np.isnan(rates).any():
        return None

    (x, x_low, x_high), (y, y_low, y_high) = np.transpose(rates, (1, 2, 0))
    lower_curves = []
    upper_curves = []
    for cosine, sine in zip(np.cos(_BAND_ANGLES), np.sin(_BAND_ANGLES), strict=True):
        upper = np.maximum.accumulate([x + cosine * (x_low - x), y + sine * (y_high - y)], axis=1)
        lower = np.maximum.accumulate([x + cosine * (x_high - x), y + sine * (y_low - y)], axis=1)
        upper_curves.append(np.interp(FPR_GRID, upper[0], upper[1], right=1))
        lower_curves.append(np.interp(FPR_GRID - _ROUNDING_TOL, lower[0], lower[1], left=0))
    return np.min(lower_curves, axis=0), np.max(upper_curves, axis=0)


def _rank_within_folds(predictions: BinaryPredictions) -> tuple[np.ndarray, np.ndarray]:
    """Make the folds' scores comparable: replace each by its quantile among its fold's negative rows.

    Also returns each row's number of pairs, which is its weight in the ROC curve.
    """
    y_true, y_score, folds = predictions.y_true, predictions.y_score, predictions.folds
    _, pair_counts = compute_placements(y_true, y_score, folds)
    # Every row is ranked as a positive against a copy of the negative rows.
    negatives = ~y_true
    is_original = np.arange(len(y_true) + negatives.sum()) < len(y_true)
    placements, _ = compute_placements(
        is_original, np.r_[y_score, y_score[negatives]], np.r_[folds, folds[negatives]]
    )
    return placements[is_original], pair_counts


def compute_calibration_bins(predictions: BinaryPredictions) -> list[tuple[float, Estimate]]:
    """Compute the mean probability and the proportion of positive rows in up to ten quantile bins."""
    y_score = predictions.y_score
    patient_count = len(np.unique(predictions.patients))
    bin_count = int(np.clip(patient_count // _PATIENTS_PER_BIN, _MIN_BIN_COUNT, _MAX_BIN_COUNT))
    bins = np.searchsorted(np.quantile(y_score, np.arange(1, bin_count) / bin_count), y_score)
    return [
        (float(y_score[bins == index].mean()), predictions.estimate_mean(predictions.y_true, bins == index))
        for index in np.unique(bins)
    ]


def compute_net_benefit(y_true: np.ndarray, y_score: np.ndarray) -> np.ndarray:
    """Compute the net benefit of Vickers and Elkin (2006) at each of ``DECISION_THRESHOLDS``.

    It is the true positives per row, minus the false positives per row weighted by the threshold's odds.
    """

    def count_predicted_positives(scores: np.ndarray) -> np.ndarray:
        return len(scores) - np.searchsorted(np.sort(scores), DECISION_THRESHOLDS - _ROUNDING_TOL)

    true_positives = count_predicted_positives(y_score[y_true])
    false_positives = count_predicted_positives(y_score[~y_true])
    odds = DECISION_THRESHOLDS / (1 - DECISION_THRESHOLDS)
    return (true_positives - false_positives * odds) / len(y_true)
