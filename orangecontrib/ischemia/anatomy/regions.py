"""The region of the left ventricle that a class name denotes: AHA segments, a wall or an artery's territory.

The region depends on the name alone. Names are all that Orange's widgets pass on with a model's predictions,
so this is what gives a class the same meaning everywhere.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from .segments import ARTERIES, SEGMENTS, Segment, get_segment, parse_segment

WALLS = {
    "anterior": (1, 7, 13),
    "septal": (2, 3, 8, 9, 14),
    "inferior": (4, 10, 15),
    "lateral": (5, 6, 11, 12, 16),
}
_POSTERIOR_SEGMENTS = (5, 11)  # posterior is the older name of the inferolateral segments
# A compound name covers both walls, but only the half of the septum that the same artery supplies.
_SEGMENTS_BY_NAME: dict[str, tuple[int, ...]] = {
    **WALLS,
    "septum": WALLS["septal"],
    "posterior": _POSTERIOR_SEGMENTS,
    "anteroseptal": ARTERIES["LAD"],
    "inferoseptal": ARTERIES["RCA"],
    "anterolateral": WALLS["anterior"] + WALLS["lateral"],
    "anteroseptolateral": ARTERIES["LAD"] + WALLS["lateral"],
    "inferolateral": WALLS["inferior"] + WALLS["lateral"],
    "inferoposterior": WALLS["inferior"] + _POSTERIOR_SEGMENTS,
    "posterolateral": WALLS["lateral"],
    "inferoposterolateral": WALLS["inferior"] + WALLS["lateral"],
    **{artery.lower(): numbers for artery, numbers in ARTERIES.items()},
}
# In an ECG diagnosis, "anterior" refers to leads V1 to V4, which also face the anterior septum and the apex.
_ECG_DIAGNOSIS = re.compile(r"\b(infarct\w*|ischa?emi\w*|injury|(n?ste|a|o)?mi)\b", re.IGNORECASE)
_ECG_SEGMENTS_BY_NAME = _SEGMENTS_BY_NAME | {"anterior": ARTERIES["LAD"]}
_ARTERY_SPELLINGS = {
    "LAD": "left anterior descending|riva",
    "RCA": "right coronary",
    "LCX": "(left )?circumflex|r?cx",
}
_NEGATIONS = {"no", "non", "not"}
_FILLER_WORDS = {"wall", "and"}


@dataclass(frozen=True)
class Region:
    """The part of the left ventricle that a class name denotes."""

    segments: tuple[Segment, ...]
    name: str  # such as "7 mid anterior" or "inferior"
    condition: str = ""  # the rest of the class name, such as "infarction"

    @property
    def arteries(self) -> list[str]:
        """The arteries that supply any of the segments, in alphabetical order."""
        return sorted({segment.artery for segment in self.segments})

    def is_adjacent_to(self, other: Region) -> bool:
        """Return whether the two regions overlap or share an edge."""
        return any(
            first == second or first.is_adjacent_to(second)
            for first in self.segments
            for second in other.segments
        )


def parse_region(text: str) -> Region | None:
    """Parse a name such as ``7``, ``1+2+7``, ``segments 7-9``, ``inferior wall`` or ``LAD occlusion``.

    Returns None if ``text`` denotes no region.
    """
    if segment := parse_segment(text):
        return Region((segment,), segment.label)
    if numbers := _parse_segment_numbers(text):
        return Region(tuple(map(get_segment, numbers)), ", ".join(map(str, numbers)))

    text = re.sub(r"(antero|infero|postero|septo)[- ]", r"\1", text, flags=re.IGNORECASE)
    for artery, spellings in _ARTERY_SPELLINGS.items():
        text = re.sub(rf"\b({spellings})( coronary)?( artery)?\b", artery, text, flags=re.IGNORECASE)
    words = re.findall(r"[^\W_]+", text)
    lowercase_words = [word.lower() for word in words]
    names = [word for word in dict.fromkeys(lowercase_words) if word in _SEGMENTS_BY_NAME]
    if not names or _NEGATIONS & set(lowercase_words):
        return None
    # In a name such as "anterior (LAD)", the artery is the more specific statement.
    names = [name for name in names if name.upper() in ARTERIES] or names
    condition = " ".join(word for word in words if word.lower() not in (*_SEGMENTS_BY_NAME, *_FILLER_WORDS))
    segments_by_name = _ECG_SEGMENTS_BY_NAME if _ECG_DIAGNOSIS.search(condition) else _SEGMENTS_BY_NAME
    numbers = sorted({number for name in names for number in segments_by_name[name]})
    region_name = " and ".join(name.upper() if name.upper() in ARTERIES else name for name in names)
    return Region(tuple(map(get_segment, numbers)), region_name, condition)


def _parse_segment_numbers(text: str) -> list[int]:
    """Parse a list of segments and ranges. The result is empty if any item is neither."""
    text = re.sub(r"^\s*(aha )?(segments?|zones?)\s*", "", text.lower())
    numbers: set[int] = set()
    for item in re.split(r"\s*(?:[,;+/&]|\band\b)\s*|(?<=\d) +(?=\d)", text.strip()):
        bounds = re.fullmatch(r"(\d\d?)-(\d\d?)", item)
        if bounds and 1 <= int(bounds[1]) < int(bounds[2]) <= len(SEGMENTS):
            numbers.update(range(int(bounds[1]), int(bounds[2]) + 1))
        elif segment := parse_segment(item):
            numbers.add(segment.number)
        else:
            return []
    return sorted(numbers)
