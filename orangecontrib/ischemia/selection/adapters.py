"""Adapters that let the search's one-hot matrix be passed to learners that need a Table or a DataFrame."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from Orange.base import Learner, Model
from Orange.data import Domain, Table, Variable
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from ..model_selection.fitting import fit_estimator, fit_learner
from .one_hot import decode_one_hot

# Maps each column name of the user's DataFrame to None if the column is numeric, and otherwise to a
# Categorical with its categories. That Categorical is empty if the user's column held text.
FrameSchema = dict[Any, Any]

_PREDICTION_METHODS = ("predict", "predict_proba", "decision_function")


class Adapter:
    feature_indices: np.ndarray  # the feature of each column of the matrix

    def copy_for_columns(self, feature_indices: np.ndarray) -> Self:
        """Return an unfitted copy, for a matrix whose columns belong to these features."""
        adapter = copy.copy(self)
        adapter.feature_indices = feature_indices
        return adapter


class TableEstimator(Adapter, BaseEstimator):
    """Wraps any Orange learner, which receives a Table with the original variables."""

    def __init__(self, learner: Learner, domain: Domain) -> None:
        self.learner = learner
        self.domain = domain

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.domain.has_discrete_class else "regressor"
        return tags

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_ = np.unique(y)
        self.features_ = [self.domain.attributes[index] for index in np.unique(self.feature_indices)]
        domain = Domain(self.features_, self.domain.class_var)
        table = Table.from_numpy(domain, decode_one_hot(X, self.feature_indices), y, W=sample_weight)
        self.model_ = fit_learner(self.learner, table, seed=0)  # the search has already seeded the learner
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.domain.has_discrete_class:
            return self.predict_with_probabilities(X)[0]
        return self.model_(self._make_table(X))

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.predict_with_probabilities(X)[1]

    def predict_with_probabilities(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, probabilities = self.model_(self._make_table(X), Model.ValueProbs)
        return values.astype(int), probabilities[:, self.classes_]

    def _make_table(self, X: np.ndarray) -> Table:
        return Table.from_numpy(Domain(self.features_), decode_one_hot(X, self.feature_indices))


class FrameEstimator(Adapter):
    """Wraps a scikit-learn estimator, which receives a DataFrame with the user's column names.

    If it contains a ``ColumnTransformer``, the columns outside the subset are removed from that
    transformer's selections. If ``schema`` is None, the estimator receives an array.
    """

    def __init__(self, estimator: Any, features: Sequence[Variable], schema: FrameSchema | None) -> None:
        self.estimator = estimator
        self._has_names = schema is not None
        self._columns = list((schema or dict.fromkeys(range(len(features)))).items())
        self._takes_categories = takes_original_columns(estimator, schema)
        self._takes_text = _has_encoder(estimator)

    def fit(self, X: np.ndarray, y: np.ndarray, **fit_parameters: Any) -> Self:
        estimator = clone(self.estimator)
        names = [name for name, _ in self._columns]
        subset_indices = {names[index]: i for i, index in enumerate(np.unique(self.feature_indices))}
        for component in _list_components(estimator):
            if isinstance(component, ColumnTransformer):
                component.transformers = [
                    (name, transformer, _restrict_selection(selection, names, subset_indices))
                    for name, transformer, selection in component.transformers
                ]
                break  # any later one refers to the output of this one
        self.estimator_ = fit_estimator(estimator, self.make_input(X), y, **fit_parameters)
        return self

    def __getattr__(self, name: str) -> Any:
        """Expose exactly the prediction methods that the fitted estimator has."""
        if name not in _PREDICTION_METHODS:
            raise AttributeError(name)
        method = getattr(self.estimator_, name)
        return lambda X: method(self.make_input(X))

    def make_input(self, X: np.ndarray) -> Any:
        """Convert rows of the one-hot matrix to the form that the wrapped estimator takes."""
        if not self._has_names:
            return X
        columns = [self._columns[index] for index in np.unique(self.feature_indices)]
        if self._takes_categories:
            decoded = zip(columns, decode_one_hot(X, self.feature_indices).T, strict=True)
            return pd.DataFrame(
                {name: self._make_column(values, template) for (name, template), values in decoded}
            )
        names = []
        for name, template in columns:
            names += (
                [name] if template is None else [f"{name}={category}" for category in template.categories]
            )
        return pd.DataFrame(X, columns=names)

    def _make_column(self, values: np.ndarray, template: pd.Categorical | None) -> Any:
        if template is None:
            return values
        column = pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), dtype=template.dtype)
        was_text = len(template) == 0
        return np.asarray(column) if self._takes_text and was_text else column


def takes_original_columns(estimator: Any, schema: FrameSchema | None) -> bool:
    """Return whether the estimator selects or encodes columns itself, and so must not get one-hot columns."""
    has_categories = any(template is not None for template in (schema or {}).values())
    enables_categories = any(
        component.get_params(deep=False).get("enable_categorical") is True  # a parameter of xgboost
        for component in _list_components(estimator)
        if isinstance(component, BaseEstimator)
    )
    return _has_encoder(estimator) or (has_categories and enables_categories)


def _has_encoder(estimator: Any) -> bool:
    encoder_types = ColumnTransformer | OneHotEncoder | OrdinalEncoder | TargetEncoder
    return any(isinstance(component, encoder_types) for component in _list_components(estimator))


def _list_components(estimator: Any) -> list[Any]:
    """Return the estimator, followed by its parameter values at any depth."""
    parameters = estimator.get_params() if isinstance(estimator, BaseEstimator) else {}
    return [estimator, *parameters.values()]


def _restrict_selection(selection: Any, names: list[Any], subset_indices: dict[Any, int]) -> Any:
    """Convert a ``ColumnTransformer``'s column selection, in any of its forms, to indices into the subset."""
    if callable(selection):
        return selection
    all_names = pd.Series(names, index=names)
    keys = (selection.start, selection.stop) if isinstance(selection, slice) else np.ravel(selection).tolist()
    indexer = all_names.loc if any(isinstance(key, str) for key in keys) else all_names.iloc
    selected = indexer[selection]
    if not isinstance(selected, pd.Series):  # a scalar selection passes a one-dimensional column
        return subset_indices.get(selected, [])
    return [subset_indices[name] for name in selected if name in subset_indices]
