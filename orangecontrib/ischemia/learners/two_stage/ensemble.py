"""A log-linear ensemble: P = softmax(sum over members of weight * score + intercept).

The non-negative weights are fitted to out-of-fold scores, which both selects the members and calibrates them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from ...migrations.fields import MigratesFields
from ...model_selection.sampling import subsample_stratified
from ...model_selection.splits import make_folds
from ...parallel.executor import Workers, get_default_n_jobs
from ...parallel.progress import ProgressCallback
from .base_estimators import SUBSPACE_FAMILY, BaseClassifier, TrainingSet

_FOLD_COUNT = 4
_MAX_OUT_OF_FOLD_ROWS = 3000  # The weights are fitted to a sample. The final members are fitted to all rows.
_MIN_WEIGHT_FRACTION = 0.1  # A member with less of the total weight is dropped.
_MIN_LOG_PROBABILITY = -20.0
# Shrinks the weights towards equality and the intercepts towards the log priors, which matters with few rows.
_L2_PENALTY = 3.0


@dataclass(frozen=True)
class Ensemble(MigratesFields):
    """Fitted members with their weights.

    Attributes
    ----------
    members : list of BaseClassifier
    weights : ndarray of shape (n_members,)
    intercepts, class_priors : ndarray of shape (n_classes,)
    y : ndarray of shape (n_rows,)
        The classes of the training rows.
    out_of_fold_probabilities : ndarray of shape (n_rows, n_classes)
        NaN for a training row that was not scored out of fold.
    """

    members: list[BaseClassifier]
    weights: np.ndarray
    intercepts: np.ndarray
    class_priors: np.ndarray
    y: np.ndarray
    out_of_fold_probabilities: np.ndarray

    @classmethod
    def fit(
        cls,
        classifier_types: Sequence[type[BaseClassifier]],
        training: TrainingSet,
        groups: np.ndarray | None,
        reference_groups: np.ndarray | None,
        progress: ProgressCallback,
    ) -> Self:
        """Cross-validate ``classifier_types``, fit their weights, and refit those that are kept.

        ``groups`` and ``reference_groups`` are the codes, in one numbering, of the rows of ``training.X`` and
        of ``training.X_reference`` that must stay on one side of each split.
        """
        folds = _make_fold_sets(classifier_types, training, groups, reference_groups)
        max_task_count = len(classifier_types) * (_FOLD_COUNT + 1)
        finished_tasks: list[Callable] = []

        def run_task(function: Callable[..., Any], *args: Any) -> Any:
            result = function(*args)
            finished_tasks.append(function)
            return result

        def report_progress() -> None:
            progress(len(finished_tasks) / max_task_count)

        scores = np.full((len(classifier_types), len(training.y), training.class_count), np.nan)

        def score_fold(index: int, fold: _FoldSet) -> None:
            member = classifier_types[index](fold.training)
            scores[index, fold.test_rows] = _MIN_LOG_PROBABILITY  # for the classes that the fold lacks
            test_scores = _compute_log_probabilities(member, training.X[fold.test_rows])
            scores[index][np.ix_(fold.test_rows, fold.classes)] = test_scores

        # Threads suffice, because the members release the GIL while they fit.
        with Workers(get_default_n_jobs(), poll=report_progress) as workers:
            tasks = [(score_fold, index, fold) for fold in folds for index in range(len(classifier_types))]
            workers.map_in_threads(run_task, tasks)
            weights, _ = _fit_weights(scores, training)
            kept = np.flatnonzero(weights >= _MIN_WEIGHT_FRACTION * weights.sum()).tolist()
            weights, intercepts = _fit_weights(scores[kept], training)
            members = workers.map_in_threads(
                run_task, [(classifier_types[index], training) for index in kept]
            )
        probabilities = softmax(np.tensordot(weights, scores[kept], 1) + intercepts, axis=1)
        return cls(members, weights, intercepts, training.class_priors, training.y, probabilities)

    @property
    def is_scored(self) -> np.ndarray:
        """Which training rows have out-of-fold probabilities."""
        return ~np.isnan(self.out_of_fold_probabilities[:, 0])

    def predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        scores = [_compute_log_probabilities(member, X) for member in self.members]
        return softmax(np.tensordot(self.weights, scores, 1) + self.intercepts, axis=1)

    def compute_family_weights(self) -> dict[str, float]:
        """Return each model family's fraction of the total weight, in descending order."""
        weights = self.weights + 1e-12  # All weights may be zero.
        fractions: dict[str, float] = {}
        for member, fraction in zip(self.members, weights / weights.sum(), strict=True):
            fractions[member.family] = fractions.get(member.family, 0) + float(fraction)
        return dict(sorted(fractions.items(), key=lambda item: -item[1]))


