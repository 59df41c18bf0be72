"""The evaluator for any learner: it fits the learner itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.svm import SVC, NuSVC

from ...errors import format_error
from ...model_selection.fitting import get_final_step
from ...parallel.executor import get_cancel_flag
from ..adapters import FrameEstimator, TableEstimator
from ..options import Options
from ..pipeline_decomposition import DecomposedLearner
from ..redundancy import RedundancyModel
from .base import (
    EvaluationResult,
    Evaluator,
    Fold,
    compute_brier_losses,
    compute_hinge_losses,
    concatenate_results,
)

MAX_BATCH_CELLS = 4_000_000  # the largest array that is built for one batch of predictions


class RefitEvaluator(Evaluator):
    """Fits the learner on each subset. Subclasses replace the fit or the prediction with faster code.

    In the private methods, ``X_stack`` has the shape (variants, test rows, columns), and holds one or more
    variants of the test rows.
    """

    supports_weights = True
    batch_size = 8
    # The last two fitted models by column mask: one of a round's two finalists is the next round's base.
    _model_cache: tuple[tuple[bytes, Any], ...] = ()

    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        return True

    def refit(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        column_masks = subsets[:, self.fold.feature_indices]
        return concatenate_results(
            [_catch_failure(partial(self._refit_one, mask), 1) for mask in column_masks]
        )

    def estimate(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        """Fit once on ``base``, and score each subset with its excluded columns imputed from the others."""
        return _catch_failure(partial(self._estimate_by_imputation, base, subsets), len(subsets))

    def _refit_one(self, column_mask: np.ndarray) -> EvaluationResult:
        model = self._get_model(column_mask)
        return self._score_model(model, self.fold.X_test.compress(column_mask, axis=1)[None])

    def _estimate_by_imputation(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        base_mask = base[self.fold.feature_indices]
        model = self._get_model(base_mask)
        redundancy = RedundancyModel(self.fold.X[:, base_mask])
        X_test = self.fold.X_test[:, base_mask]
        column_masks = subsets[:, self.fold.feature_indices[base_mask]]
        batch_size = max(1, MAX_BATCH_CELLS // X_test.size)
        results = []
        for start in range(0, len(column_masks), batch_size):
            _raise_if_cancelled()
            masks = column_masks[start : start + batch_size]
            X_stack = redundancy.impute_excluded_columns(X_test, masks, add_noise=not self.options.forward)
            results.append(self._score_imputed(model, X_test, X_stack, masks))
        return concatenate_results(results)

    def _get_model(self, column_mask: np.ndarray) -> Any:
        if not column_mask.any():
            raise ValueError("no feature has a known value")
        _raise_if_cancelled()
        key = column_mask.tobytes()
        if (model := dict(self._model_cache).get(key)) is not None:
            return model
        model = self._fit_model(column_mask)
        _raise_if_cancelled()  # a cancelled compiled fit leaves an incomplete model, which must not be used
        if self.releases_gil:  # otherwise the cache would be pickled with every task
            self._model_cache = (*self._model_cache[-1:], (key, model))
        return model

    def _fit_model(self, column_mask: np.ndarray) -> Any:
        fold = self.fold
        fit_parameters = dict(fold.fit_parameters)
        if fold.train_weights is not None and self.learner.weight_parameter:
            fit_parameters[self.learner.weight_parameter] = fold.train_weights
        # compress keeps C order, as other selectors do. The order affects rounding, and so breaks ties.
        X = fold.X.compress(column_mask, axis=1)
        y = self._decode_labels(fold.y)
        return self.learner.fit_model(X, y, fold.feature_indices[column_mask], **fit_parameters)

    def _score_imputed(
        self, model: Any, X_test: np.ndarray, X_stack: np.ndarray, column_masks: np.ndarray
    ) -> EvaluationResult:
        """Score variants of ``X_test``, each of which equals it where its row of ``column_masks`` is True.

        These scores are estimates. So if the model predicts its most probable class for every real test row,
        it is assumed to do so for the variants, which saves a second pass over them.
        """
        if self.fold.is_regression or self.options.uses_sklearn_scorer or len(X_stack) <= 2:
            return self._score_model(model, X_stack)
        predictions, _, class_scores = self._predict_classes(model, X_test[None])
        predicts_argmax = np.array_equal(predictions, class_scores.argmax(axis=-1))
        return self._score_predictions(*self._predict_classes(model, X_stack, predicts_argmax))

    def _score_model(self, model: Any, X_stack: np.ndarray) -> EvaluationResult:
        if self.fold.is_regression:
            predictions = model.predict(X_stack.reshape(-1, X_stack.shape[2]))
            result = self._score_regression(np.reshape(predictions, X_stack.shape[:2]))
        else:
            result = self._score_predictions(*self._predict_classes(model, X_stack))
        if self.options.uses_sklearn_scorer:
            return EvaluationResult(np.array([self._apply_scorer(model, X) for X in X_stack]), result.score)
        return result

    def _apply_scorer(self, model: Any, X: np.ndarray) -> float:
        if isinstance(model, FrameEstimator):
            X = model.make_input(X)
            model = model.estimator_
        weights = self.fold.test_weights
        keywords = {} if weights is None else {"sample_weight": weights}
        return get_scorer(self.options.scoring)(model, X, self._decode_labels(self.fold.y_test), **keywords)

    def _predict_classes(
        self, model: Any, X_stack: np.ndarray, predicts_argmax: bool = False
    ) -> tuple[np.ndarray, ...]:
        """Return the arguments of ``_score_predictions``: class indices, losses and class scores.

        With ``predicts_argmax``, the classes are taken from ``predict_proba`` without a call of ``predict``.
        """
        variant_count, row_count, column_count = X_stack.shape
        X = X_stack.reshape(-1, column_count)
        y_true = np.tile(self.fold.y_test, variant_count)
        final_step = get_final_step(model.estimator_ if isinstance(model, FrameEstimator) else model)
        if isinstance(final_step, SVC | NuSVC) and final_step.decision_function_shape == "ovo":
            outputs = self._predict_by_votes(model, X, y_true)
        else:
            outputs = self._predict_by_scores(model, X, y_true, predicts_argmax)
        return tuple(output.reshape(variant_count, row_count, *output.shape[1:]) for output in outputs)

    def _predict_by_scores(
        self, model: Any, X: np.ndarray, y_true: np.ndarray, predicts_argmax: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        classes = self.fold.train_classes
        scores = np.zeros((len(X), len(self.fold.labels)))
        if isinstance(model, TableEstimator):
            labels, scores[:, classes] = model.predict_with_probabilities(X)
            predictions = self._encode_labels(labels)
        elif self._needs_class_scores and hasattr(model, "predict_proba"):
            scores[:, classes] = model.predict_proba(X)
            predictions = scores.argmax(axis=1) if predicts_argmax else self._encode_labels(model.predict(X))
        elif self._needs_class_scores and hasattr(model, "decision_function"):
            decisions = model.decision_function(X)
            scores[:, classes] = (
                np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
            )
            return (
                self._encode_labels(model.predict(X)),
                compute_hinge_losses(scores, y_true, classes),
                scores,
            )
        else:
            predictions = self._encode_labels(model.predict(X))
            scores[np.arange(len(X)), predictions] = 1
        return predictions, compute_brier_losses(scores, y_true), scores

    def _predict_by_votes(
        self, model: Any, X: np.ndarray, y_true: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Predict with a one-vs-one SVM, using the same loss as ``SVMEvaluator``."""
        from .svm.margins import aggregate_margins, allocate_outputs

        decisions = model.decision_function(X)
        # For two classes, scikit-learn reverses libsvm's sign.
        margins = -decisions[None] if decisions.ndim == 1 else decisions.T
        outputs = allocate_outputs(1, len(X), len(self.fold.labels))
        predictions, losses, scores = (output[0] for output in outputs)
        margins = np.ascontiguousarray(margins, np.float32)
        aggregate_margins(
            margins, self.fold.train_classes, y_true.astype(np.int32), predictions, losses, scores
        )
        return predictions, losses, scores.T

    def _encode_labels(self, labels: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.fold.labels, np.ravel(labels))

    def _decode_labels(self, y: np.ndarray) -> np.ndarray:
        return y if self.fold.is_regression else self.fold.labels[y]


def _raise_if_cancelled() -> None:
    if get_cancel_flag()[0]:
        raise InterruptedError


def _catch_failure(evaluate: Callable[[], EvaluationResult], subset_count: int) -> EvaluationResult:
    """Return ``evaluate()`` or, if the learner raises any exception, a failed result for each subset."""
    try:
        return evaluate()
    except Exception as error:
        return EvaluationResult(
            np.full(subset_count, np.nan), np.full(subset_count, np.nan), [format_error(error)]
        )
