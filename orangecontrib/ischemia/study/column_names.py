"""Infers a column's role from its name, however the name is spelt."""

import re
from functools import lru_cache
from typing import Any, Protocol

from ..io.names import normalize_name, normalize_whitespace
from .schema import DIAGNOSIS, FOLD, ISCHEMIA, PATIENT, ZONE

LABEL = "label"
IDENTIFIER = "identifier"
FEATURE = "feature"
# ``attributes[ROLE_ATTRIBUTE]`` overrules a column's name and values. It is PATIENT, FEATURE, or IDENTIFIER
# for a column that is neither.
ROLE_ATTRIBUTE = "role"

# The patterns match whole names, in lower case and without spaces or punctuation.
_ID_SUFFIX = r"(id|no|nr|num|number|code|name|index|idx)"
_ISCHEMIA_WORD = r"(ischa?emi[ace]|ischämie)"
_ROLE_PATTERNS = {
    ISCHEMIA: rf"(is|has|myocardial)?{_ISCHEMIA_WORD}",
    ZONE: rf"(aha|{_ISCHEMIA_WORD})?zone{_ID_SUFFIX}?|ahasegment",
    DIAGNOSIS: "diagnosis",
    PATIENT: rf"(patient|subject|participant|person){_ID_SUFFIX}?|(pat|pt|subj)(id|no|nr)|mrn",
    FOLD: rf"(strat|cv|k)?fold{_ID_SUFFIX}?",
    LABEL: rf"(true|predicted)?({_ISCHEMIA_WORD}|zone|diagnosis)"
    r"(label|flag|class|code|location|status|present)?|milocation|lesion(type|size)",
    IDENTIFIER: rf"(row|record|case|sample|ecg|beat|obs|study|serial|file){_ID_SUFFIX}"
    r"|rownames|unnamed\d*|id|uid|uuid|identifier|record|filename(lr|hr)|(first|last|full|sur)?name|baselinegroup",
}
# Beside ISCHEMIA or ZONE, these reveal the label or count the beats. Elsewhere they can be measurements.
_STUDY_ROLE_PATTERNS = {
    LABEL: r"label|class|target|outcome|group|seg(ment)?(no|nr|number|name)?|location|wall|territory|artery"
    r"|selected|lesion.*",
    IDENTIFIER: r"(beat|cycle|row|obs|observation|case|sample|visit|session|trial|repeat|replicate)"
    rf"{_ID_SUFFIX}?|no|nr|num|number|index|idx",
}
# As in "dog_id" and "dogID", and the name that R's readr gives to an unnamed column. Matches the raw name.
_ID_ENDING = re.compile(r"(?i:[\s_.-]id)$|[a-z]I[Dd]$|^\.\.\.\d+$")
# Identifiers whose values are shared by several people.
_SHARED_IDENTIFIER = re.compile(
    r"(row|unnamed|beat|obs|site|cent(er|re)|hospital|clinic|ward|lab|device|machine|scanner|batch|operator"
    r"|doctor|physician|nurse|reader|rater|lead|electrode|channel|node|visit|session|trial|run|repeat|arm"
    r"|(baseline)?group|cohort|class|label|type|category|zone|segment|region|country)"
    r"(names|id|no|nr|num|number|code|name|index|idx)?\d*|\d+"
)
# Identifiers of people or of their recordings, with the likeliest patient ID first.
_PERSONAL_IDENTIFIERS = (
    "(case|animal|volunteer).*",
    "u?u?id|identifier",
    "(first|last|full|sur)?name",
    "study.*",
    ".*",
)
_CACHE_SIZE = 50_000


class NamedColumn(Protocol):
    """An Orange variable, or a column of a file."""

    name: str
    attributes: dict[str, Any]


def is_lead_measure(name: str) -> bool:
    """Return whether the name has the form ``LEAD__measure``."""
    return "__" in name.strip("_")


@lru_cache(maxsize=_CACHE_SIZE)
def infer_role_from_name(name: str) -> str | None:
    """Return ISCHEMIA, ZONE, DIAGNOSIS, PATIENT, FOLD, LABEL or IDENTIFIER; None for any other name."""
    if is_lead_measure(name):
        return None
    if role := _match_role(name, _ROLE_PATTERNS):
        return role
    return IDENTIFIER if _ID_ENDING.search(normalize_whitespace(_remove_remark(name))) else None


def infer_label_from_name(name: str) -> str | None:
    """Return ISCHEMIA, ZONE or DIAGNOSIS if the name means one of them, and otherwise None."""
    role = infer_role_from_name(name)
    return role if role in (ISCHEMIA, ZONE, DIAGNOSIS) else None


def get_column_role(column: NamedColumn, in_study: bool = False) -> str | None:
    """Return the role that the column is marked with, or else the one that its name implies.

    A feature has the role None. With ``in_study``, names such as ``class`` and ``beat`` have roles too.
    """
    marked_role = column.attributes.get(ROLE_ATTRIBUTE)
    if marked_role in (PATIENT, IDENTIFIER):
        return str(marked_role)
    if marked_role == FEATURE:
        return None
    return infer_role_from_name(column.name) or (_infer_study_role(column.name) if in_study else None)


def is_shared_identifier(name: str) -> bool:
    """Return whether the name is that of something which several people share, such as a site or a device."""
    return bool(_SHARED_IDENTIFIER.fullmatch(_extract_letters(name)))


def get_patient_id_rank(name: str) -> int | None:
    """Return 0 for the likeliest name of a patient ID, more for less likely ones, and None for others."""
    if infer_role_from_name(name) != IDENTIFIER or is_shared_identifier(name):
        return None
    letters = _extract_letters(name)
    return next(rank for rank, pattern in enumerate(_PERSONAL_IDENTIFIERS) if re.fullmatch(pattern, letters))


@lru_cache(maxsize=_CACHE_SIZE)
def _infer_study_role(name: str) -> str | None:
    return None if is_lead_measure(name) else _match_role(name, _STUDY_ROLE_PATTERNS)


def _match_role(name: str, patterns: dict[str, str]) -> str | None:
    letters = _extract_letters(name)
    return next((role for role, pattern in patterns.items() if re.fullmatch(pattern, letters)), None)


def _remove_remark(name: str) -> str:
    """Remove a bracketed ending, as in ``ZONE (1-17)``."""
    return re.sub(r"[(\[].*[)\]]\s*$", "", name)


def _extract_letters(name: str) -> str:
    return re.sub(r"\W", "", normalize_name(_remove_remark(name)))
