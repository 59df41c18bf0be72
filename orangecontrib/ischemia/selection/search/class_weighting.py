"""Class weights for an SVM that would not predict a rare class.

Such an SVM has the same margin for every subset, so its loss says nothing about the features.
"""

from dataclasses import replace
from numbers import Real

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC, LinearSVC

from ...parallel.executor import Workers
from .candidate_scorer import CandidateScorer
from .prefilter import rank_groups
from .problem import SearchProblem


def needs_class_weights(problem: SearchProblem, workers: Workers) -> bool:
    """Return whether the learner is an unweighted SVM that stays near chance because of a rare class."""
    svm = problem.learner.estimator
    policy = problem.policy
    if not (problem.options.screened and problem.fold_factory.balances_classes):
        return False
    if not isinstance(svm, SVC | LinearSVC) or svm.class_weight is not None or not isinstance(svm.C, Real):
        return False
    class_counts = _count_scored_classes(problem)
    if class_counts.min() > policy.rare_class_ratio * class_counts.mean():
        return False
    scorer = CandidateScorer(problem, workers, problem.get_evaluators())

    def is_near_chance(groups: np.ndarray) -> bool:
        score = scorer.score_subset(groups.tolist())
        return score is not None and score.value < 1 / len(class_counts) + policy.chance_margin

    if not is_near_chance(problem.data.active_groups):
        return False
    # Noise columns alone can hide the rare class, and the elimination then needs no weights.
    ranking = rank_groups(problem, workers)
    required_count = len(problem.data.groups.required_groups)
    return all(is_near_chance(ranking[: required_count + size]) for size in policy.probe_sizes)


def apply_class_weights(problem: SearchProblem) -> SearchProblem:
    """Return the problem with an SVM that gives all classes the same total weight.

    The common classes get lower weights. A higher weight for the rare class would overfit its few rows.
    """
    svm = problem.learner.estimator
    class_counts = _count_scored_classes(problem)
    scale = float(class_counts.min() / class_counts.mean())
    weighted_svm = clone(svm).set_params(class_weight="balanced", C=svm.C * scale)
    return replace(problem, learner=replace(problem.learner, estimator=weighted_svm))


def _count_scored_classes(problem: SearchProblem) -> np.ndarray:
    test_rows = np.concatenate([test for _, test in problem.splits or ()])
    return np.unique(problem.data.y[test_rows], return_counts=True)[1]
