"""The evaluators for scikit-learn's random forests and gradient boosting, for classification and regression.

The compiled modules are imported on first use, because importing Numba is slow.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.utils.class_weight import compute_sample_weight

from ....parallel.executor import get_cancel_flag
from ...options import Options
from ...pipeline_decomposition import DecomposedLearner
from ..base import EvaluationResult, Fold, is_integer_at_least, is_positive_number
from ..boosting import reduce_boosting_rounds
from ..refit import RefitEvaluator

MAX_TREES = 50  # more trees rank no better, and choose the same sizes
MAX_TOTAL_LEAVES = 15_000_000  # limits the memory of one ensemble
MIN_CLASS_PRIOR = 1e-16
_PARAMETER_MINIMUMS = {"n_estimators": 1, "min_samples_split": 2, "min_samples_leaf": 1, "random_state": 0}
_COMMON_PARAMETERS = (*_PARAMETER_MINIMUMS, "max_depth", "max_features", "n_jobs", "verbose", "oob_score")


class _TreeEnsembleEvaluator(RefitEvaluator):
    """Follows scikit-learn's algorithm with other random numbers, so the exhaustive search cannot use it."""

    releases_gil = True
    classifier_class: Any
    regressor_class: Any
    extra_parameters: tuple[str, ...]  # these and _COMMON_PARAMETERS may differ from their defaults

    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        estimator = learner.estimator
        expected_class = cls.regressor_class if fold.is_regression else cls.classifier_class
        if type(estimator) is not expected_class or options.uses_sklearn_scorer or not options.screened:
            return False
        parameters = estimator.get_params(deep=False)
        defaults = expected_class().get_params()
        changed = {name for name in defaults if not np.array_equal(parameters[name], defaults[name])}
        grows_regression_trees = expected_class is not RandomForestClassifier
        if grows_regression_trees and parameters["criterion"] in ("friedman_mse", "squared_error"):
            changed.discard("criterion")  # both choose the same splits
        return (
            changed <= {*_COMMON_PARAMETERS, *cls.extra_parameters}
            and all(is_integer_at_least(parameters[name], low) for name, low in _PARAMETER_MINIMUMS.items())
            and (estimator.max_depth is None or is_integer_at_least(estimator.max_depth, 1))
            and _resolve_max_features(estimator.max_features, 1) is not None
            and fold.is_finite()
            and len(np.unique(fold.y[fold.get_train_weights() > 0])) > 1
            and cls._supports_parameters(parameters, fold)
        )

    @staticmethod
    @abstractmethod
    def _supports_parameters(parameters: dict[str, Any], fold: Fold) -> bool:
        """Return whether the values of ``extra_parameters`` are supported, and the trees fit in memory."""

    @abstractmethod
    def _transform_leaf_sums(self, leaf_sums: np.ndarray) -> np.ndarray:
        """Return the predicted values or probabilities."""

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        from .split_search import rank_columns

        super().__init__(fold, learner, options)
        self._ranked_columns = rank_columns(fold.X)
        self._weights = fold.get_train_weights() if learner.weight_parameter else np.ones(len(fold.y))
        has_one_output = fold.is_regression or len(fold.train_classes) == 2
        self._output_count = 1 if has_one_output else len(fold.train_classes)

    def _make_tree_parameters(self, column_mask: np.ndarray) -> Any:
        from .trees import TreeParameters

        estimator = self.learner.estimator
        return TreeParameters(
            max_features=_resolve_max_features(estimator.max_features, int(column_mask.sum())) or 1,
            max_depth=int(estimator.max_depth or len(self.fold.y)),
            min_samples_split=int(max(estimator.min_samples_split, 2 * estimator.min_samples_leaf)),
            min_samples_leaf=int(estimator.min_samples_leaf),
        )

    def _score_model(self, model: Any, X_stack: np.ndarray) -> EvaluationResult:
        from .trees import sum_leaf_values

        X = np.ascontiguousarray(X_stack.reshape(-1, X_stack.shape[2]), np.float32)
        leaf_sums = sum_leaf_values(model, X, self._output_count)
        return self._score_leaf_sums(leaf_sums.reshape(*X_stack.shape[:2], -1))

    def _score_imputed(
        self, model: Any, X_test: np.ndarray, X_stack: np.ndarray, column_masks: np.ndarray
    ) -> EvaluationResult:
        from .incremental_prediction import sum_leaf_changes

        imputed_columns, variant_indices = np.nonzero(~column_masks.T)
        column_starts = np.searchsorted(imputed_columns, np.arange(X_test.shape[1] + 1))
        sums = sum_leaf_changes(
            model,
            np.ascontiguousarray(X_test, np.float32),
            np.ascontiguousarray(X_stack.swapaxes(0, 1), np.float32),
            column_starts,
            variant_indices.copy(),
            self._output_count,
        )
        return self._score_leaf_sums((sums[:, :-1] + sums[:, -1:]).swapaxes(0, 1))

    def _score_leaf_sums(self, leaf_sums: np.ndarray) -> EvaluationResult:
        """Score sums of the shape (variants, rows, outputs)."""
        predictions = self._transform_leaf_sums(leaf_sums)
        if self.fold.is_regression:
            return self._score_regression(predictions[..., 0])
        if self._output_count == 1:
            predictions = np.dstack([1 - predictions, predictions])
        probabilities = np.zeros((*predictions.shape[:2], len(self.fold.labels)))
        probabilities[..., self.fold.train_classes] = predictions
        return self._score_probabilities(probabilities)


