"""The last rounds of a search, which choose the subset size.

Search scores favour small subsets, because the rows that score a subset also selected it. With few rows, the
sizes are therefore scored by nested cross-validation: each fold's training rows are searched again, and its
test rows score the resulting subsets.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import false_discovery_control

from ...errors import InputError
from ...metrics.intervals import compute_effective_sample_size
from ...metrics.scores import compute_row_weights
from ...parallel.executor import Workers
from ..options import CLASS_METRICS, Options
from .candidate_scorer import CandidateScorer, make_mask
from .class_weighting import apply_class_weights
from .elimination import create_initial_path, iterate_elimination
from .folds import FoldFactory
from .path import SearchPath
from .policy import SearchPolicy
from .prefilter import compute_anova_p_values
from .problem import SearchProblem


def count_selection_rounds(problem: SearchProblem) -> int:
    """Count one round for each nested fold, and one that chooses the size."""
    return 1 + len(problem.splits or ()) if _needs_nested_cv(problem) else 1


def iterate_size_selection(
    problem: SearchProblem, workers: Workers, path: SearchPath
) -> Iterator[SearchPath]:
    """Yield the path after each remaining round. The last one has the ``final_size``."""
    if path.class_weighted:
        problem = apply_class_weights(problem)
    while path.remaining_selection_rounds:
        if path.remaining_selection_rounds > 1:
            path = replace(
                path, nested_scores=(*path.nested_scores, _score_next_fold(problem, workers, path))
            )
        else:
            path = _finish_search(problem, workers, path)
        path = replace(
            path,
            round_count=path.round_count + 1,
            remaining_selection_rounds=path.remaining_selection_rounds - 1,
        )
        yield path


def apply_size_rule(
    sizes: np.ndarray, objectives: np.ndarray, values: np.ndarray, options: Options, policy: SearchPolicy
) -> int:
    """Return the larger of two sizes: the smallest with a near-best objective, and that for the metric.

    The surrogate loss shows gains that change few predictions. The metric shows what many weak features add
    to an SVM, whose loss they hardly lower.
    """

    def find_smallest_size(scores: np.ndarray, tolerance: float) -> int:
        return int(sizes[scores >= scores.max() - tolerance].min())

    # Any other scoring has an unknown scale, so only its best value passes.
    loss_tolerance = (
        max(policy.loss_tolerance * -objectives.max(), policy.negligible_loss) if options.smooth else 0
    )
    size = find_smallest_size(objectives, loss_tolerance)
    if options.reported_metric in CLASS_METRICS:
        return max(size, find_smallest_size(values, policy.score_tolerance))
    # In a regression, the metric may be in the target's unit, but the surrogate objective is R² - 1.
    return max(size, find_smallest_size(objectives, policy.score_tolerance)) if options.smooth else size


def _needs_nested_cv(problem: SearchProblem) -> bool:
    data = problem.data
    options = problem.options
    policy = problem.policy
    is_size_fixed = options.max_size is not None and options.min_size == options.max_size
    if options.pure or options.forward or not options.screened or is_size_fixed:
        return False
    if len(data.groups) - len(data.groups.required_groups) < policy.nested_cv_min_groups:
        return False
    weights = compute_row_weights(options.reported_metric, data.y, data.sample_weight)
    row_count = max(compute_effective_sample_size(weights), policy.min_effective_fraction * len(weights))
    row_bits = policy.regression_row_bits if data.is_regression else math.log2(len(data.labels))
    return row_count / data.design_effect * row_bits < policy.nested_cv_max_bits


def _get_nested_cv_sizes(path: SearchPath, policy: SearchPolicy) -> list[int]:
    sizes = {len(path.required_groups) + size for size in policy.nested_cv_sizes}
    sizes |= {path.smallest_size, path.max_size, path.group_count}
    return sorted(size for size in sizes if path.smallest_size <= size <= path.group_count)


def _score_next_fold(problem: SearchProblem, workers: Workers, path: SearchPath) -> tuple[float | None, ...]:
    """Return the objective and the metric of each size in turn, with None for a failed fit.

    The result is empty if the fold's training rows are too few to be split again.
    """
    splits = problem.splits or []
    fold_index = len(path.nested_scores)
    try:
        ranking = _rank_on_rows(problem, workers, splits[fold_index][0])
    except InputError:
        return ()
    sizes = _get_nested_cv_sizes(path, problem.policy)
    subsets = np.array([make_mask(ranking[:size], path.group_count) for size in sizes])
    scorer = CandidateScorer(problem, workers, [problem.create_evaluator(splits, fold_index)])
    scores = scorer.refit(subsets[0], subsets)
    values = np.column_stack([scores.objective[0], scores.score[0]]).ravel().tolist()
    return tuple(value if math.isfinite(value) else None for value in values)


def _rank_on_rows(problem: SearchProblem, workers: Workers, rows: np.ndarray) -> tuple[int, ...]:
    """Return all groups, the most important first, by a faster elimination that only sees ``rows``."""
    data = problem.data.select_rows(rows)
    options = replace(problem.options, swaps=False)
    policy = problem.policy.coarsen()
    splits = FoldFactory(data, options, policy).make_splits()
    inner_problem = SearchProblem(data, problem.learner.limit_tree_count(), options, policy, splits)
    *_, path = iterate_elimination(inner_problem, workers, create_initial_path(inner_problem, workers))
    return path.order[::-1]


def _finish_search(problem: SearchProblem, workers: Workers, path: SearchPath) -> SearchPath:
    path = _add_score(problem, workers, path, path.group_count)
    size = _choose_size(problem, path)
    path = _add_score(problem, workers, path, size)
    return replace(path, nested_scores=(), final_size=size if size in path.scores else 0)


def _choose_size(problem: SearchProblem, path: SearchPath) -> int:
    sizes, objectives, values = _average_nested_scores(path, problem.policy)
    if len(sizes):
        if not path.numeric:
            values = values + _compute_tie_breakers(problem, sizes)
        size = apply_size_rule(sizes, objectives, values, problem.options, problem.policy)
        useful_count = path.group_count - len(problem.data.constant_or_duplicate_groups)
        return max(min(size, useful_count), path.smallest_size)
    if not (problem.options.screened and problem.options.smooth):
        return path.chosen_size
    sizes = np.array(list(filter(path.allows_size, path.scores)))
    objectives, values, _ = np.array([path.scores[size] for size in sizes]).T
    return apply_size_rule(sizes, objectives, values, problem.options, problem.policy)


def _compute_tie_breakers(problem: SearchProblem, sizes: np.ndarray) -> np.ndarray:
    """Compute a credit of up to one row for each size, in proportion to the related groups it can hold.

    With a few dozen rows, one of many columns can separate the classes by chance, even in nested folds. Such
    a tie should not drop the other groups that an F test relates to the class.
    """
    data = problem.data
    policy = problem.policy
    p_values = compute_anova_p_values(data.X, data.y)
    is_related = false_discovery_control(p_values) < policy.false_discovery_rate
    related_count = min(len(set(data.column_groups[is_related])), policy.max_credited_size)
    optional_counts = sizes - len(data.groups.required_groups)
    return optional_counts.clip(max=related_count) / policy.max_credited_size / data.independent_row_count


def _average_nested_scores(path: SearchPath, policy: SearchPolicy) -> tuple[np.ndarray, ...]:
    """Return the allowed sizes that every nested fold has scored, and their mean objectives and metrics."""
    if not path.nested_scores or not all(path.nested_scores):
        return (np.empty(0),) * 3
    sizes = np.array(_get_nested_cv_sizes(path, policy))
    # A fold that was stored in format 2 has further scores after these.
    fold_scores = np.array([scores[: 2 * len(sizes)] for scores in path.nested_scores], dtype=float)
    objectives, values = fold_scores.mean(axis=0).reshape(-1, 2).T
    is_allowed = [path.allows_size(size) and size not in path.failed_sizes for size in sizes]
    is_usable = np.isfinite(objectives) & is_allowed
    return sizes[is_usable], objectives[is_usable], values[is_usable]


def _add_score(problem: SearchProblem, workers: Workers, path: SearchPath, size: int) -> SearchPath:
    """Return the path with a search score for ``size``, which the elimination may have skipped."""
    if size in path.scores or size not in path.sizes:
        return path
    subset = path.get_subset(size)
    problem = problem.select_groups(subset)
    score = CandidateScorer(problem, workers, problem.get_evaluators()).score_subset(subset)
    return path if score is None else replace(path, scores={**path.scores, size: score})
