"""Stores paths as literal settings that keep working when a workflow is moved together with its data."""

import os
from html import escape
from pathlib import Path

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QPushButton, QSizePolicy

# Has the keys "absolute" and, once the workflow is saved, "relative" to its directory. Empty for no path.
StoredPath = dict[str, str]
TABLE_FILE_FILTER = "Tables (*.csv *.tsv *.tab *.txt *.xlsx *.xlsm *.xls *.ods);;All files (*)"
_BUTTON_PADDING = 40  # pixels, for the icon and the margins


def serialize_path(path: str | Path | None, basedir: str | None) -> StoredPath:
    """Return the setting for ``path``. ``basedir`` is the workflow's directory, or None if it is unsaved."""
    if not path:
        return {}
    setting = {"absolute": Path(path).absolute().as_posix()}
    # Windows has no relative path to another drive.
    if basedir and Path(basedir).absolute().drive == Path(path).absolute().drive:
        setting["relative"] = Path(os.path.relpath(path, basedir)).as_posix()
    return setting


def resolve_path(setting: StoredPath, basedir: str | None) -> Path | None:
    """Return the relative path if it exists, or else the absolute one. No other directory is searched."""
    if not setting:
        return None
    candidates = []
    if basedir and "relative" in setting:
        candidates.append(Path(basedir, setting["relative"]))
    if setting.get("absolute"):
        candidates.append(Path(setting["absolute"]))
    candidates = candidates or [Path(setting["relative"])]
    return Path(os.path.normpath(next((path for path in candidates if path.exists()), candidates[0])))


def rebase_path(setting: StoredPath, old_basedir: str | None, new_basedir: str | None) -> StoredPath:
    """Return the setting for a workflow saved in another directory, where the old relative path is wrong."""
    path = resolve_path(setting, old_basedir)
    return serialize_path(path, new_basedir) if path and (old_basedir or path.exists()) else setting


def show_path(button: QPushButton, path: Path | None, placeholder: str, width: int = 150) -> None:
    """Show the file's name on ``button``, elided to ``width`` pixels so that it cannot widen the controls."""
    button.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)
    button.setMinimumWidth(width + _BUTTON_PADDING)
    text = button.fontMetrics().elidedText(path.name, Qt.ElideMiddle, width) if path else placeholder
    button.setText(text.replace("&", "&&"))
    button.setToolTip(f"<nobr>{escape(str(path))}</nobr>" if path else "")
