"""The base class of the linear evaluators, which turns decision values into results."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..base import EvaluationResult, compute_brier_losses, compute_hinge_losses, concatenate_results
from ..refit import MAX_BATCH_CELLS, RefitEvaluator

ROUNDING_ERROR = 1e-7
# In the error bound of a regression, a loss counts as at least this fraction of the constant model's loss,
# so that perfect fits are treated as tied.
MIN_RELATIVE_LOSS = 1e-4

# Maps column masks (subsets, columns) to decision values (subsets, outputs, test rows).
DecisionFunction = Callable[[np.ndarray], np.ndarray]


class LinearEvaluator(RefitEvaluator):
    """Solves many subsets at once by updating the solution of the base.

    Two classes have one output, which is positive for the second class. More classes have one each. In the
    exhaustive search, results carry error bounds, so that near ties go to ``confirm``.
    """

    releases_gil = True
    is_cheap = True
    batch_size = 0
    outputs_logits = True  # whether the softmax of the decision values gives the class probabilities
    max_decision_error = ROUNDING_ERROR  # between the decision values of ``refit`` and ``confirm``

    @abstractmethod
    def _make_decision_function(
        self, base: np.ndarray, subsets: np.ndarray, exact: bool
    ) -> DecisionFunction | None:
        """Return a solver for these column masks, or None if they are too ill-conditioned for it."""

    def refit(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        if result := self._solve_subsets(base, subsets, exact=True):
            return result
        # A subset can be well-conditioned even if the base is not.
        return concatenate_results(
            [
                self._solve_subsets(subset, subset[None], exact=True) or self.confirm(base, subset[None])
                for subset in subsets
            ]
        )

    def estimate(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        return self._solve_subsets(base, subsets, exact=False) or super().estimate(base, subsets)

    def confirm(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        return super().refit(base, subsets)

    def _solve_subsets(self, base: np.ndarray, subsets: np.ndarray, exact: bool) -> EvaluationResult | None:
        fold = self.fold
        base_mask = base[fold.feature_indices]
        column_masks = np.ascontiguousarray(subsets[:, fold.feature_indices])
        decision_function = self._make_decision_function(base_mask, column_masks, exact)
        if decision_function is None:
            return None
        output_count = 1 if fold.is_regression else len(fold.labels)
        batch_size = max(1, MAX_BATCH_CELLS // len(fold.y_test) // output_count)
        results = [
            self._score_decisions(decision_function(column_masks[start : start + batch_size]))
            for start in range(0, len(column_masks), batch_size)
        ]
        result = concatenate_results(results).mark_failed(~column_masks.any(axis=1))
        # The search confirms only candidates, so an uncertain result for the base is confirmed here.
        for index in np.flatnonzero(result.needs_exact_refit & (column_masks == base_mask).all(axis=1)):
            confirmed = self.confirm(subsets[index], subsets[index][None])
            result.objective[index] = confirmed.objective[0]
            result.score[index] = confirmed.score[0]
        return result

    def _score_decisions(self, decisions: np.ndarray) -> EvaluationResult:
        if self.fold.is_regression:
            return self._score_regression_decisions(decisions[:, 0])
        if decisions.shape[1] == 1:
            decisions = np.concatenate([-decisions, decisions], axis=1) / (2 if self.outputs_logits else 1)
        max_decisions = decisions.max(axis=1, keepdims=True)
        predictions = self.fold.train_classes[_find_first_true(decisions == max_decisions)]
        if self._needs_class_scores:
            result = self._score_predictions(predictions, *self._compute_losses(decisions, max_decisions))
            if not self.options.screened:
                self._bound_continuous_objective(result)
            return result
        result = self._score_classes(predictions)
        if not self.options.screened:
            self._bound_tied_predictions(
                result, predictions, decisions >= max_decisions - self.max_decision_error
            )
        return result

    def _score_regression_decisions(self, predictions: np.ndarray) -> EvaluationResult:
        result = self._score_regression(predictions)
        if not self.options.screened:
            perfect, constant = self._reference_objectives
            loss = abs(result.objective - perfect) + MIN_RELATIVE_LOSS * abs(constant - perfect)
            result.upper_bound = result.objective + ROUNDING_ERROR * loss
        return result

    @cached_property
    def _reference_objectives(self) -> np.ndarray:
        """The objectives of a perfect regression and of the constant mean."""
        y_test = self.fold.y_test
        return self._score_regression(np.array([y_test, np.full(len(y_test), y_test.mean())])).objective

    def _score_classes(self, predictions: np.ndarray) -> EvaluationResult:
        """Score by a metric that uses no losses, and only the number of columns of the class scores."""
        return self._score_predictions(predictions, np.empty(0), np.empty((0, len(self.fold.labels))))

    def _bound_continuous_objective(self, result: EvaluationResult) -> None:
        result.upper_bound = result.objective + ROUNDING_ERROR
        if self.max_decision_error > ROUNDING_ERROR:
            # A probability changes by at most a quarter of its logit's error, and row errors average out.
            result.upper_bound += self.max_decision_error / 4 / np.sqrt(len(self.fold.y_test))
            result.needs_exact_refit[:] = True

    def _bound_tied_predictions(
        self, result: EvaluationResult, predictions: np.ndarray, is_near_max: np.ndarray
    ) -> None:
        """Set the bounds of ``result`` for rows whose top classes tie within ``max_decision_error``.

        ``is_near_max`` has the shape (subsets, training classes, test rows).
        """
        y_test = self.fold.y_test
        classes = self.fold.train_classes
        true_outputs = np.searchsorted(classes, y_test).clip(max=len(classes) - 1)
        may_be_correct = is_near_max[:, true_outputs, np.arange(len(y_test))] & (
            classes[true_outputs] == y_test
        )
        is_tied = is_near_max.sum(axis=1, dtype=np.int16) > 1
        if self.options.reported_metric != "f1_macro":  # only F1 depends on which wrong class is predicted
            is_tied &= may_be_correct
        result.needs_exact_refit = is_tied.any(axis=1)
        if result.needs_exact_refit.any():
            result.upper_bound = self._score_classes(np.where(may_be_correct, y_test, predictions)).objective

    def _compute_losses(
        self, decisions: np.ndarray, max_decisions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the surrogate losses (subsets, rows) and the class scores (subsets, rows, classes)."""
        fold = self.fold
        scores = decisions
        if self.outputs_logits:
            scores = np.exp(decisions - max_decisions)
            scores /= scores.sum(axis=1, keepdims=True)
        if len(fold.train_classes) < len(fold.labels):
            padded_scores = np.zeros((len(scores), len(fold.labels), len(fold.y_test)))
            padded_scores[:, fold.train_classes] = scores
            scores = padded_scores
        scores = scores.transpose(0, 2, 1)
        if self.outputs_logits:
            return compute_brier_losses(scores, fold.y_test), scores
        return compute_hinge_losses(scores, fold.y_test, fold.train_classes), scores


def _find_first_true(mask: np.ndarray) -> np.ndarray:
    """Return ``mask.argmax(axis=1)`` for three axes, without the copy and per-row loop that NumPy uses."""
    last_index = mask.shape[1] - 1
    descending = np.arange(last_index, -1, -1, dtype=np.min_scalar_type(last_index))
    return last_index - (mask * descending[:, None]).max(axis=1)
