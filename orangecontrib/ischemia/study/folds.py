"""Assigns groups of rows to folds, for the FOLD column and for every split."""

from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable

from .schema import FOLD

Seed = int | Sequence[int]

DEFAULT_FOLD_COUNT = 10


def assign_folds(
    y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: Seed | None = None
) -> np.ndarray:
    """Return each row's fold, from 0, stratified by ``y`` and with each group in one fold.

    The groups are shuffled if there is a seed, sorted by their rarest class, and assigned round-robin. With
    fewer groups than folds, the last folds are empty. Unlike scikit-learn's splitters, this accepts classes
    of one row, and assigns thousands of groups in a millisecond.
    """
    _, class_indices, class_sizes = np.unique(y, return_inverse=True, return_counts=True)
    group_indices = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    group_count = group_indices.max(initial=-1) + 1
    class_size_ranks = np.argsort(np.argsort(class_sizes, kind="stable"))
    group_strata = np.full(group_count, len(class_sizes))
    np.minimum.at(group_strata, group_indices, class_size_ranks[class_indices])
    tie_breakers = np.zeros(group_count) if seed is None else np.random.default_rng(seed).random(group_count)
    group_ranks = np.argsort(np.lexsort((tie_breakers, group_strata)))
    return (group_ranks % n_folds)[group_indices]


def make_fold_column(
    y: np.ndarray, groups: np.ndarray, fold_count: int = DEFAULT_FOLD_COUNT, shuffle: bool = True
) -> tuple[DiscreteVariable, np.ndarray]:
    """Return the FOLD variable and its values, for Test and Score's cross validation by feature.

    Parameters
    ----------
    y : array
        The labels to stratify by.
    groups : array
        Rows with equal values get the same fold.
    fold_count : int
        With fewer groups than this, there is one fold for each group.
    shuffle : bool
        False suits groups whose order is already random. The shuffle is the same in every run.
    """
    folds = assign_folds(y, groups, fold_count, seed=0 if shuffle else None)
    names = [f"fold {index + 1}" for index in range(folds.max(initial=-1) + 1)]
    return DiscreteVariable(FOLD, names), folds.astype(float)


def has_patient_in_several_folds(folds: np.ndarray, patients: np.ndarray) -> bool:
    return len(np.unique(np.column_stack([folds, patients]), axis=0)) > len(np.unique(patients))
