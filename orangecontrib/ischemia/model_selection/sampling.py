"""Subsamples rows, for a learner whose time grows faster than their number."""

import numpy as np

MIN_CLASS_ROW_COUNT = 50  # a class keeps at least this many rows, or all that it has


def subsample_stratified(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return about ``count`` sorted row indices: the same fraction of each class, and more of a rare one."""
    shuffled_rows = np.random.default_rng(seed).permutation(len(y))
    samples = []
    for label in np.unique(y):
        class_rows = shuffled_rows[y[shuffled_rows] == label]
        samples.append(class_rows[: max(MIN_CLASS_ROW_COUNT, len(class_rows) * count // len(y))])
    return np.sort(np.concatenate(samples))