@dataclass(frozen=True)
class _FoldSet:
    training: TrainingSet
    classes: np.ndarray  # The original index of each class in ``training``.
    test_rows: np.ndarray


def _make_fold_sets(
    classifier_types: Sequence[type[BaseClassifier]],
    training: TrainingSet,
    groups: np.ndarray | None,
    reference_groups: np.ndarray | None,
) -> list[_FoldSet]:
    """Return the folds in which every classifier can be fitted and has rows of a known class to score."""
    rows = subsample_stratified(training.y, _MAX_OUT_OF_FOLD_ROWS, training.seed)
    if groups is not None and not np.ptp(groups[rows]):
        groups = None  # A single patient can only be split by rows.
    strata = training.y * (training.subclasses.max() + 1) + training.subclasses
    splits = make_folds(strata[rows], None if groups is None else groups[rows], _FOLD_COUNT, training.seed)
    needs_healthy_rows = any(classifier.family == SUBSPACE_FAMILY for classifier in classifier_types)

    folds = []
    for train, test in splits:
        train_rows = rows[train]
        test_rows = rows[test]
        fold_training = training.select_rows(train_rows)
        if training.X_reference is not None and groups is not None and reference_groups is not None:
            is_test_patient = np.isin(reference_groups, groups[test_rows])
            fold_training = replace(fold_training, X_reference=training.X_reference[~is_test_patient])
        classes = np.unique(training.y[train_rows])
        test_rows = test_rows[np.isin(training.y[test_rows], classes)]
        if len(classes) > 1 and len(test_rows) and (len(fold_training.X_healthy) or not needs_healthy_rows):
            folds.append(_FoldSet(fold_training, classes, test_rows))
    return folds


def _compute_log_probabilities(member: BaseClassifier, X: np.ndarray) -> np.ndarray:
    return np.maximum(log_softmax(member.compute_scores(X), axis=1), _MIN_LOG_PROBABILITY)


def _fit_weights(scores: np.ndarray, training: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """Return the member weights and the class intercepts that minimize the penalized log loss.

    ``scores`` has the shape (n_members, n_rows, n_classes), with NaN in the rows that were not scored.
    """
    is_scored = ~np.isnan(scores).any(axis=(0, 2))
    scores = scores[:, is_scored]
    member_count, _, class_count = scores.shape
    y_one_hot = np.eye(class_count)[training.y[is_scored]]
    sample_weight = training.sample_weight[is_scored] / training.sample_weight.mean()
    # The parameter vector is the weights followed by the intercepts.
    prior_mean = np.r_[np.full(member_count, 1 / member_count), np.log(training.class_priors)]
    prior_precision = _L2_PENALTY * np.repeat([member_count, class_count - 1], [member_count, class_count])

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(parameters[:member_count], scores, 1) + parameters[member_count:]
        log_probabilities = log_softmax(logits, axis=1)
        deviations = parameters - prior_mean
        loss = prior_precision @ deviations**2 / 2 - sample_weight @ (log_probabilities * y_one_hot).sum(
            axis=1
        )
        residuals = sample_weight[:, None] * (np.exp(log_probabilities) - y_one_hot)
        gradient = np.r_[np.tensordot(scores, residuals, 2), residuals.sum(axis=0)]
        return loss, gradient + prior_precision * deviations

    bounds = [(0, None)] * member_count + [(None, None)] * class_count
    result = minimize(
        compute_loss_and_gradient,
        prior_mean,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-7},
    )
    return result.x[:member_count], result.x[member_count:]
