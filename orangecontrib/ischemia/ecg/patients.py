"""Decides whose each measured record is, from the label file, its path, its header and its signals."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..io.names import format_list
from ..study.column_names import is_shared_identifier
from ..study.duplicates import merge_groups
from ..study.patient_inference import infer_patient_column
from ..study.provenance import PatientIdCoverage
from .copies import find_original_records
from .demographics import SITE
from .labelling import MeasuredRecord
from .lead_selection import stack_features
from .record_index import FROM_LABEL_FILE, FROM_PATH, FROM_RECORDING, Patient, RecordIndex

# An ID such as A12 or pig-3, which no measurement or ordinary category looks like.
_CODED_ID = re.compile(r"[^\W\d]{1,12}[ _-]?\d+\w*")
_MIN_PATIENT_COUNT = 3  # a column with two values is a flag


@dataclass
class PatientAssignment:
    """The records with their patients filled in, and how those were found."""

    records: list[MeasuredRecord]
    fold_groups: dict[str, int]  # by record; equal for one patient's records and their copies
    column_name: str  # of the label file; empty if none was used
    notes: list[str]


def assign_patients(
    records: Sequence[MeasuredRecord], leads: Sequence[str], index: RecordIndex
) -> PatientAssignment:
    """Give every record a patient. One with no ID of any kind counts as a patient of its own."""
    notes: list[str] = []
    patients = _read_header_patients(records, notes)
    windows = [
        (position, record.measurements, window)
        for position, record in enumerate(records)
        for window in record.measurements.windows
        if not window.error
    ]
    record_indices = [position for position, _, _ in windows]
    features = stack_features([(measurements, window) for _, measurements, window in windows], leads)

    column_name = index.column_names.get("patient", "")
    candidates = {
        name: [texts[record.entry.record] for record in records]
        for name, texts in index.patient_candidates.items()
    }
    _, first_windows = np.unique(record_indices, return_index=True)
    if inferred := _infer_patient_column(candidates, records, patients, features[first_windows]):
        column_name = inferred
        patients = [
            Patient(name, record.entry.demographics.get(SITE, ""), FROM_LABEL_FILE) if name else patient
            for name, record, patient in zip(candidates[inferred], records, patients, strict=True)
        ]
        notes.append(
            f"The label file's column {inferred} is taken as the patient, since its values group the records "
            "as patients do. If that is wrong, choose another patient column, or none."
        )

    originals = find_original_records(features, record_indices, len(records))
    for position, original in enumerate(originals):
        if not patients[position].name:
            own_patient = Patient(records[position].entry.record)
            patients[position] = patients[original] if original < position else own_patient
    groups = merge_groups(pd.factorize(np.array([patient.key for patient in patients]))[0], originals)
    assert groups is not None

    notes += _describe_copies(records, originals) + _describe_ambiguous_ids(patients)
    return PatientAssignment(
        records=[
            record
            if patient is record.entry.patient
            else record._replace(entry=replace(record.entry, patient=patient))
            for record, patient in zip(records, patients, strict=True)
        ],
        fold_groups={
            record.entry.record: group for record, group in zip(records, groups.tolist(), strict=True)
        },
        column_name=column_name,
        notes=notes,
    )


def describe_patient_sources(
    patients: Sequence[Patient], column_name: str
) -> tuple[PatientIdCoverage, tuple[str, ...]]:
    """Return which of the records' `patients` have a real ID, and sentences on where the IDs came from."""
    counts = Counter(patient.source for patient in patients)
    origins = {
        FROM_LABEL_FILE: f"the label file's column {column_name}",
        FROM_PATH: "the names of the files and folders",
        FROM_RECORDING: "the recordings' own headers",
    }
    sentences = tuple(
        f"Patient IDs came from {origin}."
        if counts[source] == len(patients)
        else f"For {counts[source]:,} of {len(patients):,} records, the patient ID came from {origin}."
        for source, origin in origins.items()
        if counts[source]
    )
    if not sentences:
        return "none", ()
    return "some" if counts[""] else "all", sentences


