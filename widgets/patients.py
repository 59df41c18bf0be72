"""The combo box in which the user chooses a table's patient column."""

import numpy as np
from Orange.data import Table

from orangecontrib.ischemia.study.patients import NO_PATIENT, find_patient_variable
from orangecontrib.ischemia.study.serial_numbers import is_whole

from .controls import ValueComboBox, format_automatic_choice, set_row_visible

PATIENT_TOOLTIP = "The column of patient IDs. A patient's rows stay on one side of every split."
_SAMPLE_ROW_COUNT = 100


def populate_patient_combo(
    combo: ValueComboBox, data: Table | None, chosen: str | None, found: str | None = None
) -> None:
    """Fill ``combo`` with the table's columns, and hide its row if none could identify patients.

    Parameters
    ----------
    combo : ValueComboBox
    data : Table or None
    chosen : str or None
        The user's choice; None is automatic.
    found : str, optional
        The automatic choice, if the caller already has it.
    """
    names = [] if data is None else [variable.name for variable in data.domain.metas + data.domain.attributes]
    if data is not None and found is None:
        variable = find_patient_variable(data)
        found = NO_PATIENT if variable is None else variable.name
    items = {None: format_automatic_choice(found), NO_PATIENT: "(None)"}
    combo.set_items(items | {name: name for name in (*names, chosen) if name}, chosen)
    set_row_visible(combo, bool(found or chosen or data is None or _may_have_patient_column(data)))


def _may_have_patient_column(data: Table) -> bool:
    """Return whether the table has a meta, or a feature of categories or varying whole numbers."""
    if data.domain.metas:
        return True
    if data.is_sparse():
        return False
    sample = data.X[:_SAMPLE_ROW_COUNT]
    return bool(np.any(is_whole(sample) & np.any(sample != sample[:1], axis=0)))
