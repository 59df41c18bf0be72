"""The Study Data widget."""

from html import escape
from pathlib import Path
from typing import Any

from AnyQt.QtCore import QEvent, QTimer
from AnyQt.QtWidgets import QFileDialog, QStyle, QTextBrowser
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget
from orangecanvas.scheme import LinkEvent
from orangewidget.workflow.widgetsscheme import WidgetsSignalManager

from orangecontrib.ischemia.study.column_roles import OVERRIDABLE_REASONS
from orangecontrib.ischemia.study.patients import NO_PATIENT
from orangecontrib.ischemia.study.provenance import get_provenance
from orangecontrib.ischemia.study.schema import HEALTHY
from orangecontrib.ischemia.study.summary import Summary, format_overview

from .controls import InitialSizeMixin, add_form_box, set_row_visible
from .placeholder import Placeholder
from .sources.base import ReaderWidget
from .sources.checklist import CheckList
from .sources.paths import TABLE_FILE_FILTER, StoredPath, rebase_path, resolve_path, serialize_path, show_path
from .sources.study_task import StudyRequest, StudyResult, load_study
from .threads import shut_down_tasks

SOURCE_BUNDLED, SOURCE_FILE = range(2)
NO_PATIENT_ITEM = "(None)"
COMBO_LABELS = {
    "sheet": "Sheet:",
    "ischemia": "Ischemia:",
    "zone": "Zone:",
    "patient": "Patient:",
    "baseline": "Baseline:",
}
_REQUIRED_INPUT = "a file or an input with electrodes, ISCHEMIA (0 or 1) and ZONE (1 to 17)"


