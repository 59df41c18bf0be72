"""Pairs records with earlier ECGs of their patients, and computes the changes in ST level."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from ..ecg.electrode_subset import ELECTRODES, to_electrode_potentials
from ..ecg.labelling import LabelledWindow
from ..ecg.processing.features import FEATURE_UNITS, ST_LEVEL_FEATURE

_ST_LEVEL_INDEX = list(FEATURE_UNITS).index(ST_LEVEL_FEATURE)


def get_st_levels(row: LabelledWindow) -> np.ndarray:
    """Return the ST level of each of the record's leads, in microvolts."""
    return row.window.features[:, _ST_LEVEL_INDEX]


def group_marked_baselines(
    rows: Sequence[LabelledWindow], baseline_rows: Sequence[LabelledWindow]
) -> dict[str, list[LabelledWindow]]:
    """Return, by record, the windows that a label file or annotations mark as its baseline."""
    windows_by_group = defaultdict(list)
    for window in baseline_rows:
        windows_by_group[window.baseline_group].append(window)
    return {row.entry.record: windows_by_group[row.baseline_group] for row in rows if not row.is_baseline}


def match_baselines(
    rows: Sequence[LabelledWindow], baseline_rows: Sequence[LabelledWindow], is_single_file: bool
) -> dict[str, list[LabelledWindow]]:
    """Return, by record, the earlier windows of the same patient.

    One file serves every record. In a directory, a baseline has the record's name or its patient's ID.
    """
    if is_single_file:
        return {row.entry.record: list(baseline_rows) for row in rows}
    windows_by_name = defaultdict(list)
    windows_by_patient = defaultdict(list)
    for window in baseline_rows:
        windows_by_name[PurePath(window.entry.record).with_suffix("")].append(window)
        windows_by_patient[window.measurements.patient_id_digest].append(window)
    windows_by_patient.pop("", None)
    return {
        row.entry.record: windows_by_name[PurePath(row.entry.record).with_suffix("")]
        or windows_by_patient[row.measurements.patient_id_digest]
        for row in rows
    }


def compute_st_changes(
    rows: Sequence[LabelledWindow], baselines: Mapping[str, Sequence[LabelledWindow]]
) -> pd.DataFrame:
    """Return the change at each electrode from the median of the baseline, for the records that have one."""
    changes = {}
    for row in rows:
        if windows := baselines.get(row.entry.record):
            earlier = pd.DataFrame(
                [
                    dict(zip(window.measurements.leads, get_st_levels(window), strict=True))
                    for window in windows
                ]
            )
            leads = row.measurements.leads
            lead_changes = get_st_levels(row) - earlier.median().reindex(leads).to_numpy()
            changes[row.entry.record] = to_electrode_potentials(lead_changes[:, np.newaxis], leads)[:, 0]
    return pd.DataFrame.from_dict(changes, orient="index", columns=list(ELECTRODES), dtype=float)
