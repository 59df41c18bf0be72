"""Patient IDs as text: their spellings, and blank cells between them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..io.columns import MISSING_TEXTS, normalize_number
from ..io.names import normalize_whitespace


def normalize_patient_id(text: str) -> str:
    """Return a key that is equal for all spellings of one ID, and empty for a missing ID."""
    key = normalize_number(normalize_whitespace(text).casefold())
    return "" if key in MISSING_TEXTS else re.sub(r"^0+(?=\d+$)", "", key)  # spreadsheets drop leading zeros


def normalize_patient_ids(texts: Sequence[str]) -> np.ndarray:
    keys = {text: normalize_patient_id(text) for text in set(texts)}
    return np.array([keys[text] for text in texts], dtype=object)


def fill_blank_ids(ids: np.ndarray) -> np.ndarray:
    """Fill in the blank IDs that the surrounding rows determine. ``ids`` is in the order of the file.

    If no ID is written twice, each ID heads its patient's rows, as merged cells do once they are saved as
    text. Otherwise a blank is filled in only between two rows of one patient.
    """
    if (ids != "").all():
        return ids
    codes, distinct_ids = pd.factorize(pd.Series(ids, dtype=object).mask(ids == ""))
    known_codes = pd.Series(codes).mask(codes < 0)
    filled_codes = known_codes.ffill()
    if len(distinct_ids) < known_codes.count():
        filled_codes = filled_codes.where(filled_codes == known_codes.bfill())
    return np.array([*distinct_ids, ""], dtype=object)[filled_codes.fillna(-1).to_numpy(int)]
