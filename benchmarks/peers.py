"""Established feature selectors. Each returns the column indices of its subset of each size."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import abess
import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC, LinearSVC, l1_min_c
from tables import Dataset

Subsets = dict[int, np.ndarray]
SIZES = (3, 5, 10, 20)


def _take_top_columns(ranking: np.ndarray, sizes: Sequence[int]) -> Subsets:
    return {size: np.sort(ranking[:size]) for size in sizes}


def select_by_anova(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Subsets:
    return _take_top_columns(np.argsort(-f_classif(X, y)[0]), sizes)


def select_by_mrmr(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Subsets:
    """Maximize F over the mean absolute correlation with the selected columns, as mrmr_selection does."""
    relevance = f_classif(X, y)[0]
    redundancy = np.zeros(X.shape[1])
    ranking: list[int] = []
    for selected_count in range(max(sizes)):
        scores = relevance / (redundancy / selected_count if selected_count else 1)
        scores[ranking] = -1
        ranking.append(scores.argmax())
        correlations = X[:, ranking[-1]] @ X / len(X)  # The columns are standardized.
        redundancy += np.maximum(abs(correlations), 1e-3)
    return _take_top_columns(np.array(ranking), sizes)


def select_by_rfe(estimator: Any, X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Subsets:
    """Run recursive feature elimination, which drops a third of the columns at a time."""
    remaining = np.arange(X.shape[1])
    subsets = {}
    for size in sorted(sizes, reverse=True):
        while len(remaining) > size:
            model = clone(estimator).fit(X[:, remaining], y)
            is_linear = hasattr(model, "coef_")
            importances = (model.coef_**2).sum(axis=0) if is_linear else model.feature_importances_
            next_size = max(size, 2 * len(remaining) // 3)
            remaining = np.sort(remaining[np.argsort(-importances)[:next_size]])
        subsets[size] = remaining
    return subsets


def select_by_l1(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Subsets:
    """Take the largest coefficients of the sparsest L1 model that has enough nonzero ones."""
    subsets: Subsets = {}
    for C in l1_min_c(X, y) * 1.5 ** np.arange(1, 20):
        model = LinearSVC(penalty="l1", C=C, class_weight="balanced", tol=1e-2, random_state=0).fit(X, y)
        importances = (model.coef_**2).sum(axis=0)
        reached_sizes = [size for size in sizes if size <= np.count_nonzero(importances)]
        subsets = _take_top_columns(np.argsort(-importances), reached_sizes) | subsets
        if len(subsets) == len(sizes):
            break
    return _take_top_columns(np.argsort(-importances), sizes) | subsets


def select_by_abess(X: np.ndarray, y: np.ndarray, sizes: Sequence[int]) -> Subsets:
    cls = abess.LogisticRegression if y.max() == 1 else abess.MultinomialRegression
    subsets = {}
    for size in sizes:
        coefficients = cls(support_size=[size]).fit(X, y).coef_.reshape(X.shape[1], -1)
        subsets |= _take_top_columns(np.argsort(-abs(coefficients).sum(axis=1)), [size])
    return subsets


PEERS = {
    "ANOVA": select_by_anova,
    "mRMR": select_by_mrmr,
    "linear RFE": partial(select_by_rfe, LinearSVC(C=0.1, class_weight="balanced", random_state=0)),
    "forest RFE": partial(select_by_rfe, RandomForestClassifier(random_state=0)),
    "L1": select_by_l1,
    "abess": select_by_abess,
}


def score_columns(columns: np.ndarray, train: Dataset, test: Dataset, estimator: Any = None) -> float:
    """Return the test balanced accuracy, in percent, of ``estimator`` (by default an RBF SVM)."""
    model = (SVC() if estimator is None else clone(estimator)).fit(train[0][:, columns], train[1])
    return 100 * balanced_accuracy_score(test[1], model.predict(test[0][:, columns]))


def score_peers(train: Dataset, test: Dataset, sizes: list[int]) -> dict[str, float]:
    """Return each peer's mean score over ``sizes``, and the score of all columns."""
    scores = {
        name: np.mean([score_columns(columns, train, test) for columns in select(*train, sizes).values()])
        for name, select in PEERS.items()
    }
    return scores | {"All columns": score_columns(np.arange(train[0].shape[1]), train, test)}
