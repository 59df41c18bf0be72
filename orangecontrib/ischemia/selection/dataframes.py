"""Converts DataFrames and column names, as scikit-learn's users pass them, for the search."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .feature_groups import FeatureGroups

ColumnCategories = dict[Any, pd.Categorical | None]

# The results of pandas' infer_dtype for an object column that holds numbers.
_NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")


def encode_categories(frame: pd.DataFrame) -> tuple[pd.DataFrame, ColumnCategories]:
    """Return the frame with category codes in place of categories, and each column's categories by name.

    The categories are None for a numeric column. Otherwise they are a Categorical, which has one element if
    the column had a categorical dtype, and none if it held text.
    """
    categories: ColumnCategories = dict.fromkeys(frame.columns)
    if len(categories) < frame.shape[1]:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"X has two columns named {name!r}. Rename one of them.")
    indices = [index for index, dtype in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]
    frame = frame.copy() if indices else frame
    for index in indices:
        column = frame.iloc[:, index]
        if column.dtype == object and pd.api.types.infer_dtype(column) in _NUMERIC_KINDS:
            frame.isetitem(index, pd.to_numeric(column).astype(float))
            continue
        values = pd.Categorical(column).remove_unused_categories()
        frame.isetitem(index, np.where(values.codes < 0, np.nan, values.codes))
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        categories[frame.columns[index]] = values[:1] if is_categorical else values[:0]
    return frame, categories


def make_feature_groups(names: Sequence[Any], feature_groups: Any, keep: Any, cost: Any) -> FeatureGroups:
    """Build the groups from the selector's parameters, which give columns by index or by name."""
    indices_by_name = {name: index for index, name in enumerate(names)}

    def get_indices(columns: Any, parameter: str) -> list[Any]:
        columns = list(columns) if np.iterable(columns) and not isinstance(columns, str) else [columns]
        for column in columns:
            if isinstance(column, str) and column not in indices_by_name:
                raise InputError(f"X has no column named {column!r}. Correct it in {parameter}.")
        return [indices_by_name[column] if isinstance(column, str) else column for column in columns]

    if isinstance(cost, Mapping | pd.Series):
        cost = {get_indices(column, "cost")[0]: value for column, value in cost.items()}
    elif cost is not None:
        if np.shape(cost) != (len(names),):
            raise InputError(f"cost must have one number for each of the {len(names)} columns, not {cost!r}.")
        cost = dict(enumerate(cost))
    return FeatureGroups.from_indices(
        len(names),
        [] if feature_groups is None else [get_indices(group, "feature_groups") for group in feature_groups],
        [] if keep is None else get_indices(keep, "keep"),
        cost,
    )
