"""The rounds that drop groups down to the smallest size or, in a forward search, add them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...parallel.executor import Workers
from ..redundancy import RedundancyModel
from .candidate_scorer import CandidateScorer, CandidateScores, flip_mask, make_mask
from .class_weighting import apply_class_weights, needs_class_weights
from .path import SearchPath
from .prefilter import compute_prefilter_size, rank_groups
from .problem import SearchProblem
from .swaps import get_swap_sizes, refine_next_size


class _Moves(NamedTuple):
    """The possible moves from the current subset, each of which drops or adds one of ``groups``."""

    groups: np.ndarray
    scores: CandidateScores
    is_estimate: bool


def create_initial_path(problem: SearchProblem, workers: Workers) -> SearchPath:
    """Return the path before the first round. It records the prefilter and the class weighting."""
    options = problem.options
    path = SearchPath(
        group_count=len(problem.data.groups),
        required_groups=problem.data.groups.required_groups,
        forward=options.forward,
        one_standard_error_rule=options.screened,
        min_size=options.min_size or 0,
        max_size=options.max_size or 0,
        numeric=problem.data.is_regression,
        prefilter_size=compute_prefilter_size(problem),
    )
    if path.prefilter_size:
        rejected_groups = rank_groups(problem, workers)[path.prefilter_size :]
        path = path.move_groups(rejected_groups[::-1])
    return replace(
        path,
        class_weighted=needs_class_weights(_apply_prefilter(problem, path), workers),
        pending_swap_sizes=get_swap_sizes(problem, path),
    )


def iterate_elimination(problem: SearchProblem, workers: Workers, path: SearchPath) -> Iterator[SearchPath]:
    """Yield the path after each remaining round of the elimination, and then of the swaps."""
    problem = _apply_prefilter(apply_class_weights(problem) if path.class_weighted else problem, path)
    while not path.elimination_finished or path.pending_swap_sizes:
        scorer = CandidateScorer(problem, workers, problem.get_evaluators(path.round_count))
        path = refine_next_size(scorer, path) if path.elimination_finished else _run_round(scorer, path)
        path = replace(path, round_count=path.round_count + 1, failure=path.failure or scorer.failure)
        yield path


def _apply_prefilter(problem: SearchProblem, path: SearchPath) -> SearchProblem:
    return (
        problem.select_groups(path.get_nested_subset(path.prefilter_size)) if path.prefilter_size else problem
    )


def _run_round(scorer: CandidateScorer, path: SearchPath) -> SearchPath:
    problem = scorer.problem
    is_first_drop = not path.forward and path.size == len(problem.data.active_groups) > path.last_size
    if problem.options.screened and is_first_drop and (groups := problem.data.constant_or_duplicate_groups):
        path = _score_current_subset(scorer, path)
        path = path.move_groups(groups[::-1][: _count_moves_to_limit(path)])
    if path.size == path.last_size:
        return _score_current_subset(scorer, path)

    path, moves = _score_moves(scorer, path)
    if not problem.options.screened:
        current = _get_current_mask(path)
        scorer.confirm_winner(current, flip_mask(current, moves.groups), moves.scores)
    elif len(moved_groups := _select_multiple_moves(problem, path, moves)):
        return path.move_groups(moved_groups)
    return _make_best_move(scorer, path, moves)


def _score_current_subset(scorer: CandidateScorer, path: SearchPath) -> SearchPath:
    return path.record_score(scorer.score_subset(path.get_nested_subset(path.size)))


def _score_moves(scorer: CandidateScorer, path: SearchPath) -> tuple[SearchPath, _Moves]:
    """Score all moves, by estimates in a screened search. Also score the current subset if needed."""
    current = _get_current_mask(path)
    groups = np.setdiff1d(np.flatnonzero(~current if path.forward else current), path.required_groups)
    subsets = flip_mask(current, groups)
    needs_score = path.size > 0 and path.size not in path.scores
    if needs_score:
        subsets = np.vstack([subsets, current])

    is_estimate = scorer.problem.options.screened and len(groups) > scorer.problem.policy.shortlist_size
    if is_estimate:
        # An evaluator that is not cheap can only estimate subsets of its base.
        base = np.ones_like(current) if path.forward and not scorer.is_cheap else current
        scores = scorer.estimate(base, subsets)
        is_estimate = bool(np.isfinite(scores.objective).all())
    if not is_estimate:
        scores = scorer.refit(current, subsets)

    if needs_score and is_estimate and path.forward:
        path = _score_current_subset(scorer, path)  # An estimate is only exact for its base.
    elif needs_score:
        path = path.record_score(scorer.get_search_score(scores, -1))
    return path, _Moves(groups, scores.select(slice(len(groups))), is_estimate)


def _select_multiple_moves(problem: SearchProblem, path: SearchPath, moves: _Moves) -> np.ndarray:
    """Return the groups to move on their estimates alone, or none if the round should make a single step."""
    policy = problem.policy
    optional_count = path.size - len(path.required_groups)
    fitted_count = np.isfinite(moves.scores.objective).all(axis=0).sum()
    ranked_groups = moves.groups[moves.scores.ranking[:fitted_count]]
    # The last move before a size limit is a single step, which gives that size a score.
    max_count = min(math.ceil(policy.step_fraction * optional_count), _count_moves_to_limit(path) - 1)
    if optional_count <= policy.single_step_size or max_count < 1 or not (path.scores and fitted_count):
        return ranked_groups[:0]
    if path.forward:
        return ranked_groups[:max_count]

    # Each estimate assumed that all other groups stay, so mutually redundant groups must not all be dropped.
    max_count = min(max_count, optional_count - policy.single_step_size)
    ranked_groups = ranked_groups[: max(max_count, fitted_count // 2)]
    data = problem.data.select_groups(path.get_nested_subset(path.size))
    column_groups = data.column_groups
    column_sets = [np.flatnonzero(column_groups == group) for group in ranked_groups]
    return ranked_groups[
        RedundancyModel(data.X).select_jointly_removable(column_sets, max_count, policy.max_variance_ratio)
    ]


def _make_best_move(scorer: CandidateScorer, path: SearchPath, moves: _Moves) -> SearchPath:
    policy = scorer.problem.policy
    groups, scores, is_estimate = moves
    if is_estimate and (policy.refits_cheap_estimates or not scorer.is_cheap):
        groups = groups[np.sort(scores.ranking[: policy.shortlist_size])]
        current = _get_current_mask(path)
        scores = scorer.refit(current, flip_mask(current, groups))
    winner = scores.ranking[0]
    return path.move_groups([groups[winner]]).record_score(scorer.get_search_score(scores, winner))


def _count_moves_to_limit(path: SearchPath) -> int:
    """Count the moves to the next size that must have a score: ``min_size``, ``max_size`` or the last one."""
    if path.forward and path.size < path.min_size:
        return path.min_size - path.size
    if not path.forward and 0 < path.max_size < path.size:
        return path.size - path.max_size
    return abs(path.size - path.last_size)


def _get_current_mask(path: SearchPath) -> np.ndarray:
    return make_mask(path.get_nested_subset(path.size), path.group_count)
