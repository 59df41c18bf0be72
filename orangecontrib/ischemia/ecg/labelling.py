"""Gives each measured window its class and phase, from the label file and the recording's annotations."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from Orange.data import DiscreteVariable

from ..study.negative_class import find_negative_index
from ..study.schema import HEALTHY
from .intervals import BASELINE_PHASE, PROVOCATION_PHASE, RECOVERY_PHASE, Interval
from .measurement import RecordMeasurement, WindowMeasurement
from .phases import parse_annotation_text
from .record_index import RecordEntry

# A diagnosis that holds at rest too, unlike the name of an artery that is occluded for a while.
_LASTING_DIAGNOSIS = re.compile(r"infarct|\b(n?ste)?mi\b", re.IGNORECASE)


class MeasuredRecord(NamedTuple):
    entry: RecordEntry
    measurements: RecordMeasurement


@dataclass
class LabelledWindow:
    """One measured window, which becomes a row of the table."""

    entry: RecordEntry
    measurements: RecordMeasurement  # of the whole record
    window: WindowMeasurement
    label: str
    phase: str
    baseline_group: str = ""  # the windows of a group share one baseline

    @property
    def is_baseline(self) -> bool:
        return self.phase == BASELINE_PHASE


def label_windows(records: Sequence[MeasuredRecord]) -> list[LabelledWindow]:
    """Return the windows that could be measured, each with the label and phase at its middle."""
    provoked_patients = set()
    if any(record.measurements.annotated_intervals for record in records):
        provoked_patients = {
            record.entry.patient.scoped_key for record in records if _has_provocation(record)
        }

    labelled_windows = []
    for entry, measurements in records:
        intervals: Sequence[Interval] = entry.intervals
        remainder = Interval()
        if measurements.annotated_intervals:
            is_provoked = entry.patient.scoped_key in provoked_patients
            intervals, remainder = _combine_with_annotations(entry, measurements, is_provoked)
        starts = [interval.start for interval in intervals]
        for window in measurements.windows:
            if window.error:
                continue
            middle = (window.start + window.end) / 2
            interval = intervals[bisect_right(starts, middle) - 1]
            if not interval.start <= middle < interval.end:
                interval = remainder
            labelled_windows.append(
                LabelledWindow(entry, measurements, window, interval.label, interval.phase)
            )
    return labelled_windows


def relabel_resting_windows(windows: Sequence[LabelledWindow]) -> None:
    """Label baselines as healthy and recoveries as unknown, where their label is that of a provocation.

    An artery that is written in all of a patient's rows is ischemic only while it is occluded.
    """
    labels = {window.label for window in windows}
    if not any(labels) or not any(window.phase for window in windows):
        return
    healthy_label = find_healthy_label(labels) or HEALTHY
    transient_labels = defaultdict(set)
    for window in windows:
        if window.phase == PROVOCATION_PHASE and not _LASTING_DIAGNOSIS.search(window.label):
            transient_labels[window.entry.patient.key].add(window.label)
    for window in windows:
        is_transient = window.label in transient_labels[window.entry.patient.key]
        if window.is_baseline and (is_transient or not window.label):
            window.label = healthy_label
        elif window.phase == RECOVERY_PHASE and is_transient:
            window.label = ""


def find_healthy_label(labels: Iterable[str]) -> str | None:
    """Return the label that means healthy; None if there is not exactly one."""
    values = sorted(set(labels) - {""})
    index = find_negative_index(DiscreteVariable("label", values))
    return None if index is None else values[index]


def _is_provocation_label(label: str) -> bool:
    return parse_annotation_text(label).phase == PROVOCATION_PHASE and not _LASTING_DIAGNOSIS.search(label)


def _has_provocation(record: MeasuredRecord) -> bool:
    entry, measurements = record
    if any(each.phase == PROVOCATION_PHASE for each in (*entry.intervals, *measurements.annotated_intervals)):
        return True
    return not measurements.annotated_intervals and _is_provocation_label(entry.label)


def _combine_with_annotations(
    entry: RecordEntry, measurements: RecordMeasurement, is_provoked: bool
) -> tuple[Sequence[Interval], Interval]:
    """Return a record's intervals, and the label and phase of the time outside them.

    The label file takes priority. Annotations say when a provocation took place, and the record's label says
    what it was. For a patient with no provocation, an annotation such as "Resting ECG" changes nothing.
    """
    annotated = measurements.annotated_intervals
    phases = {interval.phase for interval in annotated}
    is_covered = sum(interval.end - interval.start for interval in annotated) >= measurements.duration
    # Where annotations mark only the baseline, a label such as LAD describes the rest of the recording.
    labels_remainder = (
        PROVOCATION_PHASE not in phases and not is_covered and _is_provocation_label(entry.label)
    )
    is_only_resting = is_covered and phases == {BASELINE_PHASE}
    if not is_provoked and not labels_remainder and (entry.label or is_only_resting):
        return entry.intervals, Interval()

    def apply_record_label(interval: Interval) -> Interval:
        if interval.phase == PROVOCATION_PHASE or _LASTING_DIAGNOSIS.search(entry.label):
            return replace(interval, label=entry.label or interval.label)
        return interval

    remainder = Interval(label=entry.label, phase=PROVOCATION_PHASE) if labels_remainder else Interval()
    return [apply_record_label(interval) for interval in annotated], apply_record_label(remainder)
