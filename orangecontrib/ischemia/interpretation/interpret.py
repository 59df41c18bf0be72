"""`interpret_ecg`: from recordings to probabilities, guideline findings and changes from a baseline."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.base import Model
from Orange.data import Table

from ..ecg.assembly import ExtractionResult
from ..ecg.electrode_subset import normalize_electrodes, to_electrode_potentials
from ..ecg.feature_table import RECORD
from ..ecg.labelling import LabelledWindow
from ..ecg.record_index import index_records
from ..ecg.recording import RecordingMetadata
from ..ecg.table import ExtractionOptions, extract_features
from ..errors import InputError
from ..learners.guideline.readings import GuidelineReading, apply_guideline
from ..parallel.progress import ProgressCallback, ignore_progress
from .acute_change import assess_changes
from .baselines import compute_st_changes, get_st_levels, group_marked_baselines, match_baselines
from .orange_model import PretrainedInfarctionModel
from .predictors import Predictor, PretrainedPredictor, UserModelPredictor
from .pretrained import load_pretrained_model
from .result import Interpretation, RecordInterpretation

_PACED_SHAPE_REASON = "The beats have the shape of paced ones, though no pacemaker spike was found."


def interpret_ecg(
    path: str | Path,
    baseline: str | Path | None = None,
    *,
    electrodes: Sequence[str] | None = None,
    model: Model | None = None,
    rate: float | None = None,
    unit: str | None = None,
    leads: str | Sequence[str] | None = None,
    n_jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
) -> Interpretation:
    """Interpret ECG recordings with the pretrained model and the guideline. No labels are needed.

    This is a research tool. It cannot rule out an acute coronary occlusion. A record that is paced, has
    reversed electrodes or is unreadable gets no probabilities. Of a long recording, the window with the
    largest ST deviation is interpreted.

    Parameters
    ----------
    path : str or Path
        One recording, or a directory of them, in any format of `read_recording`.
    baseline : str or Path, optional
        An earlier ECG of the same patient, or a directory in which each record's earlier ECG has the same
        name or patient ID. By default, a baseline that a label file or annotations mark, if any.
    electrodes : sequence of str, optional
        Use only what these record, of RA, LA, LL and V1 to V6.
    model : Orange.base.Model, optional
        A classifier that was fitted on a table from `read_ecg`, to use instead of the pretrained model.
    rate, unit, leads : optional
        For files that do not give them, as in `read_recording`.
    n_jobs : int
        The number of processes; -1 for all cores.
    progress : callable
        Receives the completed fraction. An exception that it raises stops the work.

    Returns
    -------
    Interpretation

    Examples
    --------
    >>> from orangecontrib.ischemia.interpretation.example import get_example_ecg_path
    >>> result = interpret_ecg(get_example_ecg_path())
    >>> result.probabilities.shape
    (1, 13)
    """
    is_pretrained = model is None or isinstance(model, PretrainedInfarctionModel)
    predictor: Predictor = PretrainedPredictor() if is_pretrained else UserModelPredictor(model)
    options = ExtractionOptions(
        metadata=RecordingMetadata.parse(rate, unit, leads),
        subtract_baseline=False,
        electrodes=() if electrodes is None else normalize_electrodes(electrodes),
        keep_analyses=True,
    )
    index = index_records(path, keep_unlisted=True)
    extraction = extract_features(index, options, n_jobs, progress)
    notes = list(extraction.notes)
    if baseline is None:
        baseline_rows = [row for row in extraction.rows if row.is_baseline and not _find_unusable_reason(row)]
        baselines = group_marked_baselines(extraction.rows, baseline_rows)
    else:
        baselines = _read_baselines(Path(baseline), extraction.rows, options, n_jobs, notes)

    row_indices = _select_windows(extraction.rows)
    rows = [extraction.rows[row_index] for row_index in row_indices]
    measures = extraction.table[row_indices]
    records = {entry.record: _describe_unreadable(entry.record, extraction) for entry in index.entries}
    has_paced_shape = _detect_paced_shapes(rows)
    for row_index, (row, reading) in enumerate(zip(rows, _apply_guideline(measures), strict=True)):
        unusable_reason = _find_unusable_reason(row) or (
            _PACED_SHAPE_REASON if has_paced_shape[row_index] else ""
        )
        earlier_rows = [] if unusable_reason else baselines.get(row.entry.record, [])
        records[row.entry.record] = RecordInterpretation(
            row.window.analysis,
            row_index,
            reading,
            unusable_reason,
            (*_describe_signal(row, extraction), *_check_patient_ids(row, earlier_rows)),
            tuple(dict.fromkeys(earlier.entry.record for earlier in earlier_rows)),
        )

    usable_indices = [
        row_index for row_index, row in enumerate(rows) if not records[row.entry.record].unusable_reason
    ]
    usable_rows = [rows[row_index] for row_index in usable_indices]
    record_names = pd.Index(list(records), name=RECORD)
    probabilities = pd.DataFrame(np.nan, record_names, list(predictor.conditions))
    if usable_rows:
        analyses = [row.window.analysis for row in usable_rows if row.window.analysis]
        usable_names = [row.entry.record for row in usable_rows]
        probabilities.loc[usable_names] = predictor.predict_records(
            analyses, measures[usable_indices]
        ).to_numpy()
    change = assess_changes(compute_st_changes(usable_rows, baselines).reindex(record_names))
    return Interpretation(probabilities, records, change, measures, predictor, notes)


def _read_baselines(
    path: Path, rows: Sequence[LabelledWindow], options: ExtractionOptions, n_jobs: int, notes: list[str]
) -> dict[str, list[LabelledWindow]]:
    try:
        extraction = extract_features(
            index_records(path, keep_unlisted=True), replace(options, keep_analyses=False), n_jobs
        )
    except InputError as error:
        raise InputError(f"The baseline cannot be used. {error}") from None
    usable_rows = [row for row in extraction.rows if not _find_unusable_reason(row)]
    baselines = match_baselines(rows, usable_rows, is_single_file=not path.expanduser().is_dir())
    if missing_count := sum(not windows for windows in baselines.values()):
        notes.append(
            f"{missing_count:,} of {len(baselines):,} records have no usable baseline. A baseline must "
            "have the record's name or patient ID, and must not be paced, reversed or unreadable."
        )
    return baselines


def _select_windows(rows: Sequence[LabelledWindow]) -> list[int]:
    """Return the index of each record's window with the largest ST deviation, outside any baseline."""
    indices_by_record = defaultdict(list)
    for index, row in enumerate(rows):
        indices_by_record[row.entry.record].append(index)

    def get_priority(index: int) -> tuple[bool, bool, float]:
        row = rows[index]
        deviation = np.nan_to_num(np.abs(get_st_levels(row))).max()
        return not row.is_baseline, not _find_unusable_reason(row), deviation

    return [max(indices, key=get_priority) for indices in indices_by_record.values()]


