"""A learner that weights a short, fixed list of models by cross-validation inside its fit."""

from collections.abc import Callable, Sequence

import numpy as np
from Orange.base import Learner
from Orange.classification import LogisticRegressionLearner, RandomForestLearner, SVMLearner
from Orange.data import Table
from Orange.preprocess import Normalize

from ...model_selection.fitting import fit_learner
from ...parallel.progress import ProgressCallback
from ...preprocessing.lesion_subspace import DEFAULT_DIRECTION_COUNT
from ...study.negative_class import find_negative_index, resolve_healthy_value
from .base_estimators import LINEAR_FAMILY, SUBSPACE_FAMILY, SVM_FAMILY, select_classifier_types
from .ensemble_learner import EnsembleLearner, EnsembleModel
from .lesion_subspace import LesionSubspaceLearner


class AutomaticLearner(EnsembleLearner):
    """An ensemble of the lesion subspace, extremely randomized trees, boosting, a linear model and an SVM.

    The weights are fitted to four-fold predictions, with each patient's rows in one fold. The predicted class
    is the likeliest under equal class priors, so that rare classes count as much as frequent ones.

    Parameters
    ----------
    healthy : str, optional
        The target's healthy value. By default, it is recognised by its name, if there is one.
    reference : Table, optional
        Healthy rows, for a target with no healthy value. The lesion subspace needs one of the two.
    random_state : int
        Seeds the folds and the members.

    Examples
    --------
    >>> family_weights = AutomaticLearner()(Table("iris")).chosen
    """

    name = "Automatic"

    def __init__(
        self,
        healthy: str | None = None,
        reference: Table | None = None,
        random_state: int = 0,
        preprocessors: Sequence[Callable[[Table], Table]] | None = None,
    ) -> None:
        super().__init__(preprocessors)
        self.healthy = healthy
        self.reference = reference
        self.random_state = random_state

    def resolve_learner(self, data: Table, seed: int) -> Learner:
        """Return a fast learner of the family that leads the ensemble on ``data``, for a wrapper's fits."""
        return make_surrogate_learner(fit_learner(self, data, seed), self.healthy, self.reference)

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> EnsembleModel:
        target = data.domain.class_var
        classes = np.unique(data.Y).astype(int).tolist()
        if self.healthy:
            healthy_index = target.values.index(resolve_healthy_value(target, self.healthy))
        else:
            healthy_index = find_negative_index(target)
        healthy_class = (
            classes.index(healthy_index) if healthy_index in classes and not self.reference else None
        )
        has_healthy_rows = healthy_class is not None or bool(self.reference)
        return self._fit_ensemble(
            data,
            y,
            select_classifier_types(data.X.shape[1], len(classes), has_healthy_rows),
            healthy_class=healthy_class,
            direction_count=DEFAULT_DIRECTION_COUNT,
            balanced=True,
            progress=progress,
        )


def make_surrogate_learner(
    model: EnsembleModel, healthy: str | None = None, reference: Table | None = None
) -> Learner:
    """Return a fast learner of the family that has the largest weight in ``model``."""
    family = next(iter(model.chosen))
    if family == SUBSPACE_FAMILY:
        return LesionSubspaceLearner(healthy, reference=reference)
    if family == LINEAR_FAMILY:
        learner = LogisticRegressionLearner(C=0.1, class_weight="balanced", preprocessors=[Normalize()])
        learner.use_default_preprocessors = True
        return learner
    if family == SVM_FAMILY:
        return SVMLearner(C=2)
    return RandomForestLearner(n_estimators=50, min_samples_leaf=2)
