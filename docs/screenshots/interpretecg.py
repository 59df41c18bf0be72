"""Needs PTB-XL: set PTBXL to its directory."""

import os
from pathlib import Path

from Orange.widgets.widget import OWWidget

from orangecontrib.ischemia.widgets.owinterpretecg import OWInterpretECG


def scene() -> OWWidget:
    widget = OWInterpretECG()
    widget.open_recordings(Path(os.environ["PTBXL"], "records500", "00000", "00514_hr.hea"))
    return widget
