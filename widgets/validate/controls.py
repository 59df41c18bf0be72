"""The controls of the Validate widget's settings."""

from collections.abc import Callable, Mapping
from typing import Any

from AnyQt.QtWidgets import QDoubleSpinBox, QPushButton
from Orange.data import Domain, Table
from Orange.widgets import gui
from Orange.widgets.widget import OWWidget

from orangecontrib.ischemia.ecg.demographics import SITE
from orangecontrib.ischemia.metrics.diagnostic_accuracy import METRIC_LABELS, PAIRED_METRICS
from orangecontrib.ischemia.validation.columns import find_demographic_columns
from orangecontrib.ischemia.validation.contrast import make_contrast
from orangecontrib.ischemia.validation.report import Report
from orangecontrib.ischemia.validation.split_plan import (
    MAX_FOLD_COUNT,
    MAX_REPEAT_COUNT,
    SplitMethod,
    SplitPlan,
)

from ..controls import (
    ValueComboBox,
    add_advanced_rows,
    add_form_box,
    format_automatic_choice,
    make_setting_combo,
    set_placeholder,
    set_row_visible,
)
from ..patients import PATIENT_TOOLTIP, populate_patient_combo

NO_SUBGROUPS = ""
AUTOMATIC_FOLDS = 1  # the spin box's minimum
_MAX_SUBGROUP_FEATURES = 60  # a table with more features offers only its metas as subgroups
_TOOLTIPS = {
    "leave_out": "How the rows are split. If Test Data is connected, it is used instead.",
    "folds": "Automatic uses the table's FOLD column, or else up to 10 folds.",
    "repeats": "New folds are drawn this many times, and the predictions are pooled.",
    "patient": PATIENT_TOOLTIP,
    "seed": "The seed of the folds, and of learners that have none.",
    "positive": "The class that sensitivity, the predictive values and the AUC refer to.",
    "by_patient": "A patient's rows can be combined into one case by majority vote.",
    "prevalence": "Adds the predictive values for a population with this prevalence.",
    "subgroups": "A numeric column is split into three groups of equal size.",
    "measure": "The score by which learners and subgroups are compared.",
    "reference": "The other learners are compared with this one.",
    "margin": "The largest acceptable loss, in percentage points. For the AUC, one point is 0.01.",
}

Callback = Callable[[], None]


