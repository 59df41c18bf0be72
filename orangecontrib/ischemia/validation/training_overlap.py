"""Finds the rows of a table that a fitted model has already seen."""

import numpy as np
from Orange.base import Model
from Orange.data import Table

from ..interpretation.orange_model import PretrainedInfarctionModel
from ..learners.guideline.learner import GuidelineModel
from ..model_selection.deduplication import find_shared_patient_rows
from ..model_selection.fitting import iterate_components
from ..preprocessing.alignment import AlignedModel
from ..study.row_fingerprint import RowFingerprint


def find_training_rows(
    table: Table, training: Table | Model, match_patients: bool = True
) -> np.ndarray | None:
    """Return a mask of the rows of ``table`` that are in the training data, or belong to its patients.

    ``training`` is the training table, or a model. Orange's models keep their training table until they are
    saved. This add-on's models also keep a fingerprint of its rows, which is saved with them. The result is
    None for a model that has neither. Patients are matched only with a table, and if ``match_patients``.
    """
    if isinstance(training, GuidelineModel):  # a fixed rule, which learns nothing from its table
        return np.zeros(len(table), dtype=bool)
    if isinstance(training, PretrainedInfarctionModel):
        return training.find_training_rows(table)
    training_table = training if isinstance(training, Table) else training.original_data
    if training_table is not None:
        is_seen = np.isin(table.ids, training_table.ids)
        if match_patients:
            is_seen |= find_shared_patient_rows(training_table, table)
        return is_seen | _match_rows(RowFingerprint.from_table(training_table), table)
    for component in iterate_components(training):
        if isinstance(component, AlignedModel) and (fingerprint := component.training_record.row_fingerprint):
            return _match_rows(fingerprint, table)
    return None


def _match_rows(fingerprint: RowFingerprint, table: Table) -> np.ndarray:
    """Rows of a few categorical features are equal by chance, so matches count only if they exceed chance."""
    return fingerprint.match_rows(table) & fingerprint.overlaps(table)
