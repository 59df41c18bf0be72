"""Step 6: find the onset and the end of a median beat's QRS complex, and the peak and end of its T wave.

The fiducial points are common to all leads, as in electrocardiographs: a lead that is isoelectric at the
start or the end of the complex must get neither a later baseline nor an earlier J point.

The functions take a batch of beats, of shape (beats, leads, samples), and return one index for each beat.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from .sampling import SAMPLE_PERIOD_MS, compute_nan_median, to_samples

BEAT_LENGTH = to_samples(1000)
ONSET_INDEX = to_samples(300)  # where a median beat's QRS onset is expected; delineation refines it
QRS_CENTER_MS = 60  # after the onset; the steep part of the complex is looked for around this time
# The end of the PR segment, in samples from the QRS onset. Its mean is the zero of every amplitude.
BASELINE_WINDOW = np.arange(-to_samples(24), -to_samples(4))

# The complex is bounded where the spatial velocity has settled. Thresholds are fractions of its peak,
# chosen on LUDB's records 1 to 30, MIT-BIH's DS1 and PTB-XL's folds 1 to 8.
_VELOCITY_SIGMA_MS = 6
_STEEP_SEARCH_HALF_WIDTH_MS = 70
_STEEP_FRACTION = 0.5
_QRS_SEARCH_MS = (-130, 300)  # relative to ONSET_INDEX
_ONSET_THRESHOLD = 0.025
_ONSET_SETTLING_MS = 16
_ONSET_PENALTY_PER_MS = 0.001  # or a short PR segment would lose to the flat line before the P wave
_END_THRESHOLD = 0.08
_END_SETTLING_MS = 48  # longer than the flat bottom of a wide S wave

_T_SIGMA_MS = 12
_MAX_QTC_MS = 560  # by Bazett's formula, for a QRS complex of normal duration
_NORMAL_QRS_MS = 100
_P_WAVE_LEAD_MS = 130  # the next P wave starts at least this long before its QRS complex...
_MIN_T_SEARCH_RR = 0.8  # ...except in tachycardia, where the T wave fills this fraction of the cycle
_MIN_J_TO_T_PEAK_MS = 70
_MIN_T_LIMB_MS = 20
_MAX_T_DOWNSLOPE_MS = 180


@dataclass(frozen=True)
class FiducialPoints:
    """Sample indices into the median beat. ``qrs_end`` is the J point."""

    qrs_onset: int
    qrs_end: int
    t_peak: int
    t_end: int


def delineate_beats(beats: np.ndarray, rr_interval_ms: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the beats relative to their PR segments, and their fiducial points.

    Parameters
    ----------
    beats : ndarray of shape (beats, leads, `BEAT_LENGTH`)
        Finite, in microvolts, with the QRS onset near `ONSET_INDEX`.
    rr_interval_ms : float or ndarray of shape (beats,)
        The time to the next beat, which bounds the T wave.

    Returns
    -------
    beats : ndarray of the same shape
    fiducials : int ndarray of shape (beats, 4)
        In the order of the fields of `FiducialPoints`.
    """
    onsets, ends = find_qrs_bounds(beats)
    baseline_indices = (onsets[:, np.newaxis] + BASELINE_WINDOW)[:, np.newaxis]
    beats = beats - np.take_along_axis(beats, baseline_indices, axis=2).mean(axis=2, keepdims=True)
    t_peaks, t_ends = _find_t_wave(beats, onsets, ends, rr_interval_ms)
    return beats, np.column_stack([onsets, ends, t_peaks, t_ends])


