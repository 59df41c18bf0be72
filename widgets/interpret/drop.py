"""Finds the recording or directory that a drag-and-drop operation carries."""

from collections.abc import Sequence
from pathlib import Path

from AnyQt.QtCore import QMimeData

from orangecontrib.ischemia.ecg.readers import FORMATS_BY_SUFFIX


def get_dropped_paths(data: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]


def find_single_source(paths: Sequence[str]) -> Path | None:
    """Return the only path, or the header if ``paths`` are the files of one WFDB record. Otherwise None."""
    if len(paths) == 1:
        return Path(paths[0])
    headers = {Path(path).with_suffix(".hea") for path in paths}
    return headers.pop() if len(headers) == 1 and next(iter(headers)).is_file() else None


def is_ecg_source(path: Path) -> bool:
    """Whether ``path`` is a directory or is named like a recording. Text files are left to Orange's File."""
    if path.is_dir() or path.with_suffix(".hea").is_file():
        return True
    file_format = FORMATS_BY_SUFFIX.get(path.suffix.lower())
    return file_format is not None and file_format.module != "text"
