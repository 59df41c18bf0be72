"""Needs the PTB-XL directory in the environment variable PTBXL."""

import os

from Orange.widgets.widget import OWWidget

from orangecontrib.ischemia import read_ecg
from orangecontrib.ischemia.widgets.owguideline import OWGuideline


def scene() -> OWWidget:
    widget = OWGuideline()
    widget.set_data(
        read_ecg(os.environ["PTBXL"], classes=["normal", "anterior infarction", "inferior infarction"])
    )
    widget.handleNewSignals()
    return widget