def _read_header_patients(records: Sequence[MeasuredRecord], notes: list[str]) -> list[Patient]:
    """Return each record's patient, using the ID in its file if the index has none.

    The patient is named after their first record, so that the ID itself stays out of every table.
    """
    patients = []
    names_by_id: dict[str, str] = {}
    repeat_count = 0
    for entry, measurements in records:
        patient_id = "" if entry.patient.name else measurements.patient_id_digest
        if not patient_id:
            patients.append(entry.patient)
            continue
        repeat_count += patient_id in names_by_id
        scope = ""
        if measurements.has_serial_patient_id:
            site = (measurements.demographics | entry.demographics).get(SITE)
            scope = "/".join(filter(None, [site, entry.record.rpartition("/")[0]]))
        patients.append(Patient(names_by_id.setdefault(patient_id, entry.record), scope, FROM_RECORDING))
    if repeat_count:
        notes.append(
            f"Files that hold the same patient ID count as one patient. {repeat_count:,} of "
            f"{len(records):,} files repeat an earlier file's ID."
        )
    return patients


def _infer_patient_column(
    candidates: Mapping[str, Sequence[str]],
    records: Sequence[MeasuredRecord],
    known_patients: Sequence[Patient],
    features: np.ndarray,
) -> str | None:
    """Return the candidate column that identifies patients and separates no known patient's records."""
    candidates = {
        name: texts
        for name, texts in candidates.items()
        if _is_constant_within(
            texts, [patient.scoped_key if patient.name else None for patient in known_patients]
        )
    }
    if not candidates:
        return None
    labels = [record.entry.label for record in records]
    y = np.where([bool(label) for label in labels], pd.factorize(np.array(labels))[0], np.nan)
    if name := infer_patient_column(candidates, features.reshape(len(records), -1), y):
        return name
    # That test needs dozens of repeated IDs. With fewer, the pattern of the values has to decide.
    return next(
        (
            name
            for name, texts in candidates.items()
            if not is_shared_identifier(name) and _has_id_pattern(texts, labels)
        ),
        None,
    )


def _has_id_pattern(texts: Sequence[str], labels: Sequence[str]) -> bool:
    """Return whether a column forms many small groups, of coded IDs or of records with one label each."""
    counts = Counter(texts)
    largest_group = max(counts.values())
    if "" in counts or len(counts) < _MIN_PATIENT_COUNT or not 1 < largest_group <= len(counts):
        return False
    if all(map(_CODED_ID.fullmatch, counts)):
        return True
    mostly_repeats = 2 * sum(count for count in counts.values() if count > 1) >= len(texts)
    is_finer_than_labels = 1 < len(set(labels)) < len(counts)
    return mostly_repeats and is_finer_than_labels and _is_constant_within(labels, texts)


def _is_constant_within(values: Sequence[str], groups: Sequence[object]) -> bool:
    """Return whether each group has one value. None is no group."""
    first_values: dict[object, str] = {}
    return all(
        group is None or first_values.setdefault(group, value) == value
        for value, group in zip(values, groups, strict=True)
    )


def _describe_copies(records: Sequence[MeasuredRecord], originals: np.ndarray) -> list[str]:
    pairs = [
        f"{records[position].entry.record} (of {records[original].entry.record})"
        for position, original in enumerate(originals)
        if original != position
    ]
    if not pairs:
        return []
    return [f"These records are copies, and share a fold with their originals: {format_list(pairs, 3)}."]


def _describe_ambiguous_ids(patients: Sequence[Patient]) -> list[str]:
    scopes_by_key = defaultdict(set)
    for patient in patients:
        if patient.source:
            scopes_by_key[patient.key].add(patient.scope)
    count = sum(len(scopes) > 1 for scopes in scopes_by_key.values())
    if not count:
        return []
    subject = "1 patient ID occurs" if count == 1 else f"{count:,} patient IDs occur"
    return [
        f"{subject} in several folders or sites, and may belong to different people. Such records share a "
        "fold but no baseline, and none replaces another as a patient's first. To say who is who, give the "
        "label file a patient column whose IDs are unique."
    ]
