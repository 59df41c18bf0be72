"""The first stage: a model of P(ischemia), its calibration, and the choice of its threshold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from Orange.base import Learner, Model, SklModel
from Orange.data import Table
from scipy.special import expit, logit

from ...errors import InputError
from ...metrics.platt import fit_platt_scaling
from ...migrations.fields import MigratesFields
from ...model_selection.cross_prediction import predict_out_of_fold
from ...model_selection.fitting import fit_learner
from ...model_selection.leakage import find_row_groups
from ...model_selection.splits import make_folds
from ...parallel.progress import ProgressCallback
from ...selection.wrapper import WrapperLearner, WrapperModel
from ...study.tasks import select_features
from .ensemble_learner import EnsembleModel

_FOLD_COUNT = 3
_PROBABILITY_CLIP = 0.005  # Keeps the logits finite.
_MIN_CALIBRATION_SLOPE = 0.05  # With a smaller slope, the detector's probabilities are uninformative.


@dataclass(frozen=True)
class ThresholdCriterion:
    """At most one of these is set. With none, the threshold maximizes sensitivity plus specificity."""

    threshold: float | None = None
    sensitivity: float | None = None
    specificity: float | None = None

    def __post_init__(self) -> None:
        values = {name: value for name, value in asdict(self).items() if value is not None}
        if len(values) > 1:
            received = " and ".join(f"{name}={value!r}" for name, value in values.items())
            raise InputError(f"Give only one of threshold, sensitivity and specificity; got {received}.")
        for name, value in values.items():
            if not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise InputError(f"{name} must be a number from 0 to 1; got {value!r}.")


class OutOfFoldScores(NamedTuple):
    """The out-of-fold P(ischemia) of the healthy and of the ischemic training rows, in ascending order."""

    healthy: np.ndarray
    ischemic: np.ndarray
    balanced_threshold: float  # It maximizes the expected sum of sensitivity and specificity.

    @classmethod
    def from_predictions(
        cls, probabilities: np.ndarray, y_true: np.ndarray, balanced_threshold: float
    ) -> OutOfFoldScores:
        return cls(
            np.sort(probabilities[y_true == 0]),
            np.sort(probabilities[y_true == 1]),
            float(balanced_threshold),
        )

    def compute_sensitivity(self, threshold: float) -> float:
        return float(np.mean(self.ischemic >= threshold))

    def compute_specificity(self, threshold: float) -> float:
        return float(np.mean(self.healthy < threshold))


@dataclass(frozen=True)
class DetectionStage(MigratesFields):
    """A fitted detector.

    Attributes
    ----------
    model : Model
    calibration : tuple of float or None
        The slope and the intercept of Platt scaling, if the model's own probabilities are only 0 and 1.
    out_of_fold_scores : OutOfFoldScores or None
        None if they were not needed, because the threshold was fixed.
    """

    model: Model
    calibration: tuple[float, float] | None = None
    out_of_fold_scores: OutOfFoldScores | None = None

    def predict_probability(self, data: Table) -> np.ndarray:
        """Return P(ischemia) for each row."""
        if self.calibration is None:
            return _predict_probability(self.model, data)
        slope, intercept = self.calibration
        return expit(slope * _compute_decision_scores(self.model, data) + intercept)

    def find_threshold(self, criterion: ThresholdCriterion) -> float:
        if criterion.threshold is not None:
            return criterion.threshold
        scores = self.out_of_fold_scores
        if scores is None:
            raise InputError(
                "This model was fitted for a fixed threshold. Fit it again to set one otherwise."
            )
        if criterion.sensitivity is not None:
            true_positive_count = _count_required_rows(criterion.sensitivity, len(scores.ischemic))
            return float(scores.ischemic[-max(true_positive_count, 1)])
        if criterion.specificity is not None:
            true_negative_count = _count_required_rows(criterion.specificity, len(scores.healthy))
            if not true_negative_count:
                return 0.0
            return float(np.nextafter(scores.healthy[true_negative_count - 1], np.inf))
        return scores.balanced_threshold


def fit_detection_stage(
    learner: Learner, data: Table, criterion: ThresholdCriterion, seed: int, progress: ProgressCallback
) -> DetectionStage:
    """Fit ``learner`` to a table whose target is 0 for healthy and 1 for ischemic.

    For calibrated probabilities, sensitivity plus specificity is largest at a threshold equal to the
    prevalence of ischemia.
    """
    model = fit_learner(learner, data, seed, progress)
    y = data.Y
    if isinstance(model, EnsembleModel):
        return DetectionStage(model, out_of_fold_scores=_get_ensemble_scores(model, data))

    prevalence = y.mean()
    if np.isin(_predict_probability(model, data), (0, 1)).all():
        decision_scores = _cross_predict(learner, model, _compute_decision_scores, data, seed, progress)
        slope, intercept = fit_platt_scaling(decision_scores, y)
        scores = OutOfFoldScores.from_predictions(expit(slope * decision_scores + intercept), y, prevalence)
        return DetectionStage(model, (slope, intercept), scores)
    if criterion.threshold is not None:
        return DetectionStage(model)

    if isinstance(learner, WrapperLearner) and criterion == ThresholdCriterion():
        # Repeating the search in each fold would barely change the balanced threshold.
        learner = learner.learner
        data = select_features(data, model.domain.attributes)
    # The model keeps its own probabilities, so find the one that calibration would map to the prevalence.
    probabilities = _cross_predict(learner, model, _predict_probability, data, seed, progress)
    slope, intercept = fit_platt_scaling(
        logit(probabilities.clip(_PROBABILITY_CLIP, 1 - _PROBABILITY_CLIP)), y
    )
    if slope > _MIN_CALIBRATION_SLOPE:
        balanced_threshold = expit((logit(prevalence) - intercept) / slope)
    else:
        balanced_threshold = probabilities.mean()
    scores = OutOfFoldScores.from_predictions(probabilities, y, balanced_threshold)
    return DetectionStage(model, out_of_fold_scores=scores)


def _count_required_rows(rate: float, row_count: int) -> int:
    return int(np.ceil(rate * row_count - 1e-9))  # The tolerance absorbs rounding in the product.


def _get_ensemble_scores(model: EnsembleModel, data: Table) -> OutOfFoldScores:
    ensemble = model.ensemble
    prevalence = ensemble.class_priors[1]
    y_scored = ensemble.y[ensemble.is_scored]
    if len(np.unique(y_scored)) < 2:
        # There were too few patients to hold out both classes, so the training predictions must serve.
        return OutOfFoldScores.from_predictions(_predict_probability(model, data), data.Y, prevalence)
    probabilities = ensemble.out_of_fold_probabilities[ensemble.is_scored, 1]
    return OutOfFoldScores.from_predictions(probabilities, y_scored, prevalence)


def _cross_predict(
    learner: Learner,
    model: Model,
    predict: Callable[[Model, Table], np.ndarray],
    data: Table,
    seed: int,
    progress: ProgressCallback,
) -> np.ndarray:
    """Return the out-of-fold results of ``predict``.

    Rows that cannot be held out, as with a single ischemic patient, get the result for the fitted ``model``.
    """
    y = data.Y
    groups = find_row_groups(data).codes
    group_codes = np.arange(len(data)) if groups is None else groups
    fold_count = min(_FOLD_COUNT, *(len(np.unique(group_codes[label == y])) for label in (0, 1)))
    splits = make_folds(y, groups, fold_count, seed) if fold_count > 1 else []
    splits = [(train, test) for train, test in splits if np.ptp(y[train])]
    in_sample = predict(model, data)
    if not splits:
        return in_sample
    _, out_of_fold = predict_out_of_fold(
        lambda training, step: fit_learner(learner, training, seed, step),
        predict,
        data,
        splits,
        lambda _: progress(1),  # The stage's progress is complete, but the callback may still cancel.
    )
    return np.where(np.isnan(out_of_fold), in_sample, out_of_fold)


def _predict_probability(model: Model, data: Table) -> np.ndarray:
    return model(data, Model.Probs)[:, 1]


def _compute_decision_scores(model: Model, data: Table) -> np.ndarray:
    """Return scikit-learn's ``decision_function`` if the model has one, and otherwise the probability."""
    inner_model = model.model if isinstance(model, WrapperModel) else model
    if isinstance(inner_model, SklModel) and hasattr(inner_model.skl_model, "decision_function"):
        X = inner_model.data_to_model_domain(model.data_to_model_domain(data)).X
        return inner_model.skl_model.decision_function(X)
    return _predict_probability(model, data)
