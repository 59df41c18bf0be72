"""The record of how a table's rows came to be, which travels with the table.

The record is kept as JSON values in ``Table.attributes``, which Orange's widgets pass on to their outputs.
Orange's Concatenate merges its inputs' attributes and keeps only the first value of each key. Each record's
key therefore contains a digest of the record, and ``get_provenance`` merges all the records that it finds.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from Orange.data import Table

from ..errors import InputError
from .row_fingerprint import RowFingerprint

KEY_PREFIX = "provenance "
# In a file, the record is one row: this label, and then cells that each hold a part of the JSON text.
ROW_LABEL = "provenance"
_CELL_PREFIX = "json:"  # keeps a cell from starting with a space or with a formula's sign
_CELL_LENGTH = 32_000  # a workbook's cell holds at most 32,767 characters

PatientIdCoverage = Literal["unknown", "all", "some", "none"]


class Exclusion(NamedTuple):
    """How many of the input's rows or records were left out for one reason."""

    reason: str
    count: int  # type: ignore[assignment]  # hides tuple.count


@dataclass(frozen=True)
class ColumnSelection:
    """A supervised choice of columns, after which the rows that it used cannot give an unbiased score.

    Attributes
    ----------
    method : str
        The name of what selected the columns, for the user.
    column_names : tuple of str
    used_rows : RowFingerprint
        The rows that took part in the selection.
    unused_rows : RowFingerprint
        The table's other rows.
    """

    method: str
    column_names: tuple[str, ...]
    used_rows: RowFingerprint
    unused_rows: RowFingerprint


@dataclass(frozen=True)
class Provenance:
    """How a table's rows came to be. Every field's default means that nothing is known about it.

    Attributes
    ----------
    sources : tuple of str
        The names of the files, directories or programs that gave the rows.
    is_simulated : bool
        Whether any row is simulated.
    sampling_rates_hz : tuple of float
        The distinct sampling rates of the recordings.
    processing_steps : tuple of str
        Sentences on the filters, beat averaging, measures and quality rules, in the order of their use.
    patient_id_coverage : {"unknown", "all", "some", "none"}
        Which rows have a real patient ID. In the others, each record was counted as a patient.
    patient_id_sources : tuple of str
        Sentences on where the patient IDs came from.
    input_count : int or None
        The number of rows or records before any was left out.
    input_unit : str
        What ``input_count`` and ``exclusions`` count: "rows" or "records".
    exclusions : tuple of Exclusion
    baseline_steps : tuple of str
        Sentences on how baselines were used.
    caveats : tuple of str
        What the reader warned about.
    selections : tuple of ColumnSelection
    """

    sources: tuple[str, ...] = ()
    is_simulated: bool = False
    sampling_rates_hz: tuple[float, ...] = ()
    processing_steps: tuple[str, ...] = ()
    patient_id_coverage: PatientIdCoverage = "unknown"
    patient_id_sources: tuple[str, ...] = ()
    input_count: int | None = None
    input_unit: str = "rows"
    exclusions: tuple[Exclusion, ...] = ()
    baseline_steps: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    selections: tuple[ColumnSelection, ...] = ()


def get_provenance(table: Table) -> Provenance:
    """Return the table's record, which is empty if it has none, and merged if it has several."""
    records = [_parse_record(value) for key, value in table.attributes.items() if _is_provenance_key(key)]
    return _merge_records(records) if records else Provenance()


def set_provenance(table: Table, provenance: Provenance) -> None:
    """Replace the record of ``table``. Other tables that share its attributes keep theirs."""
    attributes = {key: value for key, value in table.attributes.items() if not _is_provenance_key(key)}
    if provenance != Provenance():
        text = _serialize_record(provenance)
        attributes[KEY_PREFIX + hashlib.sha256(text.encode()).hexdigest()[:8]] = json.loads(text)
    table.attributes = attributes


def update_provenance(table: Table, **changes: Any) -> None:
    """Replace the given fields in the record of ``table``."""
    set_provenance(table, replace(get_provenance(table), **changes))


def record_column_selection(table: Table, method: str, used_rows: Table) -> None:
    """Record in ``table`` that its features were selected by ``method``.

    Parameters
    ----------
    table : Table
        The table with only the selected features.
    method : str
    used_rows : Table
        The rows that the selection saw, with any columns that include the selected ones.
    """
    selection = ColumnSelection(
        method,
        tuple(variable.name for variable in table.domain.attributes),
        RowFingerprint.from_table(used_rows.transform(table.domain)),
        RowFingerprint.from_table(table[~np.isin(table.ids, used_rows.ids)]),
    )
    update_provenance(table, selections=(*get_provenance(table).selections, selection))


