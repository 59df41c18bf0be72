"""Tells real features from the labels, identifiers and dates among a table's features."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable

from ..errors import InputError
from ..io.names import format_list, normalize_name
from .column_names import (
    FEATURE,
    IDENTIFIER,
    ROLE_ATTRIBUTE,
    get_column_role,
    infer_role_from_name,
    is_lead_measure,
)
from .duplicates import find_original_rows
from .patients import NO_PATIENT, find_patient_variable, get_patient_codes
from .schema import ISCHEMIA, PATIENT, ZONE
from .serial_numbers import (
    are_date_texts,
    is_calendar_number,
    is_epoch_number,
    is_serial_number,
    is_whole,
    may_be_date_number,
)

# Normalised names that row numbers often have, and measurements sometimes. Under these, whole numbers that
# never repeat are enough. "Feature 1" is Orange's name for the row names that R writes.
_COUNTER_NAME = re.compile(r"feature1|x|n|no|nr|num|number|#|index|idx|row|case|sample|beat|obs|observation")
_RESTARTING_COUNTER_NAMES = ("beat", "row", "obs", "observation")  # may start again for each patient
_NEXT_IN_SERIES = {"feature1": "feature2", "x": "y"}  # beside the second, the first is a measurement
# If more columns than this lie in the range of dates, they are measurements of that size.
_MAX_EPOCH_COLUMN_COUNT = 3
_SCREENING_ROW_COUNT = 50


def find_leaking_features(table: Table, patient: str | None = None) -> list[Variable]:
    """Return the features that are labels, identifiers or dates, and must not be learnt from.

    Labels are recognised by name. Patient IDs, serial numbers and dates are also recognised by their values.
    A feature that is marked with the role FEATURE is never returned. ``patient`` is as for
    ``find_patient_variable``.
    """
    features = [var for var in table.domain.attributes if var.attributes.get(ROLE_ATTRIBUTE) != FEATURE]
    in_study = is_study(table.domain)
    patient_variable = find_patient_variable(table, patient)
    names = {var.name for var in find_dates(table) + find_serial_numbers(table, patient_variable)}
    return [
        var
        for var in features
        if var.name in names or var is patient_variable or get_column_role(var, in_study)
    ]


def find_dates(table: Table) -> list[Variable]:
    """Return the features that are dates or times, whether typed as such, or held as text or numbers."""
    sample = _get_screening_rows(table)
    dates = []
    epoch_numbers = []
    for variable, is_large in zip(table.domain.attributes, may_be_date_number(sample), strict=True):
        if variable.attributes.get(ROLE_ATTRIBUTE) == FEATURE:
            continue
        if variable.is_time or (variable.is_discrete and are_date_texts(variable.values)):
            dates.append(variable)
        elif is_large and not _is_known_measurement(variable):
            values = table.get_column(variable)
            if is_calendar_number(values):
                dates.append(variable)
            elif is_epoch_number(values):
                epoch_numbers.append(variable)
    is_exceptional = len(epoch_numbers) <= min(_MAX_EPOCH_COLUMN_COUNT, len(table.domain.attributes) / 2)
    return dates + epoch_numbers if is_exceptional else dates


def find_serial_numbers(table: Table, patient: Variable | None) -> list[Variable]:
    """Return the features that number the rows or, given the ``patient`` column, the patients."""
    features = table.domain.attributes
    sample = _get_screening_rows(table)
    # A counter is never negative, and is zero in one row at most, which most columns of sparse data are not.
    is_plausible = is_whole(sample) & ~np.any(sample < 0, axis=0) & (np.mean(sample == 0, axis=0) < 0.5)
    candidates = [
        variable
        for variable, plausible in zip(features, is_plausible, strict=True)
        if plausible and variable.is_continuous and not _is_known_measurement(variable)
    ]
    if not candidates:
        return []

    # Copies of a row repeat its number. Orange's row IDs keep the order of the file through any shuffle.
    rows = np.unique(find_original_rows(table.X, table.ids))
    rows = rows[np.argsort(table.ids[rows], kind="stable")]
    patients = None if patient is None else get_patient_codes(table, patient.name)
    names = {normalize_name(variable.name) for variable in features}
    serial_numbers = []
    for variable in candidates:
        values = table.get_column(variable)[rows]
        if (
            is_serial_number(values)
            or _is_named_counter(normalize_name(variable.name), values, names)
            or (patients is not None and _is_patient_serial_number(values, patients[rows]))
        ):
            serial_numbers.append(variable)
    return serial_numbers


def separate_leaking_features(table: Table) -> tuple[Table, list[str]]:
    """Return the table with its leaking features moved to the metas, and their names."""
    leaks = find_leaking_features(table)
    if not leaks:
        return table, []
    domain = table.domain
    features = [variable for variable in domain.attributes if variable not in leaks]
    result = table.transform(Domain(features, domain.class_vars, [*domain.metas, *leaks]))
    return result, [variable.name for variable in leaks]


def remove_leaking_features(table: Table) -> Table:
    """Return the table with its leaking features moved to the metas."""
    return separate_leaking_features(table)[0]


def format_leak_note(names: Iterable[str]) -> str:
    return (
        f"Left out labels, identifiers or dates among the features: {', '.join(names)}. "
        f"To use one, include it, or give it the label {ROLE_ATTRIBUTE} = {FEATURE} in Edit Domain."
    )


def including(table: Table, names: Collection[str]) -> Table:
    """Mark features as real ones, although they look like labels, identifiers or dates.

    Parameters
    ----------
    table : Table
    names : collection of str
        The names of the features.

    Returns
    -------
    Table

    Examples
    --------
    >>> model = LADLearner()(including(tumours, ["lesion size"]))  # doctest: +SKIP
    """
    if not names:
        return table
    domain = table.domain
    requested = {normalize_name(name): name for name in ([names] if isinstance(names, str) else names)}
    available = {normalize_name(variable.name) for variable in domain.attributes}
    if absent := [name for key, name in requested.items() if key not in available]:
        raise InputError(
            f"There is no feature {absent[0]!r} to include. "
            f"The features are {format_list([variable.name for variable in domain.attributes])}."
        )
    features = [
        copy_with_role(variable, FEATURE) if normalize_name(variable.name) in requested else variable
        for variable in domain.attributes
    ]
    return table.transform(Domain(features, domain.class_vars, domain.metas))


def copy_with_role(variable: Variable, role: str) -> Variable:
    """Return the same column, marked with a role that overrules its name and values."""
    copy = variable.copy(variable.compute_value)
    copy.attributes = {**variable.attributes, ROLE_ATTRIBUTE: role}
    return copy


def mark_patient_column(table: Table, patient: str | None) -> Table:
    """Return the table marked so that ``find_patient_variable`` gives this choice for any subset of its rows.

    ``patient`` is a column's name, None for the column that is found, or ``NO_PATIENT``.
    """
    if patient == NO_PATIENT:
        while (variable := find_patient_variable(table)) is not None:
            # A feature that only its values made the patient is a feature again.
            is_feature = variable in table.domain.attributes and not get_column_role(variable)
            table = _set_column_role(table, variable, FEATURE if is_feature else IDENTIFIER)
    elif (variable := find_patient_variable(table, patient)) is not None:
        for other in table.domain.metas + table.domain.attributes:
            if other is not variable and other.attributes.get(ROLE_ATTRIBUTE) == PATIENT:
                table = _set_column_role(table, other, IDENTIFIER)
        if variable.attributes.get(ROLE_ATTRIBUTE) != PATIENT:
            table = _set_column_role(table, variable, PATIENT)
    return table


def check_has_values(data: Table) -> None:
    """Refuse data whose features are all missing, since a learner's preprocessing would drop them all."""
    if not data.is_sparse() and data.X.size and np.isnan(data.X).all():
        raise InputError("No feature has a known value. Check that the right columns are the features.")


