"""Step 5: remove baseline wander from the dominant beats, and reduce them to one median beat.

Wander is estimated by a cubic spline through the PR segments (Meyer and Keiser, Computers and Biomedical
Research 1977). Unlike a high-pass filter, this does not displace the ST segment.
"""

import numpy as np
import scipy

from .delineation import BASELINE_WINDOW, BEAT_LENGTH, ONSET_INDEX
from .sampling import extract_epochs


def extract_corrected_beats(signals: np.ndarray, is_valid: np.ndarray, qrs_onsets: np.ndarray) -> np.ndarray:
    """Return the beats without wander, as an array of shape (leads, beats, `BEAT_LENGTH`).

    Each QRS onset is at `ONSET_INDEX`. Samples in gaps or beyond the recording are NaN, and so is a beat in a
    lead that lacks its PR segment.
    """
    masked = np.where(is_valid, signals, np.nan)
    knot_levels = extract_epochs(masked, qrs_onsets + BASELINE_WINDOW[0], len(BASELINE_WINDOW)).mean(axis=2)
    knot_indices = qrs_onsets + BASELINE_WINDOW.mean()
    has_knot = ~np.isnan(knot_levels)
    for lead in np.flatnonzero(~has_knot.all(axis=1)):
        known = has_knot[lead]
        if known.any():
            knot_levels[lead] = np.interp(knot_indices, knot_indices[known], knot_levels[lead, known])
        else:
            knot_levels[lead] = 0

    if len(qrs_onsets) == 1:
        masked -= knot_levels
    else:
        spline = scipy.interpolate.CubicSpline(knot_indices, knot_levels, axis=1, bc_type="natural")
        masked -= spline(np.arange(signals.shape[1]).clip(knot_indices[0], knot_indices[-1]))
    beats = extract_epochs(masked, qrs_onsets - ONSET_INDEX, BEAT_LENGTH)
    beats[~has_knot] = np.nan
    return beats


def compute_median_beat(beats: np.ndarray) -> np.ndarray:
    """Return the interquartile mean over the beats of `extract_corrected_beats`, ignoring NaN.

    Like the median, whose name is customary for this beat, it discards outliers. It is less noisy, since it
    averages the middle half of the values at each sample.
    """
    lead_count, beat_count, sample_count = beats.shape
    values = np.sort(beats.transpose(0, 2, 1).reshape(-1, beat_count))  # NaN sorts last
    trimmed = values[:, beat_count // 4 : beat_count - beat_count // 4]
    means = trimmed @ np.full(trimmed.shape[1], 1 / trimmed.shape[1])

    partial = np.flatnonzero(np.isnan(values[:, -1]))
    counts = np.isnan(values[partial]).argmax(axis=1, keepdims=True)
    ranks = np.arange(beat_count)
    is_kept = (ranks >= counts // 4) & (ranks < counts - counts // 4)
    kept_counts = np.where(counts > 0, counts - 2 * (counts // 4), np.nan)
    means[partial] = values[partial].sum(axis=1, where=is_kept) / kept_counts[:, 0]
    return means.reshape(lead_count, sample_count)
