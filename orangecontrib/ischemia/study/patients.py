"""Finds a table's patient column, and tells which rows belong to one patient."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from Orange.data import Domain, Table, Variable

from ..errors import InputError
from ..io.columns import Column, normalize_number
from ..io.names import format_list, format_row_numbers, normalize_name
from .column_names import ROLE_ATTRIBUTE, NamedColumn, get_column_role, get_patient_id_rank, is_lead_measure
from .patient_ids import fill_blank_ids, normalize_patient_ids
from .patient_inference import Candidate, encode_ids, screen_features, select_patient_candidate
from .schema import BASELINE, PATIENT

NO_PATIENT = ""  # as a ``patient`` argument: no column identifies patients
UNKNOWN_PATIENT = "(no name)"  # all rows without a patient ID count as this one patient
PATIENT_COLUMN_HINT = "If that column does not identify patients, choose another patient column, or none."

# A file is refused if more of its rows have no patient ID than this, or if its runs of such rows outnumber
# both MAX_BLANK_RUN_COUNT and this fraction of the patients.
_MAX_BLANK_ROW_FRACTION = 1 / 3
_MAX_BLANK_RUN_COUNT = 2
_MAX_BLANK_RUNS_PER_PATIENT = 0.1


def find_identifier_columns[C: NamedColumn](columns: Iterable[C]) -> list[C]:
    """Return the columns, such as ``ID`` or ``Name``, that are the patient if they repeat, best first."""
    identifiers = [
        column
        for column in columns
        if ROLE_ATTRIBUTE not in column.attributes and get_patient_id_rank(column.name) is not None
    ]
    return sorted(identifiers, key=lambda column: get_patient_id_rank(column.name) or 0)


def find_patient_column(columns: Iterable[Column]) -> Column | None:
    """Return the column of a file that is marked or named as the patient, or an identifier that repeats."""
    return _find_by_name(list(columns), lambda column: normalize_patient_ids(column.get_texts()))


def find_patient_variable(data: Table | Domain, name: str | None = None) -> Variable | None:
    """Return the patient column, or None if there is none.

    Parameters
    ----------
    data : Table or Domain
        In a domain, only a column that is marked or named as the patient is found. In a table, so is an
        identifier that repeats, and failing that any column whose values behave like patient IDs.
    name : str, optional
        The user's choice, which overrules the search. ``NO_PATIENT`` means that there is no such column.
    """
    domain = data if isinstance(data, Domain) else data.domain
    if name == NO_PATIENT:
        return None
    if name is not None:
        if name not in domain:
            names = format_list([variable.name for variable in domain.metas + domain.attributes])
            raise InputError(f"patient={name!r} is not a column. Choose one of {names}.")
        return domain[name]
    if isinstance(data, Domain):
        return _find_by_name(domain.metas + domain.attributes, lambda _: np.array([]))
    return find_named_patient_variable(data) or infer_patient_variable(data)


def find_named_patient_variable(table: Table) -> Variable | None:
    """Return the column that is marked or named as the patient, or else an identifier that repeats."""

    def get_ids(variable: Variable) -> np.ndarray:
        # A bootstrap sample repeats rows, and with them every identifier.
        return get_normalized_ids(table, variable)[np.unique(table.ids, return_index=True)[1]]

    return _find_by_name(table.domain.metas + table.domain.attributes, get_ids)


def infer_patient_variable(table: Table) -> Variable | None:
    """Return the column whose values behave like patient IDs, as ``patient_inference`` defines that."""
    domain = table.domain
    if table.is_sparse() or not domain.attributes or not len(table):
        return None
    y = table.Y if domain.class_var else np.full(len(table), np.nan)
    candidates = [
        Candidate(variable.name, _encode_meta(table, variable), variable.is_continuous)
        for variable in domain.metas
        if _may_be_patient(variable)
    ]
    # A numeric feature with attributes, such as a unit or a position, is an electrode.
    feature_indices = [
        index
        for index, variable in enumerate(domain.attributes)
        if not (variable.is_continuous and variable.attributes) and _may_be_patient(variable)
    ]
    for index in screen_features(table.X, y, feature_indices):
        variable = domain.attributes[index]
        candidates.append(Candidate(variable.name, table.X[:, index], variable.is_continuous, index))
    name = select_patient_candidate(candidates, table.X, y, table.ids)
    return None if name is None else domain[name]


def format_inferred_patient_note(name: str, patient_count: int) -> str:
    return (
        f"{name} is used as the patient column, because its {patient_count:,} values group rows that are "
        f"alike. {PATIENT_COLUMN_HINT}"
    )


def get_normalized_ids(table: Table, variable: Variable) -> np.ndarray:
    """Return the ``normalize_patient_id`` of each cell of a column."""
    codes, values = pd.factorize(table.get_column(variable))
    texts = [variable.values[int(value)] if variable.is_discrete else str(value) for value in values]
    return normalize_patient_ids([*texts, ""])[codes]  # a missing value has the code -1


def read_patient_ids(column: Column, notes: list[str]) -> list[str]:
    """Return each row's patient ID in a file's column, in one spelling for each patient.

    Blank cells are filled in where possible, and otherwise become ``UNKNOWN_PATIENT``. Both are reported in
    ``notes``. A column without any ID gives empty texts.

    Raises
    ------
    InputError
        If many cells stay blank, because their rows may belong to patients who are named elsewhere.
    """
    texts = column.get_texts()
    row_numbers = np.asarray(column.row_numbers)
    written_ids = normalize_patient_ids(texts)
    ids = fill_blank_ids(written_ids)
    first_spellings = dict(zip(written_ids[::-1], map(normalize_number, texts[::-1]), strict=True))
    if set(first_spellings) == {""}:
        return [""] * len(texts)

    is_blank = ids == ""
    blank_rows = format_row_numbers(row_numbers[is_blank].tolist())
    blank_run_count = np.count_nonzero(np.diff(is_blank, prepend=False) & is_blank)
    max_run_count = max(_MAX_BLANK_RUN_COUNT, _MAX_BLANK_RUNS_PER_PATIENT * len(first_spellings))
    if blank_run_count > max_run_count or is_blank.mean() > _MAX_BLANK_ROW_FRACTION:
        raise InputError(
            f"{column.name} names no patient in {blank_rows}, so a patient's rows cannot be kept together. "
            f"Fill them in. {PATIENT_COLUMN_HINT}"
        )
    if filled_rows := row_numbers[ids != written_ids].tolist():
        notes.append(
            f"{column.name} is blank in {format_row_numbers(filled_rows)}, so the patient above was used."
        )
    if is_blank.any():
        notes.append(f"Rows without a patient ID are kept together as one patient: {blank_rows}.")
    return [first_spellings[patient_id] if patient_id else UNKNOWN_PATIENT for patient_id in ids]


def get_patient_ids(table: Table, name: str | None = None) -> np.ndarray | None:
    """Return each row's normalised patient ID, to compare with another table's; None without such a column.

    ``name`` is as for ``find_patient_variable``. An unknown patient has an empty ID.
    """
    variable = find_patient_variable(table, name)
    if variable is None:
        return None
    ids = get_normalized_ids(table, variable)
    if (ids == "").any():
        # Orange's row IDs keep the order of the file through any shuffle.
        _, file_order, file_positions = np.unique(table.ids, return_index=True, return_inverse=True)
        ids = np.where(ids == "", fill_blank_ids(ids[file_order])[file_positions], ids)
    return np.where(ids == UNKNOWN_PATIENT, "", ids)


def get_patient_codes(table: Table, name: str | None = None) -> np.ndarray | None:
    """Return an integer for each row, equal for the rows of one patient; None if no patient is known.

    ``name`` is as for ``find_patient_variable``. All rows whose patient is unknown count as one patient.
    Splits use ``model_selection.leakage.find_row_groups``, which also keeps copies of a row together.
    """
    variable = find_patient_variable(table, name)
    ids = None if variable is None else get_patient_ids(table, variable.name)
    if variable is None or ids is None or (len(ids) and (ids == "").all()):
        return None
    # Patients are numbered in the order of the column's own values, each by the first of their spellings.
    sort_keys = pd.Series(ids if variable.is_string else table.get_column(variable).astype(float))
    codes = pd.factorize(sort_keys.groupby(ids).transform("min").mask(ids == ""), sort=True)[0]
    return np.where(codes < 0, codes.max(initial=-1) + 1, codes)


def _find_by_name[C: NamedColumn](columns: Sequence[C], get_ids: Callable[[C], np.ndarray]) -> C | None:
    def get_rank(column: C) -> tuple[bool, bool, bool]:
        """A marked column comes first, then PATIENT, and last a name, which two people may share."""
        is_marked = column.attributes.get(ROLE_ATTRIBUTE) == PATIENT
        return not is_marked, column.name != PATIENT, "name" in normalize_name(column.name)

    if patient_columns := [column for column in columns if get_column_role(column) == PATIENT]:
        return min(patient_columns, key=get_rank)
    return next(
        (column for column in find_identifier_columns(columns) if _groups_rows(get_ids(column))), None
    )


def _groups_rows(ids: np.ndarray) -> bool:
    """Return whether an ID repeats or heads blank cells. One ID throughout names the study, not a person."""
    known_ids = ids[ids != ""]
    distinct_count = len(set(known_ids))
    if distinct_count <= 1:
        return False
    return distinct_count < len(known_ids) or (distinct_count < len(ids) and ids[0] != "")


def _may_be_patient(variable: Variable) -> bool:
    return not (
        ROLE_ATTRIBUTE in variable.attributes
        or variable.name == BASELINE
        or is_lead_measure(variable.name)
        or get_column_role(variable)
    )


def _encode_meta(table: Table, variable: Variable) -> np.ndarray:
    if variable.is_string:
        return encode_ids(get_normalized_ids(table, variable))
    return np.asarray(table.get_column(variable), dtype=float)
