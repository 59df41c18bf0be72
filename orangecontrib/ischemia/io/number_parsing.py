"""Parses numbers as people write them: with decimal commas, thousands separators, units and blanks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from .names import normalize_whitespace

SPREADSHEET_ERRORS = (
    "#N/A",
    "#NV",
    "#N/D",
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NUM!",
    "#NULL!",
    "#NAME?",
    "#WERT!",
)
BLANK_TEXTS = ("", "?", "NA", "N/A", "n.a.", "NaN", "<NA>", "NULL", "\\N", "-", "--", "\u2013", "\u2014", ".")
UNIT_PATTERN = r"[munµμ]?V|ms|mm|cm|kg|bpm|%|°"

# The last few are missing values among numbers only, since they can also be categories.
_MISSING_NUMBERS = {text.casefold() for text in BLANK_TEXTS + SPREADSHEET_ERRORS}
_MISSING_NUMBERS |= {"none", "missing", "unknown", "n.d.", "nd"}
_NAN_SPELLINGS = dict.fromkeys(BLANK_TEXTS + SPREADSHEET_ERRORS, "nan")
_MAX_NUMBER_LENGTH = 100

_NUMBER_WITH_UNIT = re.compile(
    rf"([-+]?)\s*([\d.,][\d.,' \u2019]*?)(e[-+]?\d+)?\s*({UNIT_PATTERN})?", re.IGNORECASE
)
# As in 1,234, where the mark is either decimal or a thousands separator.
_AMBIGUOUS_DIGITS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# As in 1,234,567.8. The groups are the whole part, its separator and the fraction.
_GROUPED_DIGITS = re.compile(r"([1-9]\d{0,2}([.,' \u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d*))?")
_PLAIN_DIGITS = re.compile(r"\d+[.,]?\d*|[.,]\d+")
# For each mark, a cell between two NULs in which the mark can only be decimal.
_UNAMBIGUOUS_DECIMALS = {
    mark: re.compile(
        rf"\0 *[-+\u2212]?(?![1-9]\d?\d?[{mark}]\d\d\d *\0)[\d{other}]*[{mark}]\d+([eE][-+]?\d+)? *\0"
    )
    for mark, other in (".,", ",.")
}


@dataclass
class NumberFormat:
    """How a file writes numbers. It decides the cells that are ambiguous alone, such as ``1,234``."""

    decimal_marks: frozenset[str] = frozenset()  # those that some cell uses unambiguously
    separator: str = ""  # the delimiter between cells; empty for a workbook or an Orange table

    @property
    def default_decimal_mark(self) -> str:
        return "," if self.separator == ";" else "."


class MixedUnitsError(ValueError):
    """The arguments are a cell, and an earlier cell of its column that has another unit."""


class AmbiguousNumberError(ValueError):
    """The argument is a cell such as ``1,234``, in a file that does not show what the mark means."""


class _NumberParts(NamedTuple):
    sign: str
    digits: str  # with any decimal mark and thousands separators
    exponent: str
    unit: str


def find_decimal_marks(packed_cells: str) -> frozenset[str]:
    """Return the marks that some cell uses unambiguously as decimal. Each cell is between two NULs."""
    return frozenset(
        mark
        for mark, pattern in _UNAMBIGUOUS_DECIMALS.items()
        if mark in packed_cells and pattern.search(packed_cells)
    )


def parse_plain_numbers(packed_cells: str, number_format: NumberFormat) -> np.ndarray | None:
    """Parse a column quickly with ``float``. Return None if any cell needs ``parse_formatted_numbers``."""
    marks = number_format.decimal_marks or {number_format.default_decimal_mark}
    decimal_mark, other_mark = ",." if marks == {","} else ".,"
    is_ambiguous = not number_format.decimal_marks and decimal_mark in packed_cells
    if is_ambiguous or other_mark in packed_cells or "_" in packed_cells:  # float() reads 1_2 as 12
        return None
    cells = packed_cells.replace(decimal_mark, ".").split("\0")[1:-1]
    try:
        return np.fromiter(map(float, map(_NAN_SPELLINGS.get, cells, cells)), float, len(cells))
    except ValueError:
        return None


def parse_formatted_numbers(cells: Sequence[str], number_format: NumberFormat) -> list[float | None]:
    """Return each cell's number, NaN for a missing value, and None for any other text.

    Raises
    ------
    MixedUnitsError, AmbiguousNumberError
        Only if at least half of the column's distinct texts look like numbers.
    """
    values: dict[str, float | None] = {}
    parts: dict[str, _NumberParts] = {}
    for cell in dict.fromkeys(cells):
        text = _normalize_signs(cell)
        values[cell] = None
        if text.casefold() in _MISSING_NUMBERS:
            values[cell] = np.nan
        elif text.casefold().lstrip("+-") in ("inf", "infinity", "\u221e"):
            values[cell] = np.inf
        elif len(text) < _MAX_NUMBER_LENGTH and (match := _NUMBER_WITH_UNIT.fullmatch(text)):
            parts[cell] = _NumberParts(*match.groups(""))

    is_numeric_column = 2 * len(parts) >= sum(value is None for value in values.values())
    resolver = _MarkResolver([part.digits for part in parts.values()], number_format)
    first_cell = next(iter(parts), "")
    for cell, (sign, digits, exponent, unit) in parts.items():
        if is_numeric_column and unit != parts[first_cell].unit:
            raise MixedUnitsError(cell, first_cell)
        if ambiguous := _AMBIGUOUS_DIGITS.fullmatch(digits):
            is_decimal = resolver.is_decimal(digits, mark=ambiguous[1])
            if is_decimal is None and is_numeric_column:
                raise AmbiguousNumberError(cell)
            digits = digits.replace(ambiguous[1], "." if is_decimal else "")
        elif grouped := _GROUPED_DIGITS.fullmatch(digits):
            whole_part, separator, fraction = grouped.groups()
            digits = f"{whole_part.replace(separator, '')}.{fraction or 0}"
        if _PLAIN_DIGITS.fullmatch(digits):
            values[cell] = float(sign + digits.replace(",", ".") + exponent)
    return [values[cell] for cell in cells]


def _normalize_signs(cell: str) -> str:
    """Replace typographic minus signs and an accountant's parentheses, and drop a leading apostrophe."""
    text = normalize("NFKC", normalize_whitespace(cell)).lstrip("'")
    return re.sub(r"^\((.*)\)$", r"-\1", text).replace("\u2212", "-").replace("\u2013", "-")


class _MarkResolver:
    """Decides from a column's other cells, and then from the file's, what the mark in ``1,234`` means."""

    def __init__(self, column_digits: Sequence[str], number_format: NumberFormat) -> None:
        self.number_format = number_format
        self.column_marks = find_decimal_marks("\0".join(["", *column_digits, ""]))
        integers = [int(digits) for digits in column_digits if digits.isdecimal()]
        self.has_integers = bool(integers)
        self.has_mostly_hundreds = 2 * sum(integer >= 100 for integer in integers) > len(integers)

    def is_decimal(self, digits: str, mark: str) -> bool | None:
        """Return whether ``mark`` is decimal in ``digits``, or None if nothing in the file tells."""
        if known_marks := self.column_marks or self.number_format.decimal_marks:
            if mark in known_marks:
                return True
            return False if self.column_marks or self.has_integers else None
        # Among whole hundreds it may be a thousand, except in the output of a program. Programs separate
        # cells with commas, and write no trailing zero.
        may_be_typed = self.number_format.separator not in ("", ",") or digits.endswith("0")
        if self.has_mostly_hundreds and may_be_typed:
            return None
        if mark == self.number_format.default_decimal_mark or (mark == "." and not self.has_integers):
            return True
        return None
