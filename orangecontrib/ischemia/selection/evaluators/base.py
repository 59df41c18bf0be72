"""The interface between the search and the code that fits and scores its candidates."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ...metrics.scores import ERROR_METRICS, METRICS, compute_row_weights
from ...parallel.remote_tasks import CachedOnWorker
from ..options import Options
from ..pipeline_decomposition import DecomposedLearner

MAX_ABSOLUTE_VALUE = 1e12  # sums of squares of larger values could overflow float32


@dataclass(frozen=True)
class Fold:
    """One train-test split, after per-column preprocessing.

    Attributes
    ----------
    X, y, X_test, y_test : ndarray
        The training and test rows. For classification, the targets are indices into ``labels``.
    feature_indices : ndarray
        The feature of each column. A one-hot encoded feature has several columns.
    labels : ndarray or None
        The class labels as the learner expects them, or None for regression.
    train_weights, test_weights : ndarray, optional
        The user's row weights.
    score_weights : ndarray, optional
        Each test row's weight in the surrogate loss. By default, its weight in the reported metric.
    fit_parameters : mapping
        Keyword arguments for the learner's ``fit``.
    """

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    feature_indices: np.ndarray
    labels: Any
    train_weights: np.ndarray | None = None
    test_weights: np.ndarray | None = None
    score_weights: np.ndarray | None = None
    fit_parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_regression(self) -> bool:
        return self.labels is None

    @cached_property
    def train_classes(self) -> np.ndarray:
        """The sorted indices of the classes that have training rows."""
        return np.unique(self.y)

    def is_finite(self) -> bool:
        """Return whether there are columns, and no value is missing or beyond ``MAX_ABSOLUTE_VALUE``."""
        return all(
            X.size and -MAX_ABSOLUTE_VALUE < X.min() <= X.max() < MAX_ABSOLUTE_VALUE
            for X in (self.X, self.X_test)
        )

    def get_train_weights(self) -> np.ndarray:
        """Return ``train_weights`` as floats, or ones if there are none."""
        return np.ones(len(self.y)) if self.train_weights is None else np.asarray(self.train_weights, float)

    def make_class_indicators(self) -> np.ndarray:
        """Return the one-hot training targets as (outputs, rows).

        Two classes have one output, which indicates the second class. More classes have one output each.
        """
        classes = self.train_classes[1:] if len(self.train_classes) == 2 else self.train_classes
        return (classes[:, None] == self.y).astype(float)


@dataclass
class EvaluationResult:
    """The results of several subsets on one fold. Each array has one element per subset.

    Attributes
    ----------
    objective : ndarray
        The value that the search maximizes; NaN where the fit failed.
    score : ndarray
        The metric that the search reports; NaN where the fit failed.
    failures : list of str
        The error messages of the failed fits.
    upper_bound : ndarray
        The highest objective that ``Evaluator.confirm`` could return. By default, ``objective``.
    needs_exact_refit : ndarray of bool
        Whether ``Evaluator.confirm`` could differ by more than rounding error. By default, all False.
    """

    objective: np.ndarray
    score: np.ndarray
    failures: list[str] = field(default_factory=list)
    upper_bound: Any = None
    needs_exact_refit: Any = None

    def __post_init__(self) -> None:
        if self.upper_bound is None:
            self.upper_bound = self.objective
        if self.needs_exact_refit is None:
            self.needs_exact_refit = np.zeros(len(self.objective), bool)

    def mark_failed(self, failed: Any) -> EvaluationResult:
        """Return the result with NaN for the subsets where the boolean array ``failed`` is True."""
        if not np.any(failed):
            return self
        objective, score, upper_bound = np.where(
            failed, np.nan, [self.objective, self.score, self.upper_bound]
        )
        return EvaluationResult(objective, score, self.failures, upper_bound, self.needs_exact_refit)


def concatenate_results(results: Sequence[EvaluationResult]) -> EvaluationResult:
    if len(results) == 1:
        return results[0]
    return EvaluationResult(
        objective=np.concatenate([result.objective for result in results]),
        score=np.concatenate([result.score for result in results]),
        failures=[message for result in results for message in result.failures],
        upper_bound=np.concatenate([result.upper_bound for result in results]),
        needs_exact_refit=np.concatenate([result.needs_exact_refit for result in results]),
    )


class Evaluator(CachedOnWorker, ABC):
    """Scores feature subsets on one fold.

    In all methods, ``subsets`` is a boolean array of shape (candidates, features). ``base`` is a subset
    close to the candidates, such as the current subset of an elimination, whose solution they can reuse.
    A candidate's result may depend on ``base``, but not on how a round is divided into batches.

    Attributes
    ----------
    releases_gil : bool
        Whether it can run in threads instead of processes.
    is_cheap : bool
        Whether each subset near the base takes about a millisecond, so that all can be tried.
    has_fast_confirmation : bool
        Whether ``confirm`` runs compiled code instead of the learner.
    supports_weights : bool
        Whether it takes the training rows' weights into account.
    batch_size : int
        The maximum number of refits in one task, or 0 if a round must not be divided.
    """

    releases_gil = False
    is_cheap = False
    has_fast_confirmation = False
    supports_weights = False
    batch_size = 1

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        self.fold = fold
        self.learner = learner
        self.options = options
        if fold.score_weights is None:
            self.score_weights = compute_row_weights(options.reported_metric, fold.y_test)
        else:
            self.score_weights = fold.score_weights

    @classmethod
    @abstractmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        """Return whether this evaluator can replace ``learner``, with its parameters, on ``fold``."""

    @abstractmethod
    def refit(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        """Fit and score a model on each subset."""

    def estimate(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        """Approximate ``refit`` for subsets of ``base``. The result for ``base`` itself is exact."""
        return self.refit(base, subsets)

    def confirm(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        """Like ``refit``, but each ``upper_bound`` equals its objective."""
        return self.refit(base, subsets)

    @property
    def _needs_class_scores(self) -> bool:
        """Whether the objective or the metric needs more than the predicted classes."""
        return self.options.smooth or self.options.reported_metric == "roc_auc"

    def _score_predictions(
        self, predictions: np.ndarray, losses: np.ndarray, class_scores: Any = None
    ) -> EvaluationResult:
        """Score predictions and surrogate losses (subsets, rows), and class scores (subsets, rows, classes).

        For regression, the surrogate loss is the squared error.
        """
        y_test = self.fold.y_test
        metric = self.options.reported_metric
        if not self.options.smooth:
            score = METRICS[metric](y_test, predictions, class_scores, self.fold.test_weights)
            return EvaluationResult(-score if metric in ERROR_METRICS else score, score)
        loss = (losses * self.score_weights).sum(axis=-1)
        # score_weights pools these two metrics over the folds, since a fold may lack a class or hardly vary.
        if metric == "r2":
            score = 1 - loss
        elif metric == "balanced_accuracy":
            score = ((predictions == y_test) * self.score_weights).sum(axis=-1)
        else:
            score = METRICS[metric](y_test, predictions, class_scores, self.fold.test_weights)
        return EvaluationResult(-loss, score)

    def _score_probabilities(self, probabilities: np.ndarray) -> EvaluationResult:
        """Score probabilities (subsets, rows, classes) of a model that predicts its most probable class."""
        losses = compute_brier_losses(probabilities, self.fold.y_test)
        return self._score_predictions(probabilities.argmax(axis=-1), losses, probabilities)

    def _score_regression(self, predictions: np.ndarray) -> EvaluationResult:
        return self._score_predictions(predictions, (predictions - self.fold.y_test) ** 2)


class ProbabilityEvaluator(Evaluator):
    """An evaluator that computes the learner's class probabilities for many subsets at once."""

    releases_gil = True
    is_cheap = True
    batch_size = 128

    @abstractmethod
    def _predict_probabilities(self, base: np.ndarray, subsets: np.ndarray, exact: bool) -> np.ndarray:
        """Return (subsets, test rows, classes). Here the masks have one element per column."""

    def refit(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        return self._evaluate(base, subsets, exact=True)

    def estimate(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        return self._evaluate(base, subsets, exact=False)

    def _evaluate(self, base: np.ndarray, subsets: np.ndarray, exact: bool) -> EvaluationResult:
        column_masks = np.ascontiguousarray(subsets[:, self.fold.feature_indices])
        with np.errstate(all="ignore"):
            probabilities = self._predict_probabilities(base[self.fold.feature_indices], column_masks, exact)
        failed = ~column_masks.any(axis=1) | np.isnan(probabilities).any(axis=(1, 2))
        return self._score_probabilities(probabilities).mark_failed(failed)


def compute_brier_losses(probabilities: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """Return each row's Brier score, for ``probabilities`` of shape (..., rows, classes)."""
    by_class = np.ascontiguousarray(probabilities.swapaxes(-1, -2))  # NumPy is slow along a short last axis
    errors = by_class - (y_true == np.arange(probabilities.shape[-1])[:, None])
    return np.einsum("...cr,...cr->...r", errors, errors)


def compute_hinge_losses(decisions: np.ndarray, y_true: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each row's one-vs-rest squared hinge loss, summed over the indices in ``classes``.

    ``decisions`` has the shape (..., rows, all classes).
    """
    is_true_class = y_true[:, None] == np.arange(decisions.shape[-1])
    margins = np.where(is_true_class, decisions, -decisions)[..., classes]
    return (np.maximum(0, 1 - margins) ** 2).sum(axis=-1)


def is_integer_at_least(value: Any, minimum: int) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= minimum)


def is_positive_number(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf
