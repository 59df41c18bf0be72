"""Finds the recordings in a directory tree, and the files that each consists of."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..anatomy.leads import is_known_lead, parse_voltage_unit
from ..errors import InputError
from .readers import (
    FORMATS_BY_SUFFIX,
    WFDB_ANNOTATION_SUFFIXES,
    WFDB_SIGNAL_SUFFIXES,
    detect_suffix,
    resolve_main_file,
)
from .wfdb_header import read_header

MAX_FILE_COUNT = 2_000_000

_TEXT_SUFFIXES = {suffix for suffix, file_format in FORMATS_BY_SUFFIX.items() if file_format.module == "text"}
_UNINFORMATIVE_SUFFIX = re.compile(r"\.?\d*|\.rec")  # none, or the end of a DICOM UID

# A text file is examined up to this size. It holds samples if it has enough lines, most of them numeric.
_SNIFF_BYTES = 100_000
_MIN_SAMPLE_LINES = 50
_MIN_NUMERIC_FRACTION = 0.7
_HEADER_LINES = 20
_NUMERIC_LINE = re.compile(r"(?:[-+\d.,;:\seE\"|]|NaN|nan|NA)+")
_DECIMAL_CELL = re.compile(r"(?:^|[,;|\s\"])[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?(?:$|[,;|\s\"])")
# Tables of labels, positions and measures are known by their file name or their first line.
_TABLE_FILE_NAME = re.compile(r"(labels?|positions|electrodes)\b|ptbxl_database", re.IGNORECASE)
_TABLE_COLUMN_NAME = re.compile(
    r"diagnos|patient.?id.*label|ecg_id|__st60|\b(class|fold|angle)\b|(?-i:\bRECORD\b)", re.IGNORECASE
)


def find_records(source: Path) -> tuple[Path, list[str]]:
    """Return a directory, and the recordings in and below it in natural order.

    `source` is that directory, or one recording. Recordings are named by their relative paths, and WFDB
    records have no suffix.
    """
    if not source.is_dir():
        main_file = resolve_main_file(source)
        if not main_file.is_file():
            raise InputError(f"There is no folder or file {source}. Check the path.")
        return main_file.parent, [main_file.name.removesuffix(".hea")]

    records: list[str] = []
    file_count = 0
    for directory, subdirectory_names, file_names in source.walk(follow_symlinks=False):
        subdirectory_names[:] = [
            name for name in subdirectory_names if not name.startswith((".", "__MACOSX"))
        ]
        file_count += len(file_names)
        if file_count > MAX_FILE_COUNT:
            raise InputError(
                f"{source} holds over {MAX_FILE_COUNT:,} files. Choose the recordings' own folder."
            )
        prefix = "".join(f"{part}/" for part in directory.relative_to(source).parts)
        records += [prefix + name for name in _select_recordings(directory, file_names)]
    if not records:
        raise InputError(
            f"There are no recordings in {source}. Unpack them if they are in an archive. "
            f"Their names must end in one of {', '.join(FORMATS_BY_SUFFIX)}."
        )
    return source, sorted(records, key=_make_natural_sort_key)


def list_record_files(path: Path) -> list[Path]:
    """Return every file that a record's samples and annotations depend on."""
    main_file = resolve_main_file(path)
    if main_file.suffix != ".hea":
        return [main_file] if main_file.is_file() else []
    files = [main_file]
    with suppress(OSError):
        header = read_header(main_file)
        if header.is_multi_segment:
            segment_headers = [main_file.parent / f"{name}.hea" for name in header.part_names]
            files += [segment for segment in segment_headers if segment.is_file()]
            part_names = [name for segment in files[1:] for name in read_header(segment).part_names]
        else:
            part_names = header.part_names
        files += [main_file.parent / name for name in part_names]
    files += [main_file.with_suffix(suffix) for suffix in WFDB_ANNOTATION_SUFFIXES]
    return [file for file in dict.fromkeys(files) if file.is_file()]


def get_file_signature(path: Path) -> tuple[int, ...]:
    """Return the total size of a record's files, followed by their modification times. No file is opened."""
    statuses = []
    for suffix in ("", ".hea", *WFDB_SIGNAL_SUFFIXES, *WFDB_ANNOTATION_SUFFIXES):
        with suppress(OSError):
            statuses.append(os.stat(f"{path}{suffix}"))
    return sum(status.st_size for status in statuses), *(status.st_mtime_ns for status in statuses)


def _make_natural_sort_key(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def _select_recordings(directory: Path, file_names: Sequence[str]) -> list[str]:
    """Return the recordings among one directory's files."""
    visible_names = {name for name in file_names if not name.startswith((".", "~$"))}
    wfdb_records = {name.removesuffix(".hea") for name in visible_names if name.endswith(".hea")}
    # A file that shares its stem with a WFDB header holds that record's signals or annotations.
    other_names = {
        name
        for name in visible_names
        if name.rpartition(".")[0] not in wfdb_records or name.endswith((".edf", ".bdf"))
    }
    other_recordings = {name for name in other_names if _is_recording(directory / name)}

    # A header is read only if it may claim one of those files as its signals, or other records as segments.
    segment_names: set[str] = set()
    for record in wfdb_records:
        has_signal_file = any(record + suffix in visible_names for suffix in WFDB_SIGNAL_SUFFIXES)
        if other_recordings or not has_signal_file:
            with suppress(OSError):
                header = read_header(directory / f"{record}.hea")
                if header.is_multi_segment:
                    segment_names.update(header.part_names)
                else:
                    other_recordings.difference_update(header.part_names)
    return [*(wfdb_records - segment_names), *other_recordings]


def _is_recording(path: Path) -> bool:
    suffix = path.suffix.lower()
    try:
        if suffix in _TEXT_SUFFIXES:
            return _holds_samples(path)
        if suffix in FORMATS_BY_SUFFIX:
            return True
        is_candidate = _UNINFORMATIVE_SUFFIX.fullmatch(suffix) and path.name != "DICOMDIR" and path.is_file()
        return bool(is_candidate and detect_suffix(path))
    except OSError:
        return suffix in FORMATS_BY_SUFFIX  # so that it is reported as unreadable


def _holds_samples(path: Path) -> bool:
    """Return whether a text file holds samples, and not a table of labels, positions or measures.

    Its lines must be numeric throughout. If its header names a lead or a voltage, they may also hold text.
    """
    if _TABLE_FILE_NAME.match(path.name):
        return False
    with path.open("rb") as file:
        start = file.read(_SNIFF_BYTES)
    lines = start.replace(b"\0", b"").decode(errors="replace").splitlines()
    if len(lines) < _MIN_SAMPLE_LINES and len(start) < _SNIFF_BYTES:
        return False
    if not lines or _TABLE_COLUMN_NAME.search(lines[0]):
        return False

    header_words = set(re.findall(r"[^\W_]+", " ".join(lines[:_HEADER_LINES])))
    lead_count = sum(map(is_known_lead, header_words))
    names_signals = lead_count > 1 or any(
        word.casefold() in ("ecg", "ekg", "time") or (len(word) > 1 and parse_voltage_unit(word))
        for word in header_words
    )
    is_numeric = _DECIMAL_CELL.search if names_signals else _NUMERIC_LINE.fullmatch
    filled_lines = [line for line in lines if line.strip(",;\t ")]
    return sum(bool(is_numeric(line)) for line in filled_lines) > _MIN_NUMERIC_FRACTION * len(filled_lines)
