"""The two questions that one set of electrodes must answer: detection and location."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from Orange.data import Table

from ...errors import InputError
from ...metrics.intervals import MIN_PATIENT_COUNT
from ...metrics.jackknife import JackknifeStatistic, average_statistics, jackknife_auc, jackknife_mean
from ...study.negative_class import find_negative_index

DETECTION = "auc"  # The negative class against all others.
LOCATION = "balanced_accuracy"  # Among the positive classes, on the rows that have one of them.


class Predictions(NamedTuple):
    """A model's answers for some rows. Those of a question that the task does not have are ignored."""

    detection_scores: np.ndarray  # Greater means more likely positive.
    locations: np.ndarray  # The index of the predicted positive class.


@dataclass(frozen=True, eq=False)
class DiagnosticTask:
    """The labels of some rows.

    Attributes
    ----------
    y : ndarray of int
        Each row's index into ``class_names``.
    class_names : tuple of str
        The classes that occur in the whole table. The negative class, if there is one, is first.
    has_negative : bool
    patients : ndarray of int
        Equal for the rows that must stay in one fold.
    """

    y: np.ndarray
    class_names: tuple[str, ...]
    has_negative: bool
    patients: np.ndarray

    @classmethod
    def from_table(cls, table: Table, patients: np.ndarray) -> DiagnosticTask:
        """Create the task of a table whose rows all have a class."""
        target = table.domain.class_var
        negative_index = find_negative_index(target)
        present = sorted(np.unique(table.Y).astype(int).tolist(), key=lambda index: index != negative_index)
        if len(present) < 2:
            raise InputError(f"Every row has the same {target.name}. Provide rows of at least two classes.")
        codes = np.zeros(len(target.values), dtype=int)
        codes[present] = np.arange(len(present))
        # The AUC of two classes is the same whichever of them is called negative.
        has_negative = present[0] == negative_index or len(present) == 2
        names = tuple(target.values[index] for index in present)
        task = cls(codes[table.Y.astype(int)], names, has_negative, patients)
        task._check_patient_counts()
        return task

    @cached_property
    def is_positive(self) -> np.ndarray:
        return self.y >= self.first_positive

    @property
    def first_positive(self) -> int:
        """The index of the first positive class."""
        return int(self.has_negative)

    @property
    def chance_levels(self) -> dict[str, float]:
        """The expected score of guessing, for each measure that the task has."""
        levels = {DETECTION: 0.5} if self.has_negative else {}
        location_count = len(self.class_names) - self.first_positive
        return levels | ({LOCATION: 1 / location_count} if location_count > 1 else {})

    @property
    def measures(self) -> list[str]:
        return list(self.chance_levels)

    @property
    def class_priors(self) -> np.ndarray:
        """Priors under which the negative class is as likely as all others, and those are equally likely."""
        priors = np.isin(np.arange(len(self.class_names)), self.y).astype(float)
        priors[self.first_positive :] /= max(priors[self.first_positive :].sum(), 1)
        return priors / priors.sum()

    def get_label(self, measure: str) -> str:
        """Return a measure's name for the user."""
        if len(self.measures) == 1:
            return "AUC" if measure == DETECTION else "Balanced accuracy"
        return "Detection AUC" if measure == DETECTION else "Location accuracy"

    def take(self, rows: np.ndarray) -> DiagnosticTask:
        return replace(self, y=self.y[rows], patients=self.patients[rows])

    def compute_losses(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the sum of the class-balanced Brier scores of detection and location, for each candidate.

        ``probabilities`` has the shape (classes, rows, candidates). Each Brier score is divided by that of
        guessing, so that the two questions count equally.
        """
        losses = np.zeros(probabilities.shape[-1])
        if DETECTION in self.measures:
            errors = probabilities[0] - ~self.is_positive[:, np.newaxis]
            losses += _compute_balanced_weights(self.is_positive.astype(int)) @ errors**2 / 0.25
        if LOCATION in self.measures and self.is_positive.any():
            y = self.y[self.is_positive] - self.first_positive
            joint = probabilities[self.first_positive :, self.is_positive]
            conditional = joint / joint.sum(axis=0)
            brier_scores = np.einsum("krc,krc->rc", conditional, conditional) + 1
            brier_scores -= 2 * conditional[y, np.arange(len(y))]
            losses += _compute_balanced_weights(y) @ brier_scores / (1 - self.chance_levels[LOCATION])
        return losses

    def convert_probabilities(self, probabilities: np.ndarray) -> Predictions:
        """Return the predictions for probabilities of shape (classes, rows) under `class_priors`."""
        positive = probabilities[self.first_positive :]
        log_odds = np.log(positive.sum(axis=0)) - np.log(probabilities[0])
        return Predictions(log_odds, self.first_positive + positive.argmax(axis=0))

    def compute_statistics(
        self, predictions: Predictions, folds: np.ndarray | None = None
    ) -> dict[str, JackknifeStatistic]:
        """Return each measure of out-of-fold ``predictions``, with each patient's influence on it."""
        statistics = {}
        if DETECTION in self.measures:
            statistics[DETECTION] = jackknife_auc(
                self.is_positive, predictions.detection_scores, self.patients, folds
            )
        if LOCATION in self.measures:
            is_correct = predictions.locations == self.y
            labels = np.unique(self.y[self.is_positive])
            recalls = [jackknife_mean(is_correct, self.patients, self.y == label) for label in labels]
            statistics[LOCATION] = average_statistics(recalls)
        return statistics

    def _check_patient_counts(self) -> None:
        masks = {"in all": self.is_positive}
        if self.has_negative:
            negative_name = self.class_names[0]
            masks = {f"with {negative_name!r}": ~self.is_positive, "with another class": self.is_positive}
        for description, mask in masks.items():
            if (count := len(np.unique(self.patients[mask]))) < MIN_PATIENT_COUNT:
                raise InputError(
                    f"Nested cross-validation needs at least {MIN_PATIENT_COUNT} patients {description}, "
                    f"and the data has {count}. Add patients, or check the patient column."
                )


def _compute_balanced_weights(y: np.ndarray) -> np.ndarray:
    weights = 1 / np.bincount(y)[y]
    return (weights / weights.sum()).astype(np.float32)
