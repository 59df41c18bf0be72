"""Matching of a table's columns to a model's features, by name."""

from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np
from Orange.data import Domain, Table, Variable

from ..errors import InputError
from ..io.columns import Column, normalize_number
from ..io.names import format_list, normalize_name
from ..io.raw_table import RawTable
from ..study.roles import get_feature_group
from .scale_check import count_patients

# Any lead fails occasionally. At a failure rate of 5%, a lead that this many patients all lack is still
# explained by chance (p > 1e-6), and one that more patients lack is not.
MAX_PATIENTS_WITH_FAILED_LEAD = 4


def match_columns(data: Table, features: Sequence[Variable]) -> Table:
    """Return ``data`` with exactly these features, in this order, and with no target or metas.

    Columns are matched by name, whatever their order, letter case, type or role. ``read_ecg`` omits a lead
    that is unusable in all its records. In a table of a few patients, such a lead gets missing values, as it
    would have in a larger table.

    Raises
    ------
    InputError
        If no column matches a feature, or several do.
    """
    domain = Domain(features)
    if all(_has_compatible_variable(data.domain, feature) for feature in features):
        return data.transform(domain)

    columns_by_name = defaultdict(list)
    for column in RawTable.from_table(data).columns:
        columns_by_name[normalize_name(column.name)].append(column)
    sources = (find_source_variable(feature, data.domain) for feature in features)
    unique_sources = list({source.name: source for source in sources}.values())
    X = np.full((len(data), len(unique_sources)), np.nan)
    absent_sources = []
    for index, source in enumerate(unique_sources):
        if _has_compatible_variable(data.domain, source) or source.compute_value is not None:
            X[:, index] = data.get_column(source)
            continue
        matches = columns_by_name[normalize_name(source.name)]
        matches = [column for column in matches if column.name == source.name] or matches
        if len(matches) > 1:
            names = format_list([column.name for column in matches])
            raise InputError(
                f"The columns {names} could each be {source.name}. Remove or rename all but one."
            )
        if matches:
            X[:, index] = encode_values(matches[0], source) if source.is_discrete else matches[0].to_numbers()
        else:
            absent_sources.append(source)
    if absent_sources and not _are_failed_leads(absent_sources, unique_sources, data):
        absent_names = [source.name for source in absent_sources]
        raise InputError(
            f"The data lacks {format_list(absent_names)}, which the model needs. "
            "Add the missing columns, or train a model without them."
        )
    return Table.from_numpy(Domain(unique_sources), X, ids=data.ids).transform(domain)


def find_source_variable(feature: Variable, available: Container[Variable] = ()) -> Variable:
    """Follow single-column transformations, such as normalization, back from ``feature``.

    Returns the first variable that is in ``available`` or is not computed from exactly one other.
    """
    while feature not in available:
        # Orange's transformations share this attribute, but no base class.
        source = getattr(feature.compute_value, "variable", None)
        if not isinstance(source, Variable):
            break
        feature = source
    return feature


def encode_values(column: Column, variable: Variable) -> np.ndarray:
    """Return each cell's index in ``variable.values``, or NaN if it matches none.

    An exact match takes precedence. Otherwise letter case, spacing and number format are ignored.
    """

    def normalize(text: str) -> str:
        return normalize_name(normalize_number(text))

    exact_codes = {value: code for code, value in enumerate(variable.values)}
    normalized_values = [normalize(value) for value in variable.values]
    normalized_codes = {
        value: code for code, value in enumerate(normalized_values) if normalized_values.count(value) == 1
    }
    cells = column.get_cells()
    texts_by_cell = dict(zip(cells, column.get_texts(), strict=True))
    codes_by_cell = {
        cell: exact_codes.get(cell, exact_codes.get(text, normalized_codes.get(normalize(text), np.nan)))
        for cell, text in texts_by_cell.items()
    }
    return np.array([codes_by_cell[cell] for cell in cells], dtype=float)


def _are_failed_leads(absent: Sequence[Variable], required: Sequence[Variable], data: Table) -> bool:
    """Whether the absent features are whole leads, though not all of them, of only a few patients."""
    present_groups = {get_feature_group(feature) for feature in set(required) - set(absent)}
    return (
        bool(present_groups)
        and all(
            "__" in feature.name and get_feature_group(feature) not in present_groups for feature in absent
        )
        and count_patients(data) <= MAX_PATIENTS_WITH_FAILED_LEAD
    )


def _has_compatible_variable(domain: Domain, variable: Variable) -> bool:
    """Whether Orange's own conversion, which needs identical category names, reads ``variable`` correctly."""
    if variable not in domain:
        return False
    return not variable.is_discrete or set(domain[variable].values) <= set(variable.values)
