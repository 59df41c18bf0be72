"""What the bullseyes of an interpretation show: probabilities of regions that do not overlap."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from Orange.data import DiscreteVariable

from orangecontrib.ischemia.anatomy.segments import Segment, get_segment
from orangecontrib.ischemia.anatomy.zone_regions import get_class_regions
from orangecontrib.ischemia.interpretation.result import Interpretation


@dataclass(frozen=True)
class MapCell:
    name: str
    segments: tuple[Segment, ...]
    probability: float


def make_segment_cells(probabilities: Mapping[int, float]) -> list[MapCell]:
    segments = map(get_segment, probabilities)
    return [MapCell(segment.label, (segment,), probabilities[segment.number]) for segment in segments]


def make_wall_cells(result: Interpretation, record: str) -> dict[str, list[MapCell]]:
    """Return the cells of a bullseye for each disease, such as infarction, that the model locates.

    A segment in several regions, such as the lateral and the posterior wall, goes to the likeliest.
    """
    probabilities = result.abnormal_probabilities[record]
    target = DiscreteVariable(result.predictor.class_name, list(probabilities))
    regions = {
        name: region for name, region in zip(target.values, get_class_regions(target), strict=True) if region
    }
    cells: dict[str, list[MapCell]] = {region.condition: [] for region in regions.values()}
    covered_segments: dict[str, set[Segment]] = defaultdict(set)
    for name in sorted(regions, key=probabilities.__getitem__, reverse=True):
        region = regions[name]
        covered = covered_segments[region.condition]
        if segments := tuple(segment for segment in region.segments if segment not in covered):
            cells[region.condition].append(MapCell(name, segments, probabilities[name]))
            covered.update(segments)
    return cells
