"""A learner that detects ischemia with one model, and then locates it with another."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from Orange.base import Learner, Model
from Orange.classification.base_classification import LearnerClassification, ModelClassification
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.data.util import get_unique_names
from Orange.util import dummy_callback, wrap_callback

from ...errors import InputError
from ...model_selection.fitting import fit_learner, iterate_components
from ...parallel.progress import ProgressCallback
from ...preprocessing.alignment import AlignedModel, align_features
from ...preprocessing.column_matching import find_source_variable
from ...preprocessing.training_record import TrainingRecord
from ...study.baseline import drop_baseline_rows
from ...study.negative_class import resolve_healthy_value
from ...study.roles import check_has_values, format_leak_note, separate_leaking_features
from ...study.schema import ISCHEMIA, ZONE
from .automatic import AutomaticLearner, make_surrogate_learner
from .detection import DetectionStage, ThresholdCriterion, fit_detection_stage
from .ensemble_learner import EnsembleModel, clone_with_healthy_reference


class TwoStageModel(AlignedModel, ModelClassification):
    """Predicts the locator's zone where P(ischemia) reaches the threshold, and healthy elsewhere.

    Attributes
    ----------
    detector : Model
    locator : Model or None
        None if the training data had only one zone.
    healthy : str
        The target value that was taken as healthy.
    zone_indices : ndarray
        The index among the target's values of each of the locator's classes.
    threshold : float
    notes : list of str
        What training left out or assumed.
    """

    def __init__(
        self,
        domain: Domain,
        detection_stage: DetectionStage,
        locator: Model | None,
        healthy: str,
        zone_indices: np.ndarray,
        threshold: float,
        notes: list[str],
    ) -> None:
        super().__init__(domain)
        self.detection_stage = detection_stage
        self.locator = locator
        self.healthy = healthy
        self.zone_indices = zone_indices
        self.threshold = threshold
        self.notes = notes
        self.original_data: Table | None = None

    @property
    def detector(self) -> Model:
        return self.detection_stage.model

    @property
    def chosen(self) -> dict[str, dict[str, float]]:
        """The model families' weights in the ``"detector"`` and the ``"locator"``, if they are ensembles."""
        stages = {"detector": self.detector, "locator": self.locator}
        return {name: stage.chosen for name, stage in stages.items() if isinstance(stage, EnsembleModel)}

    @property
    def required_features(self) -> list[Variable]:
        return list(dict.fromkeys(self.features_of(self.detector) + self.features_of(self.locator)))

    def features_of(self, stage: Model | None) -> list[Variable]:
        """Return the features that ``stage``, the detector or the locator, uses. A wrapper uses a subset."""
        if stage is None:
            return []
        features = self.original_domain.attributes
        feature_set = set(features)
        sources = {find_source_variable(feature, feature_set) for feature in stage.domain.attributes}
        if not sources <= feature_set:  # One is computed from several, as a principal component is.
            return list(features)
        return [feature for feature in features if feature in sources]

    def with_threshold(
        self,
        threshold: float | None = None,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> TwoStageModel:
        """Return the same fitted stages with another threshold. The parameters are ``TwoStageLearner``'s."""
        model = copy.copy(self)
        model.threshold = self.detection_stage.find_threshold(
            ThresholdCriterion(threshold, sensitivity, specificity)
        )
        model.original_data = self.original_data  # Orange's __getstate__ omits it from the copy.
        return model

    def data_to_model_domain(self, data: Table, *_: object, **__: object) -> Table:
        return align_features(data, self.required_features, self.training_record).transform(self.domain)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        row_count = X.shape[0]
        class_names = self.domain.class_var.values
        probabilities = np.zeros((row_count, len(class_names)))
        if not row_count:
            return np.zeros(0), probabilities
        data = Table.from_numpy(Domain(self.domain.attributes), X)
        ischemia_probabilities = self.detection_stage.predict_probability(data)
        if self.locator is None:
            zones = np.zeros(row_count)
            zone_probabilities = np.ones((row_count, 1))
        else:
            zones, zone_probabilities = self.locator(data, Model.ValueProbs)

        healthy_index = class_names.index(self.healthy)
        probabilities[:, healthy_index] = 1 - ischemia_probabilities
        probabilities[:, self.zone_indices] = ischemia_probabilities[:, np.newaxis] * zone_probabilities
        is_detected = ischemia_probabilities >= self.threshold
        y_pred = np.where(is_detected, self.zone_indices[zones.astype(int)], healthy_index)
        return y_pred.astype(float), probabilities


class TwoStageLearner(LearnerClassification):
    """Learns healthy against the rest from all rows, and the zones from the ischemic rows only.

    A stage with no learner is an ensemble of the lesion subspace, two kinds of trees, a linear model and an
    SVM. It is weighted by cross-validation with each patient's rows in one fold, and ``model.chosen`` has the
    weights.

    Parameters
    ----------
    detector : Learner, optional
        The first stage. If its probabilities are only 0 and 1, it is calibrated by Platt scaling.
    locator : Learner, optional
        The second stage.
    threshold : float, optional
        The probability of ischemia from which a row gets a zone. The default maximizes sensitivity plus
        specificity.
    healthy : str, optional
        The target's healthy value. By default, the one with a name such as ``healthy`` or ``normal``.
    random_state : int
        Seeds the folds, and the stage learners that have no seed.
    sensitivity, specificity : float, optional
        In place of ``threshold``: the minimum that the first stage must reach out of fold.

    Examples
    --------
    >>> from orangecontrib.ischemia.simulation.bundled import bundled_study
    >>> study = bundled_study()
    >>> zones = TwoStageLearner(sensitivity=0.95)(study[::2])(study[1::2])
    """

    __returns__ = TwoStageModel
    name = "Two-Stage"
    supports_weights = True

    def __init__(
        self,
        detector: Learner | None = None,
        locator: Learner | None = None,
        threshold: float | None = None,
        healthy: str | None = None,
        random_state: int = 0,
        preprocessors: Sequence[Callable[[Table], Table]] | None = None,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> None:
        super().__init__(preprocessors)
        self.detector = detector
        self.locator = locator
        self.threshold = threshold
        self.sensitivity = sensitivity
        self.specificity = specificity
        self.healthy = healthy
        self.random_state = random_state
        self._make_threshold_criterion()  # Raises if the three threshold parameters are invalid.

    def __call__(self, data: Table, progress_callback: ProgressCallback | None = None) -> TwoStageModel:
        if reason := self.incompatibility_reason(data.domain):
            raise InputError(reason)
        training, leaking_features = separate_leaking_features(drop_baseline_rows(data))
        notes = [format_leak_note(leaking_features)] if leaking_features else []
        training_record = TrainingRecord.from_table(training, fit_imputer=True)
        preprocessed = self.preprocess(training_record.impute_table(training))
        model = self._fit_stages(preprocessed, notes, progress_callback or dummy_callback)
        model.name = self.name
        model.original_domain = training.domain
        model.original_data = data
        model.training_record = training_record
        # Only the outer model checks and imputes new data. The locator was trained on lesions alone, so its
        # own checks would reject healthy rows.
        for component in iterate_components([model.detector, model.locator]):
            if isinstance(component, AlignedModel):
                component.training_record = TrainingRecord(component.training_record.missing_fractions)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return model

    def resolve_learner(self, data: Table, seed: int) -> Learner:
        """Return a fast learner for a wrapper's fits, with the automatic choices made once on ``data``."""
        if self.detector and self.locator and self.threshold is not None:
            return self
        if self.detector is None and self.locator is None:
            healthy = resolve_healthy_value(data.domain.class_var, self.healthy)
            return AutomaticLearner(healthy, random_state=self.random_state).resolve_learner(data, seed)
        model = fit_learner(self, data, seed)
        resolved = copy.copy(self)
        resolved.detector = self.detector or make_surrogate_learner(model.detector)
        if not self.locator and model.locator:
            resolved.locator = make_surrogate_learner(model.locator)
        resolved.threshold = min(model.threshold, 1)
        resolved.sensitivity = None
        resolved.specificity = None
        return resolved

    def _make_threshold_criterion(self) -> ThresholdCriterion:
        return ThresholdCriterion(self.threshold, self.sensitivity, self.specificity)

    def _fit_stages(self, data: Table, notes: list[str], progress: ProgressCallback) -> TwoStageModel:
        target = data.domain.class_var
        if not len(data):
            raise InputError("The data has no rows. Check the filters that come before the learner.")
        if not data.domain.attributes:
            raise InputError("The data has no features. Make the electrode columns features.")
        check_has_values(data)
        healthy = resolve_healthy_value(target, self.healthy, notes)
        y_ischemia = _get_ischemia_labels(data, target.values.index(healthy))
        is_healthy = y_ischemia == 0
        has_zone = (y_ischemia == 1) & ~np.isnan(data.Y)
        if not is_healthy.any():
            raise InputError(f"No row is '{healthy}', so detection cannot be learnt. Add healthy rows.")
        if not has_zone.any():
            raise InputError(
                f"No row has a {target.name} other than '{healthy}', so there is no zone to learn. "
                "Add ischemic rows."
            )

        seed = self.random_state
        automatic = AutomaticLearner(random_state=seed)
        criterion = self._make_threshold_criterion()
        is_labelled = ~np.isnan(y_ischemia)
        detection_data = _replace_target(data[is_labelled], ISCHEMIA, ("no", "yes"), y_ischemia[is_labelled])
        detection_stage = fit_detection_stage(
            self.detector or automatic, detection_data, criterion, seed, wrap_callback(progress, 0, 0.5)
        )

        # The locator's target has only the zones that have rows, because some learners reject empty classes.
        zone_indices, y_zone = np.unique(data.Y[has_zone].astype(int), return_inverse=True)
        locator = None
        if len(zone_indices) > 1:
            zone_names = [target.values[index] for index in zone_indices]
            zone_data = _replace_target(data[has_zone], ZONE, zone_names, y_zone)
            zone_learner = clone_with_healthy_reference(self.locator or automatic, data[is_healthy], seed)
            locator = fit_learner(zone_learner, zone_data, seed, wrap_callback(progress, 0.5, 1))
        domain = Domain(data.domain.attributes, target)
        threshold = detection_stage.find_threshold(criterion)
        return TwoStageModel(domain, detection_stage, locator, healthy, zone_indices, threshold, notes)


def _get_ischemia_labels(data: Table, healthy_index: int) -> np.ndarray:
    """Return 1 for ischemic rows, 0 for healthy rows and NaN where that is unknown.

    A row with no class is labelled from the ISCHEMIA meta, whose values are decoded from the labelled rows.
    """
    is_unlabelled = np.isnan(data.Y)
    labels = np.where(is_unlabelled, np.nan, healthy_index != data.Y)
    metas = [meta for meta in data.domain.metas if meta.name.upper() == ISCHEMIA and meta.is_primitive()]
    if metas and is_unlabelled.any():
        meta_values = data.get_column(metas[0])
        means_healthy = np.isin(meta_values, meta_values[labels == 0])
        means_ischemic = np.isin(meta_values, meta_values[labels == 1])
        if not (means_healthy & means_ischemic).any():
            labels[is_unlabelled & means_healthy] = 0
            labels[is_unlabelled & means_ischemic] = 1
    return labels


def _replace_target(data: Table, name: str, class_names: Sequence[str], y: np.ndarray) -> Table:
    """Return ``data`` with a stage's target. The metas are kept, so that inner folds can group by patient."""
    target = DiscreteVariable(get_unique_names(data.domain, name), class_names)
    domain = Domain(data.domain.attributes, target, data.domain.metas)
    return Table.from_numpy(domain, data.X, y, data.metas, data.W, data.attributes, data.ids)
