"""The largest table that is read. A study has about 1,700 rows by 100 columns; ten times each is ordinary."""

from ..errors import InputError

MAX_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000  # uncompressed
MAX_ROWS = 1_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 50_000_000


def check_bytes(size: int, max_size: int, description: str = "The file") -> None:
    if size > max_size:
        raise InputError(
            f"{description} has {size / 1e6:,.0f} MB; the limit is {max_size / 1e6:,.0f} MB. "
            "Split it into smaller files."
        )


def check_shape(row_count: int, column_count: int) -> None:
    for count, max_count, noun in (
        (column_count, MAX_COLUMNS, "columns"),
        (row_count, MAX_ROWS, "rows"),
        (row_count * column_count, MAX_CELLS, "cells"),
    ):
        if count > max_count:
            raise InputError(
                f"The table has {count:,} {noun}; the limit is {max_count:,}. Use a part of the table."
            )
