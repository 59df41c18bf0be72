"""The background task of the Study Data widget."""

from dataclasses import dataclass, field
from pathlib import Path

from Orange.data import Table
from Orange.widgets.utils.concurrent import TaskState

from orangecontrib.ischemia.errors import InputError
from orangecontrib.ischemia.preprocessing.bad_electrodes import (
    format_bad_electrode_note,
    get_bad_electrodes,
    without_bad_electrodes,
)
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.baseline import compute_baseline_changes
from orangecontrib.ischemia.study.reading import open_raw_table, parse_study
from orangecontrib.ischemia.study.summary import Summary, summarize_reading
from orangecontrib.ischemia.study.tasks import drop_empty_classes, make_tasks

from ..threads import make_progress_callback


@dataclass(frozen=True)
class StudyRequest:
    """What to read. Most fields are the parameters of ``read_study``; no source is the bundled study."""

    source: Path | Table | None
    sheet: str
    ischemia: str
    zone: str
    patient: str | None
    baseline: str
    ignore: frozenset[str]
    include: frozenset[str]
    mask_bad_electrodes: bool
    subtract_baseline: bool


@dataclass
class StudyResult:
    """What was read. The columns are listed even after an error, so that the user can choose other ones."""

    column_names: list[str] = field(default_factory=list)
    sheet_names: list[str] = field(default_factory=list)
    used_names: dict[str, str] = field(default_factory=dict)  # the sheet or column for each setting
    error: str = ""
    summary: Summary | None = None
    diagnosis: Table | None = None
    ischemia: Table | None = None
    zone: Table | None = None


def load_study(request: StudyRequest, state: TaskState) -> StudyResult:
    result = StudyResult()
    try:
        source = bundled_study() if request.source is None else request.source
        label_names = [name for name in (request.ischemia, request.zone) if name]
        raw_table = open_raw_table(source, label_names, request.sheet, make_progress_callback(state, 0, 50))
        result.column_names = [column.name for column in raw_table.columns]
        result.sheet_names = raw_table.sheet_names
        reading = parse_study(
            raw_table,
            ischemia=request.ischemia,
            zone=request.zone,
            patient=request.patient,
            baseline=request.baseline,
            ignore=request.ignore.intersection(result.column_names),
            include=request.include.intersection(result.column_names),
            progress=make_progress_callback(state, 50, 100),
        )
        result.used_names = reading.roles | {"sheet": raw_table.sheet_name}
        summary = summarize_reading(reading)
        study = reading.table
        if request.mask_bad_electrodes:
            study = without_bad_electrodes(study)
            if bad_electrodes := get_bad_electrodes(study):
                summary["warnings"].append(format_bad_electrode_note(bad_electrodes))
        if request.subtract_baseline and summary["baseline_rows"]:
            study, notes = compute_baseline_changes(study)
            summary["warnings"] += notes
    except (InputError, OSError) as error:
        result.error = str(error)
        return result

    diagnosis, ischemia, zone = make_tasks(study)
    result.summary = summary
    result.diagnosis = drop_empty_classes(diagnosis)
    result.ischemia = ischemia or None
    result.zone = drop_empty_classes(zone) or None
    return result
