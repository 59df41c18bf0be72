"""Divides a raw table's columns into features and metas, with the reason for each meta."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from Orange.data import ContinuousVariable, Domain, Table, Variable

from ..errors import InputError
from ..io.columns import Column
from ..parallel.progress import ProgressCallback
from .column_names import FEATURE, IDENTIFIER, LABEL, get_column_role, is_lead_measure
from .roles import copy_with_role, find_dates, find_serial_numbers
from .schema import FOLD, PATIENT

TypedColumn = tuple[Variable, np.ndarray]

# The reasons for which a column is no feature, as they are shown to the user.
REASON_BASELINE = "baseline"
REASON_DATE = "date or time"
REASON_DECLARED_META = "marked as a meta"
REASON_EMPTY = "empty"
REASON_FOLD = "fold"
REASON_IDENTIFIER = "identifier"
REASON_IGNORED = "ignored on request"
REASON_LABEL = "label"
REASON_LABEL_COPY = "repeats a label"
REASON_NOT_ELECTRODE = "not an electrode by its name"
REASON_PATIENT = "patient"
REASON_TEXT = "text"
REASON_UNGROUPED = "not in a LEAD__feature group"
# The reasons that a user can overrule by including the column.
OVERRIDABLE_REASONS = (
    REASON_DATE,
    REASON_DECLARED_META,
    REASON_IDENTIFIER,
    REASON_IGNORED,
    REASON_LABEL,
    REASON_NOT_ELECTRODE,
    REASON_UNGROUPED,
)

MAX_CATEGORY_COUNT = 100
# With at most this many values, a column of numbers and some text is categorical, as in 0, 1, 2, 3+.
_MAX_MIXED_CATEGORY_COUNT = 10
_ROLE_REASONS = {
    PATIENT: REASON_PATIENT,
    FOLD: REASON_FOLD,
    IDENTIFIER: REASON_IDENTIFIER,
    LABEL: REASON_LABEL,
}


@dataclass
class ColumnRoles:
    features: list[TypedColumn] = field(default_factory=list)
    metas: list[TypedColumn] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # by column name

    def add_meta(self, column: TypedColumn, reason: str) -> None:
        self.metas.append(column)
        self.reasons[column[0].name] = reason

    def move_to_metas(self, names: Collection[str], reason: str) -> None:
        for column in self.features:
            if column[0].name in names:
                self.add_meta(column, reason)
        self.features = [column for column in self.features if column[0].name not in names]

    def move_dates_and_serial_numbers(self, patient: TypedColumn | None) -> None:
        """Move to the metas the features that are dates, or that number the rows or the patients."""
        if not self.features:
            return
        table = make_table(self.features, metas=[patient] if patient else [])
        dates = find_dates(table)
        serial_numbers = find_serial_numbers(table, patient[0] if patient else None)
        self.move_to_metas({variable.name for variable in dates}, REASON_DATE)
        self.move_to_metas({variable.name for variable in serial_numbers}, REASON_IDENTIFIER)


def make_table(
    features: Sequence[TypedColumn], target: TypedColumn | None = None, metas: Sequence[TypedColumn] = ()
) -> Table:
    X = np.column_stack([values for _, values in features])
    target_variable, y = target or (None, None)
    meta_values = np.array([values for _, values in metas], dtype=object).reshape(len(metas), len(X)).T
    domain = Domain(
        [variable for variable, _ in features], target_variable, [variable for variable, _ in metas]
    )
    return Table.from_numpy(domain, X, y, meta_values)


def classify_columns(
    columns: Sequence[Column],
    ignored: Collection[str],
    included: Collection[str],
    *,
    allow_categories: bool,
    in_study: bool,
    progress: ProgressCallback | None = None,
) -> ColumnRoles:
    """Give each column a type, and make it a feature or a meta by its name, declaration and type.

    Parameters
    ----------
    columns : sequence of Column
    ignored : collection of str
        The names of columns that are no features.
    included : collection of str
        The names of columns that are features, whatever their names or values suggest.
    allow_categories : bool
        Whether a text column may be a categorical feature.
    in_study : bool
        As for ``get_column_role``.
    progress : callable, optional
    """
    included = set(included) - set(ignored)
    has_lead_groups = sum(is_lead_measure(column.name) for column in columns) > 1
    result = ColumnRoles()
    for index, column in enumerate(columns):
        is_included = column.name in included
        role = None if is_included else get_column_role(column, in_study)
        if role:
            result.add_meta(_convert_meta(column, role), _ROLE_REASONS.get(role, REASON_LABEL))
        elif column.name in ignored:
            result.add_meta(_convert_meta(column), REASON_IGNORED)
        elif not is_included and has_lead_groups and not is_lead_measure(column.name):
            result.add_meta(_convert_meta(column), REASON_UNGROUPED)
        elif not is_included and column.is_meta and not _is_mistyped_number(column):
            result.add_meta(_convert_meta(column), REASON_DECLARED_META)
        else:
            _classify_by_type(column, result, allow_categories)
        if progress:
            progress(index / len(columns))
    result.features = [
        (copy_with_role(variable, FEATURE) if variable.name in included else variable, values)
        for variable, values in result.features
    ]
    return result


def get_max_category_count(row_count: int) -> float:
    """Return how many distinct values a categorical column may have. More than that are free text or IDs."""
    return min(MAX_CATEGORY_COUNT, max(row_count / 2, 2))


def _classify_by_type(column: Column, result: ColumnRoles, allow_categories: bool) -> None:
    values, text_indices = column.parse_numbers()
    number_count = np.count_nonzero(~np.isnan(values))
    distinct_count = _count_distinct_texts(column) if len(text_indices) else 0
    has_mixed_categories = allow_categories and 0 < distinct_count <= _MAX_MIXED_CATEGORY_COUNT
    if allow_categories and column.categories is not None:
        result.features.append(column.to_categorical())
    elif not number_count and not len(text_indices):
        result.add_meta(_make_numeric_column(column, values), REASON_EMPTY)
    elif number_count >= len(text_indices) and not has_mixed_categories:
        if short_row := column.first_short_row:
            raise InputError(
                f"Row {short_row.row_number} ends after {short_row.cell_count} cells, before column "
                f"{column.name}. Add its missing value or separator, and check that the file is complete."
            )
        result.features.append(_make_numeric_column(column, column.check_numbers(values, text_indices)))
    elif allow_categories and distinct_count <= get_max_category_count(len(values)):
        result.features.append(column.to_categorical())
    else:
        result.add_meta(_convert_meta(column), REASON_TEXT)


def _count_distinct_texts(column: Column) -> int:
    return len(set(column.get_texts()) - {""})


def _make_numeric_column(column: Column, values: np.ndarray) -> TypedColumn:
    variable = column.variable
    if variable is None or not variable.is_continuous or variable.name != column.name:
        variable = ContinuousVariable(column.name)
        variable.attributes.update(column.attributes)
    return variable, values


def _convert_meta(column: Column, role: str | None = None) -> TypedColumn:
    if column.values is not None:
        return _make_numeric_column(column, column.values)
    if role == FOLD or column.categories is not None:
        return column.to_categorical()
    if role in (PATIENT, IDENTIFIER) or (column.variable is not None and column.variable.is_string):
        return column.to_strings()
    try:
        return _make_numeric_column(column, column.to_numbers())
    except InputError:
        is_categorical = _count_distinct_texts(column) <= get_max_category_count(len(column.row_numbers))
        return column.to_categorical() if is_categorical else column.to_strings()


def _is_mistyped_number(column: Column) -> bool:
    """Return whether this is a numeric column that the File widget read as text, as with decimal commas."""
    if column.variable is None or not column.variable.is_string:
        return False
    values, text_indices = column.parse_numbers()
    has_only_digits = all(re.fullmatch(r"\d*", cell) for cell in column.get_cells())
    return not has_only_digits and int(np.count_nonzero(~np.isnan(values))) >= max(len(text_indices), 1)
