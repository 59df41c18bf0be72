"""Stratified splits that keep each group of rows together. ``leakage.find_row_groups`` gives the groups."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Table

from ..errors import InputError
from ..study.folds import Seed, assign_folds
from ..study.patients import NO_PATIENT, PATIENT_COLUMN_HINT
from .leakage import find_row_groups

Split = tuple[np.ndarray, np.ndarray]  # the indices of the training rows, and of the test rows


def make_strata(y: np.ndarray, numeric: bool) -> np.ndarray:
    """Return what to stratify by: the classes, or the quartile of each value of a numeric target."""
    return np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y) if numeric else y


def make_folds(y: np.ndarray, groups: np.ndarray | None, n_folds: int, seed: Seed) -> list[Split]:
    """Return the split of each fold. There are fewer than ``n_folds`` if there are fewer groups."""
    if n_folds < 2:
        raise InputError(f"The number of folds must be at least 2, not {n_folds}.")
    folds = assign_folds(y, groups, n_folds, seed)
    fold_count = folds.max(initial=-1) + 1
    if fold_count < 2:
        raise InputError(
            f"There are too few {_name_units(groups)} to split: {fold_count}. {_get_advice(groups)}"
        )
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(fold_count)]


def make_inner_folds(data: Table, n_folds: int, seed: Seed) -> list[Split]:
    """Return folds for use inside a fit. If all rows are one patient's, only copies are kept together."""
    groups = find_row_groups(data).codes
    if groups is not None and not np.ptp(groups):
        groups = find_row_groups(data, NO_PATIENT).codes
    return make_folds(data.Y, groups, n_folds, seed)


def split_holdout(y: np.ndarray, groups: np.ndarray | None, part_count: int, seed: Seed) -> Split:
    """Hold out one of ``part_count`` parts, but never all the rows of a class."""
    train, test = make_folds(y, groups, part_count, seed)[-1]
    must_train = ~np.isin(y[test], y[train])
    if groups is not None:
        must_train = np.isin(groups[test], groups[test[must_train]])
    if must_train.all():
        raise InputError(
            f"There are too few {_name_units(groups)} of each class to hold any out. {_get_advice(groups)}"
        )
    return np.union1d(train, test[must_train]), test[~must_train]


def check_groups(splits: Sequence[Split], groups: np.ndarray | None) -> None:
    """Refuse a user's splits if they have a group on both sides."""
    if groups is not None and any(np.isin(groups[test], groups[train]).any() for train, test in splits):
        raise InputError(
            "The splitter in cv puts rows of one group, or patient, on both sides of a split. "
            "Give a number of folds, or a splitter that takes groups, such as StratifiedGroupKFold."
        )


def _name_units(groups: np.ndarray | None) -> str:
    return "rows" if groups is None else "patients"


def _get_advice(groups: np.ndarray | None) -> str:
    if groups is None:
        return "Add more rows."
    return f"An identifier that repeats counts as the patient column. {PATIENT_COLUMN_HINT}"
