"""The rows and columns that a search runs on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import Variable

from ...errors import InputError
from ..feature_groups import FeatureGroups
from ..one_hot import encode_one_hot
from .design_effect import compute_design_effect


@dataclass(frozen=True, eq=False)
class SearchData:
    """The training data of a search. ``from_arrays`` builds it.

    Attributes
    ----------
    X : ndarray
        The rows, with one-hot encoded categorical features.
    y : ndarray
        Indices into ``labels``, or the values of a numeric target.
    labels : ndarray or None
        The class labels as the learner expects them, or None for regression.
    feature_indices : ndarray
        The feature of each column of ``X``.
    groups : FeatureGroups
    active_groups : ndarray
        The groups whose columns are in ``X``.
    row_groups : ndarray or None
        Equal for rows that must stay on one side of every split: a patient's rows, and copies of a row.
    sample_weight : ndarray or None
    fit_parameters : mapping
        Keyword arguments for the learner's ``fit``.
    design_effect : float
        The number of rows that carry as much information as one independent row.
    """

    X: np.ndarray
    y: np.ndarray
    labels: Any
    feature_indices: np.ndarray
    groups: FeatureGroups
    active_groups: np.ndarray
    row_groups: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    fit_parameters: Mapping[str, Any] = field(default_factory=dict)
    design_effect: float = 1.0

    @classmethod
    def from_arrays(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        features: Sequence[Variable],
        groups: FeatureGroups,
        *,
        is_regression: bool,
        row_groups: np.ndarray | None = None,
        sample_weight: np.ndarray | None = None,
        fit_parameters: Mapping[str, Any] | None = None,
    ) -> SearchData:
        """Check and encode ``X``, which has one column for each of ``features``, and the target ``y``."""
        labels, y = (None, y.astype(float)) if is_regression else np.unique(y, return_inverse=True)
        if sample_weight is not None:
            _check_sample_weight(sample_weight)
        if not np.ptp(y if sample_weight is None else y[sample_weight > 0]):
            noun = "value" if is_regression else "class"
            raise InputError(f"The target has only one {noun}. Add rows with another {noun}.")
        X, feature_indices = encode_one_hot(X, features)
        return cls(
            X=X,
            y=y,
            labels=labels,
            feature_indices=feature_indices,
            groups=groups,
            active_groups=np.arange(len(groups)),
            row_groups=row_groups,
            sample_weight=sample_weight,
            fit_parameters=dict(fit_parameters or {}),
            design_effect=compute_design_effect(X, y, is_regression, row_groups),
        )

    @property
    def is_regression(self) -> bool:
        return self.labels is None

    @property
    def independent_row_count(self) -> float:
        return len(self.y) / self.design_effect

    @property
    def column_groups(self) -> np.ndarray:
        """The group of each column of ``X``."""
        return self.groups.group_indices[self.feature_indices]

    @cached_property
    def constant_or_duplicate_groups(self) -> list[int]:
        """The optional groups in which each column is constant, or equals a column of a retained group."""
        column_groups = self.column_groups
        is_optional = ~np.isin(column_groups, self.groups.required_groups)
        costs = np.array(self.groups.cost or np.ones(len(self.groups)))[column_groups]
        retained_groups = set(self.groups.required_groups)
        seen_columns: set[bytes] = set()
        # Of equal columns, a required one is retained, or else the cheapest.
        for column in np.lexsort((costs, is_optional)):
            values = self.X[:, column]
            is_constant = np.array_equal(values, np.full_like(values, values[0]), equal_nan=True)
            if not is_constant and values.tobytes() not in seen_columns:
                seen_columns.add(values.tobytes())
                retained_groups.add(column_groups[column])
        return [int(group) for group in self.active_groups if group not in retained_groups]

    def select_groups(self, groups: Sequence[int]) -> SearchData:
        """Return the data with only the columns of ``groups``. The groups keep their indices."""
        columns = np.isin(self.column_groups, groups)
        return replace(
            self,
            X=self.X[:, columns],
            feature_indices=self.feature_indices[columns],
            active_groups=np.array(groups),
        )

    def select_rows(self, rows: np.ndarray) -> SearchData:
        """Return a copy of these rows, also of each fit parameter that has one value per row."""

        def select(value: Any) -> Any:
            is_array = isinstance(value, np.ndarray | pd.Series | pd.DataFrame) and value.ndim > 0
            is_per_row = (is_array or isinstance(value, list)) and len(value) == len(self.y)
            return np.asarray(value)[rows] if is_per_row else value

        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            row_groups=select(self.row_groups),
            sample_weight=select(self.sample_weight),
            fit_parameters={name: select(value) for name, value in self.fit_parameters.items()},
        )


def _check_sample_weight(sample_weight: np.ndarray) -> None:
    is_valid = np.isfinite(sample_weight) & (sample_weight >= 0)
    if not is_valid.all():
        raise InputError(f"sample_weight must be finite and at least 0, not {sample_weight[~is_valid][0]}.")
    if not sample_weight.any():
        raise InputError("sample_weight is zero for all rows. Give some rows a positive weight.")
