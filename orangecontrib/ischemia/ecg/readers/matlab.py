"""MATLAB files, through SciPy: a matrix of samples, and any variables or fields that describe it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import loadmat

from ...errors import InputError
from ...io import limits
from ...io.names import format_list, normalize_name
from .channels import Channels

# Patterns for the normalized names of variables and structure fields.
_SIGNAL_NAME = r"potvals|val|e[ck]g(data|signals?)?|sig(nals?)?|data|bspm?"
_RATE_NAME = r"fs|sr|srate|sfreq|fsample|rate|sampl(e|ing)(rate|freq(uency)?)(hz)?"
_UNIT_NAME = r"units?"
_LEADS_NAME = r"(lead|chan(nel)?|ch|electrode|sig)?(name|label)s?|leads|channels"
_MIN_SAMPLE_COUNT = 50  # half a second at 100 Hz


class _Variable(NamedTuple):
    name: str
    value: np.ndarray

    @property
    def is_numeric(self) -> bool:
        return self.value.dtype.kind in "iuf"

    def has_name(self, pattern: str) -> bool:
        return bool(re.fullmatch(pattern, normalize_name(self.name)))


def read_channels(path: Path) -> Channels:
    limits.check_bytes(path.stat().st_size, limits.MAX_BYTES)
    try:
        variables = list(_iterate_variables(loadmat(path, simplify_cells=True)))
    except NotImplementedError:
        raise InputError(
            "The file is in MATLAB's 7.3 format, which is not supported. Save it with save(..., '-v7')."
        ) from None
    signals = _find_signals(variables)
    channel_count = len(signals)
    return Channels.from_array(
        names=_find_texts(variables, _LEADS_NAME, channel_count, may_be_shared=False),
        units=_find_texts(variables, _UNIT_NAME, channel_count, may_be_shared=True),
        rate=_find_rate(variables),
        signals=signals,
    )


def _iterate_variables(structure: dict[str, Any]) -> Iterator[_Variable]:
    """Yield the variables of a file, with structures flattened to their fields."""
    for name, value in structure.items():
        if isinstance(value, dict):
            yield from _iterate_variables(value)
        elif not name.startswith("__"):
            yield _Variable(name, np.asarray(value, dtype=object if isinstance(value, list) else None))


def _find_signals(variables: Sequence[_Variable]) -> np.ndarray:
    """Return the matrix of samples, as channels x samples: by its name, or else the clearly largest."""
    matrices = [
        variable
        for variable in variables
        if variable.is_numeric and variable.value.ndim in (1, 2)
        if max(variable.value.shape) >= _MIN_SAMPLE_COUNT
    ]
    if not matrices:
        raise InputError(
            "The MATLAB file has no matrix of samples. Save the samples as a variable named ecg."
        )
    matrices = [matrix for matrix in matrices if matrix.has_name(_SIGNAL_NAME)] or matrices
    max_size = max(matrix.value.size for matrix in matrices)
    candidates = [matrix for matrix in matrices if matrix.value.size > max_size / 2]
    if len(candidates) > 1:
        names = format_list([candidate.name for candidate in candidates])
        raise InputError(f"The samples may be any of {names}. Name the right variable ecg.")
    signals = np.atleast_2d(candidates[0].value)
    return signals.T if signals.shape[0] > signals.shape[1] else signals


def _find_texts(
    variables: Sequence[_Variable], name_pattern: str, channel_count: int, *, may_be_shared: bool
) -> list[str]:
    """Return one text for each channel. If `may_be_shared`, a single text applies to all channels."""
    for variable in variables:
        value = variable.value
        has_right_size = value.size == channel_count or (may_be_shared and value.size == 1)
        if variable.has_name(name_pattern) and has_right_size and all(isinstance(v, str) for v in value.flat):
            return [text.strip() for text in np.broadcast_to(value.ravel(), channel_count)]
    return [""] * channel_count


def _find_rate(variables: Sequence[_Variable]) -> float | None:
    for variable in variables:
        if variable.has_name(_RATE_NAME) and variable.is_numeric and variable.value.size == 1:
            return float(variable.value.item())
    return None
