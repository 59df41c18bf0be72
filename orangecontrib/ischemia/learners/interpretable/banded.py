"""Logistic regression, with a C4.5 tree in each band of its probability in which the tree is as accurate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from Orange.data import Domain, Table
from Orange.tree import TreeModel
from Orange.util import wrap_callback
from sklearn.linear_model import LogisticRegression

from ...errors import InputError
from ...migrations.fields import MigratesFields
from ...model_selection.cross_prediction import predict_out_of_fold
from ...model_selection.splits import make_inner_folds
from ...parallel.progress import ProgressCallback
from ..base import InterpretableLearner, InterpretableModel, make_description_table
from ..design_matrix import DesignMatrixEncoder
from .c45 import fit_c45_tree
from .chi_squared import compute_chi_squared

# Without this limit, a band with a tiny minority class would need hundreds of trees of a few rows each.
MAX_BALANCED_SAMPLES = 10


class ScreenedRegression(MigratesFields):
    """Logistic regression on the features with a chi-squared p of at most ``alpha``, or on the best one.

    Attributes
    ----------
    statistics, degrees_of_freedom, p_values : ndarray of shape (n_features,)
    selected_columns : ndarray
    encoder : DesignMatrixEncoder
    class_priors : ndarray
        One for each value of the target.
    estimator : LogisticRegression or None
        None if there was nothing to learn from, as may happen in an inner fold.
    """

    def __init__(self, data: Table, alpha: float) -> None:
        features = data.domain.attributes
        y = data.Y.astype(int)
        self.statistics, self.degrees_of_freedom, self.p_values = compute_chi_squared(features, data.X, y)
        best_column = np.lexsort((self.degrees_of_freedom == 0, self.p_values))[:1]
        self.selected_columns = np.union1d(np.flatnonzero(self.p_values <= alpha), best_column)
        X = data.X[:, self.selected_columns]
        selected_features = [features[column] for column in self.selected_columns]
        self.encoder = DesignMatrixEncoder(selected_features, X, drop_most_frequent=True)
        self.class_priors = np.bincount(y, minlength=len(data.domain.class_var.values)) / len(y)
        self.estimator = None
        if self.encoder.column_names and self.class_priors.max() < 1:
            self.estimator = LogisticRegression(max_iter=1000).fit(self.encoder.standardize(X), y)

    def predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return an array with one column for each value of the target."""
        probabilities = np.tile(self.class_priors, (len(X), 1))
        if self.estimator:
            Z = self.encoder.standardize(X[:, self.selected_columns])
            probabilities[:, self.estimator.classes_] = self.estimator.predict_proba(Z)
        return probabilities


@dataclass(frozen=True)
class Band(MigratesFields):
    """One band. Its accuracies are out of fold, but they are search scores, because they chose the model."""

    label: str
    row_count: int = 0
    sample_count: int = 0
    tree: TreeModel | None = None
    tree_accuracy: float = np.nan
    regression_accuracy: float = np.nan

    @property
    def uses_tree(self) -> bool:
        return self.tree_accuracy >= self.regression_accuracy


