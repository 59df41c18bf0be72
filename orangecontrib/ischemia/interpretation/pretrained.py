"""The pretrained model for 12-lead ECGs: an ensemble of networks that were trained on PTB-XL.

docs/model-card.md gives its data, scores and limits, and ``training/pretrained_model.py`` rebuilds it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from .network import INPUT_TIMES_MS, compute_logits, encode_leads, resample_to_grid

WEIGHTS_PATH = Path(__file__).with_name("weights") / "pretrained_model.npz"
CONDITIONS = (
    "normal",
    "infarction",
    "anterior infarction",
    "inferior infarction",
    "lateral infarction",
    "posterior infarction",
    "ischemia",
    "anterior ischemia",
    "inferior ischemia",
    "lateral ischemia",
    "left bundle branch block",
    "right bundle branch block",
    "left ventricular hypertrophy",
)
# A low sampling rate can hide pacemaker spikes, so the networks also recognise the shape of paced beats.
PACED = "paced"
OUTPUTS = (*CONDITIONS, PACED)

_RECORDS_PER_BATCH = 64
_NON_PARAMETER_FIELDS = ("calibration", "normal_beat", "training_record_ids")


@dataclass(frozen=True)
class PretrainedModel:
    """Gives the probability of each of ``CONDITIONS`` from a median beat.

    Attributes
    ----------
    parameters : mapping of str to ndarray
        The networks' weights. The first axis of each array is the network.
    calibration : ndarray of shape (2, outputs)
        The slope and the intercept that turn the networks' mean logit into a calibrated one.
    normal_beat : ndarray of shape (electrodes, samples)
        The median of the normal training records' beats, in microvolts.
    training_record_ids : ndarray
        PTB-XL's ``ecg_id`` of each record that took part in training or calibration.
    """

    parameters: Mapping[str, np.ndarray]
    calibration: np.ndarray
    normal_beat: np.ndarray
    training_record_ids: np.ndarray

    def predict(self, potentials: np.ndarray) -> pd.DataFrame:
        """Return the probabilities, with a row for each record and a column for each condition.

        Parameters
        ----------
        potentials : ndarray of shape (records, 9, 500)
            The median beats at RA, LA, LL and V1 to V6, in microvolts against any common reference. An
            absent electrode is NaN. A record with fewer than two electrodes gets NaN.
        """
        probabilities = self._predict_outputs(potentials)[list(CONDITIONS)]
        for name in CONDITIONS:
            # A disease of one wall cannot be likelier than that disease of any wall.
            if (disease := name.rpartition(" ")[2]) in CONDITIONS:
                probabilities[name] = np.minimum(probabilities[name], probabilities[disease])
        return probabilities

    def detect_pacing(self, potentials: np.ndarray) -> np.ndarray:
        """Return whether each beat is more likely paced than not. ``potentials`` are as in `predict`."""
        return self._predict_outputs(potentials)[PACED].to_numpy() > 0.5

    def _predict_outputs(self, potentials: np.ndarray) -> pd.DataFrame:
        slope, intercept = self.calibration
        logits = slope * self.compute_mean_logits(potentials) + intercept
        return pd.DataFrame(1 / (1 + np.exp(-logits)), columns=OUTPUTS)

    def compute_mean_logits(self, potentials: np.ndarray) -> np.ndarray:
        """Return the networks' mean logits before calibration, of shape (records, outputs)."""
        networks = [
            dict(zip(self.parameters, arrays, strict=True))
            for arrays in zip(*self.parameters.values(), strict=True)
        ]
        logits = np.empty((len(potentials), self.parameters["output_biases"].shape[1]))
        for start in range(0, len(potentials), _RECORDS_PER_BATCH):
            batch = slice(start, start + _RECORDS_PER_BATCH)
            beats, is_present = resample_to_grid(potentials[batch])
            leads, is_recorded = encode_leads(beats, is_present, INPUT_TIMES_MS[np.newaxis])
            batch_logits = [compute_logits(network, leads, is_recorded, is_present) for network in networks]
            logits[batch] = np.where(
                is_recorded.any(axis=1, keepdims=True), np.mean(batch_logits, axis=0), np.nan
            )
        return logits

    def save(self, path: Path) -> None:
        arrays = {name: getattr(self, name) for name in _NON_PARAMETER_FIELDS} | dict(self.parameters)
        np.savez_compressed(path, allow_pickle=False, **arrays)


@cache
def load_pretrained_model(path: Path = WEIGHTS_PATH) -> PretrainedModel:
    """Return the model that the package ships."""
    with np.load(path) as file:
        arrays = dict(file)
    fields = {name: arrays.pop(name) for name in _NON_PARAMETER_FIELDS}
    return PretrainedModel(arrays, **fields)
