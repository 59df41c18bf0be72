"""Tells from the names of a target's classes which one is negative, that is, healthy."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from Orange.data import DiscreteVariable, Table

from ..errors import InputError
from ..io.columns import normalize_number
from ..io.names import format_list
from .schema import ISCHEMIA, ZONE, ZONE_LABELS

# Each pattern must match a whole normalised name, so "abnormal" and "not normal" are not healthy.
_HEALTHY_WORD = r"(healthy|normal|norm|controls?|ctrl|hc|wnl|withinnormallimits|unaffected|gesund|sain|sano)"
_SUBJECT_WORD = (
    r"(ecgs?|ekgs?|subjects?|volunteers?|patients?|hearts?|beats?|group|cases?|findings?|sinusrhythm)"
)
_DISEASE_WORD = (
    r"(acute|myocardial|heart)*"
    r"(ischa?emi[ac]|mi|infarct(ion)?|disease[ds]?|lesions?|abnormal(ity|ities)?|pathology|findings?|sick)"
)
_NEGATION_PREFIX = r"(no|non|not|without|absenceof|freeof|negativefor|ohne|keine?|sans|sin)"
_NEGATION_SUFFIX = r"(free|absent|negative|neg|ruledout|excluded)"
# In order of priority: a bare "no" yields to "normal".
_NEGATIVE_PATTERNS = (
    re.compile(
        rf"{_SUBJECT_WORD}?{_HEALTHY_WORD}{{1,3}}{_SUBJECT_WORD}?"
        rf"|{_NEGATION_PREFIX}{_DISEASE_WORD}|{_DISEASE_WORD}{_NEGATION_SUFFIX}"
    ),
    re.compile(r"no|none|neg|negative|absent|false|0"),
)
# These are negative only beside one other class. Among many, "sinus rhythm" need not be a normal ECG.
_BINARY_NEGATIVE_PATTERN = re.compile(
    r"(at)?rest(ing)?(ecg)?|baseline|(pre|before)(inflation|occlusion|exercise|stress|op)?|sinus(rhythm)?|n?sr"
    r"|sham|placebo|benign|alive|patent|absence|asymptomatic|nein|non"
)
_POSITIVE_PATTERN = re.compile(
    rf"{_DISEASE_WORD}{_SUBJECT_WORD}?|(not|non|un){_HEALTHY_WORD}|yes|pos|positive|presen(t|ce)|true"
    r"|(acute|coronary)*(occlusion|occluded|stenosis|inflation)|n?stemi|[ao]mi|acs|cad|chd|ihd|cases?|patients?"
    r"|affected|malignant|dead|died|death|event"
)


def is_negative_name(name: str) -> bool:
    """Return whether a class's name means healthy, whatever the other classes are."""
    return any(pattern.fullmatch(_normalize_class_name(name)) for pattern in _NEGATIVE_PATTERNS)


def find_negative_index(target: DiscreteVariable) -> int | None:
    """Return the index of the class that is named as negative; None if no class is, or several are.

    A class is negative if its name means healthy, or negates the other names, as ``no CAD`` does beside
    ``CAD``. Of two classes, so is one such as ``rest``, ``sinus rhythm`` or ``-1``.
    """
    names = [_normalize_class_name(value) for value in target.values]
    tests = [[bool(pattern.fullmatch(name)) for name in names] for pattern in _NEGATIVE_PATTERNS]
    if len(names) == 2:
        tests.append([bool(_BINARY_NEGATIVE_PATTERN.fullmatch(name)) for name in names])
        tests.append(_match_negative_sign(target.values))
    tests.append([_negates_other_names(index, names) for index in range(len(names))])
    matches = next((test for test in tests if any(test)), [])
    return matches.index(True) if sum(matches) == 1 else None


