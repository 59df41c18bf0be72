"""Step 8: the signal quality of each lead, as the repeatability of its dominant beats."""

import numpy as np

from .delineation import ONSET_INDEX
from .sampling import compute_nan_median, extract_epochs, to_samples

MIN_LEAD_QUALITY = 0.3  # below this a lead holds more noise than ECG, and is not measured
NOISY_LEAD_QUALITY = 0.6  # below this a lead is measured, and reported as noisy

_MIN_QRS_SLOPE_RATIO = 4  # of a complex's steepest slope to the lead's median slope
_MIN_STEEP_LEAD_FRACTION = 1 / 3
_QRS_HALF_WIDTH_MS = 80
_SLOPE_INTERVAL_MS = 8
_BIN_MS = 20
_PREVIOUS_T_END_MS = 400  # after the previous QRS onset
_MIN_WINDOW_MS = (-60, 240)  # relative to the QRS onset


def has_steep_complexes(signals: np.ndarray, is_valid: np.ndarray, centers: np.ndarray) -> bool:
    """Return whether the beats at ``centers`` stand out from the signal, unlike peaks of noise or a sine."""
    stride = to_samples(_SLOPE_INTERVAL_MS)
    half_width = _QRS_HALF_WIDTH_MS // _SLOPE_INTERVAL_MS
    slopes = np.abs(np.diff(np.where(is_valid[:, ::stride], signals[:, ::stride], np.nan)))
    peak_slopes = np.fmax.reduce(
        extract_epochs(slopes, centers // stride - half_width, 2 * half_width), axis=2
    )
    peak_slopes = compute_nan_median(peak_slopes)
    is_steep = peak_slopes > _MIN_QRS_SLOPE_RATIO * compute_nan_median(slopes)
    return bool(is_steep.sum() >= max(_MIN_STEEP_LEAD_FRACTION * np.isfinite(peak_slopes).sum(), 1))


def compute_lead_quality(beats: np.ndarray, short_rr_interval_ms: float) -> np.ndarray:
    """Return each lead's median correlation between the slopes of consecutive beats, from 0 to 1.

    Only the part of the cycle that neighbouring beats do not reach is compared, so that an irregular rhythm
    or an ectopic beat does not count as noise. A lead with a single beat has a quality of NaN.

    Parameters
    ----------
    beats : ndarray of shape (leads, beats, samples)
        From `extract_corrected_beats`.
    short_rr_interval_ms : float
        An interval that most RR intervals exceed.
    """
    lead_count, beat_count, sample_count = beats.shape
    if beat_count < 2:
        return np.full(lead_count, np.nan)
    start = max(
        ONSET_INDEX + to_samples(min(_PREVIOUS_T_END_MS - short_rr_interval_ms, _MIN_WINDOW_MS[0])), 0
    )
    stop = ONSET_INDEX + to_samples(max(short_rr_interval_ms - _BIN_MS, _MIN_WINDOW_MS[1]))
    bin_length = to_samples(_BIN_MS)
    bin_count = (min(stop, sample_count) - start) // bin_length
    window = beats[..., start : start + bin_count * bin_length]
    slopes = np.diff(window.reshape(lead_count, beat_count, bin_count, bin_length) @ np.ones(bin_length))

    is_shared = ~np.isnan(slopes[:, 1:] + slopes[:, :-1])
    earlier = np.where(is_shared, slopes[:, :-1], 0)
    later = np.where(is_shared, slopes[:, 1:], 0)
    norms = np.sqrt(np.vecdot(earlier, earlier) * np.vecdot(later, later))
    correlations = np.vecdot(earlier, later) / (norms + np.finfo(float).eps)
    shares_qrs = is_shared[..., (ONSET_INDEX - start) // bin_length + 1]
    return compute_nan_median(np.where(shares_qrs, correlations, np.nan)).clip(0, 1)
