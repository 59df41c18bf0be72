"""`read_ecg`: from a directory of recordings, or one recording, to a table of measures."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from Orange.data import Table

from ..anatomy.electrodes import Layout
from ..errors import InputError
from ..parallel.progress import ProgressCallback, ignore_progress
from ..study.positions import read_positions_with_notes
from .assembly import ExtractionResult, assemble_result
from .diagnoses import OTHER_DIAGNOSIS
from .extraction import MeasurementMemo, measure_records
from .intervals import check_window
from .label_file import ColumnMapping
from .median_beats import attach_window_sources
from .other_diagnoses import mark_other_diagnoses
from .record_filter import RecordFilter, filter_index
from .record_index import RecordIndex, index_records
from .recording import RecordingMetadata


@dataclass(frozen=True)
class ExtractionOptions:
    """The parameters of `read_ecg` that do not concern the label file or the workers."""

    window: float | None = None
    metadata: RecordingMetadata = RecordingMetadata()
    record_filter: RecordFilter = RecordFilter()
    subtract_baseline: bool = True
    positions: Path | None = None
    keep_analyses: bool = False  # This and the next are as in `MeasurementOptions`.
    electrodes: tuple[str, ...] = ()


def read_ecg(
    folder: str | Path,
    labels: str | Path | None = None,
    *,
    label: str | None = None,
    patient: str | None = None,
    record: str | None = None,
    phase: str | None = None,
    classes: Collection[str] = (),
    keep_other_diagnoses: bool = False,
    one_per_patient: bool = False,
    leave_out: Collection[str] = (),
    correct_reversal: Collection[str] = (),
    keep_as_recorded: Collection[str] = (),
    window: float | None = None,
    subtract_baseline: bool = True,
    positions: str | Path | None = None,
    rate: float | None = None,
    unit: str | None = None,
    leads: str | Sequence[str] | None = None,
    n_jobs: int = -1,
    scheduler: str | None = None,
) -> Table:
    """Measure ECG recordings. Whatever is left out or assumed gives a warning with the reason.

    Parameters
    ----------
    folder : str or Path
        A directory, which is searched with its subdirectories, or one recording. The formats are those of
        `read_recording`.
    labels : str or Path, optional
        A table with a row for each record, or for each interval of one. By default, the directory's
        labels.csv or PTB-XL's own file, if there is one.
    label, patient, record, phase : str, optional
        The label file's columns. By default they are found by their names, and the patient column also by
        its values. ``patient=""`` uses no column as the patient.
    classes : collection of str
        Keep only the rows of these classes.
    keep_other_diagnoses : bool
        Give the class "other diagnosis" to those records of PTB-XL, PTB or a PhysioNet Challenge that are
        neither normal nor infarction or ischemia, and keep it beside `classes`. By default they have none,
        except when `validate` scores a fitted model on them.
    one_per_patient : bool
        Keep only each patient's first record.
    leave_out : collection of str
        Records to leave out, named as in the RECORD column.
    correct_reversal, keep_as_recorded : collection of str
        Records with a suspected reversal of limb electrodes: those in which to undo it, and those whose
        electrodes you have confirmed as correct. Until it is in one of these, such a record has no class.
    window : float, optional
        The seconds for each row. By default 10, but a recording of up to a minute with no phases is one row.
    subtract_baseline : bool
        Where a baseline is marked, give each row's change from it. If false, the baseline's rows stay, and
        are marked in BASELINE.
    positions : str or Path, optional
        A file of the electrodes' positions, which then travel with the table. By default, the directory's
        positions.csv.
    rate, unit, leads : optional
        For files that do not give them, as in `read_recording`.
    n_jobs : int
        The number of processes; -1 for all cores.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers must see the recordings at the same path.

    Returns
    -------
    Table
        With ``LEAD__feature`` columns, which are missing where a lead is bad.

    Examples
    --------
    >>> table = read_ecg("ptb-xl", classes=["normal", "inferior infarction"])  # doctest: +SKIP
    """
    record_filter = RecordFilter(
        classes=classes,
        keep_other_diagnoses=keep_other_diagnoses,
        one_per_patient=one_per_patient,
        leave_out=leave_out,
        correct_reversal=correct_reversal,
        keep_as_recorded=keep_as_recorded,
    )
    options = ExtractionOptions(
        window=window,
        metadata=RecordingMetadata.parse(rate, unit, leads),
        record_filter=record_filter,
        subtract_baseline=subtract_baseline,
        positions=Path(positions).expanduser() if positions else None,
    )
    index = index_records(folder, labels, ColumnMapping(label, patient, record, phase))
    record_filter.check_record_names(index)
    result = extract_features(index, options, n_jobs, scheduler=scheduler)
    for message in result.format_warnings():
        warnings.warn(message, stacklevel=2)
    return result.table


def extract_features(
    index: RecordIndex,
    options: ExtractionOptions | None = None,
    n_jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
    memo: MeasurementMemo | None = None,
    scheduler: str | None = None,
) -> ExtractionResult:
    """Measure the records of `index` that `options` keep, and build their table.

    An exception that `progress` raises stops the work. Records in `memo` are not measured again, and those
    that are measured are added to it.
    """
    options = options or ExtractionOptions()
    check_window(options.window)
    other_records = {entry.record for entry in index.entries if entry.label == OTHER_DIAGNOSIS}
    index = filter_index(index, options.record_filter)
    sites = _read_sites(options.positions or find_positions_file(index.directory), index.notes)
    outcomes = measure_records(
        index,
        options.window,
        options.metadata,
        n_jobs,
        progress,
        {} if memo is None else memo,
        scheduler=scheduler,
        corrected_records=options.record_filter.correct_reversal,
        keep_analyses=options.keep_analyses,
        electrodes=options.electrodes,
    )
    result = assemble_result(index, outcomes, options.record_filter, options.subtract_baseline, sites)
    mark_other_diagnoses(result.table, other_records - result.undecided_reversals.keys())
    if not options.electrodes:  # Reading the windows again would bring back the other electrodes.
        attach_window_sources(result, index.directory, options.metadata)
    return result


def find_positions_file(directory: Path) -> Path | None:
    """Return the directory's positions.csv or positions.xlsx, if it has one."""
    candidates = (directory / "positions.csv", directory / "positions.xlsx")
    return next((path for path in candidates if path.is_file()), None)


def _read_sites(path: Path | None, notes: list[str]) -> Layout:
    if path is None:
        return {}
    try:
        sites, position_notes = read_positions_with_notes(path)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    notes += position_notes
    return sites
