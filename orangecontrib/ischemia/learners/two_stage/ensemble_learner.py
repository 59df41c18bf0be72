"""An ensemble as an Orange learner and model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from Orange.base import Learner
from Orange.data import Table, Variable

from ...model_selection.fitting import clone_with_seed, iterate_components
from ...model_selection.leakage import find_row_groups
from ...parallel.progress import ProgressCallback
from ...preprocessing.alignment import align_features
from ...preprocessing.imputation import FactorImputer
from ...preprocessing.training_record import TrainingRecord
from ...study.patients import get_patient_ids
from ...study.schema import ZONE
from ..base import InterpretableLearner, InterpretableModel, make_description_table, to_dense_floats
from ..design_matrix import DesignMatrixEncoder
from .base_estimators import SUBSPACE_CLASSIFIERS, BaseClassifier, TrainingSet
from .ensemble import Ensemble

_MIN_SAMPLE_WEIGHT = 1e-9  # Keeps every class's prior positive.


class EnsembleModel(InterpretableModel):
    """An ensemble whose probabilities are calibrated out of fold, for the class frequencies in training.

    Attributes
    ----------
    encoder : DesignMatrixEncoder
    ensemble : Ensemble
    balanced : bool
        Whether the predicted class is the likeliest under equal class priors, or under those of training.
    """

    encoder: DesignMatrixEncoder
    ensemble: Ensemble

    def __init__(self, data: Table, balanced: bool) -> None:
        super().__init__(data, fit_imputer=True)
        self.balanced = balanced

    @property
    def features_read(self) -> np.ndarray:
        return np.arange(len(self.domain.attributes))

    @property
    def chosen(self) -> dict[str, float]:
        """Each model family's fraction of the ensemble's weight, in descending order."""
        return self.ensemble.compute_family_weights()

    @property
    def direction_count(self) -> int:
        """The dimension of the lesion subspace, or 0 if no member uses one."""
        members = [member for member in self.ensemble.members if isinstance(member, SUBSPACE_CLASSIFIERS)]
        return max((member.subspace.axes.shape[1] for member in members), default=0)

    @property
    def summary(self) -> str:
        """``chosen`` as text, such as "lesion subspace 70%, SVM 30%"."""
        fractions = self.chosen
        if len(fractions) == 1:
            return next(iter(fractions))
        return ", ".join(f"{family} {fraction:.0%}" for family, fraction in fractions.items())

    def describe(self) -> Table:
        """Return each class's number of training rows, and its out-of-fold recall."""
        ensemble = self.ensemble
        y_true = ensemble.y[ensemble.is_scored]
        y_pred = self._select_classes(ensemble.out_of_fold_probabilities[ensemble.is_scored])
        recalls = [
            np.mean(y_pred[y_true == label] == label) if label in y_true else np.nan
            for label in range(len(self.classes))
        ]
        columns: dict[str, Any] = {
            "Class": self.class_names,
            "Rows": np.bincount(ensemble.y),
            "Recognised": recalls,
        }
        return make_description_table("Classes", columns)

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray]:  # type: ignore[override]
        probabilities = super().predict(X)
        y_pred = self.classes[self._select_classes(probabilities[:, self.classes])]
        return y_pred.astype(float), probabilities

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        return self.ensemble.predict_probabilities(self.encoder.center(X))

    def _select_classes(self, probabilities: np.ndarray) -> np.ndarray:
        if self.balanced:
            probabilities = probabilities / self.ensemble.class_priors
        return probabilities.argmax(axis=1)


class EnsembleLearner(InterpretableLearner):
    """Base class of the automatic learner and the lesion subspace learner."""

    __returns__ = EnsembleModel
    supports_weights = True

    reference: Table | None
    random_state: int

    def get_reference_values(self, features: Sequence[Variable]) -> np.ndarray:
        """Return the values of ``features`` in ``reference``, with missing values imputed."""
        assert self.reference is not None
        # A missing fraction of 1 permits any feature to be empty.
        permissive_record = TrainingRecord(missing_fractions={feature.name: 1.0 for feature in features})
        X = to_dense_floats(align_features(self.reference, features, permissive_record).X)
        if np.isnan(X).any() and all(feature.is_continuous for feature in features):
            return FactorImputer.fit(X, detect_faults=False).impute(X)
        return X

    def _fit_ensemble(
        self,
        data: Table,
        y: np.ndarray,
        classifier_types: Sequence[type[BaseClassifier]],
        *,
        healthy_class: int | None,
        direction_count: int,
        balanced: bool,
        progress: ProgressCallback,
    ) -> EnsembleModel:
        """``healthy_class`` is a value of ``y``, or None if the healthy rows are ``reference`` or absent."""
        features = data.domain.attributes
        model = EnsembleModel(data, balanced)
        X = model.training_record.impute(data.X, features)
        model.encoder = DesignMatrixEncoder(features, X)

        groups = find_row_groups(data).codes
        X_reference = None
        reference_groups = None
        if healthy_class is None and self.reference is not None:
            X_reference = model.encoder.center(self.get_reference_values(features))
            reference_groups = _match_reference_groups(data, groups, self.reference)

        sample_weight = np.ones(len(y))
        if data.has_weights():
            sample_weight = np.maximum(np.nan_to_num(data.W), _MIN_SAMPLE_WEIGHT)
        subclasses = np.zeros(len(y), dtype=int)
        if y.max() == 1 and any(meta.name == ZONE and meta.is_discrete for meta in data.domain.metas):
            subclasses = np.nan_to_num(data.get_column(ZONE) + 1).astype(int)
        training = TrainingSet(
            X=model.encoder.center(X),
            y=y,
            sample_weight=sample_weight,
            subclasses=subclasses,
            healthy_class=healthy_class,
            X_reference=X_reference,
            direction_count=direction_count,
            seed=self.random_state,
        )
        model.ensemble = Ensemble.fit(classifier_types, training, groups, reference_groups, progress)
        return model


def clone_with_healthy_reference(learner: Learner, healthy_rows: Table, seed: int) -> Learner:
    """Return a seeded copy in which each ensemble learner that has no ``reference`` gets ``healthy_rows``."""
    learner = clone_with_seed(learner, seed)
    for component in iterate_components(learner):
        if isinstance(component, EnsembleLearner) and component.reference is None:
            component.reference = healthy_rows
    return learner


def _match_reference_groups(data: Table, groups: np.ndarray | None, reference: Table) -> np.ndarray | None:
    """Return each reference row's group code in ``data``, or -1 if its patient is not in ``data``."""
    patient_ids = get_patient_ids(data)
    reference_ids = get_patient_ids(reference)
    if groups is None or patient_ids is None or reference_ids is None:
        return None
    group_by_patient = pd.Series(groups).groupby(patient_ids).first().drop("", errors="ignore")
    return group_by_patient.reindex(reference_ids, fill_value=-1).to_numpy()
