"""Needs PTB-XL: set PTBXL to its directory."""

import os
import tempfile
from pathlib import Path

import pandas as pd
from Orange.data import ContinuousVariable

from orangecontrib.ischemia import read_ecg
from orangecontrib.ischemia.widgets.channels import PhysicalElectrodeList
from orangecontrib.ischemia.widgets.owleadreconstruction import OWLeadReconstruction


def scene() -> OWLeadReconstruction:
    directory = Path(os.environ["PTBXL"])
    with tempfile.TemporaryDirectory() as temporary_directory:
        labels_path = Path(temporary_directory, "labels.csv")
        pd.read_csv(directory / "ptbxl_database.csv", nrows=200).to_csv(labels_path, index=False)
        data = read_ecg(directory, labels_path, keep_other_diagnoses=True, n_jobs=1)
    widget = OWLeadReconstruction()
    widget.set_data(data)
    widget.set_electrodes(PhysicalElectrodeList(map(ContinuousVariable, ["RA", "LA", "LL", "V2"])))
    widget.handleNewSignals()
    return widget