def find_qrs_bounds(beats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest indices on either side of each complex from which all leads stay slow."""
    first, stop = (ONSET_INDEX + to_samples(time) for time in _QRS_SEARCH_MS)
    sigma = _VELOCITY_SIGMA_MS / SAMPLE_PERIOD_MS
    slopes = scipy.ndimage.gaussian_filter1d(beats[..., first:stop], sigma, order=1)
    center = ONSET_INDEX + to_samples(QRS_CENTER_MS) - first
    half_width = to_samples(_STEEP_SEARCH_HALF_WIDTH_MS)
    core = slice(center - half_width, center + half_width)

    # Each lead has equal weight, unless it is so small that this would amplify its noise.
    tiny = np.finfo(np.float32).eps
    peak_slopes = np.abs(slopes[..., core]).max(axis=2)
    median_peak_slopes = compute_nan_median(peak_slopes)[:, np.newaxis]
    slopes /= np.maximum(peak_slopes, median_peak_slopes)[..., np.newaxis] + tiny
    velocity = np.sqrt(np.einsum("bls,bls->bs", slopes, slopes))
    velocity /= velocity[:, core].max(axis=1, keepdims=True) + tiny

    is_steep = velocity[:, core] > _STEEP_FRACTION
    first_steep = core.start + is_steep.argmax(axis=1)
    last_steep = core.stop - 1 - is_steep[:, ::-1].argmax(axis=1)
    last_index = velocity.shape[1] - 1
    onsets = last_index - _find_settling_point(
        velocity[:, ::-1],
        last_index - first_steep,
        _ONSET_THRESHOLD,
        _ONSET_SETTLING_MS,
        _ONSET_PENALTY_PER_MS,
    )
    ends = _find_settling_point(velocity, last_steep, _END_THRESHOLD, _END_SETTLING_MS)
    return first + onsets, first + ends


def _find_settling_point(
    velocity: np.ndarray, starts: np.ndarray, threshold: float, settling_ms: float, penalty_per_ms: float = 0
) -> np.ndarray:
    """Return the first index from which the velocity stays within ``threshold`` of its floor.

    The floor is the level of the slowest interval of ``settling_ms`` after ``starts``, where each millisecond
    of distance counts as ``penalty_per_ms`` of velocity.
    """
    length = to_samples(settling_ms)
    upcoming_maxima = scipy.ndimage.maximum_filter1d(velocity, length, origin=-(length // 2))[:, :-length]
    indices = np.arange(upcoming_maxima.shape[1])
    upcoming_maxima[indices < starts[:, np.newaxis]] = np.inf
    slowest = (upcoming_maxima + penalty_per_ms * SAMPLE_PERIOD_MS * indices).argmin(axis=1, keepdims=True)
    floor = np.take_along_axis(upcoming_maxima, slowest, axis=1)
    return (upcoming_maxima <= floor + threshold).argmax(axis=1)


def _find_t_wave(
    beats: np.ndarray, onsets: np.ndarray, ends: np.ndarray, rr_interval_ms: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the peak of the leads' vector magnitude after the QRS complex, and the knee that follows it."""
    smoothed = scipy.ndimage.gaussian_filter1d(beats[..., ONSET_INDEX:], _T_SIGMA_MS / SAMPLE_PERIOD_MS)
    magnitude = np.sqrt(np.einsum("bls,bls->bs", smoothed, smoothed))
    indices = np.arange(ONSET_INDEX, beats.shape[2])

    qrs_prolongation_ms = np.maximum((ends - onsets) * SAMPLE_PERIOD_MS - _NORMAL_QRS_MS, 0)
    max_qt_ms = np.minimum(
        _MAX_QTC_MS * np.sqrt(rr_interval_ms / 1000) + qrs_prolongation_ms,
        np.maximum(rr_interval_ms - _P_WAVE_LEAD_MS, _MIN_T_SEARCH_RR * rr_interval_ms),
    )
    limb = to_samples(_MIN_T_LIMB_MS)
    first = (ends + to_samples(_MIN_J_TO_T_PEAK_MS))[:, np.newaxis]
    last = (
        (onsets + max_qt_ms / SAMPLE_PERIOD_MS).astype(int)[:, np.newaxis].clip(first + 2 * limb, indices[-1])
    )
    is_searched = (indices >= first) & (indices < last - limb)
    peaks = ONSET_INDEX + np.where(is_searched, magnitude, -1).argmax(axis=1, keepdims=True)

    # The T wave ends where its downslope lies furthest below the chord from its peak.
    chord_ends = np.minimum(peaks + to_samples(_MAX_T_DOWNSLOPE_MS), last)
    peak_levels = np.take_along_axis(magnitude, peaks - ONSET_INDEX, axis=1)
    end_levels = np.take_along_axis(magnitude, chord_ends - ONSET_INDEX, axis=1)
    depth = peak_levels + (end_levels - peak_levels) / (chord_ends - peaks) * (indices - peaks) - magnitude
    is_downslope = (indices > peaks) & (indices <= chord_ends)
    knees = ONSET_INDEX + np.where(is_downslope, depth, -np.inf).argmax(axis=1)
    return peaks[:, 0], knees
