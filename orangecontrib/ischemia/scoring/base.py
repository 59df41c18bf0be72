"""Base classes of the filter scores, with the interface that Rank and ``SelectBestFeatures`` need."""

import numpy as np
import scipy.sparse
from Orange.data import DiscreteVariable, Table, Variable
from Orange.preprocess.score import Scorer

from ..errors import InputError

type Feature = Variable | str | int


class FilterScorer(Scorer):
    """Scores how well each feature separates the classes. Higher is better.

    Rows with an unknown class are ignored, and infinite values count as missing.
    """

    feature_type = Variable
    class_type = DiscreteVariable
    supports_sparse_data = True
    name = ""

    def __call__(self, data: Table, feature: Feature | None = None) -> np.ndarray | float:
        """Return the scores of all features, or the score of ``feature``."""
        scores = self.score_data(data, feature)[0]
        return scores if feature is None else float(scores[0])

    def score_data(self, data: Table, feature: Feature | None = None) -> np.ndarray:
        """Return the scores as a matrix with one row, which is the form that Rank expects."""
        if not data.domain.has_discrete_class:
            targets = [variable.name for variable in data.domain.class_vars]
            raise InputError(
                f"{self.name} needs data with one categorical target, but its targets are {targets}. "
                "Choose a categorical column as the target."
            )
        is_labelled = ~np.isnan(data.Y)
        X = data.X[is_labelled]
        X = np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, dtype=float)
        X[np.isinf(X)] = np.nan
        classes, y = np.unique(data.Y[is_labelled], return_inverse=True)
        is_categorical = np.array([variable.is_discrete for variable in data.domain.attributes], dtype=bool)
        columns = np.arange(X.shape[1]) if feature is None else np.array([data.domain.index(feature)])
        if len(classes) < 2:
            return np.zeros((1, len(columns)))
        return self._score_columns(X, y, is_categorical, columns)[np.newaxis]

    def _score_columns(
        self, X: np.ndarray, y: np.ndarray, is_categorical: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the scores of ``columns``. ``y`` has two or more classes, numbered consecutively from 0."""
        raise NotImplementedError


class UnivariateScorer(FilterScorer):
    """Scores each feature on its own.

    As in C4.5, the score of the rows where the feature is known is multiplied by their fraction.
    """

    def _score_columns(
        self, X: np.ndarray, y: np.ndarray, is_categorical: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        class_count = int(y.max()) + 1
        y = y.astype(np.min_scalar_type(class_count))  # NumPy sorts short integers in linear time
        scores = np.zeros(len(columns))
        for index, column in enumerate(columns):
            values = np.ascontiguousarray(X[:, column])
            known_count = np.count_nonzero(~np.isnan(values))
            order = np.argsort(values)[:known_count]  # NaN sorts last
            x = values[order]
            if known_count == 0 or x[0] == x[-1]:
                continue
            if is_categorical[column]:
                score = self._score_categorical(make_contingency_table(x, y[order], class_count))
            else:
                score = self._score_numeric(x, y[order], class_count)
            scores[index] = score * known_count / len(y)
        return scores

    def _score_numeric(self, x: np.ndarray, y: np.ndarray, class_count: int) -> float:
        """Score a feature whose values ``x`` are sorted, known, and not all equal."""
        raise NotImplementedError

    def _score_categorical(self, counts: np.ndarray) -> float:
        """Score a feature from its contingency table of shape (values, classes)."""
        raise NotImplementedError


def make_contingency_table(x: np.ndarray, y: np.ndarray, class_count: int) -> np.ndarray:
    """Count the rows by distinct value of the sorted ``x`` (axis 0) and by class (axis 1)."""
    ranks = np.concatenate([[0], np.cumsum(x[1:] != x[:-1])])
    counts = np.bincount(ranks * class_count + y, minlength=(ranks[-1] + 1) * class_count)
    return counts.reshape(-1, class_count)
