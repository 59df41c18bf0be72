"""Step 4: group the beats by QRS morphology, and choose the dominant class, which is the one to measure.

The most numerous class is not always the conducted one: in bigeminy half of the beats are ectopic. So the
choice also prefers a narrow complex and a long preceding interval, as electrocardiographs do.
"""

from dataclasses import dataclass

import numpy as np

from .delineation import ONSET_INDEX, QRS_CENTER_MS, find_qrs_bounds
from .sampling import SAMPLE_PERIOD_MS, compute_nan_median, extract_epochs, to_samples

MIN_CONCORDANCE = 0.8  # with a class's template, over all leads; 1 means equal shape and equal amplitude

_TEMPLATE_HALF_WIDTH_MS = 90
_MAX_SHIFT_MS = 40
_TEMPLATE_STRIDE = 2  # the signals are low-pass filtered, so every second sample suffices
_MAX_CLASSES = 4
_MIN_CLASS_SIZE_RATIO = 1 / 4  # a class smaller than this fraction of the largest is never dominant

# In the choice of the dominant class, each of these counts as much as having twice as many beats.
_EQUIVALENT_NARROWING_MS = 20
_EQUIVALENT_INTERVAL_RATIO = 1.25

_SLOPE_INTERVAL_MS = 10
_QRS_SLOPE_QUANTILE = 0.98
_CLEAN_SLOPE_RATIO = 10  # of that quantile to the median slope; it is 3.5 in Gaussian noise


@dataclass(frozen=True)
class BeatClassification:
    """The arrays have one element for each detected beat.

    Attributes
    ----------
    centers : ndarray of int
        Sample indices. Those of the dominant beats are aligned with each other.
    is_dominant : ndarray of bool
    is_complete : ndarray of bool
        False for a complex that a gap or an end of the recording cuts. It belongs to no class.
    qrs_onset_offset : int
        Samples from a dominant beat's center to its QRS onset, which is negative.
    qrs_length : int
        A first estimate of the dominant QRS duration, in samples.
    """

    centers: np.ndarray
    is_dominant: np.ndarray
    is_complete: np.ndarray
    qrs_onset_offset: int
    qrs_length: int

    @property
    def dominant_qrs_onsets(self) -> np.ndarray:
        return self.centers[self.is_dominant] + self.qrs_onset_offset


