"""ISHNE Holter files (Badilini 1998): a header of 522 bytes, a comment, and interleaved 16-bit samples.

The libraries for this format load a file whole, which takes over 4 GB for a day of twelve leads.
"""

from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np

from ...anatomy.leads import STANDARD_LEADS
from ...errors import InputError
from ..demographics import Demographics, compute_age, make_demographics
from .channels import Channels

_MAX_LEADS = 12
_HEADER_BYTES = 522
# The header fields that are used, as (type, byte offset). Dates are day, month and year.
_HEADER_FIELDS = {
    "comment_bytes": ("<i4", 10),
    "sample_count": ("<i4", 14),
    "patient_id": ("S20", 108),
    "sex": ("<i2", 128),
    "birth_date": ("(3,)<i2", 132),
    "recording_date": ("(3,)<i2", 138),
    "lead_count": ("<i2", 156),
    "lead_codes": (f"({_MAX_LEADS},)<i2", 158),
    "nanovolts_per_count": (f"({_MAX_LEADS},)<i2", 206),
    "sampling_rate": ("<i2", 272),
}
_LEADS_BY_CODE = dict(enumerate(("X", "Y", "Z", *STANDARD_LEADS, "ES", "AS", "AI"), start=2))
_SEXES_BY_CODE = {1: "male", 2: "female"}
_SAMPLE_TYPE = np.dtype("<i2")
_LEAD_FAULT = -32768  # the sample value that marks a disconnected lead
_MAX_COUNT = 32767


def read_channels(path: Path) -> Channels:
    header = _read_header(path)
    lead_count = header["lead_count"]
    rate = header["sampling_rate"]
    if not 0 < lead_count <= _MAX_LEADS or header["comment_bytes"] < 0 or rate <= 0:
        raise InputError("The ISHNE header is damaged. Copy or export the file again.")
    data_offset = _HEADER_BYTES + header["comment_bytes"]
    frame_size = lead_count * _SAMPLE_TYPE.itemsize
    frame_count, remainder = divmod(path.stat().st_size - data_offset, frame_size)
    if remainder or frame_count <= 0:
        raise InputError("The ISHNE file is truncated. Copy it again.")

    # Some recorders declare the samples of all leads together, and some the most that they can hold.
    notes = []
    declared_count = header["sample_count"]
    if frame_count < declared_count and declared_count != frame_count * lead_count:
        notes.append(
            f"The file may be truncated: it holds {frame_count / rate:g} of {declared_count / rate:g} s."
        )

    def read_frames(start: int, stop: int) -> np.ndarray:
        offset = data_offset + start * frame_size
        counts = np.fromfile(path, _SAMPLE_TYPE, (stop - start) * lead_count, offset=offset)
        return np.where(counts == _LEAD_FAULT, np.nan, counts).reshape(-1, lead_count).T

    return Channels(
        names=[_LEADS_BY_CODE.get(code, "") for code in header["lead_codes"][:lead_count]],
        units=[f"{size} nV" if size > 0 else "" for size in header["nanovolts_per_count"][:lead_count]],
        frame_rate=rate,
        frame_count=frame_count,
        samples_per_frame=[1] * lead_count,
        read_frames=read_frames,
        limits=[(-_MAX_COUNT, _MAX_COUNT)] * lead_count,
        patient_id=header["patient_id"].partition(b"\0")[0].decode("latin-1"),
        demographics=_get_demographics(header),
        notes=notes,
    )


def _read_header(path: Path) -> dict:
    with path.open("rb") as file:
        data = file.read(_HEADER_BYTES)
    if not data.startswith(b"ISHNE1.0"):
        raise InputError(
            f"The file has the suffix {path.suffix}, but is not in ISHNE format. Export it as ISHNE or EDF."
        )
    return {
        name: np.frombuffer(data, field_type, 1, offset).tolist()[0]
        for name, (field_type, offset) in _HEADER_FIELDS.items()
    }


def _get_demographics(header: dict) -> Demographics:
    age = None
    with suppress(ValueError):  # either date may be blank
        age = compute_age(date(*reversed(header["birth_date"])), date(*reversed(header["recording_date"])))
    return make_demographics(age, _SEXES_BY_CODE.get(header["sex"]))
