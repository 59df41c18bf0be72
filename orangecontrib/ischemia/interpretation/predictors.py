"""The pretrained model and a user's own model, behind the interface that `interpret_ecg` needs."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from Orange.base import Model
from Orange.data import DiscreteVariable, Domain, Table

from ..ecg.electrode_subset import to_electrode_potentials
from ..ecg.processing.features import FEATURE_UNITS, compute_features
from ..ecg.processing.pipeline import EcgAnalysis
from ..errors import InputError
from ..preprocessing.alignment import predict_aligned
from ..study.negative_class import find_negative_index
from .orange_model import CLASSES, MODEL_NAME, convert_to_classes
from .pretrained import CONDITIONS, load_pretrained_model


class Predictor(Protocol):
    name: str
    target: DiscreteVariable  # the classes of the output table, of which each record gets one
    class_name: str  # of the target that it was fitted on, which decides whether bare numbers are segments
    conditions: Sequence[str]
    abnormal_conditions: Sequence[str]

    def predict_records(self, analyses: Sequence[EcgAnalysis], table: Table) -> pd.DataFrame:
        """Return a column of probabilities for each condition. ``table`` has each analysis's row."""

    def predict_versions(self, beats: np.ndarray, analysis: EcgAnalysis, row: Table) -> pd.DataFrame:
        """Return the probabilities for edited versions of one record's median beat."""

    def classify(self, probabilities: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices into ``target`` and their probabilities."""


class PretrainedPredictor:
    name = MODEL_NAME
    target = DiscreteVariable(MODEL_NAME, CLASSES)
    class_name = "diagnosis"
    conditions: Sequence[str] = CONDITIONS
    abnormal_conditions: Sequence[str] = tuple(name for name in CONDITIONS if name != "normal")

    def predict_records(self, analyses: Sequence[EcgAnalysis], table: Table) -> pd.DataFrame:
        potentials = [to_electrode_potentials(analysis.median_beat, analysis.leads) for analysis in analyses]
        return load_pretrained_model().predict(np.array(potentials, np.float32))

    def predict_versions(self, beats: np.ndarray, analysis: EcgAnalysis, row: Table) -> pd.DataFrame:
        potentials = [to_electrode_potentials(beat, analysis.leads) for beat in beats]
        return load_pretrained_model().predict(np.array(potentials))

    def classify(self, probabilities: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return convert_to_classes(probabilities)


class UserModelPredictor:
    """A classifier that was fitted on the measures of `read_ecg`."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model) or not model.domain.has_discrete_class:
            raise InputError(f"model must be a fitted classifier of ECG measures, not {model!r}.")
        self._model = model
        self.name = model.name
        class_variable = model.domain.class_var
        self.target = DiscreteVariable(model.name, class_variable.values)
        self.class_name = class_variable.name
        self.conditions: Sequence[str] = class_variable.values
        negative_index = find_negative_index(class_variable)
        self.abnormal_conditions: Sequence[str] = [
            name for index, name in enumerate(class_variable.values) if index != negative_index
        ]

    def predict_records(self, analyses: Sequence[EcgAnalysis], table: Table) -> pd.DataFrame:
        _, probabilities = predict_aligned(self._model, table)
        return pd.DataFrame(probabilities, columns=self.target.values)

    def predict_versions(self, beats: np.ndarray, analysis: EcgAnalysis, row: Table) -> pd.DataFrame:
        fiducials = np.array(list(vars(analysis.fiducials).values()))
        names = [f"{lead}__{feature}" for lead in analysis.leads for feature in FEATURE_UNITS]
        features = pd.DataFrame([compute_features(beat, fiducials).ravel() for beat in beats], columns=names)
        X = features.reindex(columns=[variable.name for variable in row.domain.attributes]).to_numpy()
        X = np.where(np.isnan(row.X), np.nan, X)
        domain = Domain(row.domain.attributes, None, row.domain.metas)
        return self.predict_records(
            [], Table.from_numpy(domain, X, metas=row.metas.repeat(len(beats), axis=0))
        )

    def classify(self, probabilities: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        values = probabilities.to_numpy()
        return np.where(np.isnan(values).any(axis=1), np.nan, values.argmax(axis=1)), values
