"""Compares ECGs with earlier ones of the same patients: whether the ST segment has changed, and where."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..anatomy.electrodes import TWELVE_LEAD_SITES
from ..anatomy.segments import ARTERIES, SEGMENTS
from .occlusion_locator import MIN_ELECTRODE_COUNT, load_occlusion_locator
from .resting_variation import load_resting_variation

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class ChangeAssessment:
    """The result of `assess_changes`. Each value is NaN for a record with too few electrodes.

    Attributes
    ----------
    p_values : Series
        The fraction of resting repeats whose ST levels change more than the record's.
    artery_probabilities : DataFrame
        Columns LAD, LCX and RCA: which artery is occluded, given that one is.
    segment_probabilities : DataFrame
        Columns 1 to 17: whether the segment is involved, given an occlusion. A row need not sum to 1.
    """

    p_values: pd.Series
    artery_probabilities: pd.DataFrame
    segment_probabilities: pd.DataFrame

    @property
    def has_changed(self) -> pd.Series:
        """Whether each record has changed more than 95% of resting repeats do."""
        return self.p_values < SIGNIFICANCE_LEVEL


def assess_changes(changes: pd.DataFrame) -> ChangeAssessment:
    """Test and locate changes in the ST level at 60 ms after the J point.

    Parameters
    ----------
    changes : DataFrame
        A row for each record, and columns named RA, LA, LL and V1 to V6, of which any may be absent or NaN.
        The values are microvolts, later minus earlier, against any common reference.
    """
    changes = changes.reindex(columns=list(TWELVE_LEAD_SITES))
    values = changes.to_numpy(float)
    p_values = np.full(len(changes), np.nan)
    artery_probabilities = np.full((len(changes), len(ARTERIES)), np.nan)
    segment_probabilities = np.full((len(changes), len(SEGMENTS)), np.nan)
    patterns, pattern_indices = np.unique(np.isfinite(values), axis=0, return_inverse=True)
    for pattern_index, is_present in enumerate(patterns):
        rows = pattern_indices == pattern_index
        electrodes = tuple(changes.columns[is_present])
        present_values = values[np.ix_(rows, is_present)]
        if len(electrodes) > 1:
            p_values[rows] = load_resting_variation().compute_p_values(present_values, electrodes)
        if len(electrodes) >= MIN_ELECTRODE_COUNT:
            locator = load_occlusion_locator(electrodes)
            artery_probabilities[rows] = locator.predict_arteries(present_values)
            segment_probabilities[rows] = locator.predict_segments(present_values)
    return ChangeAssessment(
        pd.Series(p_values, changes.index),
        pd.DataFrame(artery_probabilities, changes.index, sorted(ARTERIES)),
        pd.DataFrame(segment_probabilities, changes.index, [segment.number for segment in SEGMENTS]),
    )
