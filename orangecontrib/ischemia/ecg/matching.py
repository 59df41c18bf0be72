"""Matches the rows of a label file to the records of a directory."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from ..io.columns import Column, normalize_number, quote_cell
from ..io.names import format_list, normalize_name
from ..io.raw_table import RawTable
from ..study.column_names import IDENTIFIER, infer_role_from_name
from .readers import FORMATS_BY_SUFFIX

# The usual names of the column that names the records, in order of preference.
RECORD_COLUMN_NAMES = (
    *("filename_hr", "filename_lr"),
    *("record", "filename", "file", "path", "name", "ecg", "recording"),
)
# PTB-XL stores each ECG twice: at 100 Hz as records100/.../N_lr, and at 500 Hz as records500/.../N_hr.
_LOW_RATE_SUFFIX = "_lr"
_HIGH_RATE_SUFFIX = "_hr"
_RATE_DIRECTORIES = {"records100": "records", "records500": "records"}
_FILE_SUFFIXES = {".dat", *FORMATS_BY_SUFFIX}
_ROW_NUMBER_NAME = re.compile(r"unnamed|row|\.\.\.", re.IGNORECASE)  # as pandas and R name an index


class RecordKey(NamedTuple):
    """A record's path, without what people and spreadsheets change: case, slashes and leading zeros."""

    parts: tuple[str, ...]  # equal for PTB-XL's two copies of an ECG
    suffix: str  # _lr or _hr, or else the file's suffix

    @classmethod
    def parse(cls, name: str) -> RecordKey:
        text = normalize("NFKC", name).casefold().replace("\\", "/")
        suffix = ""
        if (file_suffix := text[text.rfind(".") :]) in _FILE_SUFFIXES:
            suffix = file_suffix
            text = text.removesuffix(suffix)
        if text.endswith((_LOW_RATE_SUFFIX, _HIGH_RATE_SUFFIX)):
            suffix = text[-len(_LOW_RATE_SUFFIX) :]
            text = text.removesuffix(suffix)
        parts = (
            part.lstrip("0") or "0" if part.isdecimal() else _RATE_DIRECTORIES.get(part, part)
            for part in normalize_number(text).split("/")
            if part not in ("", ".")
        )
        return cls(tuple(parts) or ("",), suffix)


class RecordMatcher:
    """Finds the records that a cell names, with or without its directories and suffix."""

    def __init__(self, records: Sequence[str]) -> None:
        self.records = records
        self._keys = {record: RecordKey.parse(record) for record in records}
        self._records_by_stem = defaultdict(list)
        for record, key in self._keys.items():
            self._records_by_stem[key.parts[-1]].append(record)

    def match_column(self, label_table: RawTable, column_name: str | None) -> tuple[Column, list[str]] | None:
        """Return the column that names the records, and each row's record; None if no column names any.

        A row's record is empty if the directory does not have it. `column_name` is the user's choice.
        """
        for candidates in _iterate_candidate_columns(label_table, column_name):
            best_score = (0, 0)
            best = None
            for column in candidates:
                matches, score = self._match_cells(column)
                if score > best_score:
                    best_score = score
                    best = (column, matches)
                if min(score) == min(len(matches), len(self.records)):
                    break  # no other column can match more
            if best:
                return best[0], _get_unique_matches(*best)
        return None

    def find_unlisted_records(self, listed_records: set[str]) -> list[str]:
        """Return the other records, except PTB-XL's copies of listed ones at the other sampling rate."""
        listed_ptbxl_keys = {
            self._keys[record].parts
            for record in listed_records
            if record.endswith((_LOW_RATE_SUFFIX, _HIGH_RATE_SUFFIX))
        }
        return [
            record
            for record, key in self._keys.items()
            if record not in listed_records and key.parts not in listed_ptbxl_keys
        ]

    def _match_cells(self, column: Column) -> tuple[list[list[str]], tuple[int, int]]:
        """Return each cell's records, and a score: the records matched, and how many with their suffix."""
        matches = []
        matched_records: set[str] = set()
        matched_with_suffix: set[str] = set()
        for text in column.get_texts():
            key = self._keys.get(text) or RecordKey.parse(text)
            records = [text] if text in self._keys else self._find_records(key)
            matches.append(records)
            matched_records.update(records)
            matched_with_suffix.update(name for name in records if self._keys[name].suffix == key.suffix)
        return matches, (len(matched_records), len(matched_with_suffix))

    def _find_records(self, key: RecordKey) -> list[str]:
        """Return the records whose path ends with the cell's, or with whose path the cell's ends."""
        records = [
            record
            for record in self._records_by_stem.get(key.parts[-1], ())
            for parts in [self._keys[record].parts]
            if parts[-len(key.parts) :] == key.parts[-len(parts) :]
        ]
        if len(records) < 2:
            return records
        with_same_suffix = [record for record in records if self._keys[record].suffix == key.suffix]
        with_high_rate = [record for record in records if record.endswith(_HIGH_RATE_SUFFIX)]
        return with_same_suffix or with_high_rate or records


def _iterate_candidate_columns(label_table: RawTable, column_name: str | None) -> Iterator[list[Column]]:
    """Yield the columns that are named as identifiers, and then those that hold text or come first.

    Other numeric columns are never tried: a column of ages would match records that are named by numbers.
    """
    if column_name:
        yield [label_table.find_column(column_name)]
        return
    columns = label_table.columns
    ranks = {normalize_name(name): rank for rank, name in enumerate(RECORD_COLUMN_NAMES)}
    identifiers = [
        column
        for column in columns
        if normalize_name(column.name) in ranks or infer_role_from_name(column.name) == IDENTIFIER
        if not _ROW_NUMBER_NAME.match(column.name)
    ]
    yield sorted(identifiers, key=lambda column: ranks.get(normalize_name(column.name), len(ranks)))
    yield [columns[0], *(column for column in columns[1:] if re.search(r"[^\W\d]", column.packed_cells))]


def _get_unique_matches(column: Column, matches: list[list[str]]) -> list[str]:
    for index, records in enumerate(matches):
        if len(records) > 1:
            cell = quote_cell(column.get_texts()[index])
            raise column.make_error(
                index, f"{cell} may be {format_list(records, 3)}. Add its subfolder or its suffix."
            )
    return [records[0] if records else "" for records in matches]
