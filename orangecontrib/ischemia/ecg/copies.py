"""Finds recordings that are copies of each other, also under another name or in another format."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .processing.features import FEATURE_UNITS, ST_LEVEL_FEATURE

# Peaks and slow levels, which rounding the samples barely changes. A level on a slope can jump when rounding
# moves a wave boundary by one sample.
_COMPARED_FEATURES = ("q_amp", "r_amp", "s_amp", ST_LEVEL_FEATURE, "t_amp")
# Converting a file between formats rounds its samples, usually to 1 µV. Two recordings of one person differ
# by tens of microvolts.
_TOLERANCE_MICROVOLTS = 1.0
_MISSING_VALUE = 1e9  # replaces NaN, so that a bad lead matches only a bad lead


def find_original_records(
    features: np.ndarray, record_indices: Sequence[int], record_count: int
) -> np.ndarray:
    """Return, for each record, the index of the first record that it is a copy of, or else its own.

    Two records are copies if a window of each has the same amplitudes in every lead.

    Parameters
    ----------
    features : ndarray of shape (windows, leads, FEATURE_UNITS)
    record_indices : sequence of int
        The record of each window.
    record_count : int
    """
    if record_count == 1:
        return np.zeros(1, dtype=int)
    columns = [list(FEATURE_UNITS).index(name) for name in _COMPARED_FEATURES]
    amplitudes = np.nan_to_num(features[..., columns].reshape(len(features), -1), nan=_MISSING_VALUE)
    # Exact copies are merged first, since n of them would give n squared pairs.
    points, first_windows, point_indices = np.unique(
        amplitudes, axis=0, return_index=True, return_inverse=True
    )
    # A k-d tree is slow in many dimensions, so it searches the means over the leads, which must agree too.
    lead_means = points.reshape(len(points), -1, len(columns)).mean(axis=1)
    pairs = KDTree(lead_means).query_pairs(_TOLERANCE_MICROVOLTS, p=np.inf, output_type="ndarray")
    records = np.asarray(record_indices)
    point_records = records[first_windows]
    pairs = pairs[point_records[pairs[:, 0]] != point_records[pairs[:, 1]]]
    differences = np.abs(points[pairs[:, 0]] - points[pairs[:, 1]])
    near_pairs = pairs[differences.max(axis=1) <= _TOLERANCE_MICROVOLTS]
    exact_pairs = np.column_stack([np.arange(len(amplitudes)), first_windows[point_indices]])
    record_pairs = records[np.vstack([exact_pairs, first_windows[near_pairs]])]

    graph = coo_array((np.ones(len(record_pairs)), record_pairs.T), shape=(record_count, record_count))
    _, components = connected_components(graph, directed=False)
    _, first_records = np.unique(components, return_index=True)
    return first_records[components]
