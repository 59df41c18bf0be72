"""Separating hyperplanes, one for each pair of classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from Orange.data import Table
from scipy.linalg import eigh
from scipy.optimize import minimize

from ...metrics.platt import fit_platt_scaling
from ...migrations.fields import MigratesFields
from ...parallel.progress import ProgressCallback
from ..base import InterpretableLearner, InterpretableModel, make_description_table
from ..design_matrix import DesignMatrixEncoder

LEAST_OVERLAP = "least-overlap"
MEAN_DIFFERENCE = "mean-difference"

_DISTANCE_TOLERANCE = 1e-10  # A row that is nearer than this lies on the plane.
_MAX_LOG_ODDS = 300  # Prevents overflow.


@dataclass(frozen=True)
class Plane(MigratesFields):
    """The hyperplane between class A and class B.

    Attributes
    ----------
    class_a, class_b : int
    normal : ndarray
        The unit normal, which points towards class B.
    position : float
        The plane passes through ``position * mean_a + (1 - position) * mean_b``. Tables show it as "a".
    offset : float
        The plane's signed distance from the origin.
    slope : float
        The log odds of class B per unit of distance.
    """

    class_a: int
    class_b: int
    normal: np.ndarray
    position: float
    offset: float
    slope: float

    def compute_distances(self, Z: np.ndarray) -> np.ndarray:
        """Return the signed distance of each row of the design matrix ``Z``."""
        distances = Z @ self.normal - self.offset
        return np.where(np.abs(distances) < _DISTANCE_TOLERANCE, 0.0, distances)


class HyperplaneModel(InterpretableModel):
    """Hyperplanes in the space of the encoder's centered columns, each divided by its ``scale``.

    Attributes
    ----------
    encoder : DesignMatrixEncoder
    scale : ndarray of shape (n_columns,)
    planes : list of Plane
    training_distances : sequence of tuple
        For each plane, the signed distances of the training rows of class A and of class B. They are not
        pickled.
    """

    training_distances: Sequence[tuple[np.ndarray, np.ndarray]] = ()

    def __init__(
        self, data: Table, y: np.ndarray, encoder: DesignMatrixEncoder, scale: np.ndarray, planes: list[Plane]
    ) -> None:
        super().__init__(data)
        self.encoder = encoder
        self.scale = scale
        self.planes = planes
        Z = encoder.center(data.X) / scale
        self.training_distances = [
            (plane.compute_distances(Z[y == plane.class_a]), plane.compute_distances(Z[y == plane.class_b]))
            for plane in planes
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "training_distances"}

    @property
    def features_read(self) -> np.ndarray:
        return np.unique(self.encoder.feature_indices)

    def describe(self) -> Table:
        """Return each plane's weights.

        A row is on the side of class B if the sum of its values times "Weight per unit" exceeds "Threshold".
        """
        class_names = self.class_names
        column_count = len(self.scale)
        normals = np.array([plane.normal for plane in self.planes])
        weights_per_unit = normals / self.scale
        thresholds = weights_per_unit @ self.encoder.mean + [plane.offset for plane in self.planes]
        columns = {
            "Class A": np.repeat([class_names[plane.class_a] for plane in self.planes], column_count),
            "Class B": np.repeat([class_names[plane.class_b] for plane in self.planes], column_count),
            "Feature": np.tile(self.encoder.column_names, len(self.planes)),
            "Weight": normals.ravel(),
            "Weight per unit": weights_per_unit.ravel(),
            "Threshold": np.repeat(thresholds, column_count),
            "a": np.repeat([plane.position for plane in self.planes], column_count),
        }
        table = make_description_table("weights", columns)
        table.domain["Weight per unit"].number_of_decimals = 6  # Users multiply it by large values.
        return table

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        # Pairwise coupling: 1 / P(i) is 1 plus the sum over j of the odds of j against i.
        Z = self.encoder.center(X) / self.scale
        reciprocals = np.ones((len(X), len(self.classes)))
        for plane in self.planes:
            odds = np.exp(np.clip(plane.slope * plane.compute_distances(Z), -_MAX_LOG_ODDS, _MAX_LOG_ODDS))
            reciprocals[:, plane.class_a] += odds
            reciprocals[:, plane.class_b] += 1 / odds
        probabilities = 1 / reciprocals
        return probabilities / probabilities.sum(axis=1, keepdims=True)


class HyperplaneLearner(InterpretableLearner):
    """Fits a hyperplane that passes between the means of each pair of classes.

    Parameters
    ----------
    normal : {"least-overlap", "mean-difference"}
        The direction in which the two classes overlap least, or the direction from one mean to the other.
    m : float
        For the overlap, a class is a triangular distribution over its mean plus and minus ``m`` standard
        deviations.
    ridge : float
        Added to each class's variance in every direction, for the least overlap only. Its unit is the mean
        column variance times the number of columns per row, so its effect decreases with more rows.
    standardize : bool
        Divide each column by its standard deviation.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = HyperplaneLearner()(iris[::2])
    >>> weights = model.describe()  # a table
    >>> bool((model(iris[1::2]) == iris.Y[1::2]).mean() > 0.85)
    True
    """

    __returns__ = HyperplaneModel
    name = "Separating Hyperplane"

    def __init__(
        self,
        normal: str = LEAST_OVERLAP,
        m: float = 2.5,
        ridge: float = 5.0,
        standardize: bool = True,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.normal = normal
        self.m = m
        self.ridge = ridge
        self.standardize = standardize

    def _check_parameters(self) -> None:
        if self.normal not in (LEAST_OVERLAP, MEAN_DIFFERENCE):
            raise self._make_parameter_error("normal", f"{LEAST_OVERLAP!r} or {MEAN_DIFFERENCE!r}")
        self._check_real("m", 0, math.inf, closed="neither")
        self._check_real("ridge", 0, math.inf, closed="left")

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> HyperplaneModel:
        encoder = DesignMatrixEncoder(data.domain.attributes, data.X)
        scale = encoder.std if self.standardize else np.ones_like(encoder.std)
        Z = encoder.center(data.X) / scale
        class_pairs = list(combinations(range(y.max() + 1), 2))
        planes = []
        for index, (class_a, class_b) in enumerate(class_pairs):
            progress(index / len(class_pairs))
            planes.append(self._fit_plane(Z, y, class_a, class_b))
        return HyperplaneModel(data, y, encoder, scale, planes)

    def _fit_plane(self, Z: np.ndarray, y: np.ndarray, class_a: int, class_b: int) -> Plane:
        Z_a = Z[y == class_a]
        Z_b = Z[y == class_b]
        normal = Z_b.mean(axis=0) - Z_a.mean(axis=0)
        if self.normal == LEAST_OVERLAP and normal.any():
            ridge = self.ridge * Z.shape[1] / (len(Z_a) + len(Z_b))
            normal = find_least_overlap_normal(Z_a, Z_b, self.m, ridge)
        normal = normal / (np.linalg.norm(normal) or 1)

        projections_a = Z_a @ normal
        projections_b = Z_b @ normal
        position = find_best_position(projections_a, projections_b)
        offset = position * projections_a.mean() + (1 - position) * projections_b.mean()
        distances = np.r_[projections_a, projections_b] - offset
        is_class_b = np.arange(len(distances)) >= len(Z_a)
        slope, _ = fit_platt_scaling(distances, is_class_b, fit_intercept=False)
        return Plane(class_a, class_b, normal, position, float(offset), slope)


def find_least_overlap_normal(Z_a: np.ndarray, Z_b: np.ndarray, m: float, ridge: float) -> np.ndarray:
    """Return the direction that minimizes ``(m (std_a + std_b) - (mean_b - mean_a)) / hypot(std_a, std_b)``.

    The means and standard deviations are those of the projections on the direction. While the two triangular
    distributions intersect, the objective is the square root of their overlap; it keeps decreasing after they
    separate. The optimization starts from Fisher's discriminant.
    """
    Z = np.vstack([Z_a, Z_b])
    row_count, column_count = Z.shape
    # With more columns than rows, the solution lies in the span of the rows.
    basis = np.linalg.qr(Z.T).Q if column_count > row_count else np.eye(column_count)
    Z_a = Z_a @ basis
    Z_b = Z_b @ basis
    regularization = max(ridge, 1e-9) * Z.var(axis=0).mean() * np.eye(basis.shape[1])
    covariance_a = np.cov(Z_a.T, ddof=0) + regularization
    covariance_b = np.cov(Z_b.T, ddof=0) + regularization
    # On these axes both covariances are diagonal, and their sum is the identity.
    variances_a, axes = eigh(covariance_a, covariance_a + covariance_b)
    variances_b = 1 - variances_a
    mean_difference = (Z_b.mean(axis=0) - Z_a.mean(axis=0)) @ axes

    def compute_objective_and_gradient(direction: np.ndarray) -> tuple[float, np.ndarray]:
        std_a = np.sqrt(variances_a @ direction**2)
        std_b = np.sqrt(variances_b @ direction**2)
        norm = np.linalg.norm(direction)
        objective = (m * (std_a + std_b) - mean_difference @ direction) / norm
        numerator_gradient = m * direction * (variances_a / std_a + variances_b / std_b) - mean_difference
        return objective, (numerator_gradient - objective * direction / norm) / norm

    start = mean_difference / np.linalg.norm(mean_difference)
    direction = minimize(compute_objective_and_gradient, start, jac=True, method="L-BFGS-B").x
    return basis @ axes @ (direction if direction @ mean_difference > 0 else -direction)


def find_best_position(projections_a: np.ndarray, projections_b: np.ndarray) -> float:
    """Return the ``Plane.position`` in [0, 1] with the fewest training errors.

    A row on the plane counts as an error. Ties are resolved towards 1/2.
    """
    mean_a = projections_a.mean()
    mean_b = projections_b.mean()
    if mean_b <= mean_a:
        return 0.5
    breakpoints = np.unique(np.clip(np.r_[projections_a, projections_b], mean_a, mean_b))
    thresholds = np.r_[(breakpoints[1:] + breakpoints[:-1]) / 2, (mean_a + mean_b) / 2]
    correct_a = np.searchsorted(np.sort(projections_a), thresholds - _DISTANCE_TOLERANCE, side="left")
    errors_b = np.searchsorted(np.sort(projections_b), thresholds + _DISTANCE_TOLERANCE, side="right")
    error_counts = len(projections_a) - correct_a + errors_b
    positions = (mean_b - thresholds) / (mean_b - mean_a)
    return float(positions[np.lexsort((np.abs(positions - 0.5), error_counts))[0]])
