"""Ranks subsets for gradient boosting with fewer rounds and a higher learning rate."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from ...model_selection.fitting import is_xgboost
from ..options import Options
from ..pipeline_decomposition import DecomposedLearner
from .base import Fold, is_integer_at_least
from .refit import RefitEvaluator

XGBOOST_DEFAULT_ROUNDS = 100
XGBOOST_DEFAULT_LEARNING_RATE = 0.3  # also the limit up to which a learning rate is raised
MIN_ROUNDS_TO_REDUCE = 60
ROUND_REDUCTION_FACTOR = 4
COARSE_BIN_COUNT = 64
# Coarse bins need this many classes or rows. With fewer, one misclassified row can decide the subset size.
MIN_CLASSES_FOR_COARSE_BINS = 5
MIN_ROWS_FOR_COARSE_BINS = 800


def reduce_boosting_rounds(estimator: Any) -> Any:
    """Return a clone with fewer rounds and a proportionally higher learning rate, if it has many rounds."""
    round_count = estimator.n_estimators or XGBOOST_DEFAULT_ROUNDS
    if round_count < MIN_ROUNDS_TO_REDUCE:
        return clone(estimator)
    learning_rate = estimator.learning_rate or XGBOOST_DEFAULT_LEARNING_RATE
    max_learning_rate = max(learning_rate, XGBOOST_DEFAULT_LEARNING_RATE)
    return clone(estimator).set_params(
        n_estimators=round_count // ROUND_REDUCTION_FACTOR,
        learning_rate=min(ROUND_REDUCTION_FACTOR * learning_rate, max_learning_rate),
    )


class XGBoostEvaluator(RefitEvaluator):
    """Fits an ``XGBClassifier`` with fewer rounds and, on large tasks, coarser histogram bins."""

    releases_gil = True

    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        estimator = learner.estimator
        return (
            is_xgboost(estimator)
            and type(estimator).__name__ == "XGBClassifier"  # xgboost is optional, so it is not imported
            and options.screened
            and not fold.is_regression
            and estimator.booster in (None, "gbtree")
            and "eta" not in estimator.get_params()  # it would conflict with the raised learning_rate
            and is_integer_at_least(estimator.n_estimators or XGBOOST_DEFAULT_ROUNDS, MIN_ROUNDS_TO_REDUCE)
            and (estimator.max_bin is None or is_integer_at_least(estimator.max_bin, 2))
            and isinstance(estimator.learning_rate, float | int | None)
        )

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        estimator = reduce_boosting_rounds(learner.estimator)
        if len(fold.labels) >= MIN_CLASSES_FOR_COARSE_BINS or len(fold.y) >= MIN_ROWS_FOR_COARSE_BINS:
            estimator.set_params(max_bin=min(estimator.max_bin or COARSE_BIN_COUNT, COARSE_BIN_COUNT))
        super().__init__(fold, replace(learner, estimator=estimator), options)
