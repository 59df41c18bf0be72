"""Step 9: the heart rate and the rhythm findings under which an ST level cannot be read as usual."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .beat_classification import BeatClassification
from .sampling import SAMPLE_PERIOD_MS, compute_nan_median

WIDE_QRS_MS = 120
PREMATURE_INTERVAL_RATIO = 0.8  # a beat is premature if it comes this early, relative to the mean interval
IRREGULARITY_THRESHOLD = 0.07  # median change between consecutive intervals, over the median interval

_MIN_INTERVAL_CHANGES = 3


@dataclass(frozen=True)
class Rhythm:
    """What is measured once for all leads.

    Attributes
    ----------
    heart_rate : float
        The mean rate of all beats, per minute. NaN for a single beat.
    qrs_duration, qt_interval : float
        Of the median beat, in ms.
    beat_count : int
        The beats in the median.
    is_paced : bool
        Whether a pacemaker spike starts the measured QRS complex.
    is_irregular : bool
        Whether the intervals between dominant beats vary from beat to beat, as in atrial fibrillation.
    ectopic_fraction : float
        The fraction of beats that have another morphology or, in a regular rhythm, are premature.
    """

    heart_rate: float
    qrs_duration: float
    qt_interval: float
    beat_count: int
    is_paced: bool
    is_irregular: bool
    ectopic_fraction: float

    @property
    def has_wide_qrs(self) -> bool:
        return self.qrs_duration >= WIDE_QRS_MS


@dataclass(frozen=True)
class BeatSequence:
    """The beats of a recording in order of time, with one element for each in every array.

    Attributes
    ----------
    preceding_intervals : ndarray
        The RR interval before each beat in ms; NaN for the first beat, and for the first after a gap.
    is_dominant, is_complete : ndarray of bool
        As in `BeatClassification`.
    """

    preceding_intervals: np.ndarray
    is_dominant: np.ndarray
    is_complete: np.ndarray

    @classmethod
    def from_classification(
        cls, classification: BeatClassification, is_recorded: np.ndarray
    ) -> "BeatSequence":
        """``is_recorded`` is True at each sample that is valid in any lead."""
        intervals = np.diff(classification.centers, prepend=np.nan) * SAMPLE_PERIOD_MS
        missing_counts = np.cumsum(~is_recorded).take(classification.centers, mode="clip")
        intervals[np.diff(missing_counts, prepend=0) > 0] = np.nan
        return cls(intervals, classification.is_dominant, classification.is_complete)

    @classmethod
    def concatenate(cls, sequences: list["BeatSequence"]) -> "BeatSequence":
        return cls(
            np.concatenate([sequence.preceding_intervals for sequence in sequences]),
            np.concatenate([sequence.is_dominant for sequence in sequences]),
            np.concatenate([sequence.is_complete for sequence in sequences]),
        )

    def compute_heart_rate(self) -> float:
        intervals = _drop_nan(self.preceding_intervals)
        return float(60_000 / intervals.mean()) if len(intervals) else np.nan

    def get_following_intervals(self) -> np.ndarray:
        """Return the known intervals from a dominant beat to the next beat of any class, in ms."""
        return _drop_nan(self.preceding_intervals[1:][self.is_dominant[:-1]])

    @cached_property
    def is_irregular(self) -> bool:
        """Medians ignore single premature beats, and intervals next to ectopic beats are left out."""
        is_between_dominant = self.is_dominant[1:] & self.is_dominant[:-1]
        intervals = np.where(is_between_dominant, self.preceding_intervals[1:], np.nan)
        for lag in (1, 2):  # in atrial bigeminy, every second interval is the same
            changes = _drop_nan(np.abs(intervals[lag:] - intervals[:-lag]))
            if len(changes) < _MIN_INTERVAL_CHANGES:
                return False
            if compute_nan_median(changes) <= IRREGULARITY_THRESHOLD * compute_nan_median(intervals):
                return False
        return True

    def compute_ectopic_fraction(self) -> float:
        is_ectopic = ~self.is_dominant
        intervals = _drop_nan(self.preceding_intervals)
        if len(intervals) and not self.is_irregular:
            is_ectopic |= self.preceding_intervals < PREMATURE_INTERVAL_RATIO * intervals.mean()
        return float(is_ectopic[self.is_complete].mean())


def _drop_nan(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]
