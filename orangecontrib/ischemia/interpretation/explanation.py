"""Explains a probability by the parts of the beat whose replacement with a normal beat lowers it most.

The method only calls the model, so it serves the pretrained model and a user's own alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import logit

from ..anatomy.electrodes import LIMB_LEADS, LIMB_SITES
from ..ecg.electrode_subset import ELECTRODES, get_poles
from ..ecg.processing.delineation import FiducialPoints, delineate_beats
from ..ecg.processing.pipeline import EcgAnalysis
from .pretrained import load_pretrained_model
from .wording import format_probability

PART_NAMES = ("early QRS", "late QRS", "ST segment", "T wave")
MAX_MARK_COUNT = 6
# Marking ends when the probability has fallen to this fraction, or when no part lowers its logit this much.
TARGET_PROBABILITY_FRACTION = 0.25
MIN_LOGIT_DECREASE = 0.1

_NORMAL_RR_INTERVAL_MS = 850.0
_TAPER_SAMPLES = 5  # at each end of a replaced part, which avoids a step in the signal
_PROBABILITY_CLIP = 1e-6

# Takes beats of shape (versions, leads, samples), and returns a probability for each version.
type BeatPredictor = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class BeatPart:
    """A part of one lead's median beat, from the sample ``start`` up to ``stop``."""

    lead: str
    name: str
    start: int
    stop: int

    def __str__(self) -> str:
        return f"{self.name} in {self.lead}"


@dataclass(frozen=True)
class Explanation:
    """The parts that drive a probability, most important first, and the probability with them replaced."""

    condition: str
    probability: float
    parts: tuple[BeatPart, ...]
    probability_without_parts: float

    def __str__(self) -> str:
        if not self.parts:
            return f"No single part of the beat raises the probability of {self.condition} noticeably."
        ranking = ", ".join(f"({rank}) {part}" for rank, part in enumerate(self.parts, 1))
        return (
            f"If the marked parts were those of a normal beat, the probability of {self.condition} would be "
            f"{format_probability(self.probability_without_parts)} instead of "
            f"{format_probability(self.probability)}. Most important first: {ranking}."
        )


class BeatEditor:
    """Replaces parts of a median beat with those of a normal beat that has the same timing."""

    def __init__(self, analysis: EcgAnalysis) -> None:
        self._leads = analysis.leads
        self._lead_weights = np.array([_get_lead_weights(lead) for lead in analysis.leads])
        self._normal_beat = self._lead_weights @ _warp_normal_beat(analysis.fiducials)
        is_editable = self._lead_weights.any(axis=1) & np.isfinite(analysis.median_beat).all(axis=1)
        self.parts = [
            BeatPart(lead, name, start, stop)
            for lead in np.compress(is_editable, analysis.leads).tolist()
            for name, (start, stop) in zip(
                PART_NAMES, pairwise(_get_part_borders(analysis.fiducials)), strict=True
            )
        ]

    def replace_parts(self, beat: np.ndarray, parts: Sequence[BeatPart]) -> np.ndarray:
        """Return a copy of ``beat`` with normal ``parts``. The limb leads still obey Einthoven's law."""
        beat = beat.copy()
        samples = np.arange(beat.shape[1])
        for part in parts:
            row = self._leads.index(part.lead)
            taper = np.clip(
                np.minimum(samples - part.start, part.stop - samples) / _TAPER_SAMPLES + 0.5, 0, 1
            )
            change = taper * (self._normal_beat[row] - beat[row])
            weights = self._lead_weights[row]
            # A limb lead changes through its electrodes in proportion, and any other through its own one.
            electrode_changes = weights / (weights @ weights) if part.lead in LIMB_LEADS else weights > 0
            beat += np.outer(self._lead_weights @ electrode_changes, change)
        return beat


def explain_probability(analysis: EcgAnalysis, predict: BeatPredictor, condition: str) -> Explanation:
    """Greedily replace the part that lowers the probability most, until little of it is left."""
    editor = BeatEditor(analysis)
    beat = analysis.median_beat
    initial_probability = probability = float(predict(beat[np.newaxis])[0])
    marked_parts: list[BeatPart] = []
    while (
        len(marked_parts) < MAX_MARK_COUNT and probability > TARGET_PROBABILITY_FRACTION * initial_probability
    ):
        candidates = [part for part in editor.parts if part not in marked_parts]
        if not candidates:
            break
        versions = np.array([editor.replace_parts(beat, [part]) for part in candidates])
        probabilities = predict(versions)
        best = int(probabilities.argmin())
        before, after = logit(
            np.clip([probability, probabilities[best]], _PROBABILITY_CLIP, 1 - _PROBABILITY_CLIP)
        )
        if before - after < MIN_LOGIT_DECREASE:
            break
        marked_parts.append(candidates[best])
        beat = versions[best]
        probability = float(probabilities[best])
    return Explanation(condition, initial_probability, tuple(marked_parts), probability)


def _get_part_borders(fiducials: FiducialPoints) -> list[int]:
    """The QRS complex is halved, and the ST segment ends halfway from the J point to the T peak."""
    return [
        fiducials.qrs_onset,
        (fiducials.qrs_onset + fiducials.qrs_end) // 2,
        fiducials.qrs_end,
        (fiducials.qrs_end + fiducials.t_peak) // 2,
        fiducials.t_end,
    ]


def _warp_normal_beat(fiducials: FiducialPoints) -> np.ndarray:
    """Return the normal beat at the electrodes, stretched piecewise so that it has these fiducial points."""
    normal_beat = load_pretrained_model().normal_beat.astype(float)
    _, (normal_points,) = delineate_beats(normal_beat[np.newaxis], _NORMAL_RR_INTERVAL_MS)
    samples = np.arange(normal_beat.shape[1])
    points = [fiducials.qrs_onset, fiducials.qrs_end, fiducials.t_peak, fiducials.t_end]
    source_samples = samples + np.interp(samples, points, normal_points - points)
    return np.array([np.interp(source_samples, samples, potential) for potential in normal_beat])


def _get_lead_weights(lead: str) -> np.ndarray:
    """Return the weight of each of the nine electrodes in ``lead``; all zero for any other lead."""
    weights = np.zeros(len(ELECTRODES))
    if lead in LIMB_LEADS:
        weights[: len(LIMB_SITES)] = LIMB_LEADS[lead]
    elif poles := get_poles(lead):
        weights[[ELECTRODES.index(name) for name in poles]] = -1, 1
    elif lead in ELECTRODES:
        weights[: len(LIMB_SITES)] = -1 / len(LIMB_SITES)
        weights[ELECTRODES.index(lead)] += 1
    return weights
