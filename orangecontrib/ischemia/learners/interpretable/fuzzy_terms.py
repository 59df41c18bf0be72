"""The linguistic terms of which fuzzy rules consist."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from Orange.data import Variable

from ...migrations.fields import MigratesFields

_LEVEL_NAMES = {2: ("low", "high"), 3: ("low", "medium", "high")}  # by the number of peaks
_PEAK_QUANTILES = (1 / 6, 1 / 2, 5 / 6)  # the medians of the three tertiles


@dataclass(frozen=True)
class Term(MigratesFields):
    """A condition on one feature, such as "age is high".

    Attributes
    ----------
    column : int
    level : int
        The index of the category or, for a numeric feature, of its triangular function's peak.
    peaks : tuple of float
        The peaks of all levels of a numeric feature. Empty for a categorical feature.
    negated : bool
    mean_membership : float
        The mean over the training rows, which is the membership of a missing value.
    """

    column: int
    level: int
    peaks: tuple[float, ...] = ()
    negated: bool = False
    mean_membership: float = np.nan

    def compute_membership(self, X: np.ndarray) -> np.ndarray:
        values = X[:, self.column]
        if self.peaks:
            membership = np.interp(values, self.peaks, np.arange(len(self.peaks)) == self.level)
        else:
            membership = (values == self.level).astype(float)
        if self.negated:
            membership = 1 - membership
        return np.where(np.isnan(values), self.mean_membership, membership)

    def format_condition(self, features: Sequence[Variable]) -> str:
        feature = features[self.column]
        level_names = _LEVEL_NAMES[len(self.peaks)] if self.peaks else feature.values
        return f"{feature.name} {'is not' if self.negated else 'is'} {level_names[self.level]}"

    def format_levels(self, features: Sequence[Variable]) -> str:
        """Describe all levels of the feature in its own unit."""
        if not self.peaks:
            return "categories"
        feature = features[self.column]
        low, *medium, high = (
            feature.str_val(peak) if feature.is_time else f"{peak:.6g}" for peak in self.peaks
        )
        return ", ".join([f"low ≤ {low}", *(f"medium at {peak}" for peak in medium), f"high ≥ {high}"])


def make_linguistic_terms(features: Sequence[Variable], X: np.ndarray) -> list[Term]:
    """Return a term for each level of each non-constant feature, and its negation if there are over two."""
    terms = []
    for column, feature in enumerate(features):
        values = X[~np.isnan(X[:, column]), column]
        distinct_values = np.unique(values)
        if len(distinct_values) < 2:
            continue
        peaks = () if feature.is_discrete else _find_peaks(values)
        levels = range(len(peaks)) if peaks else distinct_values.astype(int).tolist()
        negations = (False, True) if len(levels) > 2 else (False,)
        for level in levels:
            for negated in negations:
                membership = Term(0, level, peaks, negated).compute_membership(values[:, None])
                terms.append(Term(column, level, peaks, negated, float(membership.mean())))
    return terms


def _find_peaks(values: np.ndarray) -> tuple[float, ...]:
    peaks = np.unique(np.quantile(values, _PEAK_QUANTILES, method="nearest"))
    if len(peaks) == 1:
        # One value dominates, so the other peaks are the medians of the values below and above it.
        partitions = (values[values < peaks[0]], peaks, values[values > peaks[0]])
        peaks = np.array([np.median(partition) for partition in partitions if len(partition)])
    return tuple(peaks.tolist())
