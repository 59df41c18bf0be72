"""The groups of features that a search keeps or drops together."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ..errors import InputError
from ..migrations.fields import MigratesFields


@dataclass(frozen=True)
class FeatureGroups(MigratesFields):
    """A partition of the features. An ungrouped feature is a group of one, and subset sizes count groups.

    Attributes
    ----------
    group_indices : ndarray
        The group of each feature.
    required_groups : tuple of int
        The groups that are in every subset.
    cost : tuple of float
        The cost of each group; empty if all are equal.
    """

    group_indices: np.ndarray
    required_groups: tuple[int, ...] = ()
    cost: tuple[float, ...] = ()

    @classmethod
    def from_indices(
        cls,
        feature_count: int,
        feature_groups: Sequence[Sequence[int]] = (),
        keep: Sequence[int] = (),
        cost: Mapping[int, float] | None = None,
    ) -> FeatureGroups:
        """Build the groups from feature indices. A group has the highest cost of its features, or else 1."""
        cost = cost or {}
        grouped = [index for group in feature_groups for index in group]
        for parameter, indices in (("feature_groups", grouped), ("keep", keep), ("cost", cost)):
            for index in indices:
                if not isinstance(index, Integral) or not 0 <= int(index) < feature_count:
                    raise InputError(
                        f"{parameter} must hold column names or indices from 0 to {feature_count - 1}, "
                        f"not {index!r}."
                    )
        if repeated := [index for index, count in Counter(grouped).items() if count > 1]:
            raise InputError(f"feature_groups has column {repeated[0]} more than once. Put it in one group.")
        for value in cost.values():
            if not isinstance(value, Real) or not 0 < float(value) < math.inf:
                raise InputError(f"cost must hold finite numbers above 0, not {value!r}.")

        first_members = np.arange(feature_count)
        for group in filter(len, feature_groups):
            first_members[list(group)] = min(group)
        group_indices = np.unique(first_members, return_inverse=True)[1]
        group_costs = np.zeros(group_indices.max() + 1)
        np.maximum.at(group_costs, group_indices[list(cost)], list(cost.values()))
        group_costs[group_costs == 0] = 1
        required_groups = tuple(sorted({int(group_indices[index]) for index in keep}))
        return cls(group_indices, required_groups, tuple(group_costs.tolist()) if np.ptp(group_costs) else ())

    def __len__(self) -> int:
        return int(self.group_indices.max()) + 1

    def check_size(self, size: int, parameter: str = "size") -> None:
        """Raise an InputError that names ``parameter`` if no subset can have ``size`` groups."""
        smallest_size = max(1, len(self.required_groups))
        if not isinstance(size, Integral) or not smallest_size <= size <= len(self):
            raise InputError(
                f"{parameter} must be an integer from {smallest_size} to {len(self)}, not {size!r}."
            )

    def get_feature_indices(self, groups: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.group_indices, groups))
