"""Opens a delimited text file or a workbook as numbered rows of text cells."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import InputError
from . import limits
from .merged_cells import MergedRange, fill_merged_cells, read_ods_merged_ranges

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
# The sidecar of a plain table is a second sheet or a second file. It has Orange's three header rows, which
# hold the columns' roles and attributes, and may have a fourth row with metadata on the whole table.
HEADER_SHEET = "Orange header"
HEADER_SUFFIX = ".header"
SAMPLE_ROW_COUNT = 200  # the rows in which the header is sought
NUMBER_PATTERN = re.compile(r"\s*[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")

_SIDECAR_ROW_COUNT = 4
_DELIMITERS = [",", ";", "\t", "|", " "]
_SNIFFED_LINE_COUNT = 100
_SNIFFED_LINE_LENGTH = 500
_SHEET_PREVIEW_ROW_COUNT = 30  # the rows in which a sheet must name a label to be preferred
_LINE = re.compile(r"[^\r\n\x1a]*(?:\r*\n|\r)|[^\r\n\x1a]+")  # \x1a ends the files of DOS programs

Row = tuple[int, list[str]]  # the number that an editor or a spreadsheet shows, and the cells


@dataclass
class RowSource:
    """A file's rows, read lazily.

    Attributes
    ----------
    rows : iterator of Row
    max_row_count : int
        An upper bound on the number of rows.
    separator : str
        The delimiter between cells; empty for a workbook.
    sidecar_rows : list of list of str
    notes : list of str
        Messages for the user.
    sheet_names : list of str
        A workbook's sheets that have data.
    sheet_name : str
        The sheet that is read.
    """

    rows: Iterator[Row]
    max_row_count: int
    separator: str = ""
    sidecar_rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sheet_names: list[str] = field(default_factory=list)
    sheet_name: str = ""


def open_row_source(path: Path, is_label: Callable[[str], bool], sheet: str | None = None) -> RowSource:
    """Open a file. Without ``sheet``, a workbook's sheet with a cell for which ``is_label`` is preferred."""
    if path.is_dir():
        raise InputError(f"{path} is a directory. Choose a file in it.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path, or choose the file again.")
    limits.check_bytes(path.stat().st_size, limits.MAX_BYTES)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _open_workbook(path, is_label, sheet)
    return _open_delimited_file(path)


def _open_delimited_file(path: Path) -> RowSource:
    text = _read_text(path)
    content = text.rstrip(",;\t\r\n \x1a")
    line_count = max(content.count("\n"), content.count("\r")) + 1
    limits.check_shape(line_count - 1, 1)
    separator = _detect_delimiter(text)
    source = RowSource(_iterate_rows(text, separator), line_count, separator)
    sidecar_path = path.with_name(path.name + HEADER_SUFFIX)
    if sidecar_path.is_file():
        sidecar_rows = islice(_iterate_rows(_read_text(sidecar_path), "\t"), _SIDECAR_ROW_COUNT)
        source.sidecar_rows = [cells for _, cells in sidecar_rows]
    return source


def _read_text(path: Path) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(
            f"{path.name} holds NUL bytes, so it is not plain text. Unpack it if it is packed, give a "
            "workbook its .xlsx ending, or save the table as CSV UTF-8."
        )
    return text


