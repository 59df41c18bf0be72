"""A column of text cells, and its conversion to numbers, categories or strings."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from Orange.data import DiscreteVariable, StringVariable, Table, Variable

from ..errors import InputError
from .names import normalize_whitespace
from .number_parsing import (
    BLANK_TEXTS,
    SPREADSHEET_ERRORS,
    AmbiguousNumberError,
    MixedUnitsError,
    NumberFormat,
    find_decimal_marks,
    parse_formatted_numbers,
    parse_plain_numbers,
)

MISSING_TEXTS = frozenset(text.casefold() for text in BLANK_TEXTS + SPREADSHEET_ERRORS)
_MAX_QUOTED_LENGTH = 40
_MAX_CODE_LENGTH = 2  # categories this short keep their case, as the genotypes Aa and AA must


class ShortRow(NamedTuple):
    """A row that has fewer cells than the header."""

    row_number: int
    cell_count: int


@dataclass
class Column:
    """One column of a file or of an Orange table, before its type and role are decided.

    Attributes
    ----------
    name : str
    row_numbers : sequence of int
        Each cell's row, as an editor or a spreadsheet numbers it.
    packed_cells : str
        The cells, each between two NULs. This takes a tenth of the memory of separate strings.
    number_format : NumberFormat
    is_meta : bool
        Whether the file or the table declares that the column is no feature.
    categories : tuple of str, optional
        The categories in their order, if the column is declared categorical.
    attributes : dict
        As ``Variable.attributes``.
    variable : Variable, optional
        The variable that the column came from.
    values : array, optional
        The values of a numeric variable, in place of ``packed_cells``.
    first_short_row : ShortRow, optional
        The first row that ends before this column.
    """

    name: str
    row_numbers: Sequence[int]
    packed_cells: str = ""
    number_format: NumberFormat = field(default_factory=NumberFormat)
    is_meta: bool = False
    categories: tuple[str, ...] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    variable: Variable | None = None
    values: np.ndarray | None = None
    first_short_row: ShortRow | None = None

    @classmethod
    def from_variable(cls, table: Table, variable: Variable) -> Column:
        column = cls(
            normalize_whitespace(variable.name),
            range(1, len(table) + 1),
            attributes=dict(variable.attributes),
            variable=variable,
        )
        values = table.get_column(variable)
        if variable.is_continuous:
            column.values = np.asarray(values, dtype=float)
        elif variable.is_discrete:
            column.categories = tuple(variable.values)
            column.packed_cells = pack_cells(
                ["" if np.isnan(code) else variable.values[int(code)] for code in values]
            )
        else:
            column.packed_cells = pack_cells(
                ["" if value is None else str(value).replace("\0", "") for value in values]
            )
        return column

    def get_cells(self) -> list[str]:
        """Return the cells as they were written."""
        if self.values is not None:
            return [format_number(value) for value in self.values.tolist()]
        return self.packed_cells.split("\0")[1:-1]

    def get_texts(self) -> list[str]:
        """Return the cells without stray spaces, and empty where the value is missing."""
        cells = self.get_cells()
        texts = {cell: unescape_formula(normalize_whitespace(cell)) for cell in set(cells)}
        texts = {cell: "" if text.casefold() in MISSING_TEXTS else text for cell, text in texts.items()}
        return [texts[cell] for cell in cells]

    def make_error(self, index: int, problem: str) -> InputError:
        """Return an error that names the row and the column of the cell at ``index``."""
        return InputError(f"Row {self.row_numbers[index]}, column {self.name}: {problem}")

    def find_decimal_marks(self) -> frozenset[str]:
        return find_decimal_marks(self.packed_cells)

    def parse_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the numbers, with NaN where there is none, and the indices of the cells with other text."""
        values = self.values
        if values is None:
            values = parse_plain_numbers(self.packed_cells, self.number_format)
        if values is not None:
            return values, np.empty(0, dtype=int)

        cells = self.get_cells()
        try:
            numbers = parse_formatted_numbers(cells, self.number_format)
        except MixedUnitsError as error:
            cell, first_cell = error.args
            raise self.make_error(
                cells.index(cell),
                f"{quote_cell(cell)} and {quote_cell(first_cell)} are not in the same unit. "
                "Convert the whole column to one unit.",
            ) from None
        except AmbiguousNumberError as error:
            (cell,) = error.args
            raise self.make_error(
                cells.index(cell),
                f"{quote_cell(cell)} may be a decimal or a thousand. "
                "Save the file with decimal points and no thousands separators.",
            ) from None
        return np.array(numbers, dtype=float), np.flatnonzero([number is None for number in numbers])

    def check_numbers(self, values: np.ndarray, text_indices: np.ndarray) -> np.ndarray:
        """Return the ``values`` from ``parse_numbers``, or raise InputError for text or an infinity."""
        if len(text_indices):
            other_count = len(text_indices) - 1
            others = f" (nor are {other_count:,} more of its cells)" if other_count else ""
            raise self.make_error(
                text_indices[0],
                f"{quote_cell(self.get_cells()[text_indices[0]])} is not a number{others}. "
                "Correct it, empty the cell, or ignore the column.",
            )
        # Trees and forests compute in 32 bits, where anything larger is infinite too.
        infinite_indices = np.flatnonzero(np.abs(values) > np.finfo(np.float32).max)
        if len(infinite_indices):
            raise self.make_error(
                infinite_indices[0], "the value is infinite or too large. Correct it, or empty the cell."
            )
        return values

    def to_numbers(self) -> np.ndarray:
        """Return the numbers, with NaN for missing values. Other text and infinities raise InputError."""
        return self.check_numbers(*self.parse_numbers())

    def to_categorical(self, name: str | None = None) -> tuple[DiscreteVariable, np.ndarray]:
        """Return a variable and its codes. ``Yes`` and ``yes`` are one category, as are ``7`` and ``7.0``."""
        texts = self.get_texts()
        distinct_texts = [text for text in dict.fromkeys(texts) if text]
        declared = [unescape_formula(normalize_whitespace(text)) for text in self.categories or ()]
        if declared and set(distinct_texts) <= set(declared):
            categories = list(dict.fromkeys(declared))
            codes = {text: code for code, text in enumerate(categories)}
        else:
            keys = {text: _normalize_category(text) for text in distinct_texts}
            first_spellings = {keys[text]: normalize_number(text) for text in reversed(distinct_texts)}
            sorted_keys = sorted(first_spellings, key=_make_natural_sort_key)
            categories = [first_spellings[key] for key in sorted_keys]
            key_codes = {key: code for code, key in enumerate(sorted_keys)}
            codes = {text: key_codes[key] for text, key in keys.items()}
        variable = DiscreteVariable(name or self.name, categories)
        variable.attributes.update(self.attributes)
        return variable, np.array([codes.get(text, np.nan) for text in texts], dtype=float)

    def to_strings(self, name: str | None = None) -> tuple[StringVariable, np.ndarray]:
        variable = StringVariable(name or self.name)
        variable.attributes.update(self.attributes)
        return variable, np.array(self.get_texts(), dtype=object)


