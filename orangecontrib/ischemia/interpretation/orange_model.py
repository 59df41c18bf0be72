"""The pretrained model as an Orange model, for Validate and Predictions."""

import re
from typing import Any

import numpy as np
import pandas as pd
from Orange.base import Model
from Orange.data import DiscreteVariable, Domain, Table

from ..ecg.electrode_subset import to_electrode_potentials
from ..ecg.feature_table import RECORD
from ..ecg.median_beats import load_median_beats
from ..errors import InputError
from ..migrations.model_versioning import VersionedModel
from .pretrained import load_pretrained_model

MODEL_NAME = "Pretrained model"
MODEL_DESCRIPTION = (
    "the add-on's ensemble of neural networks on the median beat, trained on folds 1 to 8 of PTB-XL and "
    "calibrated on fold 9"
)
NEGATIVE_CLASS = "no infarction"
WALL_CLASSES = ("anterior infarction", "inferior infarction", "lateral infarction", "posterior infarction")
CLASSES = (NEGATIVE_CLASS, *WALL_CLASSES)

# A record's number in PTB-XL's own file names, or in those of the PhysioNet Challenges.
_PTBXL_RECORD_NAME = re.compile(r"(?:^|[/\\])(?:(\d{5})_[lh]r|HR(\d{5}))(?:\.\w+)?$")


class PretrainedInfarctionModel(VersionedModel):
    """Predicts infarction and its wall for a table from `read_ecg`, whose recordings it reads again.

    The predicted class is the likeliest wall if the probability of infarction is 0.5 or more. Unlike
    `interpret_ecg`, it also predicts paced ECGs, so that a validation covers every row.

    Examples
    --------
    >>> validate(read_ecg("ecgs"), [PretrainedInfarctionModel()]).scores  # doctest: +SKIP
    """

    def __init__(self) -> None:
        super().__init__(Domain([], DiscreteVariable("diagnosis", CLASSES)))
        self.name = MODEL_NAME
        self.original_data = None

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        median_beats = load_median_beats(data) if isinstance(data, Table) else None
        if median_beats is None:
            raise InputError(
                "The pretrained model reads the recordings themselves, and these rows cannot be traced to "
                "any. Connect the output of ECG Records or Interpret ECG, not a table from a file."
            )
        potentials = [to_electrode_potentials(beat, median_beats.leads) for beat in median_beats.beats]
        conditions = load_pretrained_model().predict(np.array(potentials)[median_beats.row_windows])
        values, probabilities = convert_to_classes(conditions)
        return {Model.Value: values, Model.Probs: probabilities, Model.ValueProbs: (values, probabilities)}[
            ret
        ]

    def find_training_rows(self, table: Table) -> np.ndarray:
        """Return a mask of the rows that are named like PTB-XL records of the folds 1 to 9."""
        if RECORD not in table.domain:
            return np.zeros(len(table), dtype=bool)
        matches = map(_PTBXL_RECORD_NAME.search, table.get_column(RECORD))
        record_ids = [int(match[1] or match[2]) if match else -1 for match in matches]
        return np.isin(record_ids, load_pretrained_model().training_record_ids)


def convert_to_classes(conditions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the predicted indices into ``CLASSES`` and their probabilities, which sum to 1.

    The probability of infarction is divided among the walls in proportion to their own probabilities.
    """
    infarction = conditions["infarction"].to_numpy()
    walls = conditions[list(WALL_CLASSES)].to_numpy()
    wall_probabilities = infarction[:, np.newaxis] * walls / walls.sum(axis=1, keepdims=True)
    values = np.where(infarction >= 0.5, 1.0 + walls.argmax(axis=1), 0.0)
    return np.where(np.isnan(infarction), np.nan, values), np.column_stack(
        [1 - infarction, wall_probabilities]
    )
