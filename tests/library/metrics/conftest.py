import numpy as np
import pytest


@pytest.fixture
def compute_coverage():
    """A function that gives the fraction of simulated intervals that contain the expected value."""

    def compute(draw_estimate, expected, run_count=150):
        rng = np.random.default_rng(0)
        estimates = [draw_estimate(rng) for _ in range(run_count)]
        return np.mean([low <= expected <= high for _, low, high in estimates])

    return compute
