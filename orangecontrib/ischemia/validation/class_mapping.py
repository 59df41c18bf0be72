"""Maps the classes of external test data to those of a fitted model."""

import re
from collections.abc import Mapping, Sequence

from Orange.data import DiscreteVariable

from ..anatomy.regions import Region, parse_region
from ..anatomy.zone_regions import get_class_regions
from ..ecg.diagnoses import OTHER_DIAGNOSIS
from ..errors import InputError
from ..io.names import format_list, normalize_name
from ..study.negative_class import find_negative_index, find_positive_index

EXCLUDED = ""  # a class that is mapped to this is left out
_CONDITION_PATTERNS = {
    "infarction": re.compile(r"infarct|\b(n?ste|a|o)?mi\b", re.IGNORECASE),
    "ischemia": re.compile(r"ischa?emi", re.IGNORECASE),
}
# A compound name is classified by its first wall, as PTB-XL does: inferolateral is inferior.
_WALLS_BY_PREFIX = {"antero": "anterior", "infero": "inferior", "postero": "posterior"}
_MULTIPLE_WALLS = "multiple"


def suggest_class_mapping(target: DiscreteVariable, model_target: DiscreteVariable) -> dict[str, str | None]:
    """Match each class of ``target`` by its name, by meaning healthy, or by its wall.

    Returns
    -------
    dict
        For each class of ``target``: a class of ``model_target``; or its own name, if it is the model's
        condition at a site that the model has no class for; or None, if the user must decide.
    """
    model_classes = {normalize_name(name): name for name in (OTHER_DIAGNOSIS, *model_target.values)}
    negative_index = find_negative_index(target)
    model_negative_index = find_negative_index(model_target)
    model_positives = {
        name: region
        for index, (name, region) in enumerate(
            zip(model_target.values, get_class_regions(model_target), strict=True)
        )
        if index != model_negative_index and name != OTHER_DIAGNOSIS
    }
    mapping: dict[str, str | None] = {}
    for index, (name, region) in enumerate(zip(target.values, get_class_regions(target), strict=True)):
        if normalize_name(name) in model_classes:
            mapping[name] = model_classes[normalize_name(name)]
        elif model_negative_index is None and index == negative_index:
            mapping[name] = None
        elif model_negative_index is not None and index == negative_index:
            mapping[name] = model_target.values[model_negative_index]
        elif (
            region
            or _find_condition(name)
            or (len(target.values) == 2 and index == find_positive_index(target))
        ):
            mapping[name] = _match_positive_class(name, region, model_positives)
        else:
            mapping[name] = None
    return mapping


def resolve_class_mapping(
    target: DiscreteVariable,
    observed_names: Sequence[str],
    model_target: DiscreteVariable,
    class_mapping: Mapping[str, str] | None,
) -> dict[str, str]:
    """Map the classes ``observed_names`` of ``target``, giving precedence to ``class_mapping``."""
    class_mapping = class_mapping or {}
    suggestions = suggest_class_mapping(target, model_target)
    choices = format_list([repr(name) for name in dict.fromkeys([*model_target.values, OTHER_DIAGNOSIS])], 20)
    mapping = {name: class_mapping.get(name, suggestions[name]) for name in observed_names}
    for name, model_class in mapping.items():
        if model_class not in (*model_target.values, OTHER_DIAGNOSIS, EXCLUDED, name, None):
            raise InputError(f"class_mapping must map {name!r} to one of {choices}, not to {model_class!r}.")
    if unmatched := [repr(name) for name, model_class in mapping.items() if model_class is None]:
        raise InputError(
            f"The model has no class for {format_list(unmatched)}. Map each to one of {choices}, or to '' to "
            "leave it out: use Map Classes in Validate, class_mapping in Python, or --map in the command."
        )
    return {name: model_class for name, model_class in mapping.items() if model_class is not None}


def _find_condition(name: str) -> str | None:
    return next(
        (condition for condition, pattern in _CONDITION_PATTERNS.items() if pattern.search(name)), None
    )


def _match_positive_class(
    name: str, region: Region | None, model_positives: Mapping[str, Region | None]
) -> str | None:
    condition = _find_condition(name)
    candidates = {
        model_class: model_region
        for model_class, model_region in model_positives.items()
        if condition is None or _find_condition(model_class) in (condition, None)
    }
    located = {model_class: model_region for model_class, model_region in candidates.items() if model_region}
    if not located:
        return next(iter(candidates)) if len(candidates) == 1 else None
    if region is None:
        return name
    for model_class, model_region in located.items():
        if model_region.segments == region.segments:
            return model_class
    if " and " in region.name:
        return next(
            (model_class for model_class in candidates if _MULTIPLE_WALLS in model_class.lower()), name
        )
    return _find_best_overlap(_get_first_wall(region), located) or name


def _get_first_wall(region: Region) -> Region:
    for prefix, wall in _WALLS_BY_PREFIX.items():
        if region.name.startswith(prefix):
            return parse_region(wall) or region
    return region


def _find_best_overlap(region: Region, candidates: Mapping[str, Region]) -> str | None:
    """Return the one candidate with the greatest Jaccard index, if most of it or of ``region`` is shared."""
    segments = set(region.segments)
    similarities = {}
    for name, candidate in candidates.items():
        shared_count = len(segments.intersection(candidate.segments))
        if 2 * shared_count > min(len(segments), len(candidate.segments)):
            similarities[name] = shared_count / len(segments.union(candidate.segments))
    best_names = [
        name for name, similarity in similarities.items() if similarity == max(similarities.values())
    ]
    return best_names[0] if len(best_names) == 1 else None
