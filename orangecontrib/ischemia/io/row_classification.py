"""Classifies a file's rows: titles, the header, Orange's types and flags, units, data and totals."""

import re
from collections.abc import Callable, Iterator

from Orange.data.io_base import Flags

from ..errors import InputError
from .columns import MISSING_TEXTS
from .names import normalize_whitespace
from .number_parsing import UNIT_PATTERN
from .readers import NUMBER_PATTERN, Row

_ORANGE_TYPES = {
    *("c", "continuous", "numeric", "n"),
    *("d", "discrete", "categorical"),
    *("s", "string", "text"),
    *("t", "time"),
}
_UNIT_CELL = re.compile(
    rf"[(\[].*[)\]]|{UNIT_PATTERN}|units?|\d[/-]\d+|y(ea)?rs|(micro|milli)?volts?|a\.u\.", re.IGNORECASE
)
_SUMMARY_CELL = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|median|sd|std|stdev|min|max|count):?", re.IGNORECASE
)
# How many of the text rows above the numbers are searched for a label's name, and compared if none has one.
_MAX_SEARCHED_ROWS = 20
_MAX_COMPARED_ROWS = 5


def get_filled_cells(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def find_header_index(first_rows: list[Row], is_label: Callable[[str], bool]) -> int:
    """Return the index of the header among a file's first rows.

    It is the first wide row that names a label, or else the wide row above the numbers that has the most
    distinct names. A row is wide if it has more than half as many filled cells as is typical.
    """
    rows = [get_filled_cells(cells) for _, cells in first_rows]
    typical_width = sorted(map(len, rows))[len(rows) * 3 // 4]
    wide_indices = [
        index for index, cells in enumerate(rows) if 2 * len(cells) > typical_width and not _is_comment(cells)
    ] or [0]
    numeric_index = next((index for index in wide_indices if _has_number(rows[index])), None)
    text_indices = [index for index in wide_indices if numeric_index is None or index < numeric_index]

    for index in text_indices[:_MAX_SEARCHED_ROWS]:
        if any(map(is_label, rows[index])):
            return index
    if numeric_index is None:
        return next((index for index in text_indices if len(rows[index]) >= typical_width), text_indices[0])
    numeric_row = rows[numeric_index]
    if any(map(is_label, numeric_row)) and not (text_indices and _has_non_integer(numeric_row)):
        return numeric_index
    if text_indices:
        return max(text_indices[:_MAX_COMPARED_ROWS], key=lambda index: len(set(rows[index])))
    if _are_electrode_numbers(numeric_row):
        return numeric_index
    raise InputError(
        f"Row {first_rows[numeric_index][0]} holds numbers, and no row above it names the columns. "
        "Add a header."
    )


def count_orange_header_rows(body: list[Row]) -> int:
    """Return how many rows of types and flags follow the names, as in the files that Orange saves."""
    types = get_filled_cells(body[0][1]) if body else []
    # A categorical column's type may be the list of its values, separated by spaces.
    if not _ORANGE_TYPES.intersection(types) or not all(
        cell in _ORANGE_TYPES or " " in cell for cell in types
    ):
        return 0
    flag_cells = get_filled_cells(body[1][1]) if len(body) > 1 else []
    flags = [flag for cell in flag_cells for flag in Flags.split(cell)]
    if flags and all(map(Flags.RE_ALL.match, flags)):
        return 2
    return 1 if "continuous" in types or "discrete" in types else 0


def has_row_names(header: list[str], body: list[Row]) -> bool:
    """Return whether the rows start with a name that has no header cell, as R's write.table writes them."""
    first_cells = [cells[0].strip() for _, cells in body]
    return (
        all(len(cells) == len(header) + 1 for _, cells in body)
        and any(cells[-1].strip() for _, cells in body)
        and len(set(first_cells)) == len(first_cells)
        and not _has_non_integer(first_cells)
    )


def iterate_data_rows(rows: Iterator[Row], header: list[str], skipped_rows: list[int]) -> Iterator[Row]:
    """Yield the rows that hold measurements, and append the numbers of the others to ``skipped_rows``."""
    names = get_filled_cells(header)
    # Rows that start with a word such as "Total" are data, unless they end the table.
    pending_summaries: list[Row] = []
    for index, (row_number, cells) in enumerate(rows):
        first_cell = next(filter(None, map(str.strip, cells)))
        if not NUMBER_PATTERN.fullmatch(first_cell):
            if _is_non_data_row(cells, names) or (index == 0 and _are_units(get_filled_cells(cells))):
                skipped_rows.append(row_number)
                continue
            if _SUMMARY_CELL.fullmatch(first_cell) and index > len(pending_summaries):
                pending_summaries.append((row_number, cells))
                continue
        yield from pending_summaries
        pending_summaries.clear()
        yield row_number, cells
    summary_words = {get_filled_cells(cells)[0] for _, cells in pending_summaries}
    if len(summary_words) < len(pending_summaries):  # a word that repeats is a category
        yield from pending_summaries
    else:
        skipped_rows += [row_number for row_number, _ in pending_summaries]
    skipped_rows.sort()


def _is_non_data_row(cells: list[str], names: list[str]) -> bool:
    """Return whether the row is a remark, a comment, a repeated header, or has only missing values."""
    filled = get_filled_cells(cells)
    is_remark = len(filled) == 1 and len(names) > 2 and (" " in filled[0] or len(cells) == 1)
    return (
        is_remark
        or _is_comment(filled)
        or all(cell.casefold() in MISSING_TEXTS for cell in filled)
        or normalize_whitespace(" ".join(filled)) == normalize_whitespace(" ".join(names))
    )


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")


def _has_number(cells: list[str]) -> bool:
    return any(map(NUMBER_PATTERN.fullmatch, cells))


def _has_non_integer(cells: list[str]) -> bool:
    """Return whether any cell is a number with a sign, a decimal mark or an exponent."""
    return any(NUMBER_PATTERN.fullmatch(cell) and not cell.isdigit() for cell in cells)


def _are_units(cells: list[str]) -> bool:
    unit_count = sum(bool(_UNIT_CELL.fullmatch(cell)) for cell in cells)
    return 2 * unit_count >= len(cells) and not _has_number(cells)


def _are_electrode_numbers(cells: list[str]) -> bool:
    """Return whether a row with numbers is a header that names the electrodes by increasing numbers."""
    if len(set(cells)) < len(cells) or _has_non_integer(cells):
        return False
    numbers = [int(cell[:9]) for cell in cells if cell.isdecimal()]
    return numbers == sorted(numbers) and (len(numbers) > 3 or len(numbers) < len(cells))
