"""A mixture of Student's t distributions in the lesion subspace, with weak and strong lesions for each zone.

A component has too few rows to estimate its own covariance, so the estimate is shrunk towards a prior that
follows from the physics. For a component with the mean m, the prior covariance is

    I + RADIAL_VARIANCE m m' + ANGULAR_VARIANCE |m|^2 G,

where G is the second moment of all lesions' unit directions. The three terms are the healthy variation, the
variation of lesion size along m, and the variation of lesion location, which grows with |m|.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from ..migrations.fields import MigratesFields

RADIAL_VARIANCE = 0.1
ANGULAR_VARIANCE = 0.05
PRIOR_ROW_COUNT = 100  # The weight of the prior covariance, as a number of rows.
DEGREES_OF_FREEDOM = 30

_EM_ITERATION_COUNT = 5
# Classes are divided into clusters until there are this many, or the clusters would become too small.
_TARGET_CLUSTER_COUNT = 16
_MIN_CLUSTER_SIZE = 40
_HEALTHY_LABEL = -1


@dataclass(frozen=True)
class StudentMixture(MigratesFields):
    """Class-conditional densities. Component 0 is the healthy class, with zero mean and unit covariance.

    Attributes
    ----------
    quadratic_forms : ndarray of shape (n_quadratic_terms, n_components)
        The coefficients of ``1 + squared Mahalanobis distance / DEGREES_OF_FREEDOM`` in the quadratic terms.
    log_coefficients : ndarray of shape (n_components,)
        The logarithm of each component's weight within its class, times its normalizing constant.
    component_classes : ndarray of shape (n_components,)
    """

    quadratic_forms: np.ndarray
    log_coefficients: np.ndarray
    component_classes: np.ndarray

    @classmethod
    def fit(
        cls,
        points: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        subclasses: np.ndarray | None = None,
        iteration_count: int = _EM_ITERATION_COUNT,
    ) -> Self:
        """Fit by expectation maximization, with a weak and a strong component in each cluster.

        Parameters
        ----------
        points : ndarray of shape (n_rows, n_directions)
            The lesions, in the whitened subspace.
        y : ndarray of shape (n_rows,)
        sample_weight : ndarray of shape (n_rows,), optional
        subclasses : ndarray of shape (n_rows,), optional
            Integer labels that divide a class, as zones divide the ischemic class.
        iteration_count : int
        """
        sample_weight = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        dimension = points.shape[1]
        norms = np.maximum(np.linalg.norm(points, axis=1), 1e-9)
        directions = points / norms[:, None]
        direction_moment = directions.T @ directions / len(directions)

        labels = y if subclasses is None else y * (subclasses.max() + 1) + subclasses
        clusters = _assign_clusters(directions, labels)
        is_strong = _is_above_cluster_median(norms, clusters)
        component_ids, components = np.unique(2 * clusters + is_strong, return_inverse=True)
        component_count = len(component_ids)
        component_classes = np.empty(component_count, dtype=int)
        component_classes[components] = y
        is_in_cluster = clusters[:, None] == component_ids // 2
        is_same_class = component_classes[:, None] == component_classes

        terms = _compute_quadratic_terms(points)
        responsibilities = np.eye(component_count)[components]
        first, second = np.triu_indices(dimension + 1)
        # The weighted second moments of (point, 1), which include the weighted sum and the weighted count.
        moments = np.empty((component_count, dimension + 1, dimension + 1))
        for iteration in range(iteration_count + 1):
            weighted_terms = (responsibilities.T * sample_weight) @ terms
            moments[:, first, second] = weighted_terms
            moments[:, second, first] = weighted_terms
            counts = moments[:, -1, -1] + 1e-9
            means = moments[:, -1, :-1] / counts[:, None]
            outer_products = means[:, :, None] * means[:, None]
            squared_norms = (means**2).sum(axis=1)[:, None, None]
            prior_covariances = (
                np.eye(dimension)
                + RADIAL_VARIANCE * outer_products
                + ANGULAR_VARIANCE * squared_norms * direction_moment
            )
            scatter = moments[:, :-1, :-1] - counts[:, None, None] * outer_products
            covariances = (scatter + PRIOR_ROW_COUNT * prior_covariances) / (counts + PRIOR_ROW_COUNT)[
                :, None, None
            ]
            component_weights = (counts + 1) / (is_same_class @ (counts + 1))
            mixture = cls._from_moments(means, covariances, component_weights, component_classes)
            if iteration < iteration_count:
                log_densities = mixture._compute_log_densities(terms)[:, 1:]
                responsibilities = softmax(np.where(is_in_cluster, log_densities, -np.inf), axis=1)
        return mixture

    @classmethod
    def _from_moments(
        cls, means: np.ndarray, covariances: np.ndarray, weights: np.ndarray, classes: np.ndarray
    ) -> Self:
        """Build the mixture from the lesion components, and prepend the healthy component."""
        dimension = means.shape[1]
        means = np.vstack([np.zeros(dimension), means])
        covariances = np.concatenate([np.eye(dimension)[None], covariances])
        # Each centering matrix maps (point, 1) to point - mean.
        identities = np.broadcast_to(np.eye(dimension), covariances.shape)
        centering = np.concatenate([identities, -means[:, :, None]], axis=2)
        forms = centering.transpose(0, 2, 1) @ np.linalg.solve(covariances, centering) / DEGREES_OF_FREEDOM
        forms[:, -1, -1] += 1
        first, second = np.triu_indices(dimension + 1)
        multiplicities = np.where(first == second, 1, 2)
        return cls(
            quadratic_forms=(forms[:, first, second] * multiplicities).T,
            log_coefficients=np.log(np.r_[1, weights]) - np.linalg.slogdet(covariances)[1] / 2,
            component_classes=np.r_[_HEALTHY_LABEL, classes],
        )

    def compute_likelihoods(self, points: np.ndarray) -> np.ndarray:
        """Return the likelihood of healthy, and then of each lesion class, up to a factor in each row."""
        log_densities = self._compute_log_densities(_compute_quadratic_terms(points))
        densities = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
        return densities @ (self.component_classes[:, None] == np.unique(self.component_classes))

    def get_class_columns(self, class_count: int, healthy_class: int | None) -> np.ndarray:
        """Return each class's column in ``compute_likelihoods``. All but ``healthy_class`` were fitted."""
        classes = np.arange(class_count)
        columns = np.searchsorted(np.unique(self.component_classes), classes)
        return np.where(classes == healthy_class, 0, columns)

    def _compute_log_densities(self, terms: np.ndarray) -> np.ndarray:
        # Solves term_count = (dimension + 1) (dimension + 2) / 2.
        dimension = np.sqrt(2 * len(self.quadratic_forms) + 0.25) - 1.5
        exponent = (DEGREES_OF_FREEDOM + dimension) / 2
        return self.log_coefficients - exponent * np.log(np.maximum(terms @ self.quadratic_forms, 1))


