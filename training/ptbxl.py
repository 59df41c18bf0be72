"""PTB-XL's labels and median beats, for training and for scoring the pretrained models."""

import ast
from collections.abc import Sequence
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from orangecontrib.ischemia import InputError, read_recording
from orangecontrib.ischemia.ecg.electrode_subset import (
    ELECTRODES,
    derive_subset_signals,
    get_subset_leads,
    to_electrode_potentials,
)
from orangecontrib.ischemia.ecg.processing.delineation import BEAT_LENGTH
from orangecontrib.ischemia.ecg.processing.features import FEATURE_UNITS, ST_LEVEL_FEATURE
from orangecontrib.ischemia.ecg.processing.pipeline import analyze_ecg
from orangecontrib.ischemia.interpretation.pretrained import CONDITIONS

TRAINING_FOLDS = range(1, 9)
VALIDATION_FOLD = 9
TEST_FOLD = 10

# The SCP-ECG statements of each condition. Anterior and inferior are PTB-XL's diagnostic subclasses.
_ANTERIOR_INFARCTION = {"AMI", "ASMI", "ALMI", "INJAS", "INJAL", "INJLA"}
_INFERIOR_INFARCTION = {"IMI", "ILMI", "IPMI", "IPLMI", "INJIN", "INJIL"}
_ANTERIOR_ISCHEMIA = {"ISCAN", "ISCAS", "ISCAL", "ISCLA"}
_INFERIOR_ISCHEMIA = {"ISCIN", "ISCIL"}
CONDITION_STATEMENTS = {
    "normal": {"NORM"},
    "infarction": _ANTERIOR_INFARCTION | _INFERIOR_INFARCTION | {"LMI", "PMI"},
    "anterior infarction": _ANTERIOR_INFARCTION,
    "inferior infarction": _INFERIOR_INFARCTION,
    "lateral infarction": {"LMI", "ALMI", "ILMI", "IPLMI", "INJLA", "INJAL", "INJIL"},
    "posterior infarction": {"PMI", "IPMI", "IPLMI"},
    "ischemia": _ANTERIOR_ISCHEMIA | _INFERIOR_ISCHEMIA | {"ISC_"},
    "anterior ischemia": _ANTERIOR_ISCHEMIA,
    "inferior ischemia": _INFERIOR_ISCHEMIA,
    "lateral ischemia": {"ISCLA", "ISCAL", "ISCIL"},
    "left bundle branch block": {"CLBBB"},
    "right bundle branch block": {"CRBBB"},
    "left ventricular hypertrophy": {"LVH"},
}


def read_database(directory: Path) -> pd.DataFrame:
    """Return ptbxl_database.csv, with each record's set of SCP-ECG codes in the column ``statements``."""
    database = pd.read_csv(directory / "ptbxl_database.csv", parse_dates=["recording_date"])
    return database.assign(statements=[frozenset(ast.literal_eval(text)) for text in database.scp_codes])


def make_condition_labels(database: pd.DataFrame) -> pd.DataFrame:
    """Return whether each record has each condition, at any likelihood."""
    return pd.DataFrame(
        {
            name: [bool(codes & CONDITION_STATEMENTS[name]) for codes in database.statements]
            for name in CONDITIONS
        },
        index=database.index,
    )


def measure_records(
    paths: Sequence[Path], cache_directory: Path | None, electrodes: Sequence[str] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the records' median beats and ST levels at the nine electrodes; NaN where unreadable.

    Results are kept in ``cache_directory``, if given. Empty it after a change to the signal processing.
    """
    return joblib.Memory(cache_directory, verbose=0).cache(_measure_records)(list(paths), electrodes)


def _measure_records(paths: list[Path], electrodes: Sequence[str] | None) -> tuple[np.ndarray, np.ndarray]:
    results = joblib.Parallel(n_jobs=-1)(joblib.delayed(_measure_record)(path, electrodes) for path in paths)
    beats, st_levels = zip(*results, strict=True)
    return np.array(beats), np.array(st_levels)


def _measure_record(path: Path, electrodes: Sequence[str] | None) -> tuple[np.ndarray, np.ndarray]:
    recording = read_recording(path)
    signals = recording.microvolts.T
    leads = recording.leads
    if electrodes:
        signals, _ = derive_subset_signals(signals, leads, electrodes)
        leads = get_subset_leads(leads, electrodes)
    try:
        analysis = analyze_ecg(signals, leads, recording.rate)
    except InputError:
        return np.full((len(ELECTRODES), BEAT_LENGTH), np.nan, np.float32), np.full(len(ELECTRODES), np.nan)
    st_levels = analysis.features[:, [list(FEATURE_UNITS).index(ST_LEVEL_FEATURE)]]
    potentials = to_electrode_potentials(analysis.median_beat, leads)
    return potentials.astype(np.float32), to_electrode_potentials(st_levels, analysis.leads)[:, 0]
