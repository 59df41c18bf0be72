"""Ranks subsets for the lesion subspace learner by its Student mixture alone, which fits in milliseconds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np
from Orange.data import DiscreteVariable, Variable

from ...preprocessing.imputation import FactorImputer
from ...preprocessing.lesion_mixture import StudentMixture
from ...preprocessing.lesion_subspace import WhitenedSubspace
from ..adapters import TableEstimator
from ..options import Options
from ..pipeline_decomposition import DecomposedLearner
from .base import EvaluationResult, Fold
from .refit import RefitEvaluator

MIXTURE_ITERATION_COUNT = 2
PREDICTION_BLOCK_ROWS = 2000  # the intermediate arrays of this many rows fit in the CPU cache
MIN_ROW_WEIGHT = 1e-9  # keeps a class whose rows all have weight 0 from dividing by zero
MIN_LIKELIHOOD = 1e-300


@runtime_checkable
class SubspaceLearner(Protocol):
    """What this evaluator needs of ``LesionSubspaceLearner``, which is in a higher layer."""

    directions: int

    def get_healthy_index(self, target: DiscreteVariable) -> int | None: ...

    def get_reference_values(self, features: Sequence[Variable], /) -> np.ndarray: ...


@dataclass(frozen=True)
class _MixtureClassifier:
    subspace: WhitenedSubspace
    mixture: StudentMixture
    class_weights: np.ndarray
    healthy_index: int | None

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        blocks = np.array_split(self.subspace.transform(X), 1 + len(X) // PREDICTION_BLOCK_ROWS)
        likelihoods = np.vstack([self.mixture.compute_likelihoods(block) for block in blocks])
        class_columns = self.mixture.get_class_columns(len(self.class_weights), self.healthy_index)
        joint = (likelihoods[:, class_columns] + MIN_LIKELIHOOD) * self.class_weights
        return joint / joint.sum(axis=1, keepdims=True)


class LesionSubspaceEvaluator(RefitEvaluator):
    releases_gil = True

    @classmethod
    def supports_learner(cls, learner: DecomposedLearner, fold: Fold, options: Options) -> bool:
        estimator = learner.estimator
        if not isinstance(estimator, TableEstimator) or options.uses_sklearn_scorer:
            return False
        domain = estimator.domain
        if not domain.has_discrete_class or any(variable.is_discrete for variable in domain.attributes):
            return False
        if list(estimator.learner.active_preprocessors) or not isinstance(estimator.learner, SubspaceLearner):
            return False
        healthy_label = estimator.learner.get_healthy_index(domain.class_var)
        return healthy_label is None or healthy_label in fold.labels[fold.train_classes]

    def __init__(self, fold: Fold, learner: DecomposedLearner, options: Options) -> None:
        if not fold.is_finite():
            imputer = FactorImputer.fit(fold.X, detect_faults=False)
            fold = replace(fold, X=imputer.impute(fold.X), X_test=imputer.impute(fold.X_test))
        super().__init__(fold, learner, options)
        subspace_learner: SubspaceLearner = learner.estimator.learner
        domain = learner.estimator.domain
        self._direction_count = subspace_learner.directions
        self._y = np.searchsorted(fold.train_classes, fold.y)
        self._weights = np.maximum(fold.get_train_weights(), MIN_ROW_WEIGHT)
        healthy_label = subspace_learner.get_healthy_index(domain.class_var)
        if healthy_label is None:  # the healthy rows come from the learner's reference table
            features = [domain.attributes[index] for index in fold.feature_indices]
            self._healthy_index = None
            self._is_lesion = np.ones(len(fold.y), dtype=bool)
            self._X_healthy = subspace_learner.get_reference_values(features)
        else:
            self._healthy_index = fold.labels[fold.train_classes].tolist().index(healthy_label)
            self._is_lesion = self._y != self._healthy_index
            self._X_healthy = fold.X[~self._is_lesion]

    def _fit_model(self, column_mask: np.ndarray) -> _MixtureClassifier:
        X_lesion = self.fold.X[np.ix_(self._is_lesion, column_mask)]
        subspace = WhitenedSubspace.fit(self._X_healthy[:, column_mask], X_lesion, self._direction_count)
        mixture = StudentMixture.fit(
            subspace.transform(X_lesion),
            self._y[self._is_lesion],
            self._weights[self._is_lesion],
            iteration_count=MIXTURE_ITERATION_COUNT,
        )
        return _MixtureClassifier(subspace, mixture, np.bincount(self._y, self._weights), self._healthy_index)

    def _score_model(self, model: _MixtureClassifier, X_stack: np.ndarray) -> EvaluationResult:
        variant_count, row_count, column_count = X_stack.shape
        probabilities = np.zeros((variant_count * row_count, len(self.fold.labels)))
        probabilities[:, self.fold.train_classes] = model.predict_proba(X_stack.reshape(-1, column_count))
        return self._score_probabilities(probabilities.reshape(variant_count, row_count, -1))

    def _score_imputed(
        self, model: _MixtureClassifier, X_test: np.ndarray, X_stack: np.ndarray, column_masks: np.ndarray
    ) -> EvaluationResult:
        return self._score_model(model, X_stack)
