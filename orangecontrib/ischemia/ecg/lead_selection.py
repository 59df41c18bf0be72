"""Chooses the leads that become a table's columns, and aligns each record's measures with them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..anatomy.leads import sort_leads
from ..errors import InputError
from ..io.names import format_list, normalize_name
from .labelling import LabelledWindow
from .measurement import RecordMeasurement, WindowMeasurement
from .processing.features import FEATURE_UNITS

# A lead is not left out for a class unless this many of its records lack it. One or two can by chance.
_MIN_LACKING_RECORDS = 3

type Window = tuple[RecordMeasurement, WindowMeasurement]


def select_common_leads(
    measurements: Sequence[RecordMeasurement], usable_leads: Iterable[Sequence[str]], notes: list[str]
) -> list[str]:
    """Return the leads that most records have, so that one odd record adds no columns of missing values.

    `usable_leads` gives each record's leads that have a signal.
    """
    spellings: dict[str, str] = {}
    for leads in dict.fromkeys(tuple(record.leads) for record in measurements):
        for lead in leads:
            spellings.setdefault(normalize_name(lead), lead)
    counts = Counter(normalize_name(lead) for leads in usable_leads for lead in leads)
    max_count = max(counts.values(), default=0)
    common_leads = [lead for key, lead in spellings.items() if 2 * counts[key] > max_count]
    if rare_leads := [lead for lead in spellings.values() if lead not in common_leads]:
        notes.append(
            f"These leads have a signal in too few records, and are left out: {format_list(rare_leads)}."
        )
    return sort_leads(common_leads)


def drop_leads_lacked_by_a_class(
    windows: Sequence[LabelledWindow], leads: Sequence[str], is_missing: np.ndarray, notes: list[str]
) -> list[str]:
    """Return the leads that remain when those that half or more of one class's records lack are left out.

    A model would otherwise recognize that class by its missing values. `is_missing` is windows x leads.
    """
    rows_by_class: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, window in enumerate(windows):
        if window.label and not window.is_baseline:
            rows_by_class[window.label][window.entry.record].append(row)
    if len(rows_by_class) < 2 or not is_missing.any():
        return list(leads)

    remaining_leads = list(leads)
    for label, rows_by_record in rows_by_class.items():
        # A record lacks a lead if most of its windows of this class do.
        lacking_counts = np.sum(
            [2 * is_missing[rows].sum(axis=0) > len(rows) for rows in rows_by_record.values()], axis=0
        )
        threshold = max(len(rows_by_record) / 2, _MIN_LACKING_RECORDS)
        lacked_leads = [lead for lead, count in zip(leads, lacking_counts, strict=True) if count >= threshold]
        if lacked_leads:
            remaining_leads = [lead for lead in remaining_leads if lead not in lacked_leads]
            notes.append(
                f"These leads are left out, because half or more of the records of the class {label} lack "
                f"them, which would give that class away: {format_list(lacked_leads)}."
            )
    if not remaining_leads:
        raise InputError("The classes have no lead in common. Keep only classes that were recorded alike.")
    return remaining_leads


def stack_features(windows: Sequence[Window], leads: Sequence[str]) -> np.ndarray:
    """Return the measures as windows x leads x FEATURE_UNITS, with NaN for a lead that a record lacks."""
    features = np.full((len(windows), len(leads), len(FEATURE_UNITS)), np.nan)
    return _fill_by_lead(features, windows, leads, lambda window: window.features)


def stack_quality(windows: Sequence[Window], leads: Sequence[str]) -> np.ndarray:
    """Return the signal quality as windows x leads, with 0 for a lead that a record lacks."""
    return _fill_by_lead(np.zeros((len(windows), len(leads))), windows, leads, lambda window: window.quality)


def _fill_by_lead(
    stacked: np.ndarray,
    windows: Sequence[Window],
    leads: Sequence[str],
    get_values: Callable[[WindowMeasurement], np.ndarray],
) -> np.ndarray:
    rows_by_leads = defaultdict(list)
    for row, (measurements, _) in enumerate(windows):
        rows_by_leads[tuple(measurements.leads)].append(row)
    columns_by_key = {normalize_name(lead): column for column, lead in enumerate(leads)}
    for record_leads, rows in rows_by_leads.items():
        sources = [index for index, lead in enumerate(record_leads) if normalize_name(lead) in columns_by_key]
        columns = [columns_by_key[normalize_name(record_leads[index])] for index in sources]
        values = np.array([get_values(windows[row][1]) for row in rows])
        stacked[np.ix_(rows, columns)] = values[:, sources]
    return stacked
