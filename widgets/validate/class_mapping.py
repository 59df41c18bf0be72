"""The dialog in which the user maps the data's classes to a fitted model's."""

from collections.abc import Mapping, Sequence
from functools import partial

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLabel, QScrollArea, QVBoxLayout, QWidget
from Orange.data import DiscreteVariable, Table

from orangecontrib.ischemia.ecg.diagnoses import OTHER_DIAGNOSIS
from orangecontrib.ischemia.validation.class_mapping import EXCLUDED, suggest_class_mapping
from orangecontrib.ischemia.validation.external import get_observed_class_names

from ..controls import ValueComboBox

_EXPLANATION = (
    "Choose the model's class for each class of the data. Rows of “other diagnosis” count as negative, and "
    "get a specificity of their own."
)


class ClassMappingDialog(QDialog):
    """After the dialog is accepted, ``class_mapping`` holds the user's choices."""

    def __init__(
        self,
        parent: QWidget,
        tables: Sequence[Table],
        model_target: DiscreteVariable,
        class_mapping: Mapping[str, str],
    ) -> None:
        super().__init__(parent, windowTitle="Map Classes")
        self.class_mapping = dict(class_mapping)
        self.combos: dict[str, ValueComboBox] = {}
        suggestions: dict[str, str | None] = {}
        for table in tables:
            table_suggestions = suggest_class_mapping(table.domain.class_var, model_target)
            suggestions |= {name: table_suggestions[name] for name in get_observed_class_names(table)}

        rows = QWidget()
        form = QFormLayout(rows, fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
        for name, suggestion in suggestions.items():
            items: dict[str | None, str] = {None: "(Choose a class)"} if suggestion is None else {}
            items |= {model_class: model_class for model_class in (*model_target.values, OTHER_DIAGNOSIS)}
            items.setdefault(name, "Positive, but none of these")
            items[EXCLUDED] = "Leave out"
            current = self.class_mapping.get(name, suggestion)
            self.combos[name] = ValueComboBox(partial(self._store_choice, name), items, current)
            self.combos[name].setMinimumContentsLength(24)
            form.addRow(QLabel(name, textFormat=Qt.PlainText), self.combos[name])

        scroll_area = QScrollArea(widgetResizable=True, frameShape=QScrollArea.NoFrame)
        scroll_area.setWidget(rows)
        scroll_area.setMinimumWidth(
            rows.sizeHint().width() + scroll_area.verticalScrollBar().sizeHint().width()
        )
        buttons = QDialogButtonBox(QDialogButtonBox.Ok | QDialogButtonBox.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.addWidget(QLabel(_EXPLANATION, wordWrap=True))
        layout.addWidget(scroll_area, 1)
        layout.addWidget(buttons)

    def _store_choice(self, name: str, model_class: str | None) -> None:
        if model_class is None:
            self.class_mapping.pop(name, None)
        else:
            self.class_mapping[name] = model_class
