"""Refuses predictions, made by Orange's own widgets, whose scores would be too high."""

from collections.abc import Iterable

import numpy as np
from Orange.base import Model
from Orange.data import Table

from ..errors import InputError
from ..model_selection.leakage import RowGroups
from ..study.provenance import find_selection_overlap
from ..validation.training_overlap import find_training_rows


def check_column_selection(data: Table) -> None:
    """Raise an ``InputError`` if the features of ``data`` were selected on its rows."""
    if selection := find_selection_overlap(data):
        raise InputError(
            f"{selection.method} selected the features on the rows that were tested, so these scores would "
            "be too high. Test the table with all its features, and a learner that selects within each fold, "
            "such as the wrapper's Learner output."
        )


def check_unseen_rows(labelled_rows: Table, model_name: str, training: Table | Model) -> None:
    """Raise an ``InputError`` if the model was trained on any of ``labelled_rows``, or on their patients."""
    is_seen = find_training_rows(labelled_rows, training)
    if is_seen is not None and is_seen.any():
        raise InputError(
            f"{model_name} was trained on {is_seen.sum():,} of these {len(labelled_rows):,} rows, or on "
            "their patients, so its scores would be too high. Predict other patients, or connect the data "
            "and the learner to Validate, and its Evaluation Results to this widget."
        )


def check_folds(row_groups: RowGroups, test_rows_by_fold: Iterable[np.ndarray]) -> None:
    """Raise an ``InputError`` if a fold tests only some of a patient's rows, or of a row's copies."""
    if row_groups.codes is None:
        return
    folds = [np.unique(rows) for rows in test_rows_by_fold]
    patients = row_groups.patient_codes
    # With a single patient, there is no other way to split the rows.
    if patients is not None and not patients.any():
        return
    if patients is not None and _is_any_group_split(patients, folds):
        raise InputError(
            f"These folds split the rows of a patient ({row_groups.patient_column}), so their scores would "
            "be too high. Use Validate or, in Test and Score, choose Cross validation by feature, with the "
            "FOLD that Study Data adds."
        )
    if _is_any_group_split(row_groups.codes, folds):
        raise InputError(
            "These folds put copies of one row on both sides of a split, so their scores would be too high. "
            "Use Validate, which keeps copies together."
        )


def _is_any_group_split(groups: np.ndarray, folds: list[np.ndarray]) -> bool:
    group_sizes = np.bincount(groups)
    for rows in folds:
        tested_groups, tested_counts = np.unique(groups[rows], return_counts=True)
        if (tested_counts < group_sizes[tested_groups]).any():
            return True
    return False
