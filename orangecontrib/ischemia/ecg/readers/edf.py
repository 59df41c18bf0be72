"""EDF, EDF+, BDF and BDF+, through edfio."""

import re
from contextlib import suppress
from pathlib import Path

import edfio
import numpy as np

from ...errors import InputError
from ..demographics import Demographics, compute_age, make_demographics
from .channels import Channels, Event

# The header has 256 bytes for the file, followed by 256 for each signal, grouped by field.
_HEADER_BYTES = 256
_RECORD_COUNT_FIELD = slice(236, 244)
_SIGNAL_COUNT_FIELD = slice(252, 256)
_LABEL_BYTES = 16
_SAMPLE_COUNT_OFFSET = 216  # times the number of signals
_SAMPLE_COUNT_BYTES = 8
_BDF_FIRST_BYTE = 255

_ANNOTATION_SCAN_BYTES = 8_000_000  # read at one time
# The specification allows only ASCII. These are the micro sign in UTF-8 and Latin-1, and the Greek mu in
# UTF-8 and Shift JIS, each decoded as Latin-1.
_MICRO_PREFIX = re.compile("^(\xc2?\xb5|\xce\xbc|\x83\xca)")

type Edf = edfio.Edf | edfio.Bdf
type EdfSignal = edfio.EdfSignal | edfio.BdfSignal


class _DataRecordReader:
    """Reads a range of data records.

    edfio loads a BDF file whole, so it is given the requested records as a short file of their own.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            file_header = file.read(_HEADER_BYTES)
            signal_count = int(file_header[_SIGNAL_COUNT_FIELD])
            signal_headers = file.read(_HEADER_BYTES * max(signal_count, 0))
        self._header = file_header + signal_headers
        self._is_bdf = file_header[0] == _BDF_FIRST_BYTE

        labels = np.frombuffer(signal_headers, f"S{_LABEL_BYTES}", signal_count)
        sample_counts = np.frombuffer(
            signal_headers, f"S{_SAMPLE_COUNT_BYTES}", signal_count, _SAMPLE_COUNT_OFFSET * signal_count
        )
        signal_sizes = sample_counts.astype(int) * (3 if self._is_bdf else 2)
        signal_ends = np.cumsum(signal_sizes).tolist()
        self.record_size = signal_ends[-1]
        self.annotation_ranges = [
            slice(end - size, end)
            for label, size, end in zip(labels, signal_sizes, signal_ends, strict=True)
            if b"DF Annotations" in label
        ]
        self.stored_count = (path.stat().st_size - len(self._header)) // self.record_size
        self.declared_count = int(file_header[_RECORD_COUNT_FIELD])

    def read_records(self, start: int, stop: int) -> Edf:
        header = bytearray(self._header)
        header[_RECORD_COUNT_FIELD] = b"%-8d" % (stop - start)
        offset = len(header) + start * self.record_size
        data = np.fromfile(self._path, np.uint8, (stop - start) * self.record_size, offset=offset)
        records = data.reshape(-1, self.record_size)
        for byte_range in self.annotation_ranges:
            _repair_encoding(records[:, byte_range])
        parse = edfio.read_bdf if self._is_bdf else edfio.read_edf
        return parse(bytes(header) + records.tobytes(), header_encoding="latin-1")


def read_channels(path: Path) -> Channels:
    reader = _DataRecordReader(path)
    edf = reader.read_records(0, min(reader.stored_count, 1))
    record_duration = edf.data_record_duration
    if reader.stored_count < reader.declared_count:
        raise InputError(
            f"The file is truncated: its header declares {reader.declared_count * record_duration:g} s, "
            f"and it holds {reader.stored_count * record_duration:g} s. Copy it again."
        )
    # A recorder that was not stopped leaves the count at -1.
    record_count = reader.declared_count if reader.declared_count > 0 else reader.stored_count
    if edf.reserved.endswith("+D"):
        _read_events(reader, record_count)  # which refuses a recording that does have pauses

    return Channels(
        names=[signal.label for signal in edf.signals],
        units=[_get_unit(signal) for signal in edf.signals],
        frame_rate=1 / record_duration,
        frame_count=record_count,
        samples_per_frame=[signal.samples_per_data_record for signal in edf.signals],
        read_frames=lambda start, stop: [signal.data for signal in reader.read_records(start, stop).signals],
        limits=[_get_limits(signal) for signal in edf.signals],
        patient_id=_get_patient_id(edf),
        demographics=_get_demographics(edf),
        read_events=lambda: _read_events(reader, record_count),
    )


def _read_events(reader: _DataRecordReader, record_count: int) -> list[Event]:
    if not reader.annotation_ranges:
        return []
    events: set[Event] = set()
    step = max(_ANNOTATION_SCAN_BYTES // reader.record_size, 1)
    for start in range(0, record_count, step):
        # Chunks overlap by one record, so that a pause between two of them is seen.
        edf = reader.read_records(start, min(start + step + 1, record_count))
        if edf.reserved.endswith("+D") and not edf.is_continuous:
            raise InputError(
                "The recording has pauses (EDF+D), which are not supported. "
                "Save each continuous part as a file of its own."
            )
        chunk_start = start * edf.data_record_duration
        events.update(
            Event(round(chunk_start + onset, 6), duration or 0, text)
            for onset, duration, text in edf.annotations
        )
    return sorted(events)


def _repair_encoding(annotation_bytes: np.ndarray) -> None:
    """Replace non-ASCII bytes in place, unless they are valid UTF-8, the only encoding that edfio reads.

    Nothing is lost: annotations are only searched for English words, and their text is never shown.
    """
    try:
        annotation_bytes.tobytes().decode()
    except UnicodeDecodeError:
        annotation_bytes[annotation_bytes > 127] = ord("?")


def _is_calibrated(signal: EdfSignal) -> bool:
    """Return whether a signal has a scale. If either of its ranges is empty, edfio returns counts."""
    return signal.physical_min != signal.physical_max and signal.digital_min != signal.digital_max


def _get_unit(signal: EdfSignal) -> str:
    return _MICRO_PREFIX.sub("u", signal.physical_dimension.strip()) if _is_calibrated(signal) else ""


def _get_limits(signal: EdfSignal) -> tuple[float, float]:
    if _is_calibrated(signal):
        return signal.physical_min, signal.physical_max
    return signal.digital_min, signal.digital_max


def _get_patient_id(edf: Edf) -> str:
    """EDF+ has the subfields code, sex, birth date and name, with X for a hidden one. EDF has free text."""
    subfields = edf.local_patient_identification.split()
    if len(subfields) < 4 or subfields[1] not in "FMX":
        return " ".join(subfields)
    code, _, _, name = subfields[:4]
    return name if code == "X" else code


def _get_demographics(edf: Edf) -> Demographics:
    age = None
    with suppress(ValueError):  # either date may be hidden
        age = compute_age(edf.patient.birthdate, edf.startdate)
    is_edf_plus = "+" in edf.reserved
    return make_demographics(age, edf.patient.sex if is_edf_plus else "")