class RandomForestEvaluator(_TreeEnsembleEvaluator):
    """Grows at most ``MAX_TREES`` trees, with the same bootstrap samples for every subset."""

    classifier_class = RandomForestClassifier
    regressor_class = RandomForestRegressor
    extra_parameters = ("bootstrap", "class_weight")

    @staticmethod
    def _supports_parameters(parameters: dict[str, Any], fold: Fold) -> bool:
        class_weight = parameters.get("class_weight")
        return (
            isinstance(parameters["bootstrap"], bool)
            and (class_weight is None or (class_weight == "balanced" and fold.train_weights is None))
            and min(parameters["n_estimators"], MAX_TREES) * len(fold.y) <= MAX_TOTAL_LEAVES
        )

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        super().__init__(fold, learner, options)
        estimator = learner.estimator
        y = fold.y if fold.is_regression else np.searchsorted(fold.train_classes, fold.y)
        tree_count = min(estimator.n_estimators, MAX_TREES)
        self._seeds = _generate_seeds(estimator.random_state, tree_count)
        is_balanced = not fold.is_regression and estimator.class_weight == "balanced"
        weights = compute_sample_weight("balanced", y) if is_balanced else self._weights
        if estimator.bootstrap:
            rng = np.random.default_rng(estimator.random_state)
            self._tree_weights = rng.multinomial(len(y), weights / weights.sum(), tree_count).astype(float)
        else:
            self._tree_weights = np.tile(weights, (tree_count, 1))
        if self._output_count > 1:
            self._outputs = y.astype(np.uint32)
            self._values = np.ones(len(y))
        else:
            self._outputs = np.zeros(len(y), np.uint32)
            self._values = y.astype(float)

    def _fit_model(self, column_mask: np.ndarray) -> Any:
        from .ensembles import fit_bagged_trees

        return fit_bagged_trees(
            self._ranked_columns,
            column_mask.copy(),  # contiguous, so that only one signature is compiled
            self._outputs,
            self._values,
            self._tree_weights,
            self._make_tree_parameters(column_mask),
            self._seeds,
            get_cancel_flag(),
        )

    def _transform_leaf_sums(self, leaf_sums: np.ndarray) -> np.ndarray:
        return leaf_sums / len(self._seeds)


class GradientBoostingEvaluator(_TreeEnsembleEvaluator):
    """Boosts with the fewer rounds that ``reduce_boosting_rounds`` gives."""

    classifier_class = GradientBoostingClassifier
    regressor_class = GradientBoostingRegressor
    extra_parameters = ("learning_rate",)

    @staticmethod
    def _supports_parameters(parameters: dict[str, Any], fold: Fold) -> bool:
        tree_count = parameters["n_estimators"] * (1 if fold.is_regression else len(fold.labels))
        max_depth = parameters["max_depth"]
        leaves_per_tree = len(fold.y) if max_depth is None else min(len(fold.y), 2 ** int(max_depth))
        return (
            is_positive_number(parameters["learning_rate"])
            and tree_count * leaves_per_tree <= MAX_TOTAL_LEAVES
        )

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        estimator = reduce_boosting_rounds(learner.estimator)
        super().__init__(fold, replace(learner, estimator=estimator), options)
        self._seeds = _generate_seeds(estimator.random_state, estimator.n_estimators)
        self._Y = fold.y[None].astype(float) if fold.is_regression else fold.make_class_indicators()
        means = self._Y @ self._weights / self._weights.sum()
        if fold.is_regression:
            self._initial_predictions = means
        elif self._output_count == 1:
            self._initial_predictions = logit(means)
        else:
            self._initial_predictions = np.log(means + MIN_CLASS_PRIOR)

    def _fit_model(self, column_mask: np.ndarray) -> Any:
        from .ensembles import fit_boosted_trees

        return fit_boosted_trees(
            self._ranked_columns,
            column_mask.copy(),  # contiguous, so that only one signature is compiled
            np.ascontiguousarray(self.fold.X[:, column_mask], np.float32),
            self._Y,
            self._weights,
            self._initial_predictions,
            not self.fold.is_regression,
            float(self.learner.estimator.learning_rate),
            self._make_tree_parameters(column_mask),
            self._seeds,
            get_cancel_flag(),
        )

    def _transform_leaf_sums(self, leaf_sums: np.ndarray) -> np.ndarray:
        raw_predictions = leaf_sums + self._initial_predictions
        if self.fold.is_regression:
            return raw_predictions
        return expit(raw_predictions) if self._output_count == 1 else softmax(raw_predictions, axis=-1)


def _generate_seeds(random_state: int, count: int) -> np.ndarray:
    return np.random.SeedSequence(random_state).generate_state(count, np.uint64)


def _resolve_max_features(max_features: Any, column_count: int) -> int | None:
    """Return the number of columns that a split tries, or None for a value that scikit-learn rejects."""
    if is_integer_at_least(max_features, 1):
        return int(max_features)
    if isinstance(max_features, float):
        return max(1, int(max_features * column_count)) if 0 < max_features <= 1 else None
    counts = {"sqrt": np.sqrt(column_count), "log2": np.log2(column_count), None: column_count}
    return max(1, int(counts[max_features])) if max_features in counts else None
