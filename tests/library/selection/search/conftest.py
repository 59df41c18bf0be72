import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_dataset():
    def make(row_count, column_count, informative_count=3, shift=1.0, positive_fraction=0.5, seed=0):
        """Normal noise, in whose first informative_count columns class 1 has the mean ``shift``."""
        X = np.random.default_rng(seed).normal(size=(row_count, column_count))
        y = (np.arange(row_count) < positive_fraction * row_count).astype(int)
        X[:, :informative_count] += shift * y[:, None]
        return X, y

    return make