def is_study(domain: Domain) -> bool:
    """Return whether the target is ISCHEMIA or ZONE, or there is an ISCHEMIA meta beside another target."""
    target_roles = {infer_role_from_name(variable.name) for variable in domain.class_vars}
    meta_roles = {infer_role_from_name(variable.name) for variable in domain.metas}
    return ZONE in target_roles or ISCHEMIA in target_roles | meta_roles


def get_feature_group(feature: Variable) -> str:
    """Return the name shared by the features that are selected together: the lead, or the feature's name."""
    return str(feature.attributes.get("group") or feature.name.partition("__")[0] or feature.name)


def _set_column_role(table: Table, variable: Variable, role: str) -> Table:
    def mark(variables: tuple[Variable, ...]) -> list[Variable]:
        return [copy_with_role(other, role) if other.name == variable.name else other for other in variables]

    domain = Domain(mark(table.domain.attributes), table.domain.class_vars, mark(table.domain.metas))
    # Unlike transform(), this copies no values.
    result = Table.from_numpy(domain, table.X, table.Y, table.metas, table.W, table.attributes, table.ids)
    result.name = table.name
    return result


def _get_screening_rows(table: Table) -> np.ndarray:
    X = table.X[:_SCREENING_ROW_COUNT]
    return X.toarray() if sp.issparse(X) else X


def _is_known_measurement(variable: Variable) -> bool:
    """Return whether the variable is a lead's measure, or has attributes such as a unit or a position."""
    return is_lead_measure(variable.name) or bool(variable.attributes)


def _is_named_counter(name: str, values: np.ndarray, feature_names: Collection[str]) -> bool:
    if not _COUNTER_NAME.fullmatch(name) or _NEXT_IN_SERIES.get(name) in feature_names:
        return False
    if not len(values) or not np.all(values >= 0) or not is_whole(values):
        return False
    return name in _RESTARTING_COUNTER_NAMES or len(np.unique(values)) == len(values)


def _is_patient_serial_number(values: np.ndarray, patients: np.ndarray) -> bool:
    """Return whether each patient has one value, and those values are serial numbers."""
    _, first_rows, patient_indices = np.unique(patients, return_index=True, return_inverse=True)
    is_constant = pd.Series(values).equals(pd.Series(values[first_rows][patient_indices]))
    return is_constant and is_serial_number(values[np.sort(first_rows)])
