"""Finds the patient column from the values in a table, whatever the column's name or type.

The tests compare pairs of rows that share a value in the column. In a patient column, the two rows of a pair
have the same label and resemble each other more than they resemble a row with the next value. A measurement
fails the second test, because rows with neighbouring values are about as similar as rows with equal ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from .column_names import is_shared_identifier
from .duplicates import find_original_rows
from .patient_ids import normalize_patient_ids

# A column needs this many values with several rows each. Fewer values are as likely to be sites or types.
MIN_PATIENT_COUNT = 5
# With this many, one of the two tests is enough, unless the column may be a measurement.
MIN_PATIENT_COUNT_FOR_ONE_TEST = 20
# Cohen's kappa between the labels of a pair's rows: beside the test of similarity, and without it.
MIN_LABEL_KAPPA = 0.6
MIN_LABEL_KAPPA_ALONE = 0.9
MIN_CLOSER_FRACTION = 0.75  # of the pairs; without a patient effect, half are closer
# The rank correlation between two rows' distance and the gap between their values, which for IDs is near 0.
MAX_ID_CORRELATION = 0.5
_SIGNIFICANCE_LEVEL = 1e-6  # small, because a table may have thousands of columns to test
_MAX_PAIR_COUNT = 500  # pairs whose distances are computed, for each column
_SCREENING_ROW_COUNT = 1_000
# If more features than this nearly determine the label, an ID among them adds little to any score.
_MAX_SCREENED_FEATURE_COUNT = 10


class Candidate(NamedTuple):
    """A column that may be the patient."""

    name: str
    values: np.ndarray  # numbers or category codes, NaN where missing
    is_numeric: bool  # whether the order of the values may mean something
    feature_index: int | None = None  # the column's index in X, if it is a feature


def infer_patient_column(columns: Mapping[str, Sequence[str]], X: np.ndarray, y: np.ndarray) -> str | None:
    """Return the name of the text column that identifies patients, or None.

    Parameters
    ----------
    columns : mapping of name to texts
        The candidates, none of which is in ``X``. Empty cells are missing.
    X : array of shape (rows, features)
    y : array
        The class codes, with NaN where the label is unknown.
    """
    candidates = [
        Candidate(name, encode_ids(normalize_patient_ids(texts)), False) for name, texts in columns.items()
    ]
    return select_patient_candidate(candidates, X, y)


def encode_ids(ids: np.ndarray) -> np.ndarray:
    """Return a code for each normalised ID, and NaN for an empty one."""
    return np.where(ids == "", np.nan, pd.factorize(ids)[0])


def screen_features(X: np.ndarray, y: np.ndarray, column_indices: Sequence[int]) -> list[int]:
    """Return the few of the ``column_indices`` in which equal values most often have equal labels.

    This is a quick necessary condition for a feature to be the patient column, tested on a sample of rows.
    """
    if not column_indices:
        return []
    rows = np.flatnonzero(~np.isnan(y))
    rows = np.random.default_rng(0).permutation(rows)[:_SCREENING_ROW_COUNT]
    columns = X[rows].T[column_indices]
    order = np.argsort(columns, axis=1)
    is_pair = np.diff(np.take_along_axis(columns, order, axis=1), axis=1) == 0
    has_equal_labels = np.diff(y[rows][order], axis=1) == 0
    pair_counts = is_pair.sum(axis=1)
    agreement = (is_pair & has_equal_labels).sum(axis=1) / np.maximum(pair_counts, 1)
    repeated_value_counts = (np.diff(is_pair, axis=1, prepend=False) & is_pair).sum(axis=1)
    # The threshold is a kappa of 0.5, which is below MIN_LABEL_KAPPA to allow for sampling error.
    is_plausible = agreement > (1 + _compute_chance_agreement(y[rows])) / 2
    indices = np.flatnonzero(is_plausible & (repeated_value_counts >= MIN_PATIENT_COUNT))
    ranking = np.lexsort((-pair_counts[indices], -agreement[indices]))
    return sorted(column_indices[index] for index in indices[ranking[:_MAX_SCREENED_FEATURE_COUNT]])


def select_patient_candidate(
    candidates: Sequence[Candidate], X: np.ndarray, y: np.ndarray, row_ids: np.ndarray | None = None
) -> str | None:
    """Return the name of the candidate that identifies patients, or None.

    If several do, a meta comes before a feature, and text before a number. Then the one with the largest
    groups is taken, since a patient's visits are nested in the patient.
    """
    candidates = [
        candidate
        for candidate in candidates
        if _count_repeated_values(candidate.values) >= MIN_PATIENT_COUNT
        and not is_shared_identifier(candidate.name)
    ]
    if not candidates or not X.shape[1]:
        return None
    # Copies of a row agree in every column, and would make any measurement look like a patient ID.
    rows = np.unique(find_original_rows(X, row_ids))
    if row_ids is not None:
        rows = rows[np.argsort(row_ids[rows], kind="stable")]  # the order of the file
    tests = _PairTests(X, rows, y[rows])
    accepted = [candidate for candidate in candidates if tests.is_patient_column(candidate)]

    def get_rank(candidate: Candidate) -> tuple[bool, bool, float, int]:
        values = candidate.values[rows]
        is_whole = np.all(np.nan_to_num(values) % 1 == 0)
        return (
            candidate.feature_index is not None,
            not is_whole,
            -round(float(tests.compare_with_next_value(candidate).mean()), 1),
            len(np.unique(values)),
        )

    return min(accepted, key=get_rank).name if accepted else None


@dataclass
class _PairTests:
    X: np.ndarray
    rows: np.ndarray  # the rows of X that are used, in the order of the file
    y: np.ndarray  # their labels

    def is_patient_column(self, candidate: Candidate) -> bool:
        values = candidate.values[self.rows]
        patient_count = _count_repeated_values(values)
        if patient_count < MIN_PATIENT_COUNT or self._repeats_label(values):
            return False
        kappa = self._compute_label_kappa(values)
        is_feature = candidate.feature_index is not None
        has_many_patients = patient_count >= MIN_PATIENT_COUNT_FOR_ONE_TEST
        # A meta is no loss as a feature, so its patients may have several labels, such as rest and stress.
        if kappa < MIN_LABEL_KAPPA and (is_feature or not has_many_patients):
            return False
        if is_feature and candidate.is_numeric and not self._is_arbitrary_code(values):
            # A score with large steps also groups similar rows, but its values have an order.
            return self._groups_similar_rows(candidate) and not self._correlates_with_other_features(
                candidate
            )
        return (has_many_patients and kappa >= MIN_LABEL_KAPPA_ALONE) or self._groups_similar_rows(candidate)

    def compare_with_next_value(self, candidate: Candidate) -> np.ndarray:
        """Return, for a sample of pairs, whether the two rows are closer than a row with the next value."""
        order, is_pair = _sort_into_pairs(candidate.values[self.rows])
        generator = np.random.default_rng(0)
        pair_starts = generator.permutation(np.flatnonzero(is_pair))[:_MAX_PAIR_COUNT]
        value_starts = np.flatnonzero(np.append(True, ~is_pair))
        value_ends = np.append(value_starts[1:], len(order))
        next_values = np.searchsorted(value_starts, pair_starts, side="right")
        next_values[next_values == len(value_starts)] -= (
            2  # the last value is compared with the one before it
        )
        neighbours = generator.integers(value_starts[next_values], value_ends[next_values])
        anchors = order[pair_starts]
        partner_distances = self._compute_distances(anchors, order[pair_starts + 1], candidate)
        return partner_distances < self._compute_distances(anchors, order[neighbours], candidate)

    def _groups_similar_rows(self, candidate: Candidate) -> bool:
        is_closer = self.compare_with_next_value(candidate)
        p_value = bdtrc(is_closer.sum() - 1, len(is_closer), 0.5)
        return bool(is_closer.mean() >= MIN_CLOSER_FRACTION and p_value < _SIGNIFICANCE_LEVEL)

    def _correlates_with_other_features(self, candidate: Candidate) -> bool:
        """Return whether, within a class, rows differ more the further apart their values are."""
        values = candidate.values[self.rows]
        order = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))[:_MAX_PAIR_COUNT]
        order = order[np.argsort(self._class_codes[order], kind="stable")]
        is_used = (np.diff(self._class_codes[order]) == 0) & (np.diff(values[order]) != 0)
        distances = self._compute_distances(order[:-1][is_used], order[1:][is_used], candidate)
        pairs = pd.DataFrame({"gap": np.abs(np.diff(values[order]))[is_used], "distance": distances})
        return bool(pairs.corr("spearman").iloc[0, 1] > MAX_ID_CORRELATION)

    def _compute_label_kappa(self, values: np.ndarray) -> float:
        """Return Cohen's kappa between the labels of a pair's rows, or 0 if it is not significant."""
        order, is_pair = _sort_into_pairs(np.where(np.isnan(self.y), np.nan, values))
        agrees = (np.diff(self.y[order]) == 0)[is_pair]
        chance = _compute_chance_agreement(self.y[order])
        if not len(agrees) or bdtrc(agrees.sum() - 1, len(agrees), chance) >= _SIGNIFICANCE_LEVEL:
            return 0
        return float((agrees.mean() - chance) / (1 - chance))

    def _repeats_label(self, values: np.ndarray) -> bool:
        """Return whether most rows have the commonest value of their class, as in a copy of the target."""
        if not self._class_codes.any():
            return False
        pair_sizes = pd.DataFrame({"label": self._class_codes, "value": values}).value_counts()
        return bool(pair_sizes.groupby("label").max().sum() > pair_sizes.sum() / 2)

    def _is_arbitrary_code(self, values: np.ndarray) -> bool:
        """Return whether a number that determines the label does so in a way that no measurement does.

        It does if each value's rows are adjacent, if all values have equally many rows, or if the label
        changes back and forth along the values.
        """
        is_known = ~np.isnan(values) & ~np.isnan(self.y)
        values = values[is_known]
        labels = self.y[is_known]
        _, first_rows, row_counts = np.unique(values, return_index=True, return_counts=True)
        are_rows_adjacent = np.count_nonzero(np.diff(values)) < len(first_rows)
        if (are_rows_adjacent and not (values % 1).any()) or not np.ptp(row_counts):
            return True
        label_change_rate = np.mean(np.diff(labels[first_rows]) != 0)
        return bool(
            self._class_codes.any()
            and label_change_rate > (1 - _compute_chance_agreement(labels[first_rows])) / 2
        )

    @cached_property
    def _class_codes(self) -> np.ndarray:
        """Each row's class, with unknown labels as one more class; all zero for a numeric target."""
        codes = pd.factorize(self.y, use_na_sentinel=False)[0]
        is_numeric_target = (np.nan_to_num(self.y) % 1).any() or codes.max() >= len(codes) / 2
        return np.zeros_like(codes) if is_numeric_target else codes

    @cached_property
    def _class_means_and_scales(self) -> tuple[np.ndarray, np.ndarray]:
        sample = np.random.default_rng(0).permutation(len(self.rows))[:_SCREENING_ROW_COUNT]
        codes = self._class_codes[sample]
        frame = pd.DataFrame(self.X[self.rows[sample]])
        means = frame.groupby(codes).mean().reindex(range(self._class_codes.max() + 1)).to_numpy()
        scales = (frame - means[codes]).std().to_numpy()
        return means, np.where(scales > 0, scales, np.inf)

    def _compute_distances(self, first: np.ndarray, second: np.ndarray, candidate: Candidate) -> np.ndarray:
        """Return the Manhattan distances between two lists of rows, in all features but the candidate.

        Each row is taken relative to its class's mean, so that a shared label is no resemblance.
        """
        means, scales = self._class_means_and_scales
        differences = np.subtract(self.X[self.rows[first]], self.X[self.rows[second]], dtype=float)
        differences -= means[self._class_codes[first]] - means[self._class_codes[second]]
        if candidate.feature_index is not None:
            differences[:, candidate.feature_index] = 0
        return np.nansum(np.abs(differences) / scales, axis=1)


def _sort_into_pairs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows with a value, sorted by it with ties shuffled, and whether each equals the next."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(values)))
    order = order[np.argsort(values[order], kind="stable")]
    return order, np.diff(values[order]) == 0


def _count_repeated_values(values: np.ndarray) -> int:
    return int(np.count_nonzero(np.unique(values[~np.isnan(values)], return_counts=True)[1] > 1))


def _compute_chance_agreement(labels: np.ndarray) -> float:
    """Return the probability that two random rows have the same label."""
    counts = np.unique(labels, return_counts=True)[1]
    return float(np.sum((counts / max(len(labels), 1)) ** 2))
