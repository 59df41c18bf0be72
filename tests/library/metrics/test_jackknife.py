import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia.metrics.jackknife import jackknife_auc, jackknife_mean


def test_auc_of_hanley_and_mcneil_with_the_delong_variance():
    """Radiology 1982;143:29, table 1, reports an area of 0.893."""
    positives = np.repeat(np.arange(5), [3, 2, 2, 11, 33])
    negatives = np.repeat(np.arange(5), [33, 6, 6, 11, 2])
    auc = jackknife_auc(np.arange(109) < 51, np.r_[positives, negatives], np.arange(109))
    pair_scores = (positives[:, None] > negatives) + 0.5 * (positives[:, None] == negatives)
    expected_variance = pair_scores.mean(1).var(ddof=1) / 51 + pair_scores.mean(0).var(ddof=1) / 58
    assert round(auc.value, 3) == 0.893
    assert auc.variance == pytest.approx(expected_variance)


@given(st.integers(0, 10**6))
def test_auc_counts_only_the_pairs_within_a_fold(seed):
    rng = np.random.default_rng(seed)
    y_true = rng.random(50) < 0.4
    y_score = rng.integers(0, 6, 50) / 5
    folds = rng.integers(0, 7, 50)
    pair_scores = [
        (1 + np.sign(y_score[i] - y_score[j])) / 2
        for i in np.flatnonzero(y_true)
        for j in np.flatnonzero(~y_true)
        if folds[i] == folds[j]
    ]
    assert jackknife_auc(y_true, y_score, np.arange(50), folds).value == pytest.approx(np.mean(pair_scores))


def test_auc_is_undefined_if_no_fold_has_both_classes():
    y_true = np.arange(10) < 5
    assert np.isnan(jackknife_auc(y_true, y_true * 1.0, np.arange(10), np.arange(10)).value)


def test_influence_values_are_the_changes_from_omitting_each_patient():
    rng = np.random.default_rng(0)
    values, weights = rng.random((2, 60))
    patients = np.r_[np.arange(8), rng.integers(0, 8, 52)]
    statistic = jackknife_mean(values, patients, weights)
    replicates = [np.average(values, weights=weights * (patients != patient)) for patient in range(8)]
    assert statistic.influence_values == pytest.approx(
        (statistic.value - np.array(replicates)) * np.sqrt(7 / 8)
    )
