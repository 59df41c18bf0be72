"""An optional local search, which improves small subsets by exchanging a member for an excluded group."""

import math
from dataclasses import replace

import numpy as np

from .candidate_scorer import CandidateScorer, apply_penalty, flip_mask, make_mask
from .path import SearchPath
from .problem import SearchProblem


def get_swap_sizes(problem: SearchProblem, path: SearchPath) -> tuple[int, ...]:
    """Return the sizes to refine, the largest first, so that each can start from the one above it."""
    if not problem.options.swaps:
        return ()
    sizes = range(len(path.required_groups) + 1, path.prefilter_size or path.group_count)
    return tuple(filter(path.allows_size, reversed(sizes[: problem.policy.swap_size_count])))


def refine_next_size(scorer: CandidateScorer, path: SearchPath) -> SearchPath:
    policy = scorer.problem.policy
    size = path.pending_swap_sizes[0]
    path = replace(path, pending_swap_sizes=path.pending_swap_sizes[1:])
    if size not in path.scores:
        return path
    if size + 1 in path.swap_subsets:
        larger, members = _get_mask_and_optional_members(path, size + 1)
        path = _improve_subset(scorer, path, size, larger, flip_mask(larger, members)) or path

    outsiders = scorer.problem.data.active_groups
    for _ in range(policy.max_swap_count):
        current, members = _get_mask_and_optional_members(path, size)
        outsiders = outsiders[~current[outsiders]]
        if not len(outsiders):
            break
        outsiders = outsiders[_run_successive_halving(scorer, current, flip_mask(current, outsiders))]
        enlarged_subsets = flip_mask(current, outsiders[: policy.swap_candidate_count])
        subsets = np.vstack([flip_mask(subset, members) for subset in enlarged_subsets])
        improved_path = _improve_subset(scorer, path, size, current, subsets)
        if improved_path is None:
            break
        path = improved_path
    return path


def _get_mask_and_optional_members(path: SearchPath, size: int) -> tuple[np.ndarray, np.ndarray]:
    subset = path.get_subset(size)
    return make_mask(subset, path.group_count), np.setdiff1d(subset, path.required_groups)


def _improve_subset(
    scorer: CandidateScorer, path: SearchPath, size: int, base: np.ndarray, subsets: np.ndarray
) -> SearchPath | None:
    """Return the path with the best of ``subsets``, or None if none beats its subset of that size."""
    shortlist = subsets[
        _run_successive_halving(scorer, base, subsets)[: scorer.problem.policy.shortlist_size]
    ]
    scores = scorer.refit(base, shortlist)
    winner = scores.ranking[0]
    score = scorer.get_search_score(scores, winner)
    subset = tuple(np.flatnonzero(shortlist[winner]).tolist())
    current_subset = path.get_subset(size)
    if score is None or subset == current_subset:
        return None
    current_penalty = scorer.group_penalties[list(current_subset)].sum()
    current_objective = apply_penalty(path.scores[size].objective, current_penalty)
    if apply_penalty(score.objective, scores.penalty[winner]) <= current_objective:
        return None
    return replace(
        path, scores={**path.scores, size: score}, swap_subsets={**path.swap_subsets, size: subset}
    )


def _run_successive_halving(scorer: CandidateScorer, base: np.ndarray, subsets: np.ndarray) -> np.ndarray:
    """Return the indices of the subsets that do best on the first folds, ranked by all folds."""
    policy = scorer.problem.policy
    if not scorer.is_cheap:
        base = base | subsets.any(axis=0)  # Such an evaluator can only estimate subsets of its base.
    rows_per_fold = len(scorer.evaluators[0].score_weights)
    first_fold_count = min(
        len(scorer.evaluators) // 2, math.ceil(policy.first_stage_row_count / rows_per_fold)
    )
    if not first_fold_count or len(subsets) <= policy.min_survivor_count:
        return scorer.estimate(base, subsets).ranking
    first_scores = scorer.estimate(base, subsets, slice(first_fold_count))
    survivor_count = max(policy.min_survivor_count, int(policy.survivor_fraction * len(subsets)))
    survivors = np.sort(first_scores.ranking[:survivor_count])
    later_scores = scorer.estimate(base, subsets[survivors], slice(first_fold_count, None))
    objective = np.vstack([first_scores.objective[:, survivors], later_scores.objective])
    return survivors[later_scores._replace(objective=objective).ranking]