class ControlPanel:
    """Fills the control area of ``widget``, and binds each control to the setting of the same name.

    ``on_split_change`` is called for the settings that need new fits, ``on_score_change`` for those that only
    need new scores, and ``on_scheduler_change`` for the cluster's address.
    """

    def __init__(
        self,
        widget: OWWidget,
        on_split_change: Callback,
        on_score_change: Callback,
        on_scheduler_change: Callback,
    ) -> None:
        self.widget = widget
        self.combos: dict[str, ValueComboBox] = {}
        self.spins: dict[str, QDoubleSpinBox] = {}
        self.mapping_button = QPushButton("Map Classes…", autoDefault=False)
        self.mapping_button.setToolTip("Choose the fitted model's class for each class of the data.")
        counting_units = {False: "Each row", True: "Each patient"}
        metrics = {metric: METRIC_LABELS[metric] for metric in PAIRED_METRICS}
        boxes = {
            "Splits": {
                "Method:": self._make_combo("leave_out", on_split_change),
                "Folds:": self._make_spin(
                    "folds", on_split_change, AUTOMATIC_FOLDS, MAX_FOLD_COUNT, "Automatic"
                ),
                "Repeats:": self._make_spin("repeats", on_split_change, 1, MAX_REPEAT_COUNT),
                "Patient:": self._make_combo("patient", on_split_change),
            },
            "Scores": {
                "Classes:": self.mapping_button,
                "Positive:": self._make_combo("positive", on_score_change),
                "Count:": self._make_combo("by_patient", on_score_change, counting_units),
                "Prevalence:": self._make_spin(
                    "prevalence", on_score_change, 0, 99.9, "As in the data", " %"
                ),
                "Subgroups:": self._make_combo("subgroups", on_score_change),
            },
            "Comparison": {
                "Measure:": self._make_combo("measure", on_score_change, metrics),
                "Against:": self._make_combo("reference", on_score_change),
                "Margin:": self._make_spin("margin", on_score_change, 0, 50, "None", " points"),
            },
        }
        forms = {
            title: add_form_box(widget.controlArea, title, rows.items()) for title, rows in boxes.items()
        }
        for form in forms.values():
            form.setVerticalSpacing(4)

        scheduler_edit = gui.lineEdit(None, widget, "scheduler", callback=on_scheduler_change)
        scheduler_edit.setToolTip("A Dask scheduler's address. It is not saved with the workflow.")
        advanced_rows = {
            "Seed:": self._make_spin("seed", on_split_change, 0, 999_999),
            "Cluster:": set_placeholder(scheduler_edit, "This computer"),
        }
        self.advanced_check_box = add_advanced_rows(forms["Splits"], advanced_rows, bool(widget.seed))
        gui.rubber(widget.controlArea)

    def _make_combo(
        self, setting: str, callback: Callback, items: Mapping[Any, str] | None = None
    ) -> ValueComboBox:
        combo = make_setting_combo(self.widget, setting, callback, items or {})
        combo.setToolTip(_TOOLTIPS[setting])
        combo.setMinimumContentsLength(17)
        self.combos[setting] = combo
        return combo

    def _make_spin(
        self,
        setting: str,
        callback: Callback,
        minimum: int,
        maximum: float,
        minimum_text: str = "",
        unit: str = "",
    ) -> QDoubleSpinBox:
        """A setting with a ``unit`` has one decimal; any other is an integer."""
        spin = QDoubleSpinBox(decimals=1 if unit else 0, suffix=unit, toolTip=_TOOLTIPS[setting])
        spin.setRange(minimum, maximum)
        spin.setSpecialValueText(minimum_text)
        spin.setKeyboardTracking(False)
        spin.setValue(getattr(self.widget, setting))

        def store_value(value: float) -> None:
            setattr(self.widget, setting, value if unit else round(value))
            callback()

        spin.valueChanged.connect(store_value)
        self.spins[setting] = spin
        return spin

    def _set_items(self, setting: str, items: Mapping[Any, str]) -> None:
        combo = self.combos[setting]
        # Replacing the items would close an open list each time that a fold finishes.
        if not combo.view().isVisible():
            combo.set_items(items, getattr(self.widget, setting))

    def update_for_inputs(self, data: Table | None, has_test_data: bool, has_only_models: bool) -> None:
        leave_out = self.widget.leave_out
        if has_test_data:
            methods = {leave_out: "On the test data"}
        elif has_only_models:
            methods = {leave_out: "On all rows"}
        else:
            columns = [*_find_site_candidates(Domain([]) if data is None else data.domain), leave_out]
            methods = {"": "Cross-validation"} | {name: f"Leave out one {name}" for name in columns if name}
        self._set_items("leave_out", methods)
        is_cross_validation = not (has_test_data or has_only_models)
        self.combos["leave_out"].setEnabled(is_cross_validation)
        for setting in ("folds", "repeats"):
            self.spins[setting].setEnabled(is_cross_validation and not leave_out)
        self.update_for_plan(data, None)

    def update_for_plan(self, data: Table | None, plan: SplitPlan | None) -> None:
        """Show what the automatic patient column and number of folds resolved to."""
        widget = self.widget
        patient_combo = self.combos["patient"]
        if not patient_combo.view().isVisible():
            automatic_column = plan.training.patient_column if plan and widget.patient is None else None
            populate_patient_combo(patient_combo, data, widget.patient, automatic_column)
        set_row_visible(self.combos["by_patient"], not patient_combo.isHidden())

        folds_text = "Automatic"
        if plan and widget.folds == AUTOMATIC_FOLDS and self.spins["folds"].isEnabled():
            is_random = plan.method is SplitMethod.RANDOM_FOLDS
            folds_text = (
                format_automatic_choice(plan.fold_count) if is_random else f"The study's {plan.fold_count}"
            )
        self.spins["folds"].setSpecialValueText(folds_text)

    def update_for_report(self, report: Report | None) -> None:
        positives: dict[str | None, str] = {None: "Automatic"}
        subgroups: dict[str | None, str] = {None: "Age and sex, if known", NO_SUBGROUPS: "(None)"}
        learner_names = []
        if report is not None:
            class_names = [report.target.values[label] for label in report.classes]
            positives = {None: _describe_default_positive(report)} | {name: name for name in class_names}
            domain = report.plan.test.table.domain
            features = domain.attributes if len(domain.attributes) <= _MAX_SUBGROUP_FEATURES else ()
            columns = [var for var in (*domain.metas, *features) if not var.attributes.get("hidden")]
            subgroups |= {variable.name: variable.name for variable in columns}
            learner_names = [result.name for result in report.successful_results]
        self._set_items("positive", positives)
        self._set_items("subgroups", subgroups)
        self._set_items("reference", {name: name for name in learner_names})
        self.combos["by_patient"].setEnabled(report is None or bool(report.plan.test.patient_column))
        self.spins["prevalence"].setEnabled(report is None or report.contrast.positive_classes is not None)
        for control in (self.combos["reference"], self.spins["margin"]):
            control.setEnabled(report is None or len(learner_names) > 1)


def _find_site_candidates(domain: Domain) -> list[str]:
    """Return the site column, if there is one, and every categorical meta."""
    site = find_demographic_columns(domain).get(SITE)
    names = [variable.name for variable in domain.metas if variable.is_discrete and len(variable.values) > 1]
    return names if site is None else [site.name, *names]


def _describe_default_positive(report: Report) -> str:
    contrast = make_contrast(report.target, report.classes, None)
    names = report.target.values
    if contrast.positive_classes is None:
        return "Each in turn"
    if len(contrast.positive_classes) == 1:
        return format_automatic_choice(names[contrast.positive_classes[0]])
    return f"All but {' and '.join(names[label] for label in contrast.negative_classes)}"
