"""Decides which windows share a baseline, and whether part of a baseline can provide healthy rows."""

from collections import defaultdict
from collections.abc import Sequence

from .labelling import LabelledWindow, find_healthy_label

HALVED_BASELINE_STEP = (
    "No rows other than the baselines were healthy, so the later half of each baseline provided the healthy "
    "rows of its own continuous recording, and the earlier half the reference."
)
_HALVED_BASELINE_CAVEAT = (
    "The healthy rows are the later half of each baseline. They lie close in time to their reference, so "
    "specificity will look better than it would over hours."
)
_NO_HEALTHY_ROWS_CAVEAT = (
    "Only the baselines are healthy, and they are separate recordings, so there are no healthy rows. To "
    "study detection, add a second resting recording of each patient, and label it healthy."
)
_UNPAIRED_CAVEAT = (
    "No patient has both a baseline and another row, so the baselines count as ordinary rows and nothing is "
    "subtracted. To pair recordings, add a patient column to the label file."
)


def assign_baseline_groups(windows: Sequence[LabelledWindow], notes: list[str]) -> None:
    """Set each window's `baseline_group`. If no group has both a baseline and another window, drop the phase.

    A group is one patient within one site or directory. If each of a patient's recordings has a baseline of
    its own, each recording is a group, since the electrodes may have been moved between them.
    """
    records_with_baseline = {window.entry.record for window in windows if window.is_baseline}
    if not records_with_baseline:
        return
    windows_by_patient = defaultdict(list)
    for window in windows:
        windows_by_patient[window.entry.patient.scoped_key].append(window)
    patient_keys = [key for _, key in windows_by_patient]
    needs_scope = len(set(patient_keys)) < len(patient_keys)

    has_pair = False
    for patient_windows in windows_by_patient.values():
        records = {window.entry.record for window in patient_windows}
        other_records = {window.entry.record for window in patient_windows if not window.is_baseline}
        has_pair |= bool(other_records and records & records_with_baseline)
        has_own_baselines = (
            len(records) > 1 and bool(other_records) and other_records <= records_with_baseline
        )
        patient = patient_windows[0].entry.patient
        patient_group = f"{patient.scope}/{patient.name}" if needs_scope and patient.scope else patient.name
        for window in patient_windows:
            window.baseline_group = window.entry.record if has_own_baselines else patient_group

    if not has_pair and not all(window.is_baseline for window in windows):
        notes.append(_UNPAIRED_CAVEAT)
        for window in windows:
            if window.is_baseline:
                window.phase = ""


def take_healthy_rows_from_baselines(windows: Sequence[LabelledWindow], notes: list[str]) -> bool:
    """If only baselines are healthy, make the later half of each an ordinary row. Return whether any was.

    This is done only if every labelled row lies in the same recording as its baseline. Otherwise a model
    could tell the classes apart by the differences between any two recordings, such as electrode placement.
    """
    if not any(window.is_baseline for window in windows):
        return False
    healthy_label = find_healthy_label(window.label for window in windows)
    labelled_windows = [window for window in windows if window.label and not window.is_baseline]
    if not labelled_windows or any(window.label == healthy_label for window in labelled_windows):
        return False

    groups_with_baseline = {window.baseline_group for window in windows if window.is_baseline}
    records_with_baseline = {window.entry.record for window in windows if window.is_baseline}
    paired_records = {
        window.entry.record for window in labelled_windows if window.baseline_group in groups_with_baseline
    }
    if not paired_records <= records_with_baseline:
        notes.append(_NO_HEALTHY_ROWS_CAVEAT)
        return False

    baselines_by_record = defaultdict(list)
    for window in windows:
        if window.is_baseline and window.label == healthy_label and window.entry.record in paired_records:
            baselines_by_record[window.entry.record].append(window)
    later_halves = [
        window for baseline in baselines_by_record.values() for window in baseline[(len(baseline) + 1) // 2 :]
    ]
    for window in later_halves:
        window.phase = ""
    if later_halves:
        notes.append(_HALVED_BASELINE_CAVEAT)
    return bool(later_halves)
