"""Scores candidate subsets on all folds in parallel. A subset is a boolean mask over the groups."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ...metrics.intervals import compute_effective_sample_size
from ...metrics.scores import compute_standard_error
from ...parallel.executor import Workers
from ..evaluators.base import EvaluationResult, Evaluator, concatenate_results
from .path import SearchScore
from .problem import SearchProblem

Method = Literal["estimate", "refit", "confirm"]


class CandidateScores(NamedTuple):
    """``EvaluationResult`` arrays of shape (folds, candidates), and each candidate's cost penalty.

    The objective of a failed fit is minus infinity.
    """

    objective: np.ndarray
    score: np.ndarray
    upper_bound: np.ndarray
    needs_exact_refit: np.ndarray
    penalty: np.ndarray

    @property
    def ranking(self) -> np.ndarray:
        """The candidates' indices, best first. A tie goes to the later candidate."""
        return np.argsort(apply_penalty(self.objective.mean(axis=0), self.penalty), kind="stable")[::-1]

    def select(self, candidates: Any) -> CandidateScores:
        return CandidateScores(*(array[..., candidates] for array in self))


class CandidateScorer:
    """Scores the candidates of one round. ``failure`` holds the error message of its first failed fit."""

    def __init__(self, problem: SearchProblem, workers: Workers, evaluators: Sequence[Evaluator]) -> None:
        self.problem = problem
        self.workers = workers
        self.evaluators = evaluators
        self.is_cheap = all(evaluator.is_cheap for evaluator in evaluators)
        self.has_fast_confirmation = all(evaluator.has_fast_confirmation for evaluator in evaluators)
        self.group_penalties = _compute_cost_penalties(problem)
        self.failure = ""

    def refit(self, base: np.ndarray, subsets: np.ndarray) -> CandidateScores:
        return self._evaluate("refit", self.evaluators, base, subsets)

    def estimate(self, base: np.ndarray, subsets: np.ndarray, folds: slice = slice(None)) -> CandidateScores:
        return self._evaluate("estimate", self.evaluators[folds], base, subsets)

    def score_subset(self, groups: Sequence[int]) -> SearchScore | None:
        mask = make_mask(groups, len(self.problem.data.groups))
        return self.get_search_score(self.refit(mask, mask[None]), 0)

    def confirm_winner(self, base: np.ndarray, subsets: np.ndarray, scores: CandidateScores) -> None:
        """Overwrite ``scores`` with the learner's exact results until no other candidate could win."""
        confirmed_count = 0
        min_batch_size = 2 if self.has_fast_confirmation else 1
        while True:
            order = scores._replace(objective=scores.upper_bound).ranking
            ordered = scores.select(order)
            is_approximate = (ordered.upper_bound != ordered.objective).any(axis=0)
            needs_refit = ordered.needs_exact_refit.any(axis=0)
            estimates = apply_penalty(ordered.objective.mean(axis=0), ordered.penalty)
            upper_bounds = apply_penalty(ordered.upper_bound.mean(axis=0), ordered.penalty)
            margins = np.subtract(upper_bounds, estimates, where=is_approximate, out=np.zeros(len(order)))
            lower_bounds = estimates - margins
            leads_all = not is_approximate[0] or lower_bounds[0] > upper_bounds[1:].max(initial=-np.inf)
            if leads_all and not needs_refit[0]:
                return
            could_win = (is_approximate | needs_refit) & (upper_bounds >= lower_bounds.max())
            batch_size = max(min_batch_size, confirmed_count // 2, np.isposinf(upper_bounds).sum())
            batch = order[could_win][:batch_size]
            exact_scores = self._evaluate("confirm", self.evaluators, base, subsets[batch])
            for array, exact_array in zip(scores, exact_scores, strict=True):
                array[..., batch] = exact_array
            confirmed_count += len(batch)

    def get_search_score(self, scores: CandidateScores, candidate: int) -> SearchScore | None:
        """Average a candidate's results over the folds. Return None if a fit failed."""
        fold_objectives = scores.objective[:, candidate]
        objective = float(fold_objectives.mean())
        value = float(scores.score[:, candidate].mean())
        if not math.isfinite(objective):
            return None
        options = self.problem.options
        if options.uses_sklearn_scorer:
            error = fold_objectives.std() / math.sqrt(max(len(fold_objectives) - 1, 1))
            return SearchScore(objective, objective, float(error))
        # Repeated splits test a row several times, but that adds no information.
        row_count = len(self.problem.data.y)
        weights = np.concatenate([evaluator.score_weights for evaluator in self.evaluators])[:row_count]
        if not self.problem.data.is_regression:
            value = min(value, 1)  # The sum of the weights can exceed 1 by a rounding error.
            return SearchScore(objective, value, compute_standard_error(value, weights))
        # This is the standard error of a mean of squared normal residuals.
        loss = 1 - objective if options.scoring == "r2" else abs(objective)
        return SearchScore(objective, value, loss * math.sqrt(2 / compute_effective_sample_size(weights)))

    def _evaluate(
        self, method: Method, evaluators: Sequence[Evaluator], base: np.ndarray, subsets: np.ndarray
    ) -> CandidateScores:
        batch_count, releases_gil = self._plan_batches(method, evaluators, len(subsets))
        group_indices = self.problem.data.groups.group_indices
        batches = np.array_split(subsets[:, group_indices], min(batch_count, len(subsets)))
        tasks = [
            (evaluator, method, base[group_indices], batch) for evaluator in evaluators for batch in batches
        ]
        result = concatenate_results(self.workers.map(_call_evaluator, tasks, releases_gil))
        if result.failures and not self.failure:
            self.failure = result.failures[0]

        shape = (len(evaluators), len(subsets))
        is_fitted = np.isfinite(result.objective + result.score).reshape(shape)
        is_fitted_everywhere = is_fitted.all(axis=0)
        objective = np.where(is_fitted, result.objective.reshape(shape), -np.inf)
        return CandidateScores(
            objective=objective,
            score=result.score.reshape(shape),
            upper_bound=np.where(is_fitted_everywhere, result.upper_bound.reshape(shape), objective),
            needs_exact_refit=result.needs_exact_refit.reshape(shape) & is_fitted_everywhere,
            penalty=subsets @ self.group_penalties,
        )

    def _plan_batches(
        self, method: Method, evaluators: Sequence[Evaluator], subset_count: int
    ) -> tuple[int, bool]:
        """Return the number of batches for each fold, and whether they can run in threads."""
        worker_count = self.workers.worker_count
        releases_gil = all(evaluator.releases_gil for evaluator in evaluators)
        if method == "confirm":
            if self.has_fast_confirmation or subset_count > self.problem.policy.max_serial_fit_count:
                return worker_count, self.has_fast_confirmation
            return 1, releases_gil
        is_single_fit = method == "estimate" and not self.is_cheap
        if is_single_fit or not all(evaluator.batch_size for evaluator in evaluators):
            return 1, releases_gil
        # Every worker gets the same number of tasks. Cheap fits take equally long, so one task each can be
        # enough; others need two to even out.
        task_count = math.ceil(subset_count / evaluators[0].batch_size) * len(evaluators)
        tasks_per_worker = max(math.ceil(task_count / worker_count), 1 if self.is_cheap else 2)
        return math.ceil(tasks_per_worker * worker_count / len(evaluators)), releases_gil


def _call_evaluator(
    evaluator: Evaluator, method: Method, base: np.ndarray, subsets: np.ndarray
) -> EvaluationResult:
    return getattr(evaluator, method)(base, subsets)


def _compute_cost_penalties(problem: SearchProblem) -> np.ndarray:
    """Compute the fraction by which each group has to lower the loss more than an average group does."""
    data = problem.data
    if not data.groups.cost:
        return np.zeros(len(data.groups))
    relative_standard_error = math.sqrt(2 / data.independent_row_count)
    penalties = problem.policy.cost_penalty * relative_standard_error * np.log2(data.groups.cost)
    return penalties - penalties[data.active_groups].mean()


def apply_penalty(objective: Any, penalty: Any) -> Any:
    """Return ``objective``, of either sign, made worse by the factor exp(``penalty``)."""
    return objective * np.exp(-np.sign(objective) * penalty)


def make_mask(groups: Sequence[int], group_count: int) -> np.ndarray:
    mask = np.zeros(group_count, dtype=bool)
    mask[list(groups)] = True
    return mask


def flip_mask(mask: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return one copy of ``mask`` for each of ``groups``, with that group dropped or added."""
    masks = np.repeat(mask[None], len(groups), axis=0)
    masks[np.arange(len(groups)), groups] ^= True
    return masks
