"""The evaluators for models that one linear system fits: least squares, ridge and LDA."""

from abc import abstractmethod
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.linalg import lapack
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from ...options import Options
from ...pipeline_decomposition import DecomposedLearner
from ..base import Fold, is_positive_number
from .evaluator import DecisionFunction, LinearEvaluator
from .sweep import LinearSystem, SweepOperator

MAX_COLUMNS = 2_000
# With more columns than this, and more columns than rows, one fit of the learner is faster than a sweep.
MAX_WIDE_SWEEP_COLUMNS = 300
MAX_TOTAL_VARIANCE_INFLATION = 1e7  # above this sum of variance inflation factors, columns are collinear
DIAGONAL_JITTER = 1e-9  # regularizes an estimate that adds possibly collinear columns to the base
MIN_RELATIVE_VARIANCE = 1e-20  # a column is constant if its variance is below this times its squared mean


class _SweepEvaluator(LinearEvaluator):
    """With collinear columns, the learner's solution depends on its own rounding, so it is fitted itself."""

    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        estimator = learner.estimator
        if options.uses_sklearn_scorer or fold.X.shape[1] > MAX_COLUMNS:
            return False
        if not cls._supports_parameters(estimator, fold) or not fold.is_finite():
            return False
        if options.screened:  # the conditioning is then checked in each round
            return True
        return cls(fold, learner, options)._is_well_conditioned(slice(None))

    @staticmethod
    @abstractmethod
    def _supports_parameters(estimator: Any, fold: Fold) -> bool:
        """Return whether the estimator's class and parameters are supported."""

    @abstractmethod
    def _add_intercepts(self, predictions: np.ndarray) -> np.ndarray:
        """Turn the sweep's predictions into decision values. This may modify them in place."""

    def _set_system(
        self, gram: np.ndarray, right_sides: np.ndarray, X_test: np.ndarray, min_diagonal: np.ndarray
    ) -> None:
        """Store the system scaled to a unit diagonal. Columns at or below ``min_diagonal`` become zero."""
        varies = gram.diagonal() > min_diagonal
        self._gram_diagonal = np.where(varies, gram.diagonal(), 1)
        scale = (varies / np.sqrt(self._gram_diagonal))[:, None]
        self._system = LinearSystem(
            gram * scale * scale.T, right_sides * scale, np.ascontiguousarray(X_test.T) * scale
        )

    def _is_well_conditioned(self, columns: np.ndarray | slice) -> bool:
        """Return whether these columns, and therefore all their subsets, are far from collinear."""
        gram = self._system.gram[columns][:, columns]
        if not len(gram):
            return True
        cholesky_factor, error_code = lapack.dpotrf(gram)
        if error_code:
            return False
        inflation_factors = (lapack.dtrtri(cholesky_factor)[0] ** 2).sum(axis=1)
        if not inflation_factors.sum() < MAX_TOTAL_VARIANCE_INFLATION:
            return False
        return self._keeps_full_rank(inflation_factors, self._gram_diagonal[columns])

    def _keeps_full_rank(self, inflation_factors: np.ndarray, gram_diagonal: np.ndarray) -> bool:
        """Return whether the learner is certain not to truncate a small singular value."""
        return True

    def _make_decision_function(
        self, base: np.ndarray, subsets: np.ndarray, exact: bool
    ) -> DecisionFunction | None:
        columns = np.flatnonzero(base | subsets.any(axis=0))
        is_wide = len(columns) > max(len(self.fold.y), MAX_WIDE_SWEEP_COLUMNS)
        if exact and self.options.screened and is_wide:
            return None
        gram = self._system.gram[columns][:, columns]
        if not exact and len(columns) > base.sum():
            gram[np.diag_indices_from(gram)] += DIAGONAL_JITTER
        elif self.options.screened and not self._is_well_conditioned(columns):
            return None
        system = LinearSystem(gram, self._system.right_sides[columns], self._system.test_rows[columns])
        sweep = SweepOperator(system, base[columns])
        return lambda column_masks: self._add_intercepts(sweep.predict_subsets(column_masks[:, columns]))


