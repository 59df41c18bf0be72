"""The sampling rate at which all steps run, and operations on sample arrays that the steps share."""

import numpy as np

PROCESSING_RATE = 500  # Hz; every recording is resampled to this rate
SAMPLE_PERIOD_MS = 1000 / PROCESSING_RATE


def to_samples(milliseconds: float) -> int:
    """Convert a duration to the nearest sample count at `PROCESSING_RATE`."""
    return round(milliseconds / SAMPLE_PERIOD_MS)


def extract_epochs(
    signals: np.ndarray, starts: np.ndarray, length: int, fill_value: float = np.nan
) -> np.ndarray:
    """Return ``length`` samples from each index in ``starts``, as an array of shape (leads, epochs, length).

    Samples beyond either end of ``signals`` are ``fill_value``.
    """
    indices = starts[:, np.newaxis] + np.arange(length)
    epochs = signals.take(indices, axis=1, mode="clip")
    epochs[:, (indices < 0) | (indices >= signals.shape[1])] = fill_value
    return epochs


def compute_nan_median(values: np.ndarray) -> np.ndarray:
    """Return `np.nanmedian` over the last axis, several times faster and with no warning where all is NaN."""
    length = values.shape[-1]
    rows = np.sort(values.reshape(-1, length))  # NaN sorts last
    medians = (rows[:, (length - 1) // 2] + rows[:, length // 2]) / 2
    partial = np.flatnonzero(np.isnan(rows[:, -1]))
    if len(partial):
        counts = np.isnan(rows[partial]).argmax(axis=1)
        medians[partial] = (rows[partial, (counts - 1) // 2] + rows[partial, counts // 2]) / 2
    return medians.reshape(values.shape[:-1])


def find_runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the exclusive stop index of each run of True in a one-dimensional mask."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
