"""Converts between leads and the nine standard electrodes, and restricts a recording to some of them."""

from collections.abc import Sequence

import numpy as np

from ..anatomy.electrodes import LIMB_LEADS, LIMB_SITES, TWELVE_LEAD_SITES
from ..anatomy.leads import normalize_lead_name
from ..anatomy.potentials import apply_lead_weights, derive_potentials
from ..errors import InputError
from ..io.names import format_list

ELECTRODES = tuple(TWELVE_LEAD_SITES)
# The electrodes at the negative and at the positive pole. Other bipolar leads are named like "V2-LA".
_BIPOLAR_LIMB_LEADS = {"I": ("RA", "LA"), "II": ("RA", "LL"), "III": ("LA", "LL")}


def normalize_electrodes(electrodes: Sequence[str]) -> tuple[str, ...]:
    """Return ``electrodes`` in the spelling and the order of ``ELECTRODES``."""
    names = {str(name).strip().upper() for name in electrodes}
    if len(names) < 2 or not names <= set(ELECTRODES):
        raise InputError(
            f"electrodes must be two or more of {format_list(list(ELECTRODES), 9)}, not {electrodes!r}."
        )
    return tuple(name for name in ELECTRODES if name in names)


def get_subset_leads(leads: Sequence[str], electrodes: Sequence[str]) -> list[str]:
    """Return the leads that the normalised ``electrodes`` record by themselves.

    With RA, LA and LL among them, these are standard leads. Otherwise there is no Wilson's terminal, and
    they are each electrode against the first.
    """
    if set(LIMB_SITES) <= set(electrodes):
        return [lead for lead in leads if normalize_lead_name(lead) in (*LIMB_LEADS, *electrodes)]
    limb_leads = {poles: lead for lead, poles in _BIPOLAR_LIMB_LEADS.items()}
    reference, *others = electrodes
    return [limb_leads.get((reference, name), f"{name}-{reference}") for name in others]


def derive_subset_signals(
    signals: np.ndarray, leads: Sequence[str], electrodes: Sequence[str], limits: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the signals of the leads of `get_subset_leads`, and their converter's limits where known."""
    subset_leads = get_subset_leads(leads, electrodes)
    if set(subset_leads) <= set(leads):
        rows = [list(leads).index(lead) for lead in subset_leads]
        return signals[rows], None if limits is None else limits[rows]
    potentials = to_electrode_potentials(signals, leads)[[ELECTRODES.index(name) for name in electrodes]]
    return potentials[1:] - potentials[0], None


def to_electrode_potentials(values: np.ndarray, leads: Sequence[str]) -> np.ndarray:
    """Convert ``values`` of shape (leads, samples) to the shape (electrodes, samples), with NaN if unknown.

    A lead that is NaN throughout is left out, so that other limb leads can take its role.
    """
    rows = np.flatnonzero(np.isfinite(values).any(axis=1)).tolist()
    usable_leads = [normalize_lead_name(leads[row]) for row in rows]
    potentials = np.full((len(ELECTRODES), values.shape[1]), np.nan)
    poles = [get_poles(lead) for lead in usable_leads]
    if all(poles) and len({pair[0] for pair in poles if pair}) == 1:
        for (reference, name), row in zip(filter(None, poles), rows, strict=True):
            potentials[ELECTRODES.index(reference)] = 0
            potentials[ELECTRODES.index(name)] = values[row]
        return potentials
    names, weights = derive_potentials(usable_leads)
    for name, potential in zip(names, apply_lead_weights(values[rows].T, weights).T, strict=True):
        if name in ELECTRODES:
            potentials[ELECTRODES.index(name)] = potential
    return potentials


def get_poles(lead: str) -> tuple[str, str] | None:
    """Return the negative and the positive electrode of a bipolar lead, or None for any other lead."""
    positive, _, negative = lead.partition("-")
    if positive in ELECTRODES and negative in ELECTRODES:
        return negative, positive
    return _BIPOLAR_LIMB_LEADS.get(lead)
