"""A learner for electrode potentials, which exploits their linearity in the cardiac sources."""

from collections.abc import Callable, Sequence

import numpy as np
from Orange.data import DiscreteVariable, Table

from ...errors import InputError
from ...parallel.progress import ProgressCallback
from ...preprocessing.lesion_subspace import DEFAULT_DIRECTION_COUNT
from ...study.negative_class import resolve_healthy_value
from .base_estimators import SUBSPACE_CLASSIFIERS
from .ensemble_learner import EnsembleLearner, EnsembleModel

MAX_DIRECTION_COUNT = 40


class LesionSubspaceLearner(EnsembleLearner):
    """Classifies a map by the direction and the norm of its deviation from healthy variation.

    The learner projects the rows on the few directions that the sources span, and whitens them by the healthy
    rows. There it fits two models, and weights them by four-fold cross-validation: a Student's t mixture with
    weak and strong lesions for each class, and a kernel classifier of direction and norm.

    Parameters
    ----------
    healthy : str, optional
        The target's healthy value. By default, the one with a name such as ``healthy`` or ``normal``.
    directions : int
        The maximum dimension of the subspace, from 1 to 40.
    reference : Table, optional
        Healthy rows, for a target that has only zones. The two-stage learner supplies them to its locator.
    random_state : int
        Seeds the folds and the kernel approximation.

    Examples
    --------
    >>> from orangecontrib.ischemia.simulation.bundled import bundled_study
    >>> study = bundled_study()
    >>> zones = LesionSubspaceLearner()(study[::2])(study[1::2])
    """

    name = "Lesion Subspace"

    def __init__(
        self,
        healthy: str | None = None,
        directions: int = DEFAULT_DIRECTION_COUNT,
        reference: Table | None = None,
        random_state: int = 0,
        preprocessors: Sequence[Callable[[Table], Table]] | None = None,
    ) -> None:
        super().__init__(preprocessors)
        self.healthy = healthy
        self.directions = directions
        self.reference = reference
        self.random_state = random_state

    def get_healthy_index(self, target: DiscreteVariable) -> int | None:
        """Return the index of the target's healthy value, or None if the healthy rows are ``reference``."""
        return None if self.reference else target.values.index(resolve_healthy_value(target, self.healthy))

    def _check_parameters(self) -> None:
        self._check_integer("directions", 1, MAX_DIRECTION_COUNT)

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> EnsembleModel:
        target = data.domain.class_var
        classes = np.unique(data.Y).astype(int).tolist()
        healthy_index = self.get_healthy_index(target)
        if healthy_index is not None and healthy_index not in classes:
            raise InputError(
                f"{self.name}: no row is '{target.values[healthy_index]}'. Add healthy rows to the data."
            )
        return self._fit_ensemble(
            data,
            y,
            SUBSPACE_CLASSIFIERS,
            healthy_class=None if healthy_index is None else classes.index(healthy_index),
            direction_count=self.directions,
            balanced=False,
            progress=progress,
        )