class OWStudyData(InitialSizeMixin, ReaderWidget):
    name = "Study Data"
    description = "Read a table of electrodes, ISCHEMIA and ZONE, and make the study's three tasks."
    icon = "icons/studydata-symbolic.svg"
    priority = 10
    keywords = "file, load, read, open, csv, excel, electrodes, ischemia, zone, body surface"

    class Inputs:
        data = Input("Data", Table)

    class Outputs:
        diagnosis = Output("Diagnosis", Table, default=True, dynamic=False)
        ischemia = Output("Ischemia", Table, dynamic=False)
        zone = Output("Zone", Table, dynamic=False)

    class Error(OWWidget.Error):
        unreadable = Msg("{}")

    class Warning(OWWidget.Warning):
        notes = Msg("{}")

    class Information(OWWidget.Information):
        stopped = Msg("Stopped. Press Reload to read the table.")

    initial_size = (820, 600)

    settings_version = 2
    source: int = Setting(SOURCE_BUNDLED, schema_only=True)
    path: StoredPath = Setting({}, schema_only=True)
    # The names of a sheet and of columns; empty for automatic.
    sheet: str = Setting("", schema_only=True)
    ischemia: str = Setting("", schema_only=True)
    zone: str = Setting("", schema_only=True)
    patient: str = Setting("", schema_only=True)
    baseline: str = Setting("", schema_only=True)
    subtract_baseline: bool = Setting(True, schema_only=True)
    mask_bad_electrodes: bool = Setting(True, schema_only=True)
    ignore: list[str] = Setting([], schema_only=True)
    include: list[str] = Setting([], schema_only=True)

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        if (version or 0) < 2:
            for old_name, name in (("subtract", "subtract_baseline"), ("mend", "mask_bad_electrodes")):
                if old_name in settings:
                    settings[name] = settings.pop(old_name)

    def __init__(self) -> None:
        super().__init__()
        self.data: Table | None = None
        self.study_result = StudyResult()
        self.link_timer = QTimer(self, singleShot=True, timeout=self.read)
        self._add_source_controls()
        self._add_column_controls()
        self.view = QTextBrowser()
        self.mainArea.layout().addWidget(self.view)
        Placeholder(
            self,
            self.view,
            lambda: self.study_result.summary,
            lambda: {_REQUIRED_INPUT: self.source != SOURCE_FILE or self.file},
        )
        self._update_view()
        self.read()

    def _add_source_controls(self) -> None:
        self.source_box = gui.radioButtons(
            self.controlArea, self, "source", box="Source", callback=self._on_source_changed
        )
        gui.appendRadioButton(self.source_box, "Simulated study, 1,700 × 100")
        file_row = gui.hBox(self.source_box)
        gui.appendRadioButton(self.source_box, "File:", insertInto=file_row)
        self.file_button = gui.button(file_row, self, "", self._choose_file, autoDefault=False)
        self.file_button.setIcon(self.style().standardIcon(QStyle.SP_DirOpenIcon))
        file_row.layout().setStretch(1, 1)

    def _add_column_controls(self) -> None:
        form = add_form_box(self.controlArea, "Columns")
        self.add_column_combos(form, COMBO_LABELS)
        form.addRow(
            gui.checkBox(
                None, self, "subtract_baseline", "Subtract each patient's baseline", callback=self.read
            )
        )
        box = gui.vBox(self.controlArea, "Electrodes")
        self.electrode_list = CheckList()
        self.electrode_list.toggled.connect(self._on_electrode_toggled)
        box.layout().addWidget(self.electrode_list)
        gui.checkBox(
            box,
            self,
            "mask_bad_electrodes",
            "Treat faulty electrodes as missing",
            callback=self.read,
            tooltip="An electrode is faulty if it is flat, stuck at one value, or inverted.",
        )

    @property
    def file(self) -> Path | None:
        return resolve_path(self.path, self.workflowEnv().get("basedir"))

    def workflowEnvChanged(self, key: str, value: Any, old_value: Any) -> None:
        if key == "basedir":
            self.path = rebase_path(self.path, old_value, value)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data
        self.read()

    def open_file(self, path: str | Path) -> None:
        self.path = serialize_path(path, self.workflowEnv().get("basedir"))
        self.source = SOURCE_FILE
        self._on_source_changed()

    def _choose_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Open a Study", str(self.file or ""), TABLE_FILE_FILTER)
        if path:
            self.open_file(path)

    def _on_source_changed(self) -> None:
        self.sheet = self.ischemia = self.zone = self.patient = self.baseline = ""
        self.read()

    def _on_electrode_toggled(self, name: str, is_checked: bool) -> None:
        self.ignore = sorted(set(self.ignore) - {name} if is_checked else {*self.ignore, name})
        self.include = sorted({*self.include, name} if is_checked else set(self.include) - {name})
        self.read()

    def event(self, event: QEvent) -> bool:
        # A link that carries no data is added and removed without a call of the input's handler.
        if event.type() in (LinkEvent.InputLinkAdded, LinkEvent.InputLinkRemoved) and self.data is None:
            self.link_timer.start()
        return super().event(event)

    def _has_input_link(self) -> bool:
        if not isinstance(self.signalManager, WidgetsSignalManager):
            return False
        scheme = self.signalManager.scheme()
        node = scheme.widget_manager.node_for_widget(self)
        return any(link.sink_node is node for link in scheme.links)

    def read(self) -> None:
        self.link_timer.stop()
        self.clear_messages()
        # An input that is connected but empty must not be replaced by simulated data unnoticed.
        has_input = self.data is not None or self._has_input_link()
        self.source_box.setEnabled(not has_input)
        show_path(self.file_button, self.file, "Choose…")
        uses_bundled_study = not has_input and self.source == SOURCE_BUNDLED
        source = self.data if has_input else self.file
        if source is None and not uses_bundled_study:
            self.cancel()
            self.on_done(StudyResult())
            return
        request = StudyRequest(
            source=None if uses_bundled_study else source,
            sheet=self.sheet,
            ischemia=self.ischemia,
            zone=self.zone,
            patient=NO_PATIENT if self.patient == NO_PATIENT_ITEM else self.patient or None,
            baseline=self.baseline,
            ignore=frozenset(self.ignore),
            include=frozenset(self.include),
            mask_bad_electrodes=self.mask_bad_electrodes,
            subtract_baseline=self.subtract_baseline,
        )
        self.start(load_study, request)

    def on_done(self, result: StudyResult) -> None:
        self.study_result = result
        self.Error.unreadable(result.error, shown=bool(result.error))
        messages = result.summary["warnings"] if result.summary else []
        self.Warning.notes("\n".join(messages), shown=bool(messages))
        self._update_view()
        self.Outputs.diagnosis.send(result.diagnosis)
        self.Outputs.ischemia.send(result.ischemia)
        self.Outputs.zone.send(result.zone)

    def on_stopped(self) -> None:
        self.on_done(StudyResult())

    def on_exception(self, error: Exception) -> None:
        if isinstance(error, MemoryError):
            self.on_done(StudyResult(error="There is not enough memory. Use a part of the table."))
        else:
            self.on_done(StudyResult())
            raise error

    def _update_view(self) -> None:
        result = self.study_result
        summary = result.summary
        patient_items = [NO_PATIENT_ITEM, *result.column_names] if result.column_names else []
        items = {"sheet": result.sheet_names, "patient": patient_items}
        for setting in COMBO_LABELS:
            self.populate_combo(
                setting, items.get(setting, result.column_names), result.used_names.get(setting)
            )
        set_row_visible(self.combos["sheet"], len(result.sheet_names) > 1 or bool(self.sheet))
        self.controls.subtract_baseline.setEnabled(
            bool(result.error or (summary and summary["baseline_rows"]))
        )

        if summary is None or result.diagnosis is None:
            # All columns are listed, so that the one with the error can be left out.
            listed_names = result.column_names
            checked_names = set(listed_names) - set(self.ignore)
            self.view.setHtml(f"<p>{escape(result.error)}</p>")
        else:
            checked_names = {variable.name for variable in result.diagnosis.domain.attributes}
            listed_names = [
                name
                for name in result.column_names
                if name in checked_names or summary["ignored"].get(name) in OVERRIDABLE_REASONS
            ]
            self.view.setHtml(self._format_summary(summary))
        self.electrode_list.set_items({name: name for name in listed_names}, checked_names)

    def _describe_source(self) -> str:
        if self.data is not None:
            source = f"The input table, {self.data.name}"
        elif self.source == SOURCE_FILE and self.file:
            source = self.file.name
        else:
            return "Simulated on a finite-element torso"
        study = self.study_result.diagnosis
        return f"{source} (simulated)" if study is not None and get_provenance(study).is_simulated else source

    def _format_summary(self, summary: Summary) -> str:
        items = [("Source", self._describe_source()), *format_overview(summary)]
        if summary["baseline_rows"]:
            items.append(
                ("Outputs", "changes from the baseline" if self.subtract_baseline else "raw potentials")
            )
        rows = "".join(
            f"<tr><td><b>{name}&nbsp;</b></td><td>{escape(text)}</td></tr>" for name, text in items
        )
        messages = "".join(f"<p>{escape(message)}</p>" for message in summary["warnings"])
        return f"<table cellpadding=2>{rows}</table>{messages}{_format_zone_counts(summary['classes'])}"

    def send_report(self) -> None:
        if self.study_result.summary:
            self.report_raw(self._format_summary(self.study_result.summary))

    def onDeleteWidget(self) -> None:
        self.link_timer.stop()
        shut_down_tasks(self)
        super().onDeleteWidget()


def _format_zone_counts(class_counts: dict[str, int]) -> str:
    """Return an HTML table of the zones' row counts, in two columns."""
    cells = [
        f"<td>{escape(name)}</td><td align=right>{count:,}</td><td width=30></td>"
        for name, count in class_counts.items()
        if name != HEALTHY
    ]
    if not cells:
        return ""
    row_count = (len(cells) + 1) // 2
    rows = "".join(f"<tr>{''.join(cells[row::row_count])}</tr>" for row in range(row_count))
    return f"<h4>Rows in each zone</h4><table cellpadding=2>{rows}</table>"
