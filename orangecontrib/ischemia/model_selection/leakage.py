"""The leak checks that every split goes through.

``apply_column_roles`` takes out the columns that would reveal a row's label, and ``find_row_groups`` tells
which rows must stay on one side of a split. The rules themselves are in ``study``, where the readers use
them too: ``patient_inference``, ``serial_numbers`` and ``duplicates``.
"""

from dataclasses import dataclass

import numpy as np
from Orange.data import Table

from ..study.duplicates import find_original_rows, format_duplicate_note, merge_groups
from ..study.patients import (
    NO_PATIENT,
    find_named_patient_variable,
    find_patient_variable,
    format_inferred_patient_note,
    get_patient_codes,
)
from ..study.roles import find_leaking_features, mark_patient_column, remove_leaking_features


@dataclass(frozen=True, eq=False)
class RowGroups:
    """The rows that must stay on one side of every split.

    Attributes
    ----------
    codes : array of int, or None
        Equal for the rows of one patient and for copies of one row. None if all rows are independent.
        Without copies, this is ``patient_codes``.
    patient_codes : array of int, or None
        Equal for the rows of one patient. None if no patient is known.
    patient_column : str
        Empty if no patient is known.
    is_patient_inferred : bool
        Whether the patient column was recognised by its values alone.
    duplicate_count : int
        The number of rows that are copies of an earlier row.
    """

    codes: np.ndarray | None
    patient_codes: np.ndarray | None
    patient_column: str
    is_patient_inferred: bool
    duplicate_count: int

    @property
    def notes(self) -> list[str]:
        """Sentences that tell the user what was found."""
        notes = []
        if self.is_patient_inferred and self.patient_codes is not None:
            patient_count = len(np.unique(self.patient_codes))
            notes.append(format_inferred_patient_note(self.patient_column, patient_count))
        if self.duplicate_count:
            notes.append(format_duplicate_note(self.duplicate_count))
        return notes


def find_row_groups(table: Table, patient: str | None = None) -> RowGroups:
    """Find the patients and the copied rows of a table.

    Parameters
    ----------
    table : Table
        With all its features: rows that differ can be equal in a subset of them.
    patient : str, optional
        The patient column. None searches for one, and "" means that there is none.
    """
    variable = find_patient_variable(table, patient)
    patient_codes = None if variable is None else get_patient_codes(table, variable.name)
    has_patients = variable is not None and patient_codes is not None
    # A copy may have been given a new serial number, so only the real features are compared.
    leaks = {
        leak.name for leak in find_leaking_features(table, NO_PATIENT if variable is None else variable.name)
    }
    feature_indices = [index for index, var in enumerate(table.domain.attributes) if var.name not in leaks]
    originals = find_original_rows(table.X[:, feature_indices] if leaks else table.X, table.ids)
    return RowGroups(
        codes=merge_groups(patient_codes, originals),
        patient_codes=patient_codes,
        patient_column=variable.name if variable is not None and has_patients else "",
        is_patient_inferred=has_patients and patient is None and find_named_patient_variable(table) is None,
        duplicate_count=int(np.count_nonzero(originals != np.arange(len(table)))),
    )


def apply_column_roles(table: Table, patient: str | None = None) -> Table:
    """Return the table with only real features, and with the choice of patient column marked in it.

    Labels, identifiers, dates and the patient column become metas. The marks make every later check on these
    rows, such as a learner's inner folds, agree with this one.

    Parameters
    ----------
    table : Table
    patient : str, optional
        The patient column. None searches for one, and "" means that there is none.
    """
    return remove_leaking_features(mark_patient_column(table, patient))
