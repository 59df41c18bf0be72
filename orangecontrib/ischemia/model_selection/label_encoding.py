"""Adapters for xgboost, which requires the classes to be numbered 0, 1, ... without gaps."""

from typing import Any, Self

import numpy as np
from Orange.base import Model
from Orange.data import Domain, Table
from sklearn.base import BaseEstimator, ClassifierMixin

from ..migrations.fields import MigratesFields


class LabelEncodedModel(MigratesFields, Model):
    """Predicts all classes of ``domain`` with a model that was fitted on those in ``class_indices`` only."""

    def __init__(self, model: Model, domain: Domain, class_indices: np.ndarray) -> None:
        super().__init__(domain)
        self.model = model
        self.class_indices = class_indices
        self.name = model.name

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = Table.from_numpy(Domain(self.domain.attributes), X)
        codes, encoded_probabilities = self.model(table, Model.ValueProbs)
        probabilities = np.zeros((len(codes), len(self.domain.class_var.values)))
        probabilities[:, self.class_indices] = encoded_probabilities
        return self.class_indices[codes.astype(int)].astype(float), probabilities


class LabelEncodedClassifier(ClassifierMixin, BaseEstimator):
    """Fits a scikit-learn classifier on encoded labels, and predicts the original ones."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: np.ndarray, **parameters: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(X, codes, **parameters)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.estimator.predict(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator.predict_proba(X)
