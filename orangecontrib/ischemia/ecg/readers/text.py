"""Samples in a CSV or text file: one column for each lead, and optionally a header and a time column."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice, zip_longest
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...io.columns import MISSING_TEXTS, Column, NumberFormat, pack_cells
from ...io.limits import MAX_CELLS
from ...io.names import normalize_name
from ...io.readers import NUMBER_PATTERN, SAMPLE_ROW_COUNT, Row, open_row_source
from .channels import Channels
from .text_header import SECONDS_PER_UNIT, parse_column_names, parse_properties

_TIME_NAME = re.compile(r"(elapsed)?(time|zeit)(stamp)?|t|s|ms|sec|seconds")
_CHUNK_ROWS = 5_000  # held as separate strings at one time
# A time with no unit is taken as seconds only up to this step. A step of 1 may be 1 ms, or one sample.
_MAX_STEP_SECONDS = 0.02
# Rounded times deviate from a uniform grid by up to this many steps. A longer step is a gap.
_TIME_TOLERANCE_STEPS = 2


def read_channels(path: Path) -> Channels:
    source = open_row_source(path, lambda _: False)
    blank_line_numbers: list[int] = []
    rows = _skip_empty_rows(source.rows, blank_line_numbers)
    header_rows, first_rows = _split_header(list(islice(rows, SAMPLE_ROW_COUNT)))
    properties = parse_properties(header_rows, source.separator)
    name_rows = [row for row in header_rows if row[0] > properties.last_row_number]
    if properties.lead and not name_rows and source.separator == ",":
        # A smartwatch writes one lead, so a comma between digits is a decimal comma.
        first_rows = list(map(_join_decimal_comma, first_rows))
        rows = map(_join_decimal_comma, rows)

    column_count = max(len(cells) for _, cells in first_rows)
    names, units = parse_column_names(name_rows, column_count)
    values, row_numbers, text_columns = _parse_samples(chain(first_rows, rows), names, source.separator)

    counter_columns = [index for index, column in enumerate(values) if _is_increasing(column)]
    time_column = next((i for i in counter_columns if _TIME_NAME.fullmatch(normalize_name(names[i]))), None)
    rate = None
    if time_column is None:
        origin = header_rows[-1][0] if header_rows else 0
        positions = _locate_rows(row_numbers, origin, blank_line_numbers, column_count)
    else:
        values = values[:, np.isfinite(values[time_column])]
        positions, step = _locate_times(values[time_column], names[time_column])
        rate = _compute_rate(step, units[time_column] or normalize_name(names[time_column]))

    skipped_columns = {*counter_columns, *text_columns}
    if any(names) and not names[-1] and np.isnan(values[-1]).all():
        skipped_columns.add(column_count - 1)  # made by a separator at the end of each line
    lead_columns = [index for index in range(column_count) if index not in skipped_columns]
    channels = Channels.from_array(
        names=[names[index] or (properties.lead if len(lead_columns) == 1 else "") for index in lead_columns],
        units=[units[index] or properties.unit for index in lead_columns],
        rate=rate or properties.rate,
        signals=_insert_gaps(values[lead_columns], positions),
    )
    channels.patient_id = properties.patient_id
    channels.notes = [
        f"Column {names[index] or index + 1} holds no numbers, and was skipped." for index in text_columns
    ]
    return channels


def _is_filled(cell: str) -> bool:
    return cell.strip().casefold() not in MISSING_TEXTS


def _skip_empty_rows(rows: Iterable[Row], blank_line_numbers: list[int]) -> Iterator[Row]:
    """Yield the rows that have a value. Append the numbers of the lines without even a separator."""
    for row_number, cells in rows:
        if any(map(_is_filled, cells)):
            yield row_number, cells
        elif len(cells) <= 1:
            blank_line_numbers.append(row_number)


def _split_header(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Split a file's first rows into those above the samples and those of samples."""
    lower_columns = zip_longest(*(cells for _, cells in rows[len(rows) // 2 :]), fillvalue="")
    numeric_columns = [
        index for index, cells in enumerate(lower_columns) if any(map(NUMBER_PATTERN.fullmatch, cells))
    ]

    def has_samples(cells: list[str]) -> bool:
        filled = [cells[i] for i in numeric_columns if i < len(cells) and _is_filled(cells[i])]
        return bool(filled) and all(map(NUMBER_PATTERN.fullmatch, filled))

    start = next((index for index, (_, cells) in enumerate(rows) if has_samples(cells)), None)
    if start is None:
        raise InputError(
            "The file has no columns of numbers. Save the samples with one column for each lead."
        )
    if start >= 2 and _is_faulty_sample_row(rows[start - 1][1], rows[start - 2][1]):
        start -= 1  # so that its faulty cell is reported, and its numbers do not replace the column names
    first_cells = [cell.strip() for cell in rows[start][1] if cell.strip()]
    if len(first_cells) > 2 and first_cells == [str(number) for number in range(len(first_cells))]:
        # pandas numbers the columns that have no names.
        return [*rows[:start], (rows[start][0], [])], rows[start + 1 :]
    return rows[:start], rows[start:]


def _is_faulty_sample_row(cells: list[str], cells_above: list[str]) -> bool:
    """Return whether a row is mostly numbers, and lies under a full row of column names."""
    is_under_names = len(cells_above) == len(cells) and all(map(_is_filled, cells_above))
    return is_under_names and 2 * sum(bool(NUMBER_PATTERN.fullmatch(cell)) for cell in cells) > len(cells)


def _join_decimal_comma(row: Row) -> Row:
    row_number, cells = row
    return row_number, [".".join(filter(None, cells)).replace(",", ".")]


def _parse_samples(
    rows: Iterable[Row], names: Sequence[str], separator: str
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Return the values as columns x rows, the row numbers, and the indices of the columns of text."""
    value_chunks = []
    row_numbers: list[int] = []
    text_columns: set[int] = set()
    numeric_columns: set[int] = set()
    number_format = None
    min_cell_count = 0
    for chunk in batched(rows, _CHUNK_ROWS, strict=False):
        first_cells = chunk[0][1]
        min_cell_count = min_cell_count or len(first_cells) - (not first_cells[-1].strip())
        columns = _make_columns(chunk, names, min_cell_count)
        if number_format is None:
            decimal_marks = frozenset().union(*(column.find_decimal_marks() for column in columns))
            number_format = NumberFormat(decimal_marks, "," if separator == ";" else ".")

        values = np.full((len(columns), len(chunk)), np.nan)
        for index, column in enumerate(columns):
            if index in text_columns:
                continue
            column.number_format = number_format
            numbers, text_indices = column.parse_numbers()
            if not np.isnan(numbers).all():
                numeric_columns.add(index)
            if len(text_indices) and index not in numeric_columns:
                text_columns.add(index)
            else:
                values[index] = column.check_numbers(numbers, text_indices)
        value_chunks.append(values)
        row_numbers += [row_number for row_number, _ in chunk]
    return np.hstack(value_chunks), np.array(row_numbers), sorted(text_columns)


def _make_columns(rows: Sequence[Row], names: Sequence[str], min_cell_count: int) -> list[Column]:
    for row_number, cells in rows:
        if len(cells) < min_cell_count or any(cells[len(names) :]):
            raise InputError(
                f"Row {row_number} has {len(cells)} cells, not {len(names)}. "
                "The file may be truncated: correct or delete that row."
            )
    row_numbers = [row_number for row_number, _ in rows]
    cells_by_column = zip_longest(*(cells for _, cells in rows), fillvalue="")
    return [
        Column(name or str(index + 1), row_numbers, pack_cells(next(cells_by_column, [""] * len(rows))))
        for index, name in enumerate(names)
    ]


def _is_increasing(column: np.ndarray) -> bool:
    """Return whether a column is a time or a row number, which never decreases."""
    known = column[np.isfinite(column)]
    return len(known) > 1 and known[-1] > known[0] and bool((np.diff(known) >= 0).all())


def _locate_rows(
    row_numbers: np.ndarray, origin: int, blank_line_numbers: Sequence[int], column_count: int
) -> np.ndarray:
    """Return each row's sample index, counting from the row after `origin`. Empty rows keep their time.

    A line without separators is an empty row only in a file of one column that is not double-spaced.
    """
    if column_count == 1 and (np.diff(row_numbers) == 1).any():
        return row_numbers - row_numbers[0]
    blank_counts = np.searchsorted(blank_line_numbers, row_numbers) - np.searchsorted(
        blank_line_numbers, origin
    )
    return row_numbers - blank_counts - origin - 1


def _locate_times(times: np.ndarray, column_name: str) -> tuple[np.ndarray, float]:
    """Return each row's sample index, and the time step. Rows that are absent leave a gap."""
    differences = np.diff(times)
    usual_difference = np.median(differences[differences > 0])
    is_gap = differences > (_TIME_TOLERANCE_STEPS + 0.5) * usual_difference
    # Jitter in a recorder's clock can look like gaps, so a grid without gaps is tried first.
    for gap_mask in (np.zeros_like(is_gap), is_gap):
        step = differences[~gap_mask].mean()
        positions = np.cumsum([0, *np.where(gap_mask, np.round(differences / step), 1)])
        if np.abs(times - times[0] - positions * step).max() <= _TIME_TOLERANCE_STEPS * step:
            return positions.astype(int), float(step)
    raise InputError(
        f"The steps of column {column_name} are uneven. Resample the signals at a constant rate, "
        "or delete that column and supply rate."
    )


def _compute_rate(step: float, unit: str) -> float | None:
    seconds_per_unit = SECONDS_PER_UNIT.get(unit.casefold(), 1.0 if step <= _MAX_STEP_SECONDS else None)
    return float(f"{1 / (step * seconds_per_unit):.5g}") if seconds_per_unit else None


def _insert_gaps(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return channels x samples, with `values` at the sample indices `positions` and NaN elsewhere."""
    sample_count = int(positions[-1]) + 1
    if sample_count == len(positions):
        return values
    if not 0 < sample_count * len(values) <= MAX_CELLS:
        raise InputError("The file's gaps are too long. Save each continuous part as a file of its own.")
    signals = np.full((len(values), sample_count), np.nan)
    signals[:, positions] = values
    return signals
