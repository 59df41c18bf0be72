"""The evaluator for ``GaussianNB``, whose per-column means and variances are the same in every subset."""

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from ..options import Options
from ..pipeline_decomposition import DecomposedLearner
from .base import Fold, ProbabilityEvaluator, is_positive_number


class GaussianNBEvaluator(ProbabilityEvaluator):
    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        estimator = learner.estimator
        return (
            type(estimator) is GaussianNB
            and not options.uses_sklearn_scorer
            and estimator.priors is None
            and is_positive_number(estimator.var_smoothing)
            and fold.is_finite()
        )

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        super().__init__(fold, learner, options)
        self._model = GaussianNB(var_smoothing=0).fit(fold.X, fold.y)
        self._column_epsilons = learner.estimator.var_smoothing * fold.X.var(axis=0)

    def _predict_probabilities(self, base: np.ndarray, subsets: np.ndarray, exact: bool) -> np.ndarray:
        model = self._model
        X_test = self.fold.X_test
        log_joint = np.full((len(subsets), len(X_test), len(self.fold.labels)), -np.inf)
        # scikit-learn adds var_smoothing times the subset's largest variance to every variance.
        epsilons = (subsets * self._column_epsilons).max(axis=1, keepdims=True)
        for index, label in enumerate(model.classes_):
            variances = np.where(subsets, model.var_[index] + epsilons, 1)
            squared_distances = np.einsum(
                "sc,rc->sr", subsets / variances, (X_test - model.theta_[index]) ** 2
            )
            log_determinants = np.log(variances).sum(axis=1, keepdims=True)
            log_joint[..., label] = (
                np.log(model.class_prior_[index]) - (squared_distances + log_determinants) / 2
            )
        return softmax(log_joint, axis=-1)
