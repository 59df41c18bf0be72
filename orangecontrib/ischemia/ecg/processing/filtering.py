"""Step 1: bridge gaps, resample, and remove mains interference.

The signals that are measured pass through no high-pass or notch filter, since the first displaces the ST
segment and the second rings after the QRS complex. `apply_bandpass` only prepares signals for detection.
"""

from fractions import Fraction
from functools import cache, lru_cache

import numpy as np
import scipy  # loads its subpackages on first use

from .sampling import PROCESSING_RATE, find_runs, to_samples

MIN_DROPOUT_SECONDS = 1.5  # a lead that is exactly constant for this long is not being recorded
MAINS_FREQUENCIES_HZ = (50, 60)

_MAINS_HARMONICS = (1, 2, 3)
_MAINS_BLOCK_MS = 100  # a whole number of periods of both frequencies, which makes them orthogonal
_MAINS_SMOOTHING_MS = 300  # standard deviation of the kernel with which the fit follows amplitude and phase
_MIN_NOISE_VARIANCE = 1.0  # µV²; keeps the weights of noise-free blocks finite


def find_valid_samples(signals: np.ndarray, sampling_rate: float) -> np.ndarray:
    """Return a mask that is False at NaN and in dropouts, which some exports fill with a constant."""
    is_valid = np.isfinite(signals)
    min_length = round(MIN_DROPOUT_SECONDS * sampling_rate)
    is_repeated = signals[:, 1:] == signals[:, :-1]
    # Any dropout contains a whole block of half its length, which is far quicker to look for.
    block_starts = np.arange(0, is_repeated.shape[1], min_length // 2)
    for lead in np.flatnonzero(np.logical_and.reduceat(is_repeated, block_starts, axis=1).any(axis=1)):
        starts, stops = find_runs(is_repeated[lead])
        is_dropout = stops - starts >= min_length
        for start, stop in zip(starts[is_dropout], stops[is_dropout], strict=True):
            is_valid[lead, start : stop + 1] = False
    return is_valid


def interpolate_gaps(signals: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return a copy with straight lines across invalid samples. A lead with no valid sample is zero."""
    bridged = signals.copy()
    for lead in np.flatnonzero(~is_valid.all(axis=1)):
        valid_indices = np.flatnonzero(is_valid[lead])
        if len(valid_indices):
            bridged[lead] = np.interp(
                np.arange(signals.shape[1]), valid_indices, signals[lead, valid_indices]
            )
        else:
            bridged[lead] = 0
    return bridged


def resample_signals(signals: np.ndarray, sampling_rate: float) -> np.ndarray:
    """Return the signals at `PROCESSING_RATE`, each with its mean removed, in single precision."""
    ratio = Fraction(PROCESSING_RATE / sampling_rate).limit_denominator(max(1000, round(sampling_rate / 10)))
    centered = (signals - signals.mean(axis=1, keepdims=True)).astype(np.float32)
    if ratio == 1:
        return centered
    return scipy.signal.resample_poly(centered, ratio.numerator, ratio.denominator, axis=1, padtype="line")


def resample_mask(mask: np.ndarray, sample_count: int) -> np.ndarray:
    """Return a mask of shape (leads, samples) stretched to ``sample_count`` samples."""
    if mask.shape[1] == sample_count:
        return mask
    indices = np.rint(np.arange(sample_count) * (mask.shape[1] / sample_count)).astype(int)
    return mask.take(indices, axis=1, mode="clip")


def remove_mains_interference(signals: np.ndarray, original_rate: float) -> np.ndarray:
    """Subtract sinusoids at 50 and 60 Hz and their harmonics, fitted between the QRS complexes.

    Each block of 100 ms gives a least-squares estimate of the sinusoids. Neighbouring estimates are averaged,
    weighted by the inverse of the residual variance. A block that holds a QRS complex has a large residual,
    so the complex is neither fitted nor altered. This is the principle of the subtraction procedure
    (Levkov et al., BioMedical Engineering OnLine 2005).

    Parameters
    ----------
    signals : ndarray of shape (leads, samples)
        In microvolts at `PROCESSING_RATE`.
    original_rate : float
        The recording's own rate in Hz. Frequencies that it cannot represent are not fitted.
    """
    frequencies = tuple(
        harmonic * frequency
        for frequency in MAINS_FREQUENCIES_HZ
        for harmonic in _MAINS_HARMONICS
        if 2 * harmonic * frequency < original_rate
    )
    if not frequencies:
        return signals
    lead_count, sample_count = signals.shape
    block_length = to_samples(_MAINS_BLOCK_MS)
    block_count = -(-sample_count // block_length)

    # The second difference suppresses wander and the P and T waves, and only scales a sinusoid.
    curvature = np.zeros((lead_count, block_count * block_length), signals.dtype)
    curvature[:, 1 : sample_count - 1] = np.diff(signals, 2)
    blocks = curvature.reshape(lead_count, block_count, block_length)
    basis, gains = _make_mains_basis(frequencies)
    coefficients = blocks @ basis.T
    residual_energy = np.vecdot(blocks, blocks) - np.vecdot(coefficients, coefficients)
    weights = 1 / (residual_energy.clip(0)[..., np.newaxis] / block_length + _MIN_NOISE_VARIANCE)
    weights[~blocks.any(axis=2)] *= np.finfo(np.float32).eps  # a bridged gap holds no information

    sigma = _MAINS_SMOOTHING_MS / _MAINS_BLOCK_MS
    weighted_sums = scipy.ndimage.gaussian_filter1d(weights * coefficients, sigma, axis=1, mode="constant")
    weight_sums = scipy.ndimage.gaussian_filter1d(weights, sigma, axis=1, mode="constant")
    interference = (weighted_sums / weight_sums / gains) @ basis
    return signals - interference.reshape(lead_count, -1)[:, :sample_count]


@cache
def _make_mains_basis(frequencies: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return orthonormal cosines and sines over one block, and the second difference's gain for each."""
    block_length = to_samples(_MAINS_BLOCK_MS)
    angular_frequencies = 2 * np.pi * np.array(frequencies) / PROCESSING_RATE
    phases = np.outer(angular_frequencies, np.arange(block_length))
    basis = np.vstack([np.cos(phases), np.sin(phases)]) * np.sqrt(2 / block_length)
    gains = np.tile(2 * np.cos(angular_frequencies) - 2, 2)
    return basis.astype(np.float32), gains.astype(np.float32)


def apply_bandpass(
    signals: np.ndarray, band_hz: tuple[float, float], sampling_rate: float = PROCESSING_RATE
) -> np.ndarray:
    """Apply the zero-phase response of a second-order Butterworth band-pass run forwards and backwards.

    Filtering in the cosine transform mirrors the signal at its ends, and is faster than `sosfiltfilt`.
    """
    sample_count = signals.shape[1]
    length = scipy.fft.next_fast_len(sample_count, real=True)
    if length > sample_count:
        signals = np.pad(signals, ((0, 0), (0, length - sample_count)), "edge")
    spectrum = scipy.fft.dct(signals)
    spectrum *= _compute_bandpass_gains(band_hz, sampling_rate, length)
    return scipy.fft.idct(spectrum, overwrite_x=True)[:, :sample_count]


@lru_cache(maxsize=16)
def _compute_bandpass_gains(band_hz: tuple[float, float], sampling_rate: float, length: int) -> np.ndarray:
    sections = scipy.signal.butter(2, band_hz, "bandpass", fs=sampling_rate, output="sos")
    _, response = scipy.signal.freqz_sos(sections, np.pi * np.arange(length) / length)
    return (np.abs(response) ** 2).astype(np.float32)