def find_positive_index(target: DiscreteVariable) -> int | None:
    """Return the index of the positive one of two classes, or None if the names leave it unclear.

    It is the class that is not named as negative, or else the only one that is named as a condition.
    """
    if len(target.values) != 2:
        return None
    negative_index = find_negative_index(target)
    if negative_index is not None:
        return 1 - negative_index
    matches = [_is_positive_name(value) for value in target.values]
    return matches.index(True) if sum(matches) == 1 else None


def resolve_healthy_value(
    target: DiscreteVariable, chosen: str | None = None, notes: list[str] | None = None
) -> str:
    """Return the ``chosen`` value, or else the one that is named as healthy.

    Between two classes either choice gives the same problem, so one is assumed and reported in ``notes``.

    Raises
    ------
    InputError
        If ``chosen`` is not a value of the target, or the user must choose.
    """
    values = target.values
    if chosen is not None:
        if chosen not in values:
            raise InputError(
                f"healthy={chosen!r}: {target.name} has no value '{chosen}'. "
                f"Choose one of {format_list(list(values))}."
            )
        return chosen
    negative_index = find_negative_index(target)
    if negative_index is not None:
        return values[negative_index]
    negative_values = [value for value in values if is_negative_name(value)]
    if not negative_values and (set(values) <= set(ZONE_LABELS) or target.name.upper() == ZONE):
        raise InputError(f"{target.name} has no healthy value. Use the Diagnosis output of Study Data.")
    possible_values = [value for value in values if not _is_positive_name(value)]
    if negative_values or len(values) > 2 or not possible_values:
        raise InputError(
            f"Which value of {target.name} is healthy: {format_list(negative_values or list(values))}? "
            "Choose the healthy value (healthy= in Python)."
        )
    if notes is not None:
        notes.append(f"No value of {target.name} is named as healthy, so '{possible_values[0]}' is used.")
    return possible_values[0]


def get_healthy_mask(table: Table) -> np.ndarray:
    """Return which rows ISCHEMIA, or else the target, calls healthy."""
    domain = table.domain
    label = domain[ISCHEMIA] if ISCHEMIA in domain else domain.class_var
    negative_index = find_negative_index(label) if label is not None and label.is_discrete else None
    if negative_index is None:
        return np.zeros(len(table), dtype=bool)
    return table.get_column(label) == negative_index


def _normalize_class_name(name: str) -> str:
    """Remove case, spaces, punctuation, and a code before the name, as in ``0 - normal``."""
    name = normalize_number(normalize("NFKC", name).strip().casefold())
    return re.sub(r"^\d+\W+(?=[a-z])|[\s_.,:;()\[\]-]", "", name)


def _is_positive_name(name: str) -> bool:
    return bool(_POSITIVE_PATTERN.fullmatch(_normalize_class_name(name)))


def _match_negative_sign(values: Sequence[str]) -> list[bool]:
    """Return which of two names has the minus sign, as in ``-1`` and ``1``, or ``MI-`` and ``MI+``."""
    names = [normalize_number(value.replace("\u2212", "-").replace(" ", "")) for value in values]
    stems = {re.sub(r"[-+()]", "", name).casefold() for name in names}
    return [len(stems) == 1 and bool(re.search(r"^-|-\)?$", name)) for name in names]


def _negates_other_names(index: int, names: Sequence[str]) -> bool:
    """Return whether ``names[index]`` negates a word that all the other names contain."""
    other_names = [*names[:index], *names[index + 1 :]]
    # The prefixes overlap ("no", "non", "not"), so every way to split the name is tried.
    name = names[index]
    stems = [name[end:] for end in range(1, len(name)) if re.fullmatch(_NEGATION_PREFIX, name[:end])]
    stems += [name[:start] for start in range(1, len(name)) if re.fullmatch(_NEGATION_SUFFIX, name[start:])]
    if len(other_names) == 1:
        return any(
            re.fullmatch(rf"(with|has)?{re.escape(stem)}(present|positive|pos)?", other_names[0])
            for stem in stems
        )
    return bool(other_names) and any(all(stem in other for other in other_names) for stem in stems)
