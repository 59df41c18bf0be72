"""The Compare Layouts widget."""

from __future__ import annotations

import re
from html import escape
from typing import TYPE_CHECKING

from AnyQt.QtWidgets import QGraphicsScene, QLabel
from Orange.base import Learner
from Orange.data import Table
from Orange.evaluation import Results
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState
from Orange.widgets.widget import AttributeList, Input, Msg, MultiInput, Output, OWWidget

from orangecontrib.ischemia.errors import format_error
from orangecontrib.ischemia.metrics.intervals import TOO_FEW_PATIENTS_MESSAGE

from .channels import make_list_handlers
from .controls import InitialSizeMixin, NameList
from .placeholder import Placeholder
from .plots.intervals import IntervalChart, IntervalPlot, IntervalRow
from .threads import StopButton, make_progress_callback, shut_down_tasks

if TYPE_CHECKING:
    from orangecontrib.ischemia.experiments.layouts.comparison import LayoutComparison, LayoutEvaluation

_COLUMN_HEADERS = ("Location error", "Beyond neighbours", "Reduction from 12-lead")


def _run_comparison(
    data: Table, tests: list[Table], learner: Learner | None, sizes: list[int], seed: int, state: TaskState
) -> LayoutComparison:
    # Imported here, because the canvas imports every widget at startup and the learners are slow to load.
    from orangecontrib.ischemia.experiments.layouts.comparison import compare_layouts

    return compare_layouts(data, tests, learner, sizes, seed, make_progress_callback(state))


def _get_lesion_types(evaluations: list[LayoutEvaluation]) -> list[str]:
    return list(dict.fromkeys(error.lesion_type for evaluation in evaluations for error in evaluation.errors))


def _make_chart(evaluation: LayoutEvaluation, lesion_type: str, selected_layout: str) -> IntervalChart | None:
    errors = [error for error in evaluation.errors if error.lesion_type == lesion_type]
    if not errors:
        return None
    methods = list(dict.fromkeys(error.layout.method for error in errors))
    rows = []
    for error in errors:
        layout = error.layout
        reduction = "" if layout.is_standard else str(error.relative_reduction)
        cells = [str(error.error_rate), str(error.distant_error_rate), reduction]
        series_index = methods.index(layout.method)
        rows.append(
            IntervalRow(
                layout.name, error.error_rate, series_index, cells, layout.is_standard, layout.has_baseline
            )
        )
    case_count = errors[0].case_count
    title = f"{case_count:,} cases of {evaluation.patient_count} unseen patients: {lesion_type} lesions"
    axis_label = (
        "Location error, with 95% interval" if errors[0].error_rate.has_interval else "Location error"
    )
    return IntervalChart(title, evaluation.name, axis_label, _COLUMN_HEADERS, rows, selected_layout)