class BandedModel(InterpretableModel):
    """A screened regression, and the three bands into which ``edges`` divide its probability."""

    def __init__(self, data: Table, regression: ScreenedRegression, edges: tuple[float, float]) -> None:
        super().__init__(data)
        self.regression = regression
        self.edges = edges
        self.bands: list[Band] = []

    @property
    def band_score_name(self) -> str:
        """The probability that defines the bands."""
        return f"P({self.class_names[1]})" if len(self.classes) == 2 else "P(likeliest class)"

    @property
    def features_read(self) -> np.ndarray:
        return self.regression.selected_columns

    def assign_bands(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the band index for each row of the regression's ``probabilities``."""
        scores = probabilities[:, self.classes[1]] if len(self.classes) == 2 else probabilities.max(axis=1)
        return np.digitize(scores, self.edges)

    def describe(self) -> Table:
        bands = self.bands
        columns: dict[str, Any] = {
            "Band": [band.label for band in bands],
            "Uses": ["tree" if band.uses_tree else "regression" for band in bands],
            "Rows": [band.row_count for band in bands],
            "Trees tried": [band.sample_count for band in bands],
            "Leaves": [int(band.tree.leaf_count()) if band.tree else 0 for band in bands],
            "Tree CA": [band.tree_accuracy for band in bands],
            "Regression CA": [band.regression_accuracy for band in bands],
        }
        return make_description_table("bands", columns)

    def screen(self) -> Table:
        """Return each feature's chi-squared test, the most significant first."""
        regression = self.regression
        order = np.lexsort((-regression.statistics, regression.p_values))
        columns: dict[str, Any] = {
            "Feature": [self.domain.attributes[column].name for column in order],
            "Kept": np.where(np.isin(order, regression.selected_columns), "yes", "no"),
            "Chi-squared": regression.statistics[order],
            "df": regression.degrees_of_freedom[order].astype(int),
            "p": regression.p_values[order],
        }
        return make_description_table("screen", columns)

    def odds_ratios(self) -> Table:
        """Return the odds ratios of each class against the first, per unit and per standard deviation."""
        encoder = self.regression.encoder
        estimator = self.regression.estimator
        reference_name, *other_names = self.class_names
        if estimator is None:
            coefficients = np.zeros((len(other_names), len(encoder.column_names)))
        elif len(other_names) == 1:
            coefficients = estimator.coef_
        else:
            coefficients = estimator.coef_[1:] - estimator.coef_[0]
        with np.errstate(over="ignore"):
            ratios_per_unit = np.exp(coefficients / encoder.std)
        contrasts = [f"{name} against {reference_name}" for name in other_names]
        columns = {
            "Odds of": np.repeat(contrasts, len(encoder.column_names)),
            "Feature": np.tile(np.array(encoder.column_names, dtype=str), len(contrasts)),
            "Odds ratio": np.where(np.isfinite(ratios_per_unit), ratios_per_unit, np.nan).ravel(),
            "Per SD": np.where(encoder.is_indicator, np.nan, np.exp(coefficients)).ravel(),
        }
        return make_description_table("odds ratios", columns)

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        probabilities = self.regression.predict_probabilities(X)
        band_indices = self.assign_bands(probabilities)
        probabilities = probabilities[:, self.classes]
        for index, band in enumerate(self.bands):
            in_band = band_indices == index
            if band.tree and band.uses_tree and in_band.any():
                leaf_counts = band.tree.get_values(X[np.ix_(in_band, self.regression.selected_columns)])
                probabilities[in_band] = _smooth_leaf_counts(
                    leaf_counts[:, self.classes], probabilities[in_band]
                )
        return probabilities


class BandedLearner(InterpretableLearner):
    """A chi-squared screen, logistic regression, and a choice of tree or regression in each of three bands.

    Parameters
    ----------
    alpha : float
        A feature passes the screen if its p-value is at most this.
    lower_edge, upper_edge : float
        The middle band is the interval [lower_edge, upper_edge) of the regression's probability. That is
        the probability of the second class or, with more than two classes, of the likeliest class.
    min_leaf : int
        At least two branches of each split must have this many rows.
    n_folds : int
        The number of folds that compare the trees with the regression. They keep a patient's rows together.
    random_state : int
        Seeds the folds and the balanced samples.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = BandedLearner()(iris[::2])
    >>> bands = model.describe()  # a table
    >>> bool((model(iris[1::2]) == iris.Y[1::2]).mean() > 0.85)
    True
    """

    __returns__ = BandedModel
    name = "Banded Ensemble"

    def __init__(
        self,
        alpha: float = 0.05,
        lower_edge: float = 0.4,
        upper_edge: float = 0.6,
        min_leaf: int = 2,
        n_folds: int = 5,
        random_state: int = 0,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.alpha = alpha
        self.lower_edge = lower_edge
        self.upper_edge = upper_edge
        self.min_leaf = min_leaf
        self.n_folds = n_folds
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._check_real("alpha", 0, 1, closed="right")
        self._check_real("lower_edge", 0, 1, closed="neither")
        self._check_real("upper_edge", 0, 1, closed="neither")
        if self.lower_edge >= self.upper_edge:
            raise InputError(
                f"{self.name}: the middle band must start before it ends; "
                f"got lower_edge={self.lower_edge:g} and upper_edge={self.upper_edge:g}."
            )
        self._check_integer("min_leaf", 1)
        self._check_integer("n_folds", 2)

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> BandedModel:
        model = BandedModel(data, ScreenedRegression(data, self.alpha), (self.lower_edge, self.upper_edge))
        splits = make_inner_folds(data, self.n_folds, self.random_state)
        fold_regressions, probabilities = predict_out_of_fold(
            lambda training, _: ScreenedRegression(training, self.alpha),
            lambda regression, test: regression.predict_probabilities(test.X),
            data,
            splits,
            wrap_callback(progress, 0, 0.25),
        )
        fold_columns = [regression.selected_columns for regression in fold_regressions]
        fold_indices = np.zeros(len(data), dtype=int)
        for fold, (_, test) in enumerate(splits):
            fold_indices[test] = fold

        band_indices = model.assign_bands(probabilities)
        rng = np.random.default_rng(self.random_state)
        labels = (
            f"[0, {self.lower_edge:g})",
            f"[{self.lower_edge:g}, {self.upper_edge:g})",
            f"[{self.upper_edge:g}, 1]",
        )
        for index, label in enumerate(labels):
            in_band = band_indices == index
            if not in_band.any():
                model.bands.append(Band(label))
                continue
            band_data = data[in_band]
            samples = draw_balanced_samples(y[in_band], rng)
            tree_accuracies = []
            step = wrap_callback(progress, 0.25 * (index + 1), 0.25 * (index + 2))
            for sample_index, sample in enumerate(samples):
                step(sample_index / len(samples))
                tree_accuracies.append(
                    self._score_tree(
                        band_data, sample, fold_indices[in_band], fold_columns, probabilities[in_band]
                    )
                )
            best_sample = samples[np.argmax(tree_accuracies)]
            tree = self._fit_tree(band_data[best_sample], model.regression.selected_columns)
            tree.name = f"Band {label}"
            regression_accuracy = float(np.mean(probabilities[in_band].argmax(axis=1) == band_data.Y))
            model.bands.append(
                Band(label, len(band_data), len(samples), tree, max(tree_accuracies), regression_accuracy)
            )
        return model

    def _score_tree(
        self,
        band_data: Table,
        sample: np.ndarray,
        fold_indices: np.ndarray,
        fold_columns: list[np.ndarray],
        regression_probabilities: np.ndarray,
    ) -> float:
        """Return the out-of-fold accuracy on ``band_data`` of trees fitted to the rows ``sample``."""
        correct_count = 0
        for fold, columns in enumerate(fold_columns):
            train = sample[fold_indices[sample] != fold]
            is_test = fold_indices == fold
            if len(train) and is_test.any():
                tree = self._fit_tree(band_data[train], columns)
                leaf_counts = tree.get_values(band_data.X[np.ix_(is_test, columns)])
                y_pred = _smooth_leaf_counts(leaf_counts, regression_probabilities[is_test]).argmax(axis=1)
                correct_count += np.sum(y_pred == band_data.Y[is_test])
        return correct_count / len(band_data)

    def _fit_tree(self, data: Table, columns: np.ndarray) -> TreeModel:
        features = [data.domain.attributes[column] for column in columns]
        domain = Domain(features, data.domain.class_var, data.domain.metas)
        training = Table.from_numpy(domain, data.X[:, columns], data.Y, data.metas, ids=data.ids)
        return fit_c45_tree(training, self.min_leaf)


def draw_balanced_samples(y: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return row indices. Each sample has all minority rows, and a disjoint part of the majority class."""
    is_majority = y == np.bincount(y).argmax()
    majority_rows = rng.permutation(np.flatnonzero(is_majority))
    minority_rows = np.flatnonzero(~is_majority)
    part_count = max(1, round(len(majority_rows) / len(minority_rows))) if len(minority_rows) else 1
    parts = np.array_split(majority_rows, part_count)[:MAX_BALANCED_SAMPLES]
    return [np.sort(np.r_[minority_rows, part]) for part in parts]


def _smooth_leaf_counts(leaf_counts: np.ndarray, regression_probabilities: np.ndarray) -> np.ndarray:
    """Return probabilities, with the regression as one pseudo-row that breaks ties and avoids 0 and 1."""
    return (leaf_counts + regression_probabilities) / (leaf_counts.sum(axis=1, keepdims=True) + 1)
