"""Checks a study's header, and finds the columns that hold its labels."""

import re
from collections.abc import Collection, Mapping

from ..errors import InputError
from ..io.columns import Column
from ..io.limits import MAX_COLUMNS
from ..io.names import normalize_name
from ..io.raw_table import RawTable
from .column_names import infer_role_from_name
from .schema import DIAGNOSIS, ISCHEMIA, ZONE

_ZONE_CELL = re.compile(r'[\0;\t,][ "]*zone[ "]*[\0;\t,]', re.IGNORECASE)
_SEARCHED_CHARACTER_COUNT = 20_000  # at the top of each column, for a header that was read as data


def check_header(raw_table: RawTable) -> None:
    """Raise InputError if two columns share a name, or if the labels' names are among the cells."""
    if not raw_table.columns:
        raise InputError("The table has no columns. Check the steps that made it.")
    columns_by_name: dict[str, Column] = {}
    for column in raw_table.columns:
        # The File widget numbers the columns that share a name.
        name = re.sub(r" \(\d\)$", "", column.name) if column.variable else column.name
        first = columns_by_name.setdefault(name.casefold(), column)
        if first is not column:
            raise InputError(
                f"The columns {first.name} and {column.name} share a name. Rename or delete one."
            )
    if any(infer_role_from_name(column.name) in (ISCHEMIA, ZONE) for column in raw_table.columns):
        return

    if raw_table.file_name:
        first_cells = set(raw_table.columns[0].get_cells()[:MAX_COLUMNS])
        if ZONE in map(infer_role_from_name, first_cells):
            raise InputError("ZONE is a row. Transpose the table, so that electrodes and labels are columns.")
    elif any(
        _ZONE_CELL.search(column.packed_cells[:_SEARCHED_CHARACTER_COUNT]) for column in raw_table.columns
    ):
        raise InputError(
            "The header arrived as a row of data, as happens when a title stands above it. "
            "Open the file in Study Data itself."
        )


def find_role_columns(
    raw_table: RawTable, chosen_names: Mapping[str, str | None], ignored: Collection[str]
) -> dict[str, Column]:
    """Return the column of each role that has one.

    A role's column is the one in ``chosen_names``. The three labels are otherwise found by name.
    """
    role_columns = {role: raw_table.find_column(name) for role, name in chosen_names.items() if name}
    chosen = [column.name for column in role_columns.values()]
    if len(set(chosen)) < len(chosen):
        raise InputError(
            f"{max(chosen, key=chosen.count)} is picked for two roles. Pick another column for one."
        )
    available = [
        column for column in raw_table.columns if column.name not in chosen and column.name not in ignored
    ]
    for label in (ISCHEMIA, ZONE, DIAGNOSIS):
        matches = [column for column in available if infer_role_from_name(column.name) == label]
        if label in role_columns or not matches:
            continue
        exact_matches = [column for column in matches if normalize_name(column.name) == normalize_name(label)]
        best_matches = exact_matches or matches
        if label != DIAGNOSIS and len(best_matches) > 1:
            names = " and ".join(column.name for column in matches)
            raise InputError(f"The columns {names} could each be {label}. Pick one, or delete the other.")
        role_columns[label] = best_matches[0]
    return role_columns