class LeastSquaresEvaluator(_SweepEvaluator):
    """For ``LinearRegression``, ``Ridge`` and ``RidgeClassifier``."""

    outputs_logits = False

    @staticmethod
    def _supports_parameters(estimator: Any, fold: Fold) -> bool:
        if type(estimator) not in ((LinearRegression, Ridge) if fold.is_regression else (RidgeClassifier,)):
            return False
        parameters = estimator.get_params()
        alpha = parameters.get("alpha", 0)
        with suppress(TypeError, ValueError):  # the learner itself then reports the invalid parameter
            return (
                not estimator.positive
                and isinstance(estimator.fit_intercept, bool)
                and parameters.get("solver", "auto") in ("auto", "cholesky", "svd")
                and (is_positive_number(alpha) or np.array_equal(alpha, 0))
                and _compute_sample_weights(parameters.get("class_weight"), fold).sum() > 0
            )
        return False

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        super().__init__(fold, learner, options)
        parameters = learner.estimator.get_params()
        if fold.is_regression:
            targets = fold.y[:, None]
        else:  # RidgeClassifier regresses on -1 and 1
            targets = np.ascontiguousarray(2 * fold.make_class_indicators().T - 1)
        weights = _compute_sample_weights(parameters.get("class_weight"), fold)
        centring_weights = weights / weights.sum() * parameters["fit_intercept"]
        column_means = centring_weights @ fold.X
        self._target_means = centring_weights @ targets
        sqrt_weights = np.sqrt(weights)[:, None]
        X = (fold.X - column_means) * sqrt_weights
        self._set_system(
            gram=X.T @ X + parameters.get("alpha", 0) * np.eye(len(column_means)),
            right_sides=X.T @ ((targets - self._target_means) * sqrt_weights),
            X_test=fold.X_test - column_means,
            min_diagonal=MIN_RELATIVE_VARIANCE * weights.sum() * column_means**2,
        )

    def _keeps_full_rank(self, inflation_factors: np.ndarray, gram_diagonal: np.ndarray) -> bool:
        estimator = self.learner.estimator
        if type(estimator) is not LinearRegression:
            return True
        # The product of the traces of the Gram matrix and of its inverse bounds its condition number.
        max_condition_number = (inflation_factors / gram_diagonal).sum() * gram_diagonal.sum()
        return bool(max_condition_number * estimator.tol**2 < 1)

    def _add_intercepts(self, predictions: np.ndarray) -> np.ndarray:
        predictions += self._target_means[:, None]
        return predictions


def _compute_sample_weights(class_weight: Any, fold: Fold) -> np.ndarray:
    if not class_weight:
        return fold.get_train_weights()
    return fold.get_train_weights() * compute_sample_weight(class_weight, fold.labels[fold.y])


class LDAEvaluator(_SweepEvaluator):
    """For ``LinearDiscriminantAnalysis``.

    The class means are appended to the test rows. The sweep then also gives their squared Mahalanobis
    distances from the overall mean, which the intercepts need.
    """

    @staticmethod
    def _supports_parameters(estimator: Any, fold: Fold) -> bool:
        return (
            type(estimator) is LinearDiscriminantAnalysis
            and not fold.is_regression
            and estimator.solver == "svd"
            and estimator.tol == LinearDiscriminantAnalysis().tol
            and estimator.priors is None
            and estimator.shrinkage is None
            and estimator.covariance_estimator is None
            and estimator.n_components is None
            and len(fold.y) > len(fold.labels)
        )

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        super().__init__(fold, learner, options)
        membership = fold.train_classes[:, None] == fold.y
        class_counts = membership.sum(axis=1)
        column_means = fold.X.mean(axis=0)
        X = fold.X - column_means
        class_means = membership @ X / class_counts[:, None]
        X -= class_means[membership.argmax(axis=0)]
        self._log_priors = np.log(class_counts / len(X))
        self._set_system(
            gram=X.T @ X / len(X),
            right_sides=class_means.T,
            X_test=np.vstack([fold.X_test - column_means, class_means]),
            min_diagonal=MIN_RELATIVE_VARIANCE * (column_means**2 + (class_means**2).max(axis=0)),
        )

    def _add_intercepts(self, predictions: np.ndarray) -> np.ndarray:
        row_count = len(self.fold.y_test)
        squared_distances = predictions[..., row_count:].diagonal(axis1=1, axis2=2)
        predictions += (self._log_priors - squared_distances / 2)[..., None]
        decisions = predictions[..., :row_count]
        return decisions[:, 1:] - decisions[:, :1] if len(self._log_priors) == 2 else decisions