def _iterate_lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _detect_delimiter(text: str) -> str:
    """The standard library's ``csv.Sniffer`` fails on titles and on rows of unequal length; this does not."""
    from clevercsv import Sniffer

    lines = islice(filter(str.strip, _iterate_lines(text)), _SNIFFED_LINE_COUNT)
    sample = "\n".join(line.strip(" \r\n")[:_SNIFFED_LINE_LENGTH] for line in lines)
    dialect = Sniffer().sniff(sample, _DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _iterate_rows(text: str, separator: str) -> Iterator[Row]:
    lines = _iterate_lines(text)
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    row_number = 1
    max_width = 0
    try:
        for cells in reader:
            # After an unclosed quotation mark, one cell holds whole rows.
            if reader.line_num > row_number and any(
                "\n" in cell.strip() and cell.count(separator) >= max(max_width - 1, 2) for cell in cells
            ):
                raise csv.Error
            yield row_number, cells
            row_number = reader.line_num + 1
            max_width = max(max_width, len(cells))
    except csv.Error:
        raise InputError(
            f'Row {row_number} has a quotation mark (") that is never closed, or a cell too long for a '
            "table. Correct that row."
        ) from None


def _open_workbook(path: Path, is_label: Callable[[str], bool], requested_name: str | None) -> RowSource:
    is_ods = path.suffix.lower() == ".ods"
    sheets, visible_names = _load_sheets(path, load_merged_cells=not is_ods)
    names = [name for name, sheet in sheets.items() if name != HEADER_SHEET and sheet.start]
    if requested_name and requested_name not in names:
        raise InputError(
            f"There is no sheet '{requested_name}' with data. The sheets are: {', '.join(names)}."
        )
    if not names:
        raise InputError(f"{path.name} is empty. Choose another file.")

    def get_priority(name: str) -> tuple[bool, int]:
        preview = islice(_iterate_sheet_rows(sheets[name]), _SHEET_PREVIEW_ROW_COUNT)
        has_labels = any(sum(map(bool, cells)) > 2 and any(map(is_label, cells)) for cells in preview)
        return has_labels, sheets[name].height * sheets[name].width

    name = requested_name or max([name for name in names if name in visible_names] or names, key=get_priority)
    sheet = sheets[name]
    if is_ods:
        merged_ranges = read_ods_merged_ranges(path, name)
    else:
        merged_ranges = [
            MergedRange(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges
        ]
    rows = fill_merged_cells(_iterate_sheet_rows(sheet), merged_ranges)
    source = RowSource(enumerate(rows, 1), sheet.height, sheet_names=names, sheet_name=name)
    if HEADER_SHEET in sheets:
        source.sidecar_rows = list(islice(_iterate_sheet_rows(sheets[HEADER_SHEET]), _SIDECAR_ROW_COUNT))
    if len(names) > 1 and not requested_name:
        source.notes.append(f"Of the sheets {', '.join(names)}, only {name} was read.")
    return source


def _load_sheets(path: Path, load_merged_cells: bool) -> tuple[dict[str, Any], set[str]]:
    """Return Calamine's sheets by name, and the names of the visible ones."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            _check_workbook_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=load_merged_cells)
                for name in workbook.sheet_names
            }
            metadata = workbook.sheets_metadata
            return sheets, {sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} cannot be opened as a workbook ({error}). It may be damaged or have a password; "
            "if it is a text file, give it the ending .csv."
        ) from None


def _iterate_sheet_rows(sheet: Any) -> Iterator[list[str]]:
    if not sheet.start:
        return
    left_margin = [""] * sheet.start[1]
    for row in sheet.iter_rows():
        # A workbook stores 7 as 7.0, which would be another name for a column or a patient.
        values = [int(value) if isinstance(value, float) and value.is_integer() else value for value in row]
        yield left_margin + [str(value).replace("\0", "") for value in values]


def _check_workbook_size(path: Path) -> None:
    """Refuse a workbook before it is unpacked: Calamine holds every cell between a sheet's corners."""
    from openpyxl.utils import column_index_from_string

    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        limits.check_bytes(size, limits.MAX_WORKBOOK_BYTES, "Unpacked, the workbook")
        for member in members:
            if not member.filename.startswith("xl/worksheets/"):
                continue
            with archive.open(member) as file:
                corner = re.search(r'dimension ref="\w+:([A-Z]{1,3})(\d+)"', str(file.read(4000)))
            if corner and column_index_from_string(corner[1]) * int(corner[2]) > limits.MAX_CELLS:
                raise InputError(
                    f"A sheet reaches to cell {corner[1]}{corner[2]}; the limit is {limits.MAX_CELLS:,} "
                    "cells. Delete any stray rows and columns beyond the table."
                )
