import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_t

from orangecontrib.ischemia.preprocessing.lesion_mixture import (
    ANGULAR_VARIANCE,
    RADIAL_VARIANCE,
    StudentMixture,
)
from orangecontrib.ischemia.preprocessing.lesion_subspace import WhitenedSubspace


@given(st.integers(0, 1000), st.integers(1, 5))
def test_likelihoods_match_scipys_multivariate_t(seed, dimension):
    rng = np.random.default_rng(seed)
    points = rng.normal(3, 2, (20, dimension))
    test_points = rng.normal(size=(7, dimension))
    norms = np.linalg.norm(points, axis=1)
    directions = points / norms[:, None]
    ischemic = 0
    for half in np.split(points[np.argsort(norms)], 2):
        mean = half.mean(axis=0)
        prior_covariance = (
            np.eye(dimension)
            + RADIAL_VARIANCE * np.outer(mean, mean)
            + ANGULAR_VARIANCE * (mean @ mean) * directions.T @ directions / 20
        )
        shape = ((half - mean).T @ (half - mean) + 100 * prior_covariance) / 110
        ischemic += multivariate_t(mean, shape, df=30).pdf(test_points) / 2
    likelihoods = StudentMixture.fit(points, np.zeros(20, dtype=int), iteration_count=0).compute_likelihoods(
        test_points
    )
    healthy = multivariate_t(np.zeros(dimension), np.eye(dimension), df=30).pdf(test_points)
    np.testing.assert_allclose(likelihoods[:, 1] / likelihoods[:, 0], ischemic / healthy, rtol=1e-6)


def test_subspace_whitens_healthy_rows_and_preserves_mahalanobis_norms():
    rng = np.random.default_rng(0)
    healthy_sources = 5 * rng.normal(size=(3, 60))
    sources = rng.normal(size=(4, 60))

    def sample_healthy(rows):
        return 100 + rng.normal(size=(rows, 3)) @ healthy_sources + rng.normal(size=(rows, 60))

    subspace = WhitenedSubspace.fit(
        sample_healthy(2000), sample_healthy(500) + rng.normal(size=(500, 4)) @ sources, 7
    )
    np.testing.assert_allclose(np.cov(subspace.transform(sample_healthy(5000)).T), np.eye(7), atol=0.15)
    expected_norms = np.sqrt(
        np.diag(sources @ np.linalg.solve(healthy_sources.T @ healthy_sources + np.eye(60), sources.T))
    )
    np.testing.assert_allclose(np.linalg.norm(sources @ subspace.axes, axis=1), expected_norms, rtol=0.05)
