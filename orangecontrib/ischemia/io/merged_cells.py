"""Fills in a workbook's merged cells, whose value is stored in their first row only."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_ODS_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class MergedRange(NamedTuple):
    """The vertical extent of a merged cell. Rows and columns are counted from 0."""

    first_row: int
    last_row: int
    column: int


def fill_merged_cells(rows: Iterable[list[str]], ranges: Iterable[MergedRange]) -> Iterator[list[str]]:
    """Yield the rows, with each merged cell's value in all of its rows that are not otherwise empty.

    A value is not copied sideways, because a cell merged across columns is a title.
    """
    ranges_by_first_row = defaultdict(list)
    for merged in ranges:
        ranges_by_first_row[merged.first_row].append(merged)
    active: dict[int, tuple[int, str]] = {}  # for each column, the last row and the value
    for row_index, cells in enumerate(rows):
        if active and any(cells):
            for column, (last_row, value) in active.items():
                if row_index <= last_row:
                    cells[column] = value
        for merged in ranges_by_first_row.get(row_index, ()):
            if merged.column < len(cells):
                active[merged.column] = (merged.last_row, cells[merged.column])
        yield cells


def read_ods_merged_ranges(path: Path, sheet_name: str) -> list[MergedRange]:
    """Read the merged cells of an OpenDocument sheet. Calamine reports those of Excel's formats only."""
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return []
    rows = (
        row
        for sheet in ElementTree.fromstring(content).iter(f"{_ODS_NAMESPACE}table")
        if sheet.get(f"{_ODS_NAMESPACE}name") == sheet_name
        for row in sheet.iter(f"{_ODS_NAMESPACE}table-row")
    )
    ranges = []
    row_index = 0
    for row in rows:
        column_index = 0
        for cell in row:
            height = int(cell.get(f"{_ODS_NAMESPACE}number-rows-spanned", 1))
            if height > 1:
                ranges.append(MergedRange(row_index, row_index + height - 1, column_index))
            column_index += int(cell.get(f"{_ODS_NAMESPACE}number-columns-repeated", 1))
        row_index += int(row.get(f"{_ODS_NAMESPACE}number-rows-repeated", 1))
    return ranges