def _find_unusable_reason(row: LabelledWindow) -> str:
    window = row.window
    if window.get_rhythm_value("paced"):
        return "The ECG is paced, so its ST segments and Q waves cannot be read as usual."
    if window.suspected_reversal:
        return f"The electrodes {window.suspected_reversal} seem to be reversed. Check their placement."
    if window.faults:
        return " ".join(window.faults)
    st_levels = get_st_levels(row)[:, np.newaxis]
    if np.isfinite(to_electrode_potentials(st_levels, row.measurements.leads)).sum() < 2:
        return "Fewer than two of the standard electrodes have a usable signal. Check the lead names."
    return ""


def _detect_paced_shapes(rows: Sequence[LabelledWindow]) -> np.ndarray:
    analyses = [row.window.analysis for row in rows if row.window.analysis]
    potentials = [to_electrode_potentials(analysis.median_beat, analysis.leads) for analysis in analyses]
    return load_pretrained_model().detect_pacing(np.array(potentials, np.float32))


def _describe_unreadable(record: str, extraction: ExtractionResult) -> RecordInterpretation:
    reason = extraction.errors.get(record, "Two limb electrodes seem to be reversed.")
    return RecordInterpretation(unusable_reason=reason)


def _describe_signal(row: LabelledWindow, extraction: ExtractionResult) -> tuple[str, ...]:
    notes = []
    if len(row.measurements.windows) > 1:
        notes.append(
            f"This is the window with the largest ST deviation, from {row.window.start:g} to "
            f"{row.window.end:g} s."
        )
    if (problems := extraction.quality_warnings.get(row.entry.record)) and not row.window.faults:
        notes.append(problems)
    return tuple(notes)


def _check_patient_ids(row: LabelledWindow, earlier_rows: Sequence[LabelledWindow]) -> list[str]:
    """Return a note if the files name different patients. Anonymisation may also cause that."""
    patient_ids = {each.measurements.patient_id_digest for each in (row, *earlier_rows)} - {""}
    if len(patient_ids) > 1:
        return ["The earlier ECG has another patient ID. Check that both are of the same patient."]
    return []


def _apply_guideline(measures: Table) -> Sequence[GuidelineReading | None]:
    try:
        return apply_guideline(measures)
    except InputError:  # No two leads are contiguous.
        return [None] * len(measures)