class OWCompareLayouts(InitialSizeMixin, OWWidget, ConcurrentWidgetMixin):
    name = "Compare Layouts"
    description = "Design small electrode layouts, and compare them with the 12-lead ECG on unseen patients."
    icon = "icons/comparelayouts-symbolic.svg"
    priority = 85
    keywords = "12-lead, electrode, layout, design, unseen patients, interval, location error"

    class Inputs:
        data = Input("Data", Table, default=True)
        tests = MultiInput("Test Data", Table)
        learner = Input("Learner", Learner)

    class Outputs:
        errors = Output("Errors", Table, dynamic=False, explicit=True)
        features = Output("Features", AttributeList, dynamic=False)
        results = Output("Evaluation Results", Results, dynamic=False)

    class Error(OWWidget.Error):
        failed = Msg("{}")

    class Warning(OWWidget.Warning):
        shared_patients = Msg("{} test patients are in the training data too, and were left out.")
        duplicate_rows = Msg("{} test rows are copies of training rows, and were left out.")
        few_patients = Msg(TOO_FEW_PATIENTS_MESSAGE)
        notes = Msg("{}")

    class Information(OWWidget.Information):
        stopped = Msg("Stopped. Press Start Again to run the comparison.")

    graph_name = "plot_scene"
    initial_size = (1240, 620)

    settings_version = 1
    sizes: str = Setting("6, 9, 12", schema_only=True)
    seed: int = Setting(0, schema_only=True)
    test_name: str = Setting("", schema_only=True)
    lesions: str = Setting("all", schema_only=True)
    layout_name: str = Setting("Wrapper, 9", schema_only=True)

    def __init__(self) -> None:
        OWWidget.__init__(self)
        ConcurrentWidgetMixin.__init__(self)
        self.data: Table | None = None
        self.tests: list[Table | None] = []
        self.learner: Learner | None = None
        self.comparison: LayoutComparison | None = None

        box = gui.vBox(self.controlArea, "Design")
        gui.lineEdit(box, self, "sizes", "Electrodes, including the 3 on the limbs:", callback=self._restart)
        seed_spin = gui.spin(box, self, "seed", 0, 2**31 - 1, label="Seed:", callback=self._restart)
        seed_spin.setKeyboardTracking(False)
        self.test_list = self._add_list("Test data", "test_name")
        self.lesion_list = self._add_list("Lesions", "lesions")
        self.controlArea.layout().addWidget(QLabel("Click a layout to output its electrodes.", wordWrap=True))
        self.stop_button = StopButton(
            self, self.Information.stopped, self._update_view, ("Start Again", self._restart)
        )

        self.plot = IntervalPlot(self)
        self.plot.clicked.connect(self.select_layout)
        self.mainArea.layout().addWidget(self.plot)
        Placeholder(self, self.plot, lambda: self.comparison, lambda: {"a study with patients": self.data})

    def _add_list(self, title: str, setting: str) -> NameList:
        def set_value(text: str) -> None:
            setattr(self, setting, text)
            self._update_view()

        view = NameList(wordWrap=True)
        view.currentTextChanged.connect(set_value)
        box = gui.vBox(self.controlArea, title)
        box.layout().addWidget(view)
        self.controlArea.layout().setStretchFactor(box, 1)
        return view

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    set_test, insert_test, remove_test = make_list_handlers(Inputs.tests, "test")

    @Inputs.learner
    def set_learner(self, learner: Learner | None) -> None:
        self.learner = learner

    def handleNewSignals(self) -> None:
        self._restart()

    def _restart(self) -> None:
        self.cancel()
        self.clear_messages()
        self.on_done(None)
        if not re.fullmatch(r"[0-9,;\s]{1,60}", self.sizes):
            self.Error.failed("Give the numbers of electrodes as a list, such as 6, 9, 12.")
        elif self.data is not None:
            sizes = [int(size) for size in re.findall("[0-9]+", self.sizes)]
            tests = [test for test in self.tests if test is not None]
            self.start(_run_comparison, self.data, tests, self.learner, sizes, self.seed)

    def on_done(self, comparison: LayoutComparison | None) -> None:
        self.comparison = comparison
        evaluations = comparison.evaluations if comparison else []
        self.test_list.set_items([evaluation.name for evaluation in evaluations], self.test_name)
        self.lesion_list.set_items(_get_lesion_types(evaluations), self.lesions)
        if comparison:
            shared_count = len(comparison.shared_patients)
            self.Warning.shared_patients(shared_count, shown=shared_count > 0)
            self.Warning.duplicate_rows(comparison.duplicate_count, shown=comparison.duplicate_count > 0)
            self.Warning.notes(" ".join(comparison.notes), shown=bool(comparison.notes))
            has_intervals = all(evaluation.errors[0].error_rate.has_interval for evaluation in evaluations)
            self.Warning.few_patients(shown=not has_intervals)
        self.Outputs.errors.send(comparison.table() if comparison else None)
        self._update_view()

    def on_exception(self, error: Exception) -> None:
        self.Error.failed(format_error(error))

    def select_layout(self, name: str) -> None:
        self.layout_name = name
        self._update_view()

    def _update_view(self) -> None:
        if self.comparison is None:
            self.plot.show_chart(None)
            self.Outputs.features.send(None)
            self.Outputs.results.send(None)
            return
        evaluation = self.comparison.evaluations[self.test_list.currentRow()]
        layouts = self.comparison.layouts
        layout = next((layout for layout in layouts if layout.name == self.layout_name), layouts[-1])
        self.plot.show_chart(_make_chart(evaluation, self.lesion_list.currentItem().text(), layout.name))
        self.Outputs.features.send(AttributeList(layout.features))
        self.Outputs.results.send(evaluation.results)

    @property
    def plot_scene(self) -> QGraphicsScene:
        return self.plot.make_export_scene()

    def send_report(self) -> None:
        if self.comparison is None:
            return
        learner = "Automatic" if self.learner is None else escape(self.learner.name)
        patient_count = self.comparison.training_patient_count
        self.report_items([("Learner", learner), ("Training patients", patient_count)])
        self.report_plot()
        for evaluation in self.comparison.evaluations:
            rows = [["Layout", "Electrodes", *map(escape, _get_lesion_types([evaluation]))]]
            for layout in self.comparison.layouts:
                error_rates = [str(error.error_rate) for error in evaluation.errors if error.layout is layout]
                rows.append([layout.name, str(layout.electrode_count), *error_rates])
            self.report_table(f"Location error: {escape(evaluation.name)}", rows, header_rows=1)

    def onDeleteWidget(self) -> None:
        shut_down_tasks(self)
        super().onDeleteWidget()