def find_selection_overlap(table: Table, training: Table | None = None) -> ColumnSelection | None:
    """Return a selection of columns that used rows of ``table``, or None if there is none.

    A table that carries a selection descends from the table on which it was made. If none of its rows can be
    recognised, as after normalisation, they are therefore taken to have been used.

    Parameters
    ----------
    table : Table
        The rows that are about to be scored.
    training : Table, optional
        The training data, if ``table`` is separate test data. Its selections are checked too.
    """
    own_selections = get_provenance(table).selections
    for selection in own_selections:
        if selection.used_rows.match_rows(table).any() or not selection.unused_rows.match_rows(table).any():
            return selection
    for selection in () if training is None else get_provenance(training).selections:
        if selection not in own_selections and selection.used_rows.overlaps(table):
            return selection
    return None


def encode_provenance(table: Table) -> list[str]:
    """Return the cells of the row that stores the table's record in a file; none if there is no record."""
    provenance = get_provenance(table)
    if provenance == Provenance():
        return []
    text = _serialize_record(provenance)
    parts = (text[start : start + _CELL_LENGTH] for start in range(0, len(text), _CELL_LENGTH))
    return [ROW_LABEL, *(_CELL_PREFIX + part for part in parts)]


def decode_provenance(cells: Sequence[str]) -> Provenance:
    """Return the record in a row that ``encode_provenance`` made, or an empty record for any other row."""
    if not cells or cells[0] != ROW_LABEL:
        return Provenance()
    return _parse_record("".join(cell.removeprefix(_CELL_PREFIX) for cell in cells[1:]))


def _is_provenance_key(key: object) -> bool:
    return isinstance(key, str) and key.startswith(KEY_PREFIX)


def _serialize_record(provenance: Provenance) -> str:
    def convert(value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else vars(value)

    return json.dumps(provenance, default=convert)


def _parse_record(stored: Any) -> Provenance:
    """Convert JSON text or values. Keys that a later release has added are ignored."""
    try:
        values = vars(Provenance()) | (json.loads(stored) if isinstance(stored, str) else stored)
        return Provenance(
            sources=_parse_texts(values["sources"]),
            is_simulated=bool(values["is_simulated"]),
            sampling_rates_hz=tuple(map(float, values["sampling_rates_hz"])),
            processing_steps=_parse_texts(values["processing_steps"]),
            patient_id_coverage=values["patient_id_coverage"],
            patient_id_sources=_parse_texts(values["patient_id_sources"]),
            input_count=None if values["input_count"] is None else int(values["input_count"]),
            input_unit=str(values["input_unit"]),
            exclusions=tuple(Exclusion(str(reason), int(count)) for reason, count in values["exclusions"]),
            baseline_steps=_parse_texts(values["baseline_steps"]),
            caveats=_parse_texts(values["caveats"]),
            selections=tuple(map(_parse_selection, values["selections"])),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"The table's provenance record is damaged ({error}). Write the table again, or delete the row "
            f"'{ROW_LABEL}' from its .header file or its sheet 'Orange header'."
        ) from None


def _parse_texts(values: Iterable[object]) -> tuple[str, ...]:
    return tuple(map(str, values))


def _parse_selection(values: dict[str, Any]) -> ColumnSelection:
    used_rows, unused_rows = (
        RowFingerprint(_parse_texts(values[key]["column_names"]), str(values[key]["hashes"]))
        for key in ("used_rows", "unused_rows")
    )
    return ColumnSelection(
        str(values["method"]), _parse_texts(values["column_names"]), used_rows, unused_rows
    )


def _merge_records(records: Sequence[Provenance]) -> Provenance:
    """Return the record of the concatenation of tables with these records."""

    def collect(field_name: str) -> tuple:
        return tuple(dict.fromkeys(item for record in records for item in vars(record)[field_name]))

    # Tables that descend from one input have the same counts, which must be added only once.
    inputs = list({(record.sources, record.input_count): record for record in records}.values())
    has_counts = all(record.input_unit == inputs[0].input_unit and record.input_count for record in inputs)
    exclusion_counts: Counter[str] = Counter()
    for reason, count in (exclusion for record in inputs for exclusion in record.exclusions):
        exclusion_counts[reason] += count
    coverages = {record.patient_id_coverage for record in records}
    return Provenance(
        sources=collect("sources"),
        is_simulated=any(record.is_simulated for record in records),
        sampling_rates_hz=collect("sampling_rates_hz"),
        processing_steps=collect("processing_steps"),
        patient_id_coverage=_merge_coverages(coverages),
        patient_id_sources=collect("patient_id_sources"),
        input_count=sum(record.input_count or 0 for record in inputs) if has_counts else None,
        input_unit=inputs[0].input_unit,
        exclusions=tuple(Exclusion(*item) for item in exclusion_counts.items()),
        baseline_steps=collect("baseline_steps"),
        caveats=collect("caveats"),
        selections=collect("selections"),
    )


def _merge_coverages(coverages: set[PatientIdCoverage]) -> PatientIdCoverage:
    if len(coverages) == 1:
        return next(iter(coverages))
    return "unknown" if coverages == {"all", "unknown"} else "some"
