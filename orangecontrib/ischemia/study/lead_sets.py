"""Named sets of ECG leads, with which a search's subsets are compared."""

from collections.abc import Sequence

from Orange.data import Variable

from .roles import get_feature_group

_LIMB_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF")
_CHEST_LEADS = ("V1", "V2", "V3", "V4", "V5", "V6")
LEAD_SETS = {
    "12-lead": (*_LIMB_LEADS, *_CHEST_LEADS),
    "Eight independent leads": ("I", "II", *_CHEST_LEADS),  # the other limb leads follow from I and II
    "Limb leads": _LIMB_LEADS,
    "I, II, V2": ("I", "II", "V2"),
}


def find_lead_sets(features: Sequence[Variable]) -> dict[str, list[Variable]]:
    """Return the features of each lead set that is a proper subset of the features' leads."""
    feature_leads = [get_feature_group(feature).casefold() for feature in features]
    lead_sets = {}
    for name, leads in LEAD_SETS.items():
        members = {lead.casefold() for lead in leads}
        if members < set(feature_leads):
            lead_sets[name] = [
                feature for feature, lead in zip(features, feature_leads, strict=True) if lead in members
            ]
    return lead_sets
