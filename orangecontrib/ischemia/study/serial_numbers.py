"""Recognises serial numbers and dates by their values.

Both follow the order of recruitment. Where cases and controls were recruited at different times, they predict
the label without measuring anything.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import bdtr

# A column that rises or falls in every one of this many rows is a counter. The chance is 1 in 1,800,000.
MIN_MONOTONIC_ROW_COUNT = 10
# Among sorted measurements, two neighbours are equal at least half as often as they are one step apart.
_MIN_TIE_PROBABILITY = 1 / 3
_SIGNIFICANCE_LEVEL = 1e-6

# Numbers count as dates only if all lie in this period, which is narrow so that few measurements fit in it.
_DATE_RANGE = pd.to_datetime(["1990-01-01", "2040-01-01"])
_SPREADSHEET_DAYS = (_DATE_RANGE - pd.Timestamp("1899-12-30")).days.to_numpy()
_UNIX_SECONDS = (_DATE_RANGE - pd.Timestamp("1970-01-01")).total_seconds().to_numpy()
_EPOCH_RANGES = (_SPREADSHEET_DAYS, _UNIX_SECONDS, _UNIX_SECONDS * 1_000)
_MIN_DATE_COUNT = 10  # distinct values
_DATE_TEXT = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){1,2}"
    r"|\d\d?\.?[- ]?[^\W\d]{3,9}\.?[- ]?(\d\d){1,2}|[^\W\d]{3,9}\.? \d\d?, \d{4})"
    r"([ T]\d\d?:\d\d.*)?"
)


def is_whole(values: np.ndarray) -> np.ndarray:
    """Return whether all known values are whole numbers, for a column or for each column of a matrix."""
    return np.all((values == np.round(values)) | np.isnan(values), axis=0)


def is_serial_number(values: np.ndarray) -> bool:
    """Return whether a column, given in the order of the file, numbers its rows.

    It does if it holds whole numbers that rise or fall throughout, or that in any order lie close together
    and yet repeat far less often than measurements would. Gaps and a few repeats are allowed.
    """
    values = values[np.isfinite(values)]
    if len(values) < MIN_MONOTONIC_ROW_COUNT or not is_whole(values) or values.min() < 0:
        return False
    changes = np.diff(values)
    if np.all(changes > 0) or np.all(changes < 0):
        return True
    gaps = np.diff(np.sort(values))
    if not gaps.any():
        return False
    tie_count = np.count_nonzero(gaps == 0)
    step_count = np.count_nonzero(gaps == gaps[gaps > 0].min())
    return bool(bdtr(tie_count, tie_count + step_count, _MIN_TIE_PROBABILITY) < _SIGNIFICANCE_LEVEL)


def is_calendar_number(values: np.ndarray) -> bool:
    """Return whether all known values are dates written as 20240131."""
    values = values[~np.isnan(values)]
    if not len(values) or not is_whole(values) or values.min() < 1900_01_01 or values.max() > 2100_01_01:
        return False
    dates = pd.to_datetime(np.unique(values).astype(int).astype(str), format="%Y%m%d", errors="coerce")
    return bool(dates.notna().all())


def is_epoch_number(values: np.ndarray) -> bool:
    """Return whether all known values could be a spreadsheet's day numbers, or Unix times."""
    values = np.unique(values[~np.isnan(values)])
    return len(values) >= _MIN_DATE_COUNT and any(
        low <= values[0] and values[-1] <= high for low, high in _EPOCH_RANGES
    )


def may_be_date_number(values: np.ndarray) -> np.ndarray:
    """Return which columns of a matrix have no value too small for a date. This is a quick screen."""
    return ~np.any(values < _SPREADSHEET_DAYS[0], axis=0)


def are_date_texts(texts: Iterable[str]) -> bool:
    """Return whether there are texts and all are dates, such as 2024-01-31, 31/1/24 or 31 Jan 2024."""
    texts = [text for text in texts if text]
    return bool(texts) and all(map(_DATE_TEXT.fullmatch, texts))
