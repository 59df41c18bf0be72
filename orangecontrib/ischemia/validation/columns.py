"""Looks up the columns that a validation is configured with or reports on."""

import numpy as np
from Orange.data import Domain, Table, Variable

from ..ecg.demographics import AGE, SEX, SITE, match_demographic_name
from ..errors import InputError
from ..io.columns import Column
from ..io.names import format_list, normalize_name


def find_column(domain: Domain, name: str, parameter: str) -> Variable:
    """Return the meta or feature called ``name``, preferring an exact match to a normalized one.

    ``parameter`` is the argument that gave ``name``, for the error message.
    """
    columns = domain.metas + domain.attributes
    matches = [variable for variable in columns if variable.name == name] or [
        variable for variable in columns if normalize_name(variable.name) == normalize_name(name)
    ]
    if not matches:
        available = format_list([variable.name for variable in columns])
        raise InputError(f"{parameter}: there is no column {name!r}. Choose one of {available}.")
    return matches[0]


def find_demographic_columns(domain: Domain) -> dict[str, Variable]:
    """Return the columns that hold AGE, SEX and SITE, for those that the domain has."""
    columns = {
        match_demographic_name(variable.name): variable
        for variable in reversed(domain.metas + domain.attributes)
    }
    return {name: columns[name] for name in (AGE, SEX, SITE) if name in columns}


def get_column_texts(table: Table, variable: Variable) -> np.ndarray:
    """Return each cell as text, with an empty string for a missing value."""
    return np.array(Column.from_variable(table, variable).get_texts(), dtype=object)
