"""The Subset Curves widget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QHeaderView, QLabel, QTableView, QWidget
from Orange.base import Learner
from Orange.data import Table
from Orange.preprocess.score import Scorer
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState
from Orange.widgets.utils.itemmodels import PyTableModel
from Orange.widgets.widget import Input, Msg, MultiInput, Output, OWWidget
from orangewidget.settings import rename_setting

from orangecontrib.ischemia.errors import InputError, format_error
from orangecontrib.ischemia.experiments.subset_comparison import (
    ALL_ELECTRODES,
    RANDOM_SUBSETS,
    MethodCurve,
    SubsetCurves,
)
from orangecontrib.ischemia.experiments.subset_curves import (
    DEFAULT_SIZES,
    STUDY_SIZES,
    parse_sizes,
    subset_curves,
)
from orangecontrib.ischemia.parallel.task_warnings import collect_warnings
from orangecontrib.ischemia.selection.options import METRIC_NAMES
from orangecontrib.ischemia.study.lead_sets import find_lead_sets
from orangecontrib.ischemia.study.provenance import record_column_selection
from orangecontrib.ischemia.study.roles import format_leak_note, is_study
from orangecontrib.ischemia.study.tasks import select_features

from .channels import make_list_handlers
from .controls import (
    InitialSizeMixin,
    ValueComboBox,
    add_form_box,
    get_available_metrics,
    make_setting_combo,
    set_row_visible,
)
from .leak_warning import SELECTION_LEAK_MESSAGE, SelectionLeakMonitor
from .patients import PATIENT_TOOLTIP, populate_patient_combo
from .placeholder import Placeholder
from .plots.curves import get_size_noun
from .plots.subsets import SubsetPlot
from .threads import StopButton, make_progress_callback, shut_down_tasks

_SIZE_PRESETS = {"usual": DEFAULT_SIZES, "study": STUDY_SIZES, "all": None}
_SIZE_SET_LABELS = {
    "usual": "1 to 6, then steps",
    "study": "1, 10, 20, 40 … 100",
    "all": "Every size",
    "custom": "Custom:",
}
_MAX_VISIBLE_LEARNERS = 4  # The table of required sizes scrolls beyond this many rows.


def _run_task(compute_curves: partial, state: TaskState) -> SubsetCurves:
    with collect_warnings() as log:
        result = compute_curves(progress=make_progress_callback(state), on_fold=state.set_partial_result)
    return replace(result, notes=[*result.notes, *log.get_messages()])


def _format_hint(result: SubsetCurves) -> str:
    hint = "Click a point to output its subset."
    if result.completed_fold_count < result.n_folds:
        return f"After {result.completed_fold_count} of {result.n_folds} folds. {hint}"
    return hint


class OWSubsetCurves(InitialSizeMixin, OWWidget, ConcurrentWidgetMixin):
    name = "Subset Curves"
    description = "Compare filters, the wrapper and chance by their scores against the number of electrodes."
    icon = "icons/subsetcurves-symbolic.svg"
    priority = 60
    keywords = "filter, wrapper, feature selection, curve, compare, random subsets, cross-validation"

    class Inputs:
        data = Input("Data", Table)
        learners = MultiInput("Learner", Learner, filter_none=True, default=True)
        scorers = MultiInput("Scorer", Scorer, filter_none=True)

    class Outputs:
        reduced_data = Output("Reduced Data", Table, default=True)
        curves = Output("Curves", Table, dynamic=False)
        required_sizes = Output("Electrodes Needed", Table, dynamic=False)

    class Error(OWWidget.Error):
        failed = Msg("{}")

    class Warning(OWWidget.Warning):
        failures = Msg("{}")
        excluded_features = Msg("{}")
        selection_leak = Msg(SELECTION_LEAK_MESSAGE)
        stopped = Msg("Stopped. The curves show the completed folds. Press Start to run again.")

    class Information(OWWidget.Information):
        no_learner = Msg("Connect one or more learners, such as SVM.")
        notes = Msg("{}")
        no_subset = Msg("This subset is output when the final search, on all rows, has finished.")

    graph_name = "plot"
    initial_size = (1050, 660)

    settings_version = 2
    size_set: str = Setting("usual")  # "usual", "study", "all" or "custom"
    custom_sizes: str = Setting("1-6, 8, 10, 15, 20, 40")
    lead_sets: bool = Setting(True)
    folds: int = Setting(5)
    random_draws: int = Setting(3)
    metric_key: str = Setting("", schema_only=True)  # Empty for the default.
    seed: int = Setting(0)
    patient: str | None = Setting(None, schema_only=True)
    learner_name: str = Setting("", schema_only=True)
    show_difference: bool = Setting(False)
    reference: str = Setting(RANDOM_SUBSETS, schema_only=True)
    show_bands: bool = Setting(True)
    points: float = Setting(2.0)
    selection: tuple[str, int] | None = Setting(None, schema_only=True)  # A method and a size.

    def __init__(self) -> None:
        OWWidget.__init__(self)
        ConcurrentWidgetMixin.__init__(self)
        self.data: Table | None = None
        self.learners: list[Learner] = []
        self.scorers: list[Scorer] = []
        self.result: SubsetCurves | None = None
        self.combos: dict[str, ValueComboBox] = {}
        self._leak_monitor = SelectionLeakMonitor(self, self.Warning.selection_leak)
        self._add_controls()
        self._add_main_area()
        self.handleNewSignals()

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        if (version or 0) < 2 and "measure" in settings:
            rename_setting(settings, "measure", "metric_key")

    def _add_controls(self) -> None:
        def make_combo(setting: str, callback: Callable[[], None], labels: dict[Any, str]) -> ValueComboBox:
            self.combos[setting] = make_setting_combo(self, setting, callback, labels)
            return self.combos[setting]

        def make_spin(setting: str, minimum: int, maximum: int) -> QWidget:
            return gui.spin(
                None, self, setting, minimum, maximum, callback=self._restart, keyboardTracking=False
            )

        evaluation_rows = [
            ("Sizes:", make_combo("size_set", self._restart, _SIZE_SET_LABELS)),
            ("", gui.lineEdit(None, self, "custom_sizes", callback=self._restart)),
            ("", gui.checkBox(None, self, "lead_sets", "Named lead sets", callback=self._restart)),
            ("Metric:", make_combo("metric_key", self._restart, {})),
            ("Folds:", make_spin("folds", 2, 20)),
            ("Patient:", make_combo("patient", self._restart, {})),
            ("Random draws:", make_spin("random_draws", 1, 100)),
            ("Seed:", make_spin("seed", 0, 2**31 - 1)),
        ]
        add_form_box(self.controlArea, "Evaluation", evaluation_rows)
        view_labels = {False: "Score", True: "Paired difference"}
        plot_rows = [
            ("Learner:", make_combo("learner_name", self._update_view, {})),
            ("Show:", make_combo("show_difference", self._update_view, view_labels)),
            ("Compared with:", make_combo("reference", self._update_view, {})),
            ("", gui.checkBox(None, self, "show_bands", "95% intervals", callback=self._update_view)),
        ]
        add_form_box(self.controlArea, "Plot", plot_rows)
        self.combos["patient"].setToolTip(PATIENT_TOOLTIP)
        self.controls.custom_sizes.setCursorPosition(0)
        gui.rubber(self.controlArea)
        self.stop_button = StopButton(self, self.Warning.stopped, self._update_view, ("Start", self._restart))

    def _add_main_area(self) -> None:
        self.plot = SubsetPlot(self)
        self.plot.point_clicked.connect(self.toggle_point)
        self.mainArea.layout().addWidget(self.plot, 1)
        Placeholder(
            self,
            self.plot,
            lambda: self.result,
            lambda: {"data": self.data is not None, "a learner, such as SVM": self.learners},
        )
        self.point_label = QLabel(textFormat=Qt.PlainText, wordWrap=True)
        self.mainArea.layout().addWidget(self.point_label)

        box = gui.hBox(self.mainArea)
        self.required_size_label = gui.widgetLabel(box)
        gui.doubleSpin(box, self, "points", 0, 50, 0.5, decimals=1, callback=self._update_view)
        gui.widgetLabel(box, "percentage points of the score with all of them")
        gui.rubber(box)
        self.required_size_model = PyTableModel(parent=self)
        self.required_size_view = QTableView(selectionMode=QTableView.NoSelection)
        self.required_size_view.setModel(self.required_size_model)
        self.required_size_view.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeToContents)
        self.required_size_view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeToContents)
        self.mainArea.layout().addWidget(self.required_size_view)

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    set_learner, insert_learner, remove_learner = make_list_handlers(Inputs.learners, "learner")
    set_scorer, insert_scorer, remove_scorer = make_list_handlers(Inputs.scorers, "scorer")

    def handleNewSignals(self) -> None:
        populate_patient_combo(self.combos["patient"], self.data, self.patient)
        has_lead_sets = self.data is None or bool(find_lead_sets(self.data.domain.attributes))
        set_row_visible(self.controls.lead_sets, has_lead_sets)
        self.combos["metric_key"].set_items(get_available_metrics(self.data), self.metric_key)
        self._restart()

    def toggle_point(self, method: str, size: int) -> None:
        """Output this point's subset, or clear the output if the point is already selected."""
        self.selection = None if self.selection == (method, size) else (method, size)
        self._update_view()

    def _restart(self) -> None:
        self.cancel()
        self.clear_messages()
        self._leak_monitor.refresh()
        self.result = None
        set_row_visible(self.controls.custom_sizes, self.size_set == "custom")
        self.Information.no_learner(shown=self.data is not None and not self.learners)
        if self.data is not None and self.learners:
            try:
                self.start(_run_task, self._bind_settings())
            except InputError as error:
                self.Error.failed(str(error))
        self._update_view()

    def _bind_settings(self) -> partial:
        """Return `subset_curves` with the current inputs and settings."""
        is_preset = self.size_set in _SIZE_PRESETS
        return partial(
            subset_curves,
            self.data,
            list(self.learners),
            list(self.scorers),
            sizes=_SIZE_PRESETS[self.size_set] if is_preset else parse_sizes(self.custom_sizes),
            n_folds=self.folds,
            random_draws=self.random_draws,
            metric=self.combos["metric_key"].value,
            patient=self.patient,
            random_state=self.seed,
            lead_sets=self.lead_sets,
        )

    def on_partial_result(self, result: SubsetCurves) -> None:
        self.result = result
        self.Warning.failures("\n".join(result.failures), shown=bool(result.failures))
        self.Information.notes("\n".join(result.notes), shown=bool(result.notes))
        excluded = result.excluded_features
        self.Warning.excluded_features(format_leak_note(excluded), shown=bool(excluded))
        self._update_view()

    def on_done(self, result: SubsetCurves) -> None:
        self.on_partial_result(result)

    def on_exception(self, error: Exception) -> None:
        self.result = None
        self.Error.failed(format_error(error))
        self._update_view()

    @property
    def _shown_learner(self) -> str:
        return self.combos["learner_name"].value

    @property
    def _shown_reference(self) -> str:
        return self.combos["reference"].value

    def _get_selected_point(self) -> tuple[MethodCurve, int] | None:
        if self.result is None or self.selection is None:
            return None
        method, size = self.selection
        curve = self.result.curve(self._shown_learner, method)
        return (curve, size) if curve is not None and size in curve.sizes else None

    def _update_view(self) -> None:
        result = self.result
        self.combos["learner_name"].set_items(result.learners if result else [], self.learner_name)
        references = dict.fromkeys([RANDOM_SUBSETS, ALL_ELECTRODES, *(result.methods if result else [])])
        self.combos["reference"].set_items(list(references), self.reference)
        self._draw_curves(self._shown_learner, self.show_difference)
        self._show_required_sizes()

        point = self._get_selected_point()
        subset = None
        if result is not None and point is not None:
            curve, size = point
            subset = curve.subsets.get(size)
            self.point_label.setText(result.describe(curve, size, self._shown_reference))
        else:
            self.point_label.setText(_format_hint(result) if result else "")
        self.Information.no_subset(shown=point is not None and subset is None)
        if result is None or self.task is None:
            self._send_outputs(subset)

    def _send_outputs(self, subset: list[str] | None) -> None:
        self.Outputs.curves.send(self.result and self.result.table(self._shown_reference))
        self.Outputs.required_sizes.send(self.result and self.result.needed_table(self.points))
        reduced_data = None
        if self.data is not None and subset:
            reduced_data = select_features(self.data, [self.data.domain[name] for name in subset])
            record_column_selection(reduced_data, self.name, used_rows=self.data)
        self.Outputs.reduced_data.send(reduced_data)

    def _draw_curves(self, learner: str, show_difference: bool) -> None:
        reference = self._shown_reference if show_difference else None
        self.plot.show_result(
            self.result,
            learner,
            reference,
            self.show_bands,
            self._get_selected_point(),
            self._get_size_noun(),
        )

    def _get_size_noun(self) -> str:
        if self.result is None or self.data is None:
            return "electrodes"
        group_count = max(curve.sizes.max() for curve in self.result.curves)
        feature_count = len(self.data.domain.attributes) - len(self.result.excluded_features)
        return get_size_noun(group_count, feature_count, is_study(self.data.domain))

    def _show_required_sizes(self) -> None:
        result = self.result
        learners = result.learners if result else []
        self.required_size_label.setText(f"{self._get_size_noun().capitalize()} needed to come within")
        self.required_size_model.wrap([self._format_required_sizes(learner) for learner in learners])
        self.required_size_model.setHorizontalHeaderLabels(result.selection_methods if result else [])
        self.required_size_model.setVerticalHeaderLabels(learners)
        row_count = min(len(learners), _MAX_VISIBLE_LEARNERS) + 2  # With the header and the scroll bar.
        self.required_size_view.setFixedHeight(row_count * (self.fontMetrics().height() + 5))

    def _format_required_sizes(self, learner: str) -> list[str]:
        """Return the learner's required size with each selection method."""
        result = self.result
        assert result is not None
        curves = [result.curve(learner, method) for method in result.selection_methods]
        return [str(result.get_required_size(curve, self.points)) if curve else "" for curve in curves]

    def send_report(self) -> None:
        if (result := self.result) is None:
            return
        folds = f"{result.n_folds}, stratified" + (", split by patient" if result.by_patient else "")
        is_partial = result.completed_fold_count < result.n_folds
        self.report_items(
            [
                ("Folds", folds),
                ("Completed folds", is_partial and result.completed_fold_count),
                ("Selection", "inside each training fold"),
                ("Random draws per fold", self.random_draws),
                ("Seed", str(self.seed)),
                ("Bands", "95% intervals, corrected for overlapping folds"),
            ]
        )
        noun = self._get_size_noun().capitalize()
        rows = [[learner, *self._format_required_sizes(learner)] for learner in result.learners]
        title = f"{noun} needed to come within {self.points:g} percentage points of the score with all"
        self._report_rows(title, [["", *result.selection_methods], *rows])
        for learner in result.learners:
            self._report_learner(result, learner, noun)
        self._draw_curves(self._shown_learner, self.show_difference)

    def _report_learner(self, result: SubsetCurves, learner: str, size_header: str) -> None:
        metric = METRIC_NAMES[result.metric]
        plot_titles = {False: metric, True: f"paired difference from {self._shown_reference}"}
        for show_difference, title in plot_titles.items():
            self._draw_curves(learner, show_difference)
            self.report_plot(escape(f"{learner}: {title}"), self.plot)
        means = pd.DataFrame(
            {
                curve.method: pd.Series(curve.scores.mean(axis=0), curve.sizes)
                for curve in result.curves
                if curve.learner == learner
            }
        )
        rows = [
            [str(size), *("" if np.isnan(mean) else f"{mean:.3f}" for mean in row)]
            for size, row in means.iterrows()
        ]
        self._report_rows(f"{learner}: mean {metric}", [[size_header, *means.columns], *rows])

    def _report_rows(self, title: str, rows: list[list[str]]) -> None:
        escaped_rows = [[escape(cell) for cell in row] for row in rows]
        self.report_table(escape(title), escaped_rows, header_rows=1, header_columns=1)

    def onDeleteWidget(self) -> None:
        shut_down_tasks(self)
        super().onDeleteWidget()
