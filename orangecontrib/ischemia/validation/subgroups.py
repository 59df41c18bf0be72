"""Divides a table's rows into subgroups by the values of one column."""

from itertools import pairwise

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..ecg.demographics import SITE, match_demographic_name
from .columns import get_column_texts

MAX_SUBGROUP_COUNT = 8
MISSING_GROUP = "unknown"
RARE_VALUES_GROUP = "all others"
_MAX_CODE_COUNT = 4  # a numeric column with at most this many distinct values is treated as categorical


def is_quantitative(table: Table, variable: Variable) -> bool:
    """Return whether a column holds a measured quantity, rather than categories or numeric codes."""
    if not variable.is_continuous or match_demographic_name(variable.name) == SITE:
        return False
    return pd.Series(table.get_column(variable)).nunique() > _MAX_CODE_COUNT


def make_subgroup_masks(table: Table, variable: Variable) -> dict[str, np.ndarray]:
    """Return a row mask for each category, or for each tertile of a quantity. Empty groups are omitted."""
    if is_quantitative(table, variable):
        masks = _make_tertile_masks(variable, table.get_column(variable).astype(float))
    else:
        masks = _make_category_masks(variable, get_column_texts(table, variable))
    return {name: mask for name, mask in masks.items() if mask.any()}


def _make_category_masks(variable: Variable, texts: np.ndarray) -> dict[str, np.ndarray]:
    by_frequency = pd.Series(texts[texts != ""]).value_counts().index
    if len(by_frequency) > MAX_SUBGROUP_COUNT:
        by_frequency = by_frequency[: MAX_SUBGROUP_COUNT - 1]
    frequent_values = set(by_frequency)
    names = [value for value in variable.values if value in frequent_values] if variable.is_discrete else []
    # Sorting by length first puts numbers in numeric order.
    names += sorted(frequent_values - set(names), key=lambda text: (len(text), text))
    masks = {name: texts == name for name in names}
    # The column may itself have a category with one of these two names.
    masks[RARE_VALUES_GROUP] = masks.get(RARE_VALUES_GROUP, False) | ~np.isin(texts, [*names, ""])
    masks[MISSING_GROUP] = masks.get(MISSING_GROUP, False) | (texts == "")
    return masks


def _make_tertile_masks(variable: Variable, values: np.ndarray) -> dict[str, np.ndarray]:
    edges = sorted(set(np.nanquantile(values, [1 / 3, 2 / 3], method="higher")))
    rounded_edges = sorted({float(f"{edge:.3g}") for edge in edges})
    if len(rounded_edges) == len(edges) and not variable.is_time:
        edges = rounded_edges
    edge_texts = [variable.str_val(edge) if variable.is_time else f"{edge:.10g}" for edge in edges]
    names = [
        f"under {edge_texts[0]}",
        *(f"{low} to under {high}" for low, high in pairwise(edge_texts)),
        f"{edge_texts[-1]} and over",
    ]
    is_missing = np.isnan(values)
    tertiles = np.searchsorted(edges, values, side="right")
    masks = {name: (tertiles == index) & ~is_missing for index, name in enumerate(names)}
    return masks | {MISSING_GROUP: is_missing}
