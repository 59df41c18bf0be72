"""Recognises a table's rows after other rows and columns have been dropped."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from Orange.data import Table, Variable
from scipy.sparse import issparse
from scipy.special import bdtrc

from ..io.names import normalize_name

# The size of a fingerprint is MAX_COLUMN_COUNT hashes of 2 bytes for each row.
MAX_COLUMN_COUNT = 8
_HASH_DTYPE = np.dtype("<u2")
# The columns are chosen by their number of distinct values in this many rows.
_SAMPLE_ROW_COUNT = 200
_SIGNIFICANCE_LEVEL = 1e-4


@dataclass(frozen=True)
class RowFingerprint:
    """A short hash of each row's value in each of a few features.

    Attributes
    ----------
    column_names : tuple of str
        The features with the most distinct values.
    hashes : str
        The matrix of hashes, rows by columns, in base64. A string is a JSON value, and it costs nothing when
        Orange deep-copies ``Table.attributes``, as it does for every slice.
    """

    column_names: tuple[str, ...] = ()
    hashes: str = ""

    @classmethod
    def from_table(cls, table: Table) -> RowFingerprint:
        """Make the fingerprint of all rows of ``table``."""
        sample = table.X[:_SAMPLE_ROW_COUNT]
        if issparse(sample):
            sample = sample.toarray()
        distinct_counts = np.count_nonzero(np.diff(np.sort(sample, axis=0), axis=0) > 0, axis=0)
        column_indices = np.argsort(-distinct_counts, kind="stable")[:MAX_COLUMN_COUNT]
        variables = [table.domain.attributes[index] for index in column_indices]
        hashes = base64.b64encode(_hash_cells(table, variables).tobytes()).decode()
        return cls(tuple(variable.name for variable in variables), hashes)

    def match_rows(self, table: Table) -> np.ndarray:
        """Return a mask of the rows of ``table`` that equal a fingerprinted row in all shared columns.

        Rows of a few categorical columns also match by chance; ``overlaps`` allows for that.
        """
        stored_keys, table_keys = self._compute_row_keys(table)
        return np.isin(table_keys, stored_keys)

    def overlaps(self, table: Table) -> bool:
        """Return whether more rows of ``table`` match than chance explains."""
        stored_keys, table_keys = self._compute_row_keys(table)
        return has_excess_matches(stored_keys, table_keys)

    def _compute_row_keys(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return one key for each stored row and each row of ``table``, from the columns that both have."""
        table_variables = {
            normalize_name(variable.name): variable
            for variable in table.domain.metas + table.domain.variables
            if variable.is_primitive()
        }
        names = [normalize_name(name) for name in self.column_names]
        is_shared = [name in table_variables for name in names]
        if not any(is_shared):
            return np.empty(0, dtype=np.uint64), np.zeros(len(table), dtype=np.uint64)
        stored = np.frombuffer(base64.b64decode(self.hashes), _HASH_DTYPE).reshape(-1, len(names))
        current = _hash_cells(table, [table_variables[name] for name in names if name in table_variables])
        return _combine_hashes(stored[:, is_shared]), _combine_hashes(current)


def has_excess_matches(reference_keys: np.ndarray, other_keys: np.ndarray) -> bool:
    """Return whether ``other_keys`` occur in ``reference_keys`` far more often than those repeat each other.

    Each key stands for a row. Equal rows match together or not at all, so each distinct key counts once.
    """
    if not len(reference_keys):
        return False
    reference_counts = np.unique(reference_keys, return_counts=True)[1]
    # Two is added so that the chance is not zero when no reference row repeats.
    match_chance = min((reference_counts[reference_counts > 1].sum() + 2) / len(reference_keys), 1)
    distinct_keys = np.unique(other_keys)
    match_count = np.isin(distinct_keys, reference_keys).sum()
    return bool(bdtrc(match_count - 1, len(distinct_keys), match_chance) < _SIGNIFICANCE_LEVEL)


def _hash_cells(table: Table, variables: Sequence[Variable]) -> np.ndarray:
    """Hash each cell: a category by its name and a number in 32 bits, which a file preserves."""
    hashes = np.empty((len(table), len(variables)), dtype=_HASH_DTYPE)
    for index, variable in enumerate(variables):
        values = np.asarray(table.get_column(variable), dtype=float)
        if variable.is_discrete:
            names = np.array([*variable.values, ""], dtype=object)
            cells = names[np.nan_to_num(values, nan=-1).astype(int)]
        else:
            with np.errstate(over="ignore"):
                cells = np.where(np.isnan(values), np.nan, values + 0.0).astype(np.float32)
        hashes[:, index] = pd.util.hash_array(cells).astype(_HASH_DTYPE)
    return hashes


def _combine_hashes(cell_hashes: np.ndarray) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(cell_hashes), index=False).to_numpy()