def get_names_by_role(columns: Mapping[str, Column | None]) -> dict[str, str]:
    """Return the name of each role's column, which is empty for a role without a column."""
    return {role: column.name if column else "" for role, column in columns.items()}


def pack_cells(cells: Sequence[str]) -> str:
    return "\0".join(["", *cells, ""])


def format_number(value: float) -> str:
    """Return the shortest text that parses to the same number, and an empty text for NaN."""
    return "" if math.isnan(value) else repr(value + 0.0).removesuffix(".0")


def normalize_number(text: str) -> str:
    """Return ``7.0``, ``7,00`` and NumPy's ``7.000e+00`` as ``7``, and any other text unchanged."""
    if re.fullmatch(r"-?\d{1,15}[.,](00?|0{4,}|\d+[eE][-+]?\d\d?)", text):
        return format_number(float(text.replace(",", ".")))
    return text


def quote_cell(cell: str) -> str:
    """Return a cell in quotation marks for a message, shortened if it is long."""
    text = normalize_whitespace(cell)
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else text[: _MAX_QUOTED_LENGTH - 3] + "...")


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""
    is_formula = re.match(r"'*\s*[-+=@]|[\t\r]", text) and not re.fullmatch(r"[-+]?\d+(\.\d+)?", text)
    return f"'{text}" if is_formula else text


def unescape_formula(text: str) -> str:
    return text[1:] if re.match(r"'+\s*[-+=@]", text) else text


def _normalize_category(text: str) -> str:
    text = normalize_number(text)
    if len(text) <= _MAX_CODE_LENGTH and text.casefold() != "no":
        return text
    return normalize("NFKC", text).casefold().removesuffix(".")


def _make_natural_sort_key(text: str) -> list:
    """Return a key that sorts P2 before P10. The parts at odd indices are the runs of digits."""
    return [(len(part), part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]
