"""Step 3: find the QRS complexes, in all leads at once.

The detector follows Pan and Tompkins (IEEE Transactions on Biomedical Engineering 1985): band-pass,
differentiate, square, smooth, and compare with adaptive levels. It combines the leads in proportion to their
signal-to-noise ratios, second by second, so that a loose electrode does not hide the beats in other leads.
The parameters were chosen on the DS1 half of the MIT-BIH Arrhythmia Database.
"""

import numpy as np
import scipy

from .filtering import apply_bandpass
from .sampling import PROCESSING_RATE, compute_nan_median, extract_epochs

QRS_BAND_HZ = (6, 25)
REFRACTORY_PERIOD_MS = 220
DETECTION_THRESHOLD = 0.2  # above the noise level, as a fraction of a typical complex's envelope
MAX_DETECTION_THRESHOLD = 0.55  # in tachycardia the beats themselves raise the noise level

_DECIMATION = 4
_DETECTION_RATE = PROCESSING_RATE // _DECIMATION  # Hz
_SAMPLE_PERIOD_MS = 1000 / _DETECTION_RATE
_ENVELOPE_SIGMA_MS = 40
_LEVEL_WINDOW_SECONDS = 11
_MAX_SIGNAL_TO_NOISE = 400  # an energy ratio; leads cleaner than this have equal weight
_MIN_ENERGY = 1e-3  # (µV per sample)²; keeps ratios finite in a constant signal

# A peak soon after a beat is its T wave if it has little of that beat's high-frequency content.
_T_WAVE_WINDOW_MS = 400
_SHARPNESS_BAND_HZ = (18, 40)
_MAX_T_WAVE_SHARPNESS_RATIO = 0.3

# A peak is an artefact if it is weaker than both neighbours, and they are about one RR interval apart.
_MAX_ARTEFACT_HEIGHT_RATIO = 0.7
_MAX_ARTEFACT_SPAN_RR = 1.3
_RR_AVERAGE_BEATS = 17

_CENTROID_HALF_WIDTH_MS = 140


def detect_beats(signals: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return the sample index of the middle of each QRS complex.

    Parameters
    ----------
    signals : ndarray of shape (leads, samples)
        In microvolts at `PROCESSING_RATE`, low-pass filtered at 40 Hz, and of any duration.
    is_valid : bool ndarray of the same shape
        False in gaps, which must have been bridged.
    """
    decimated = signals[:, ::_DECIMATION]
    energy = _compute_slope_energy(decimated, QRS_BAND_HZ)
    beat_level, noise_level = _estimate_levels(energy, is_valid[:, ::_DECIMATION])
    weights = is_valid[:, ::_DECIMATION] / (noise_level / beat_level + 1 / _MAX_SIGNAL_TO_NOISE)
    weights /= np.maximum(weights.sum(axis=0), np.finfo(float).tiny) * beat_level

    def combine_leads(lead_energies: np.ndarray) -> np.ndarray:
        return np.sqrt(np.einsum("ls,ls->s", weights, lead_energies))

    envelope = combine_leads(energy)
    threshold = np.minimum(DETECTION_THRESHOLD + combine_leads(noise_level), MAX_DETECTION_THRESHOLD)
    peaks, _ = scipy.signal.find_peaks(envelope, height=threshold)
    is_early = np.diff(peaks) * _SAMPLE_PERIOD_MS < _T_WAVE_WINDOW_MS
    if is_early.any():
        sharpness = combine_leads(_compute_slope_energy(decimated, _SHARPNESS_BAND_HZ))[peaks]
        is_t_wave = is_early & (sharpness[1:] < _MAX_T_WAVE_SHARPNESS_RATIO * sharpness[:-1])
        peaks = np.delete(peaks, np.flatnonzero(is_t_wave) + 1)

    # The refractory period keeps the higher of two peaks, so it applies only now that tall T waves are gone.
    impulses = np.bincount(peaks, envelope[peaks], minlength=len(envelope))
    peaks, _ = scipy.signal.find_peaks(impulses, distance=REFRACTORY_PERIOD_MS / _SAMPLE_PERIOD_MS)
    return _find_centroids(envelope, _remove_artefacts(peaks, envelope[peaks]))


def _compute_slope_energy(signals: np.ndarray, band_hz: tuple[float, float]) -> np.ndarray:
    slopes = np.gradient(apply_bandpass(signals, band_hz, _DETECTION_RATE), axis=1)
    return scipy.ndimage.gaussian_filter1d(slopes**2, _ENVELOPE_SIGMA_MS / _SAMPLE_PERIOD_MS) + _MIN_ENERGY


def _estimate_levels(energy: np.ndarray, is_valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the energy of a typical beat and of the noise between beats, for each lead and sample."""
    lead_count, sample_count = energy.shape
    block_count = max(round(sample_count / _DETECTION_RATE), 1)  # blocks of one second
    block_starts = _DETECTION_RATE * np.arange(block_count)
    blocks = extract_epochs(np.where(is_valid, energy, np.nan), block_starts, _DETECTION_RATE)

    # Two consecutive blocks hold a beat at any rate above 30 beats a minute.
    block_maxima = np.fmax.reduce(blocks, axis=2)
    block_maxima[:, 1:] = np.fmax(block_maxima[:, 1:], block_maxima[:, :-1])
    window_starts = np.arange(block_count) - _LEVEL_WINDOW_SECONDS // 2
    beat_level = compute_nan_median(extract_epochs(block_maxima, window_starts, _LEVEL_WINDOW_SECONDS))
    noise_level = compute_nan_median(blocks)

    block_centers = block_starts + _DETECTION_RATE / 2
    is_known = ~np.isnan(noise_level)
    sample_indices = np.arange(sample_count)
    levels = np.ones((2, lead_count, sample_count))
    for lead in np.flatnonzero(is_known.any(axis=1)):
        known = is_known[lead]
        levels[0, lead] = np.interp(sample_indices, block_centers[known], beat_level[lead, known])
        levels[1, lead] = np.interp(sample_indices, block_centers[known], noise_level[lead, known])
    return levels[0], levels[1]


def _find_centroids(envelope: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Return the centroid of the energy around each peak, as a sample index at `PROCESSING_RATE`.

    The peak of a wide complex jumps between its first and its last deflection, but the centroid does not.
    """
    half_width = round(_CENTROID_HALF_WIDTH_MS / _SAMPLE_PERIOD_MS)
    offsets = np.arange(-half_width, half_width + 1)
    energy = extract_epochs(envelope[np.newaxis], peaks - half_width, len(offsets), 0)[0] ** 2
    return np.rint(_DECIMATION * (peaks + energy @ offsets / energy.sum(axis=1))).astype(int)


def _remove_artefacts(peaks: np.ndarray, heights: np.ndarray) -> np.ndarray:
    if len(peaks) < 3:
        return peaks
    local_interval = scipy.ndimage.uniform_filter1d(
        np.diff(peaks).astype(float), _RR_AVERAGE_BEATS, mode="mirror"
    )
    is_extra = peaks[2:] - peaks[:-2] < _MAX_ARTEFACT_SPAN_RR * local_interval[1:]
    is_weak = heights[1:-1] < _MAX_ARTEFACT_HEIGHT_RATIO * np.minimum(heights[2:], heights[:-2])
    return np.delete(peaks, np.flatnonzero(is_extra & is_weak) + 1)
