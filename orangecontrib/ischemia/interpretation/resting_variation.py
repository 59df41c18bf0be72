"""Tests whether an ST change exceeds the variation between resting ECGs of one patient.

The differences between repeated ECGs have heavy tails, so they are modelled by a multivariate Student
distribution around zero. Any linear function of it has such a distribution too, which gives a test for
every subset of the electrodes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import stats

PARAMETERS_PATH = Path(__file__).with_name("weights") / "resting_variation.npz"


@dataclass(frozen=True)
class RestingVariation:
    """The distribution of the change in ST level between two resting ECGs."""

    electrodes: np.ndarray  # names
    scatter: np.ndarray  # (electrodes, electrodes), in square microvolts
    degrees_of_freedom: float

    def compute_p_values(self, changes: np.ndarray, electrodes: Sequence[str]) -> np.ndarray:
        """Return the fraction of resting repeats that change more than each row of ``changes``.

        ``changes`` has a column for each of ``electrodes``, in microvolts against any common reference.
        """
        indices = [self.electrodes.tolist().index(name) for name in electrodes]
        contrasts = make_contrasts(len(indices))
        scatter = contrasts @ self.scatter[np.ix_(indices, indices)] @ contrasts.T
        distances = compute_squared_distances(changes @ contrasts.T, scatter)
        return stats.f.sf(distances / len(contrasts), len(contrasts), self.degrees_of_freedom)


@cache
def load_resting_variation() -> RestingVariation:
    """Return the distribution that ``training/resting_variation.py`` fitted to PTB-XL's repeated ECGs."""
    with np.load(PARAMETERS_PATH) as arrays:
        return RestingVariation(arrays["electrodes"], arrays["scatter"], float(arrays["degrees_of_freedom"]))


def make_contrasts(electrode_count: int) -> np.ndarray:
    """Return the matrix that subtracts the first electrode from each of the others."""
    return np.eye(electrode_count)[1:] - np.eye(electrode_count)[0]


def compute_squared_distances(vectors: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Return the squared Mahalanobis distance of each row from zero."""
    return np.sum(vectors * np.linalg.solve(scatter, vectors.T).T, axis=1)
