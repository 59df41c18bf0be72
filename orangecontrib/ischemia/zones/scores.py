"""Scores by zone, and of each stage: detection and location."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, Domain, StringVariable, Table

from ..anatomy.zone_regions import get_class_regions
from ..metrics.intervals import Estimate, estimate_proportion
from ..validation.contrast import make_contrast
from .predictions import Predictions


@dataclass(frozen=True)
class StageScore:
    """A proportion of correct cases: ``hits`` out of ``cases``."""

    stage: str
    name: str
    hits: int
    cases: int
    estimate: Estimate

    @property
    def value(self) -> float:
        return self.estimate.value

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, allowing for several rows of one patient; NaN with too few patients."""
        return self.estimate.low, self.estimate.high


class _ScoreDefinition(NamedTuple):
    """The two masks are indexed by true class and predicted class."""

    stage: str
    name: str
    is_correct: np.ndarray
    is_counted: np.ndarray


class ZoneScores:
    """The scores of the cases whose true and predicted classes are both known.

    Attributes
    ----------
    confusion : ndarray
        Counts of cases, by true class (rows) and predicted class (columns).
    regions : list of Region or None
        Each class's region of the left ventricle.
    unpredicted_count : int
        The number of labelled cases for which the model gave no prediction.
    """

    def __init__(self, predictions: Predictions) -> None:
        self.target = predictions.target
        self.regions = get_class_regions(self.target)
        is_labelled = ~np.isnan(predictions.actual)
        is_scored = is_labelled & ~np.isnan(predictions.predicted)
        self.unpredicted_count = int(np.sum(is_labelled & ~is_scored))
        self._class_pairs = (
            predictions.actual[is_scored].astype(int),
            predictions.predicted[is_scored].astype(int),
        )
        self._groups = predictions.groups[is_scored]
        self._unmodelled_classes = predictions.unmodelled_classes
        self._variance_inflation = predictions.variance_inflation
        class_count = len(self.regions)
        self.confusion = np.zeros((class_count, class_count), dtype=int)
        np.add.at(self.confusion, self._class_pairs, 1)

    @property
    def true_counts(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def predicted_counts(self) -> np.ndarray:
        return self.confusion.sum(axis=0)

    @property
    def recall(self) -> np.ndarray:
        """The fraction of each class's cases that were predicted correctly; NaN if it has none.

        It is also NaN for a class that the model cannot predict.
        """
        recall = self.confusion.diagonal() / np.where(self.true_counts, self.true_counts, np.nan)
        recall[list(self._unmodelled_classes)] = np.nan
        return recall

    @property
    def precision(self) -> np.ndarray:
        """The fraction of each class's predictions that were correct; NaN if it was never predicted."""
        return self.confusion.diagonal() / np.where(self.predicted_counts, self.predicted_counts, np.nan)

    def describe_class(self, index: int) -> str:
        """Return one class's counts in words, or an empty string if no case is labelled."""
        if not self.confusion.any():
            return ""
        correct_count = self.confusion[index, index]
        return (
            f"{correct_count} of its {self.true_counts[index]} cases detected; "
            f"{correct_count} of {self.predicted_counts[index]} predictions correct"
        )

    def stages(self) -> list[StageScore]:
        """Return the scores of each stage that has cases.

        Location is scored on the ischemic cases that were detected, since the others were given no zone.
        """
        class_count = len(self.regions)
        classes = list(range(class_count))
        contrast = make_contrast(self.target, classes, None)
        is_positive = np.isin(classes, (contrast.is_evident and contrast.positive_classes) or classes)
        has_negative_class = not is_positive.all()
        is_modelled = ~np.isin(classes, self._unmodelled_classes)[:, None]
        all_pairs = np.ones((class_count, class_count), dtype=bool)
        exact = np.eye(class_count, dtype=bool)
        truly_positive = all_pairs & is_positive[:, None]
        detected = truly_positive & is_positive

        definitions = []
        if has_negative_class:
            definitions += [
                _ScoreDefinition("Detection", "Sensitivity", detected, truly_positive),
                _ScoreDefinition("Detection", "Specificity", all_pairs & ~is_positive, ~truly_positive),
            ]
        if is_positive.sum() > 1:
            stage = "Location, of detected cases" if has_negative_class else "Location"
            criteria = {"Exact": exact} | self._get_lenient_criteria()
            definitions += [
                _ScoreDefinition(stage, name, mask, detected & is_modelled) for name, mask in criteria.items()
            ]
            if has_negative_class:
                definitions += [
                    _ScoreDefinition(
                        "Both stages", "Detected and exact", exact, truly_positive & is_modelled
                    ),
                    _ScoreDefinition("Both stages", "Accuracy, all cases", exact, all_pairs & is_modelled),
                ]
        return [
            self._compute_score(definition)
            for definition in definitions
            if definition.is_counted[self._class_pairs].any()
        ]

    def _compute_score(self, definition: _ScoreDefinition) -> StageScore:
        is_counted = definition.is_counted[self._class_pairs]
        is_correct = definition.is_correct[self._class_pairs][is_counted]
        estimate = estimate_proportion(is_correct, self._groups[is_counted], self._variance_inflation)
        return StageScore(definition.stage, definition.name, int(is_correct.sum()), len(is_correct), estimate)

    def _get_lenient_criteria(self) -> dict[str, np.ndarray]:
        """Return, for each criterion of approximate location, the pairs of classes that satisfy it.

        A criterion is omitted if no confusion among the occurring regions could fail it. For example, each of
        the three arteries' territories is adjacent to both others.
        """
        regions = {index: region for index, region in enumerate(self.regions) if region}
        is_adjacent = np.eye(len(self.regions), dtype=bool)
        has_same_artery = is_adjacent.copy()
        for true_index, true_region in regions.items():
            for predicted_index, predicted_region in regions.items():
                is_adjacent[true_index, predicted_index] = true_region.is_adjacent_to(predicted_region)
                has_same_artery[true_index, predicted_index] = (
                    true_region.arteries == predicted_region.arteries
                )
        criteria = {"Exact or neighbouring": is_adjacent}
        # A wall can lie in the territories of two arteries, so this applies only to single segments.
        if all(len(region.segments) == 1 for region in regions.values()):
            criteria["Same artery"] = has_same_artery
        occurring = [index for index in regions if self.true_counts[index] or self.predicted_counts[index]]
        return {name: mask for name, mask in criteria.items() if not mask[np.ix_(occurring, occurring)].all()}

    def to_table(self) -> Table:
        """Return a row for each class, with its counts, recall and precision."""
        columns = {
            ContinuousVariable("Cases", number_of_decimals=0): self.true_counts,
            ContinuousVariable("Predicted", number_of_decimals=0): self.predicted_counts,
            ContinuousVariable("Correct", number_of_decimals=0): self.confusion.diagonal(),
            ContinuousVariable("Recall", number_of_decimals=3): self.recall,
            ContinuousVariable("Precision", number_of_decimals=3): self.precision,
        }
        arteries = ["/".join(region.arteries) if region else "" for region in self.regions]
        domain = Domain(list(columns), None, [StringVariable("Zone"), StringVariable("Artery")])
        metas = np.array([self.target.values, arteries], dtype=object).T
        table = Table.from_numpy(domain, np.column_stack(list(columns.values())), metas=metas)
        table.name = "Zone scores"
        return table
