"""The dialog and the setting for a file of electrode positions."""

from pathlib import Path

from AnyQt.QtWidgets import QFileDialog, QWidget

FORMAT_HINT = (
    "A positions file has the columns name, angle and height. The angle is in degrees round the chest: 0 at "
    "the sternum, 90 at the left side, 180 at the spine. The height is in centimetres above V1. "
    "In place of those two it may have x, y and z (to the patient's left, to the back, and up), or row and "
    "column."
)


def ask_for_positions(parent: QWidget) -> Path | None:
    file_filter = "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"
    path, _ = QFileDialog.getOpenFileName(parent, "Load Electrode Positions", "", file_filter)
    return Path(path) if path else None


def read_positions_setting(path: Path) -> dict[str, list[float]]:
    """Return a file's positions as a literal setting, so that a workflow does not depend on the file."""
    from orangecontrib.ischemia.study.positions import read_positions

    return {name: list(site) for name, site in read_positions(path).items()}
