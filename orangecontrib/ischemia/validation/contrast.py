"""Which classes count as positive, and how headings name them."""

from dataclasses import dataclass

from Orange.data import DiscreteVariable

from ..ecg.diagnoses import OTHER_DIAGNOSIS
from ..errors import InputError
from ..io.names import format_list, normalize_name
from ..metrics.diagnostic_accuracy import METRIC_LABELS, MULTICLASS_METRICS
from ..study.negative_class import find_negative_index, find_positive_index

_MAX_LISTED_CLASSES = 2
_MAX_CODE_LENGTH = 3  # a class name this short, such as 1 or yes, is meaningless without its column's name


@dataclass(frozen=True)
class Contrast:
    """The division of a target's classes into positive and negative ones.

    Attributes
    ----------
    target : DiscreteVariable
    classes : list of int
        The indices of the classes that have rows.
    positive_classes : list of int or None
        None if each class is positive in turn, and the metrics are averaged.
    is_evident : bool
        Whether the class names alone tell a reader which classes are positive.
    """

    target: DiscreteVariable
    classes: list[int]
    positive_classes: list[int] | None
    is_evident: bool

    @property
    def negative_classes(self) -> list[int]:
        return [label for label in self.classes if label not in (self.positive_classes or ())]

    @property
    def positive_name(self) -> str:
        """Such as ``infarction`` or ``outcome 1``."""
        if self.positive_classes is None:
            return "each class in turn"
        if len(self.positive_classes) > _MAX_LISTED_CLASSES:
            return "all other classes"
        name = " or ".join(self.target.values[label] for label in self.positive_classes)
        is_code = len(name) <= _MAX_CODE_LENGTH or name.casefold() in ("true", "false")
        return f"{self.target.name} {name}" if is_code else name

    def describe(self) -> str:
        """Return a phrase such as ``all other classes against normal``."""
        if self.positive_classes is None:
            return "each class against the rest, averaged"
        negative_names = [self.target.values[label] for label in self.negative_classes]
        is_listed = len(negative_names) == 1 or (
            self.is_evident and len(negative_names) <= _MAX_LISTED_CLASSES
        )
        return f"{self.positive_name} against {' or '.join(negative_names) if is_listed else 'the rest'}"

    def format_metric(self, metric: str) -> str:
        """Return the heading of ``metric``, which names the positive class unless that is evident."""
        label = METRIC_LABELS[metric]
        if self.is_evident or self.positive_classes is None or metric in MULTICLASS_METRICS:
            return label
        return f"{label} (positive: {self.positive_name})"


def make_contrast(target: DiscreteVariable, classes: list[int], positive: str | None) -> Contrast:
    """Take the class called ``positive`` as positive or, if that is None, infer it from the class names."""
    names = [target.values[label] for label in classes]
    evident_classes = _infer_positive_classes(target, classes)
    if positive is not None:
        positive_classes: list[int] | None = [classes[_find_class_index(target.name, names, positive)]]
    else:
        positive_classes = evident_classes or (classes[1:] if len(classes) == 2 else None)
    is_evident = evident_classes is not None and positive_classes == evident_classes
    return Contrast(target, classes, positive_classes, is_evident)


def _infer_positive_classes(target: DiscreteVariable, classes: list[int]) -> list[int] | None:
    """Return the classes whose names show them to be the condition, or None if the names do not tell."""
    candidates = [label for label in classes if target.values[label] != OTHER_DIAGNOSIS]
    observed_target = DiscreteVariable(target.name, [target.values[label] for label in candidates])
    if (negative_index := find_negative_index(observed_target)) is not None:
        # Beside only a healthy class, the other diagnoses are themselves the condition.
        negative_class = candidates[negative_index]
        positives = [label for label in candidates if label != negative_class]
        return positives or [label for label in classes if label != negative_class]
    if len(candidates) == 2 and (positive_index := find_positive_index(observed_target)) is not None:
        return [candidates[positive_index]]
    return candidates if len(candidates) < len(classes) else None


def _find_class_index(target_name: str, names: list[str], positive: str) -> int:
    if positive in names:
        return names.index(positive)
    normalized_names = [normalize_name(name) for name in names]
    if normalize_name(str(positive)) not in normalized_names:
        raise InputError(
            f"positive must be a class of {target_name} that has rows ({format_list(names)}), not "
            f"{positive!r}."
        )
    return normalized_names.index(normalize_name(str(positive)))
