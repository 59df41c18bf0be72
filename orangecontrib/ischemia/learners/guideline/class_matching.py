"""The mapping of a guideline reading to the nearest value of a user's target."""

import re

from Orange.data import DiscreteVariable

from ...anatomy.regions import WALLS as SEGMENTS_BY_WALL
from ...anatomy.regions import Region
from ...anatomy.segments import ARTERIES
from ...anatomy.zone_regions import get_class_regions
from ...study.negative_class import find_negative_index
from .criteria import ANTERIOR, INFARCTION, INFERIOR, ISCHEMIA, LATERAL, POSTERIOR, RIGHT_VENTRICULAR, WALLS
from .readings import GuidelineReading

# The walls that stand in, in this order, if the target has no class for a finding's wall.
_SUBSTITUTE_WALLS = {
    ANTERIOR: ("septal", LATERAL),
    INFERIOR: (POSTERIOR, LATERAL),
    LATERAL: (ANTERIOR, INFERIOR),
    POSTERIOR: (INFERIOR, LATERAL),
    RIGHT_VENTRICULAR: (INFERIOR, POSTERIOR),
}
_DISEASE_PATTERNS = {INFARCTION: r"infar[ck]t|\b(n?ste)?mi\b|injury", ISCHEMIA: r"isch(a?e|ä)mi"}
_MULTIPLE = "multiple"


def make_guideline_target() -> DiscreteVariable:
    """Return the target that the guideline predicts for data that has none."""
    findings = [f"{wall} {disease}" for disease in (INFARCTION, ISCHEMIA) for wall in (*WALLS, _MULTIPLE)]
    return DiscreteVariable("GUIDELINE", ["no finding", *findings])


class ClassMatcher:
    """Finds the value of ``target`` whose name is nearest to a reading. One value must be the healthy one."""

    def __init__(self, target: DiscreteVariable) -> None:
        self._names = [value.casefold() for value in target.values]
        self._regions = get_class_regions(target)
        self._healthy_index = find_negative_index(target) or 0
        self._cache: dict[tuple, int] = {}

    def find_class(self, reading: GuidelineReading) -> int:
        """Return the index of the class. The disease counts first, then the location, then its precision."""
        if reading.disease is None:
            return self._healthy_index
        key = (reading.disease, reading.wall, reading.has_multiple_territories, reading.artery)
        if key not in self._cache:
            candidates = [index for index in range(len(self._names)) if index != self._healthy_index]
            self._cache[key] = min(candidates, key=lambda index: self._compute_distance(index, reading))
        return self._cache[key]

    def _compute_distance(self, index: int, reading: GuidelineReading) -> tuple[int, int, int]:
        name = self._names[index]
        region = self._regions[index]
        named_diseases = {
            disease for disease, pattern in _DISEASE_PATTERNS.items() if re.search(pattern, name)
        }
        disease_distance = len(named_diseases - {reading.disease}) - (reading.disease in named_diseases)
        segment_count = len(_get_segment_numbers(region))
        return disease_distance, _compute_location_distance(name, region, reading), segment_count


def _compute_location_distance(name: str, region: Region | None, reading: GuidelineReading) -> int:
    """Return -1 for "multiple" or the artery, 0 for the wall, 1 for no location, and more for other walls."""
    assert reading.wall is not None
    if reading.has_multiple_territories and _MULTIPLE in name:
        return -1
    if region and region.name == reading.artery:
        return -1

    def covers_wall(wall: str) -> bool:
        return wall in name or bool(_get_segment_numbers(region) & set(SEGMENTS_BY_WALL.get(wall, ())))

    is_other_artery = region is not None and region.name in ARTERIES
    has_location = region is not None or any(word in name for word in (_MULTIPLE, *WALLS))
    matches = [
        covers_wall(reading.wall) and not is_other_artery,
        not has_location,
        *map(covers_wall, _SUBSTITUTE_WALLS[reading.wall]),
        True,
    ]
    return matches.index(True)


def _get_segment_numbers(region: Region | None) -> set[int]:
    # The posterior segments are also lateral ones, but for the guideline the posterior wall is separate.
    if region is None or region.name == POSTERIOR:
        return set()
    return {segment.number for segment in region.segments}
