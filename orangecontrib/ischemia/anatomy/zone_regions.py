"""The regions of a target's classes, and their division among bullseyes."""

import re

from Orange.data import DiscreteVariable

from .regions import Region, parse_region


def get_class_regions(target: DiscreteVariable) -> list[Region | None]:
    """Return each class's region. A bare number is a segment only if the target is named for zones."""
    accepts_numbers = re.search("zone|segment|aha", target.name, re.IGNORECASE) is not None
    return [
        parse_region(value) if accepts_numbers or re.search("[a-zA-Z+]", value) else None
        for value in target.values
    ]


def split_into_layers(regions: list[Region | None]) -> list[list[int]]:
    """Group the indices of ``regions`` so that no two in a layer overlap. Each layer gets one bullseye.

    If several layers are needed, the regions in each have the same condition.
    """
    regions_by_index = {index: region for index, region in enumerate(regions) if region}
    segments = [segment for region in regions_by_index.values() for segment in region.segments]
    if len(segments) == len(set(segments)):
        return [list(regions_by_index)] if regions_by_index else []

    def can_share_layer(first: Region, second: Region) -> bool:
        return first.condition == second.condition and set(first.segments).isdisjoint(second.segments)

    layers: list[list[int]] = []
    for index, region in regions_by_index.items():
        for layer in layers:
            if all(can_share_layer(region, regions_by_index[member]) for member in layer):
                layer.append(index)
                break
        else:
            layers.append([index])
    return layers
