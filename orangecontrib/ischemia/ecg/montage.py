"""The mapping from the channels that a file stores to the leads that are measured."""

from collections.abc import Sequence

import numpy as np

from ..anatomy.leads import LIMB_ELECTRODES, LIMB_LEAD_WEIGHTS, solve_limb_lead_weights, sort_leads

# An electrode that is constant within this many microvolts of 0 is the recorder's own reference. One that
# is constant further from 0 is disconnected: its amplifier is saturated.
_MAX_REFERENCE_OFFSET = 1000


class Montage:
    """Completes and orders the leads of a recording.

    Limb leads that a file omits are derived from two that it stores. If it stores the electrodes RA, LA and
    LL and no limb lead, its channels are potentials against an arbitrary reference. The six limb leads are
    then derived from those electrodes, and every channel is referred to their mean, Wilson's central
    terminal.

    Parameters
    ----------
    channel_names : sequence of str
        The normalized, distinct names of the stored ECG channels.

    Attributes
    ----------
    leads : list of str
        The stored and the derived leads, in the conventional order.
    derived_leads : list of str
    is_rereferenced : bool
        Whether the channels are referred to Wilson's central terminal.
    """

    def __init__(self, channel_names: Sequence[str]) -> None:
        stored_limb_leads = [lead for lead in LIMB_LEAD_WEIGHTS if lead in channel_names]
        self.is_rereferenced = not stored_limb_leads and set(LIMB_ELECTRODES) <= set(channel_names)
        if self.is_rereferenced:
            source_names = list(LIMB_ELECTRODES)
            self._source_leads = ["I", "II"]
        else:
            source_names = self._source_leads = stored_limb_leads[:2]
        self._source_indices = [channel_names.index(name) for name in source_names]

        can_derive = len(self._source_leads) == 2
        self.derived_leads = [lead for lead in LIMB_LEAD_WEIGHTS if can_derive and lead not in channel_names]
        unsorted_leads = [*channel_names, *self.derived_leads]
        self.leads = sort_leads(unsorted_leads)
        self._order = [unsorted_leads.index(lead) for lead in self.leads]

    def compute_leads(self, channel_signals: np.ndarray) -> np.ndarray:
        """Map an array of shape (channels, samples), in microvolts, to one of shape (leads, samples)."""
        if not self.derived_leads:
            return channel_signals[self._order]

        sources = channel_signals[self._source_indices]
        highest = np.fmax.reduce(sources, axis=1)
        is_constant = highest == np.fmin.reduce(sources, axis=1)
        if self.is_rereferenced:
            sources[is_constant & (np.abs(highest) > _MAX_REFERENCE_OFFSET)] = np.nan
            channel_signals = channel_signals - sources.mean(axis=0)
            right_arm, left_arm, left_leg = sources
            sources = np.array([left_arm - right_arm, left_leg - right_arm])
        else:
            sources[is_constant] = np.nan  # with I disconnected, III would otherwise be a copy of II
        derived_signals = solve_limb_lead_weights(self._source_leads, self.derived_leads) @ sources
        return np.vstack([channel_signals, derived_signals])[self._order]

    def arrange_limits(self, channel_limits: np.ndarray) -> np.ndarray:
        """Map the converter's limits, of shape (channels, 2), to the leads. Computed leads get NaN."""
        limits = np.full((len(self.leads), 2), np.nan)
        if not self.is_rereferenced:
            limits[: len(channel_limits)] = channel_limits
        return limits[self._order]