def _compute_quadratic_terms(points: np.ndarray) -> np.ndarray:
    """Return all pairwise products of the coordinates of (point, 1). A quadratic form is linear in them."""
    coordinates = np.vstack([points.T, np.ones(len(points))])
    return np.vstack([coordinates[index] * coordinates[index:] for index in range(len(coordinates))]).T


def _assign_clusters(directions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Start with one cluster per label, and repeatedly bisect the largest along its principal axis."""
    clusters = np.unique(labels, return_inverse=True)[1]
    for new_cluster in range(clusters.max() + 1, _TARGET_CLUSTER_COUNT):
        rows = np.flatnonzero(clusters == np.bincount(clusters).argmax())
        if len(rows) < 2 * _MIN_CLUSTER_SIZE:
            break
        centered = directions[rows] - directions[rows].mean(axis=0)
        principal_axis = np.linalg.eigh(centered.T @ centered)[1][:, -1]
        clusters[rows[centered @ principal_axis > 0]] = new_cluster
    return clusters


def _is_above_cluster_median(norms: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    cluster_sizes = np.bincount(clusters)
    cluster_starts = np.cumsum(cluster_sizes) - cluster_sizes
    rank_in_cluster = np.argsort(np.lexsort((norms, clusters))) - cluster_starts[clusters]
    return 2 * rank_in_cluster >= cluster_sizes[clusters]
