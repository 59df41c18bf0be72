"""Needs PTB-XL: set PTBXL to its directory."""

import os

from Orange.widgets.widget import OWWidget

from orangecontrib.ischemia.widgets.headless.application import is_busy, wait_while
from orangecontrib.ischemia.widgets.owecgrecords import OWECGRecords


def scene() -> OWWidget:
    widget = OWECGRecords()
    widget.open_recordings(os.environ["PTBXL"])
    wait_while(lambda: is_busy(widget))
    items = widget.record_model.items
    record = next(item.record for item in items if item.label == "anterior infarction" and not item.problem)
    widget.record_view.setCurrentIndex(widget.record_model.find_record(record))
    wait_while(lambda: widget.preview_runner.task is not None)
    return widget
