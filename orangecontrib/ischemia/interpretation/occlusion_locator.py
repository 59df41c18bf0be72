"""Locates an acute change of the ST segment, with models that are trained on simulated occlusions alone.

The input is each electrode's change in ST level, in microvolts. Only differences between the electrodes
are used, so the reference does not matter. The territory of an occlusion sets the direction of this vector,
and its severity sets mostly the length. Logistic regressions therefore classify the direction.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

TRAINING_SET_PATH = Path(__file__).with_name("weights") / "simulated_occlusions.npz"
MIN_ELECTRODE_COUNT = 3  # with two, the change has only a sign


@dataclass(frozen=True)
class OcclusionTrainingSet:
    """Simulated changes at the nine standard electrodes, from ``training/simulated_occlusions.py``."""

    electrodes: np.ndarray  # names
    changes: np.ndarray  # (occlusions, electrodes), in microvolts
    resting_changes: np.ndarray  # the same for pairs of healthy beats
    arteries: np.ndarray  # (occlusions,) names
    involved_segments: np.ndarray  # (occlusions, 17); whether most of the segment is in the territory


class OcclusionLocator:
    """The models for one set of electrodes.

    Parameters
    ----------
    training_set : OcclusionTrainingSet
    electrodes : tuple of str
        The names of the columns that the ``predict`` methods get.
    """

    def __init__(self, training_set: OcclusionTrainingSet, electrodes: tuple[str, ...]) -> None:
        columns = [training_set.electrodes.tolist().index(name) for name in electrodes]
        resting_changes = _remove_reference(training_set.resting_changes[:, columns])
        self._noise_power = np.mean(np.sum(resting_changes**2, axis=1))
        directions = self._compute_directions(training_set.changes[:, columns])
        self._artery_model = LogisticRegression().fit(directions, training_set.arteries)
        self._segment_models = [
            LogisticRegression().fit(directions, is_involved)
            for is_involved in training_set.involved_segments.T
        ]

    @property
    def arteries(self) -> list[str]:
        return self._artery_model.classes_.tolist()

    def predict_arteries(self, changes: np.ndarray) -> np.ndarray:
        """Return the probability of each of ``arteries``, given that one of them is occluded."""
        return self._artery_model.predict_proba(self._compute_directions(changes))

    def predict_segments(self, changes: np.ndarray) -> np.ndarray:
        """Return the probability that each segment is involved, given an occlusion. Several can be."""
        directions = self._compute_directions(changes)
        return np.column_stack([model.predict_proba(directions)[:, 1] for model in self._segment_models])

    def _compute_directions(self, changes: np.ndarray) -> np.ndarray:
        """Return unit vectors, which shrink to zero where a change is no larger than resting variation."""
        changes = _remove_reference(changes)
        return changes / np.sqrt(np.sum(changes**2, axis=1, keepdims=True) + self._noise_power)


@cache
def load_occlusion_locator(electrodes: tuple[str, ...]) -> OcclusionLocator:
    """Return the locator for these electrodes, fitted on the training set that the package ships."""
    with np.load(TRAINING_SET_PATH) as arrays:
        return OcclusionLocator(OcclusionTrainingSet(**arrays), electrodes)


def _remove_reference(potentials: np.ndarray) -> np.ndarray:
    return potentials - potentials.mean(axis=1, keepdims=True)
