"""Finds a raw table's patients, and gives it a FOLD column that keeps each patient's rows together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from Orange.data import ContinuousVariable

from ..io.columns import Column, pack_cells
from .column_names import IDENTIFIER, get_column_role, infer_role_from_name
from .column_roles import REASON_FOLD, REASON_PATIENT, ColumnRoles, TypedColumn, make_table
from .duplicates import find_original_rows, format_duplicate_note, merge_groups
from .folds import has_patient_in_several_folds, make_fold_column
from .patient_inference import MIN_PATIENT_COUNT
from .patients import (
    PATIENT_COLUMN_HINT,
    UNKNOWN_PATIENT,
    find_identifier_columns,
    find_patient_column,
    format_inferred_patient_note,
    infer_patient_variable,
    read_patient_ids,
)
from .provenance import PatientIdCoverage
from .roles import copy_with_role
from .schema import FOLD, PATIENT


@dataclass
class PatientGrouping:
    """The patient and fold columns of a table that is being read.

    ``from_names`` runs before the other columns are classified, and ``apply`` after.

    Attributes
    ----------
    columns : sequence of Column
        All columns but the labels.
    patient : str or None
        The user's choice of patient column, as for ``find_patient_variable``.
    is_study : bool
        A study's columns are renamed to PATIENT and FOLD.
    patient_column, fold_column : Column or None
    declined_names : set of str
        The columns that are named like a patient column, but that the user has ignored or included.
    coverage : str
        Which rows have a patient ID.
    notes : list of str
    """

    columns: Sequence[Column]
    patient: str | None
    is_study: bool
    patient_column: Column | None
    fold_column: Column | None
    declined_names: set[str]
    coverage: PatientIdCoverage = "unknown"
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_names(
        cls,
        columns: Sequence[Column],
        chosen_column: Column | None,
        patient: str | None,
        excluded_names: Collection[str],
        is_study: bool,
    ) -> "PatientGrouping":
        """Find the patient and fold columns by name, among the columns that are not in ``excluded_names``."""
        available = [column for column in columns if column.name not in excluded_names]
        patient_column = find_patient_column(available) if patient is None else chosen_column
        fold_columns = [column for column in available if infer_role_from_name(column.name) == FOLD]
        fold_column = next((column for column in fold_columns if column is not patient_column), None)
        candidates = find_identifier_columns(columns)
        candidates += [column for column in columns if get_column_role(column) == PATIENT]
        declined_names = {column.name for column in candidates if column.name in excluded_names}
        return cls(columns, patient, is_study, patient_column, fold_column, declined_names)

    @property
    def other_columns(self) -> list[Column]:
        """The columns to classify. A study keeps an identifier beside PATIENT, to match it in test data."""
        keeps_identifier = (
            self.is_study
            and self.patient is None
            and self.patient_column is not None
            and get_column_role(self.patient_column) != PATIENT
        )
        return [
            column
            for column in self.columns
            if column is not self.fold_column and (column is not self.patient_column or keeps_identifier)
        ]

    def apply(
        self, roles: ColumnRoles, y: np.ndarray, strata: np.ndarray, reserved_names: Collection[str]
    ) -> None:
        """Run the checks on the values of the classified columns, and add the fold and patient metas.

        Parameters
        ----------
        roles : ColumnRoles
            Changed in place. FOLD becomes the first meta, which Test and Score takes for its folds.
        y : array
            The labels, with NaN where they are unknown.
        strata : array
            What the folds are stratified by.
        reserved_names : collection of str
            The names of the columns that the caller will add.
        """
        roles.metas = [
            (
                copy_with_role(variable, IDENTIFIER) if variable.name in self.declined_names else variable,
                values,
            )
            for variable, values in roles.metas
        ]
        is_inferred = self.patient is None and self.patient_column is None and self._infer_patient(roles, y)
        patient_meta, patient_codes = self._read_patients(is_inferred)
        roles.move_dates_and_serial_numbers(
            None if patient_codes is None else (ContinuousVariable(_make_unused_name(roles)), patient_codes)
        )
        fold_metas = self._make_fold_metas(roles, patient_codes, strata)
        if self.patient_column and (not self.is_study or self.patient_column.name in roles.reasons):
            roles.reasons[self.patient_column.name] = REASON_PATIENT
        if self.fold_column and (not self.is_study or len(fold_metas) > 1):
            roles.reasons[self.fold_column.name] = REASON_FOLD

        taken_names = {*reserved_names, *(variable.name for variable, _ in roles.features)}
        group_metas = _rename_conflicts(fold_metas[:1] + patient_meta, taken_names, "by patient")
        taken_names |= {variable.name for variable, _ in group_metas}
        roles.metas = group_metas + _rename_conflicts(roles.metas + fold_metas[1:], taken_names, "as given")

    def _infer_patient(self, roles: ColumnRoles, y: np.ndarray) -> bool:
        """Look for the patient column by its values, and return whether there is one."""
        if not roles.features:
            return False
        target = (ContinuousVariable(_make_unused_name(roles)), y)
        variable = infer_patient_variable(make_table(roles.features, target, roles.metas))
        if variable is None:
            return False
        self.patient_column = next(column for column in self.columns if column.name == variable.name)
        roles.move_to_metas([variable.name], REASON_PATIENT)
        if not self.is_study:
            roles.metas = [meta for meta in roles.metas if meta[0] is not variable]
        return True

    def _read_patients(self, is_inferred: bool) -> tuple[list[TypedColumn], np.ndarray | None]:
        """Return the patient meta in a list, and each row's patient code; or an empty list and None."""
        column = self.patient_column
        if column is None:
            return [], None
        ids = replace(column, packed_cells=pack_cells(read_patient_ids(column, self.notes)), values=None)
        variable, codes = ids.to_categorical(PATIENT if self.is_study else None)
        patient_count = len(variable.values)
        if patient_count:
            self.coverage = "some" if UNKNOWN_PATIENT in variable.values else "all"
        if is_inferred:
            self.notes.append(format_inferred_patient_note(column.name, patient_count))
        elif (
            self.patient is None and get_column_role(column) != PATIENT and patient_count < MIN_PATIENT_COUNT
        ):
            self.notes.append(
                f"{column.name} repeats, so its {patient_count} values are the patients. "
                + PATIENT_COLUMN_HINT
            )

        # Outside a study the column keeps its type, and with it the order in which patients get their folds.
        meta: TypedColumn = (variable, codes)
        if not self.is_study:
            if not self.patient and column.variable and column.variable.is_continuous:
                meta = (column.variable, column.to_numbers())
            elif self.patient or column.categories is None:
                meta = ids.to_strings()
        if infer_role_from_name(variable.name) != PATIENT or self.patient:
            meta = (copy_with_role(meta[0], PATIENT), meta[1])
        return [meta], codes if patient_count > 1 else None

    def _make_fold_metas(
        self, roles: ColumnRoles, patient_codes: np.ndarray | None, strata: np.ndarray
    ) -> list[TypedColumn]:
        """Return the fold column to use, if any, and after it the file's own if that had to be replaced."""
        groups = patient_codes
        if roles.features:
            originals = find_original_rows(make_table(roles.features).X)
            groups = merge_groups(patient_codes, originals)
            if duplicate_count := np.count_nonzero(originals != np.arange(len(originals))):
                self.notes.append(format_duplicate_note(int(duplicate_count)))
        if self.fold_column is None:
            return [] if groups is None else [make_fold_column(strata, groups)]

        variable, folds = self.fold_column.to_categorical(FOLD if self.is_study else None)
        has_usable_folds = np.ptp(folds) > 0  # False if a fold is missing, too
        if groups is None or (has_usable_folds and not has_patient_in_several_folds(folds, groups)):
            return [(variable, folds)]
        self.notes.append(
            f"{self.fold_column.name} has empty cells, or separates the rows of a patient or the copies of a "
            f"row, so a new {FOLD} was made."
        )
        return [make_fold_column(strata, groups), self.fold_column.to_categorical()]


def _make_unused_name(roles: ColumnRoles) -> str:
    """Return a name for a temporary column. It is longer than any other name, and so differs from them."""
    return "_" + max((variable.name for variable, _ in roles.features + roles.metas), key=len, default="")


def _rename_conflicts(
    columns: list[TypedColumn], taken_names: Collection[str], suffix: str
) -> list[TypedColumn]:
    return [
        (variable.renamed(f"{variable.name} {suffix}") if variable.name in taken_names else variable, values)
        for variable, values in columns
    ]
