"""Chooses the fastest evaluator that supports a learner."""

from ..options import Options
from ..pipeline_decomposition import DecomposedLearner
from .base import Evaluator, Fold
from .bayes import GaussianNBEvaluator
from .boosting import XGBoostEvaluator
from .forest.evaluator import GradientBoostingEvaluator, RandomForestEvaluator
from .linear.least_squares import LDAEvaluator, LeastSquaresEvaluator
from .linear.logistic import LargeLogisticEvaluator, LogisticEvaluator
from .neighbours.evaluator import KNNEvaluator
from .refit import RefitEvaluator
from .subspace import LesionSubspaceEvaluator
from .svm.evaluator import SVMEvaluator

FAST_EVALUATORS: tuple[type[Evaluator], ...] = (
    SVMEvaluator,
    KNNEvaluator,
    GaussianNBEvaluator,
    LeastSquaresEvaluator,
    LDAEvaluator,
    LogisticEvaluator,
    LargeLogisticEvaluator,
    RandomForestEvaluator,
    GradientBoostingEvaluator,
    XGBoostEvaluator,
    LesionSubspaceEvaluator,
)


def create_evaluator(fold: Fold, learner: DecomposedLearner, options: Options) -> Evaluator:
    """Return a fast evaluator that supports ``learner`` on ``fold``, or else a ``RefitEvaluator``."""
    if fold.fit_parameters:
        return RefitEvaluator(fold, learner, options)
    uses_weights = fold.train_weights is not None and learner.weight_parameter is not None
    for cls in FAST_EVALUATORS:
        if uses_weights and not cls.supports_weights:
            continue
        if cls.supports_learner(learner, fold, options):
            return cls(fold, learner, options)
    return RefitEvaluator(fold, learner, options)