def classify_beats(
    signals: np.ndarray, is_valid: np.ndarray, centers: np.ndarray
) -> BeatClassification | None:
    """Classify the beats at the sample indices ``centers``. Return None if no complex is complete.

    ``signals`` and ``is_valid`` are as for `detect_beats`.
    """
    if not len(centers):
        return None
    weighted = signals * _compute_lead_gains(signals, is_valid)[:, np.newaxis]
    half_width = to_samples(_TEMPLATE_HALF_WIDTH_MS)
    max_shift = to_samples(_MAX_SHIFT_MS)
    has_lead = extract_epochs(is_valid, centers - half_width, 2 * half_width, False).all(axis=2)
    epochs = extract_epochs(weighted, centers - half_width - max_shift, 2 * (half_width + max_shift), 0)
    epochs *= has_lead[..., np.newaxis]
    is_complete = has_lead.any(axis=0)

    classes = _cluster_beats(epochs, has_lead)
    if not classes:
        return None
    min_size = _MIN_CLASS_SIZE_RATIO * max(len(members) for members, _ in classes)
    preceding_intervals = np.diff(centers, prepend=np.nan)
    candidates = []
    for members, shifts in classes:
        if len(members) < min_size:
            continue
        aligned = centers.copy()
        aligned[members] += shifts
        onset_offset, qrs_length = _measure_qrs(signals, has_lead[:, members], aligned[members])
        interval = np.nan_to_num(compute_nan_median(preceding_intervals[members]), nan=1)
        score = (
            np.log2(len(members))
            + np.log(interval) / np.log(_EQUIVALENT_INTERVAL_RATIO)
            - qrs_length * SAMPLE_PERIOD_MS / _EQUIVALENT_NARROWING_MS
        )
        is_member = np.bincount(members, minlength=len(centers)) > 0
        candidates.append(
            (score, BeatClassification(aligned, is_member, is_complete, onset_offset, qrs_length))
        )
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _compute_lead_gains(signals: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Return factors that give clean leads equal QRS slopes, and noisy leads smaller ones."""
    stride = to_samples(_SLOPE_INTERVAL_MS)
    slopes = np.abs(np.diff(np.where(is_valid[:, ::stride], signals[:, ::stride], np.nan)))
    slopes.sort()  # NaN sorts last
    counts = np.count_nonzero(~np.isnan(slopes), axis=1)
    ranks = np.outer(counts, (0.5, _QRS_SLOPE_QUANTILE)).astype(int)
    noise_slope, qrs_slope = np.nan_to_num(np.take_along_axis(slopes, ranks, axis=1)).T + 1
    return np.minimum(qrs_slope / noise_slope / _CLEAN_SLOPE_RATIO, 1) ** 2 / qrs_slope


def _cluster_beats(epochs: np.ndarray, has_lead: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each class's beat indices, and the shifts in samples that align those beats.

    The beat that resembles the most others is a class's template, and takes all beats that match it.
    """
    max_shift = to_samples(_MAX_SHIFT_MS)
    shapes = _detrend(epochs[..., max_shift:-max_shift:_TEMPLATE_STRIDE])
    vectors = shapes.transpose(1, 0, 2).reshape(shapes.shape[1], -1)
    unit_vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.finfo(float).eps)
    correlations = (unit_vectors @ unit_vectors.T).clip(0)

    remaining = np.flatnonzero(has_lead.any(axis=0))
    classes: list[tuple[np.ndarray, np.ndarray]] = []
    while len(remaining) and len(classes) < _MAX_CLASSES:
        seed = remaining[(correlations[np.ix_(remaining, remaining)] ** 2).sum(axis=1).argmax()]
        template = shapes[:, seed]
        shifts, concordance = _match_template(epochs[:, remaining], has_lead[:, remaining], template)
        is_match = (concordance >= MIN_CONCORDANCE) | (remaining == seed)
        classes.append((remaining[is_match], shifts[is_match]))
        remaining = remaining[~is_match]
    # A single beat is no class where any morphology repeats.
    return [beat_class for beat_class in classes if len(beat_class[0]) > 1] or classes


def _match_template(
    epochs: np.ndarray, has_lead: np.ndarray, template: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each beat's best shift, and Lin's concordance with the template there, over the shared leads."""
    max_shift = to_samples(_MAX_SHIFT_MS)
    template_indices = np.arange(template.shape[1])
    sample_indices = np.arange(2 * max_shift + 1)[:, np.newaxis] + _TEMPLATE_STRIDE * template_indices
    # The product of each beat sample with each template sample; a shift's covariance sums one diagonal.
    products = epochs.transpose(1, 2, 0) @ template
    covariances = products[:, sample_indices, template_indices].sum(axis=2)
    best = covariances.argmax(axis=1)

    beat_indices = np.arange(len(best))
    aligned = _detrend(epochs[:, beat_indices[:, np.newaxis], sample_indices[best]])
    beat_energy = template.any(axis=1) @ np.vecdot(aligned, aligned)
    template_energy = np.vecdot(template, template) @ has_lead
    total_energy = beat_energy + template_energy + np.finfo(float).eps
    return best - max_shift, 2 * covariances[beat_indices, best] / total_energy


def _detrend(epochs: np.ndarray) -> np.ndarray:
    """Subtract the least-squares line from each epoch, which removes what is left of baseline wander."""
    ramp = np.arange(epochs.shape[-1], dtype=epochs.dtype) - (epochs.shape[-1] - 1) / 2
    slopes = epochs @ ramp / (ramp @ ramp)
    return epochs - epochs.mean(axis=-1, keepdims=True) - slopes[..., np.newaxis] * ramp


def _measure_qrs(signals: np.ndarray, has_lead: np.ndarray, centers: np.ndarray) -> tuple[int, int]:
    """Return the QRS onset relative to the center, and the QRS duration, of a class's mean beat."""
    center_index = ONSET_INDEX + to_samples(QRS_CENTER_MS)
    epochs = extract_epochs(signals, centers - center_index, 2 * center_index, 0)
    is_used = has_lead.any(axis=1)
    mean_beat = np.einsum("lb,lbs->ls", has_lead / has_lead.sum(axis=1, keepdims=True).clip(1), epochs)
    (onset,), (end,) = find_qrs_bounds(mean_beat[np.newaxis, is_used])
    return int(onset - center_index), int(end - onset)
