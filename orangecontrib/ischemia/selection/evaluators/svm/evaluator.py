"""The compiled evaluator for an ``SVC`` with an RBF kernel.

The compiled modules are imported on first use, because importing Numba is slow.
"""

from __future__ import annotations

import os
import threading
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_class_weight

from ....model_selection.sampling import subsample_stratified
from ....parallel.executor import get_cancel_flag
from ...options import Options
from ...pipeline_decomposition import DecomposedLearner
from ..base import EvaluationResult, Evaluator, Fold

CACHE_BYTES_PER_THREAD = 1_500_000_000 // (os.process_cpu_count() or 1)  # for distances and kernel values
# With a higher cost or a lower tolerance, float32 cannot resolve the stopping criterion.
MAX_COST = 100
MIN_TOLERANCE = 1e-5
ESTIMATE_TOLERANCE = 0.1
# From twice SUBSAMPLE_MIN_ROWS training rows, estimates train on a subsample: the larger of these two.
SUBSAMPLE_MIN_ROWS = 1_000
SUBSAMPLE_FRACTION = 0.125


class _ThreadState(threading.local):
    cache_memory = np.empty(0, np.float32)  # reused, since allocating pages costs more than filling them


_thread_state = _ThreadState()


class SVMEvaluator(Evaluator):
    """Solves the base from scratch, and each candidate by SMO from the base's solution.

    ``costs`` overrides each training row's C, which by default includes its row weight and class weight.
    """

    releases_gil = True
    is_cheap = True
    supports_weights = True
    batch_size = 64

    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        estimator = learner.estimator
        if type(estimator) is not SVC or options.uses_sklearn_scorer:
            return False
        try:
            costs = _compute_costs(estimator, fold)
            return (
                estimator.kernel == "rbf"
                and (estimator.gamma in ("auto", "scale") or estimator.gamma > 0)
                and (estimator.max_iter == -1 or learner.is_orange_svm)  # ranked as if it converged
                and not estimator.break_ties
                and estimator.tol >= MIN_TOLERANCE
                and 0 <= costs.min() <= costs.max() <= MAX_COST
                and len(fold.train_classes) > 1
                and np.array_equal(np.unique(fold.y[costs > 0]), fold.train_classes)
                and fold.is_finite()
            )
        except (TypeError, ValueError):  # the learner itself then reports the invalid parameter
            return False

    def __init__(
        self, fold: Fold, learner: DecomposedLearner, options: Options, costs: np.ndarray | None = None
    ) -> None:
        from ....parallel.simd import LANE_COUNT, allocate_aligned_zeros, round_up_to_lanes

        super().__init__(fold, learner, options)
        if costs is None:
            costs = _compute_costs(learner.estimator, fold)
        # Sort the training rows by class, and pad each class to whole SIMD vectors.
        _, y, class_counts = np.unique(fold.y, return_inverse=True, return_counts=True)
        self._class_bounds = np.concatenate([[0], np.cumsum(round_up_to_lanes(class_counts))])
        order = np.argsort(y, kind="stable")
        padding_before_class = self._class_bounds[:-1] - (np.cumsum(class_counts) - class_counts)
        padded_indices = np.arange(len(order)) + padding_before_class[y[order]]
        test_start = self._class_bounds[-1]
        self._costs = allocate_aligned_zeros(test_start)
        self._costs[padded_indices] = costs[order]

        self._column_means = fold.X.mean(axis=0)
        X_centred = fold.X - self._column_means
        self._column_variances = np.einsum("ij,ij->j", X_centred, X_centred) / len(X_centred)
        length = test_start + round_up_to_lanes(len(fold.y_test))
        length += length % (2 * LANE_COUNT)  # distances are computed two vectors at a time
        self._points = allocate_aligned_zeros(length * fold.X.shape[1]).reshape(-1, length)
        self._points[:, padded_indices] = X_centred[order].T
        self._points[:, test_start : test_start + len(fold.y_test)] = (fold.X_test - self._column_means).T
        self._column_ranges = np.ptp(self._points, axis=1).astype(float)
        # The last base with its solution and outputs: a round's estimates and refits share their base.
        self._cached_base: tuple[bytes, Any, Any] = (b"", None, None)

    def refit(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        return self._evaluate(base, subsets, self.learner.estimator.tol)

    def estimate(self, base: np.ndarray, subsets: np.ndarray) -> EvaluationResult:
        """Refit with a loose tolerance and, if there are many rows, on a subsample of them."""
        tolerance = max(self.learner.estimator.tol, ESTIMATE_TOLERANCE)
        if self._subsample_evaluator is None:
            return self._evaluate(base, subsets, tolerance)
        result = self._subsample_evaluator._evaluate(base, subsets, tolerance)
        is_base = (subsets == base).all(axis=1)
        if is_base.any():
            exact_result = self.refit(base, base[None])
            result.objective[is_base] = exact_result.objective
            result.score[is_base] = exact_result.score
        return result

    @cached_property
    def _subsample_evaluator(self) -> SVMEvaluator | None:
        fold = self.fold
        if len(fold.y) < 2 * SUBSAMPLE_MIN_ROWS:
            return None
        costs = _compute_costs(self.learner.estimator, fold)
        population = np.flatnonzero(costs)
        sample_size = max(SUBSAMPLE_MIN_ROWS, int(SUBSAMPLE_FRACTION * len(costs)))
        rows = population[subsample_stratified(fold.y[population], sample_size, self.options.random_state)]
        y = fold.y[rows]
        # Higher costs keep the classes' relative weights, and partly compensate for the omitted rows.
        inverse_sampling_rates = np.bincount(fold.y[population])[y] / np.bincount(y)[y]
        cost_factors = inverse_sampling_rates * np.sqrt(len(rows) / len(population))
        subsample = replace(fold, X=fold.X[rows], y=y, train_weights=None)
        return SVMEvaluator(
            subsample, self.learner, self.options, np.minimum(costs[rows] * cost_factors, MAX_COST)
        )

    def _evaluate(self, base: np.ndarray, subsets: np.ndarray, tolerance: float) -> EvaluationResult:
        """Solve the base to the learner's own tolerance, and the other subsets to ``tolerance``."""
        from .kernel_rows import create_kernel

        differs_from_base = (subsets != base).any(axis=1)
        # Row 0 is the base.
        masks = np.ascontiguousarray(
            np.vstack([base, subsets[differs_from_base]])[:, self.fold.feature_indices]
        )
        train_row_count = len(self._costs)
        memory = _get_cache_memory(train_row_count, self._points.shape[1])
        kernel = create_kernel(self._points, masks[0], train_row_count, memory)

        key, base_solution, base_outputs = self._cached_base
        if key != base.tobytes():
            zeros = np.zeros((len(self.fold.train_classes), train_row_count), np.float32)
            base_solution, base_outputs = self._solve(
                kernel, masks[0], zeros, masks[:1], self.learner.estimator.tol
            )
            if not get_cancel_flag()[0]:
                self._cached_base = (base.tobytes(), base_solution, base_outputs)
        _, other_outputs = self._solve(kernel, masks[0], base_solution, masks[1:], tolerance)

        mask_indices = np.where(differs_from_base, differs_from_base.cumsum(), 0)
        predictions, losses, scores = (
            np.concatenate(pair)[mask_indices] for pair in zip(base_outputs, other_outputs, strict=True)
        )
        result = self._score_predictions(predictions, losses, scores.swapaxes(1, 2))
        return result.mark_failed(~masks[mask_indices].any(axis=1))

    def _solve(
        self, kernel: Any, base: np.ndarray, initial_solution: np.ndarray, masks: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """Return the solution of the last column mask, and the outputs of ``aggregate_margins`` for all."""
        from .margins import allocate_outputs
        from .smo import create_workspace, solve_subsets

        fold = self.fold
        outputs = allocate_outputs(len(masks), len(fold.y_test), len(fold.labels))
        solution = solve_subsets(
            create_workspace(self._class_bounds, self._costs, len(fold.y_test)),
            kernel,
            base,
            initial_solution,
            masks,
            self._compute_gammas(masks),
            float(tolerance),
            self._column_ranges,
            fold.train_classes,
            fold.y_test.astype(np.int32),
            outputs,
            get_cancel_flag(),
        )
        return solution, outputs

    def _compute_gammas(self, masks: np.ndarray) -> np.ndarray:
        """Return the gamma that ``SVC`` would use on each column mask."""
        gamma = self.learner.estimator.gamma
        column_counts = np.maximum(masks.sum(axis=1), 1)
        if gamma == "auto":
            return 1 / column_counts
        if gamma != "scale":
            return np.full(len(masks), float(gamma))
        # "scale" is 1 / (columns * X.var()), where the variance is taken over all cells of the subset.
        grand_means = (masks * self._column_means).sum(axis=1) / column_counts
        mean_squares = self._column_variances + (self._column_means - grand_means[:, None]) ** 2
        denominators = (masks * mean_squares).sum(axis=1)
        return 1 / np.where(denominators > 0, denominators, 1)


def _compute_costs(estimator: SVC, fold: Fold) -> np.ndarray:
    """Return C for each training row."""
    costs = float(estimator.C) * fold.get_train_weights()
    if estimator.class_weight is None:
        return costs
    class_weights = compute_class_weight(
        estimator.class_weight, classes=fold.labels[fold.train_classes], y=fold.labels[fold.y]
    )
    return costs * class_weights[np.searchsorted(fold.train_classes, fold.y)]


def _get_cache_memory(train_row_count: int, row_length: int) -> np.ndarray:
    """Return the calling thread's memory for a kernel's two row caches."""
    from ....parallel.simd import allocate_aligned_zeros
    from .kernel_rows import ROWS_PER_PASS

    floats_per_slot = 2 * row_length
    max_slot_count = CACHE_BYTES_PER_THREAD // (floats_per_slot * np.float32().nbytes)
    size = floats_per_slot * max(ROWS_PER_PASS, min(train_row_count, max_slot_count))
    if len(_thread_state.cache_memory) < size:
        _thread_state.cache_memory = allocate_aligned_zeros(size)
    return _thread_state.cache_memory[:size]
