"""Warnings about a study that can be read, but not wholly learnt from."""

from collections.abc import Sequence

import numpy as np
from Orange.data import Table

from ..anatomy.segments import SEGMENTS
from ..io.names import format_list, format_row_numbers

MIN_CLASS_ROW_COUNT = 5  # leaves one row to test on, after a 4:1 split


def get_label_warnings(
    ischemia: np.ndarray, zones: np.ndarray, row_numbers: np.ndarray, custom_zones: Sequence[str] = ()
) -> list[str]:
    """Return warnings about the labels that ``parse_labels`` gave."""
    if np.isnan(ischemia).all():
        return [
            "The table has no ISCHEMIA or ZONE labels, so it can be predicted but not learnt from. "
            "If they have other names, pick the columns."
        ]
    messages = []
    healthy_count = np.count_nonzero(ischemia == 0)
    ischemic_count = np.count_nonzero(ischemia == 1)
    if not healthy_count or not ischemic_count:
        only_class = "healthy" if healthy_count else "ischemic"
        messages.append(f"One class only: every row is {only_class}. Learning needs two.")
    elif min(healthy_count, ischemic_count) < MIN_CLASS_ROW_COUNT:
        messages.append(
            f"Too few rows to split into training and test: {healthy_count} healthy and "
            f"{ischemic_count} ischemic, where each needs {MIN_CLASS_ROW_COUNT}."
        )

    present_zones, row_counts = np.unique(zones[zones > 0], return_counts=True)
    names = [custom_zones[int(zone) - 1] if custom_zones else f"{zone:.0f}" for zone in present_zones]
    rare_names = [name for name, count in zip(names, row_counts, strict=True) if count < MIN_CLASS_ROW_COUNT]
    if len(names) == 1:
        messages.append(f"One zone only ({names[0]}), so location cannot be learnt.")
    elif rare_names:
        messages.append(
            f"Too few rows to split (under {MIN_CLASS_ROW_COUNT}) in zone "
            f"{format_list(rare_names, len(SEGMENTS))}."
        )
    if unlocated_rows := row_numbers[(ischemia == 1) & np.isnan(zones)].tolist():
        messages.append(
            f"Ischemic rows with no zone are used for detection only: {format_row_numbers(unlocated_rows)}."
        )
    if unlabelled_rows := row_numbers[np.isnan(ischemia)].tolist():
        messages.append(f"No label, so not learnt from: {format_row_numbers(unlabelled_rows)}.")
    return messages


def get_missing_value_warnings(table: Table, empty_columns: list[str], row_numbers: np.ndarray) -> list[str]:
    messages = []
    if empty_columns:
        messages.append(f"These columns are empty, so they are not used: {format_list(empty_columns)}.")
    is_missing = np.isnan(table.X)
    if missing_count := int(is_missing.sum()):
        row_index, column_index = divmod(int(is_missing.argmax()), is_missing.shape[1])
        location = f"row {row_numbers[row_index]}, column {table.domain.attributes[column_index].name}"
        if missing_count == 1:
            messages.append(f"1 value is missing, in {location}.")
        else:
            messages.append(f"{missing_count:,} values are missing, the first in {location}.")
    return messages
