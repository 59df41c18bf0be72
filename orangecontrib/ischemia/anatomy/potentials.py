"""The potentials of physical electrodes, derived from the leads that a recording or a table holds."""

from collections.abc import Sequence

import numpy as np

from .electrodes import LIMB_LEADS, LIMB_SITES

_LIMB_LEAD_WEIGHTS = {lead.casefold(): weights for lead, weights in LIMB_LEADS.items()}


def is_limb_lead(name: str) -> bool:
    """Whether ``name`` is I, II, III, aVR, aVL or aVF, in any letter case."""
    return name.casefold() in _LIMB_LEAD_WEIGHTS


def derive_potentials(lead_names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return the electrodes that record these leads, and the linear map from leads to their potentials.

    Any two limb leads determine the potentials of RA, LA and LL relative to their mean, which is Wilson's
    central terminal. Every other lead is taken to be one electrode's potential relative to that terminal.
    A single limb lead does not determine any potential, and is ignored.

    Returns
    -------
    electrode_names : list of str
    weights : ndarray of shape (leads, electrodes)
        ``lead_values @ weights`` gives the potentials.

    Examples
    --------
    >>> names, weights = derive_potentials(["I", "II", "V2"])
    >>> dict(zip(names, ([30, 90, 5] @ weights).round().tolist()))
    {'RA': -40.0, 'LA': -10.0, 'LL': 50.0, 'V2': 5.0}
    """
    limb_indices = [index for index, name in enumerate(lead_names) if is_limb_lead(name)]
    other_indices = [index for index, name in enumerate(lead_names) if not is_limb_lead(name)]
    names = [lead_names[index] for index in other_indices]
    weights = np.eye(len(lead_names))[:, other_indices]
    if len(limb_indices) < 2 or set(names) & set(LIMB_SITES):
        return names, weights
    source_indices = limb_indices[:2]
    lead_weights = [_LIMB_LEAD_WEIGHTS[lead_names[index].casefold()] for index in source_indices]
    limb_weights = np.zeros((len(lead_names), len(LIMB_SITES)))
    # Of all solutions, the pseudoinverse gives the one whose three potentials sum to zero.
    limb_weights[source_indices] = np.linalg.pinv(lead_weights).T
    return [*LIMB_SITES, *names], np.hstack([limb_weights, weights])


def apply_lead_weights(lead_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return ``lead_values @ weights``, which is NaN only where a lead with a nonzero weight is NaN."""
    is_missing = np.isnan(lead_values)
    weights = weights.astype(lead_values.dtype)
    potentials = np.where(is_missing, 0, lead_values) @ weights
    potentials[is_missing @ ~np.isclose(weights, 0)] = np.nan
    return potentials
