import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.ischemia import InputError
from orangecontrib.ischemia.model_selection.splits import make_folds, split_holdout

LABELS = st.lists(st.integers(0, 4), min_size=10, max_size=80).map(np.array)


@given(LABELS, st.integers(2, 6), st.integers(0, 99))
def test_folds_partition_the_rows_and_are_stratified(y, n_folds, seed):
    splits = make_folds(y, None, n_folds, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in splits)
    class_counts = np.array([np.bincount(y[test], minlength=5) for _, test in splits])
    assert np.ptp(class_counts, axis=0).max() <= 1


@given(LABELS, st.integers(0, 99))
def test_no_patient_is_on_both_sides(y, seed):
    patients = np.random.default_rng(seed).permutation(len(y)) % 7
    for train, test in make_folds(y, patients, 4, seed):
        assert len(test)
        assert not set(patients[train]) & set(patients[test])


@pytest.mark.parametrize("seed", range(10))
def test_holdout_leaves_every_class_in_training(seed):
    y = np.r_[np.arange(1, 8), np.zeros(40, int)]
    patients = np.arange(len(y)) % 20
    train, test = split_holdout(y, patients, 5, seed)
    assert set(y[train]) == set(y)
    assert not set(patients[train]) & set(patients[test])


def test_single_patient_cannot_be_split():
    with pytest.raises(InputError, match="too few patients"):
        make_folds(np.arange(10) % 2, np.zeros(10), 4, 0)
