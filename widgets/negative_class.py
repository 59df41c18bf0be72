"""The combo box in which the user chooses a target's healthy value."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from AnyQt.QtWidgets import QComboBox
from Orange.data import Table

from orangecontrib.ischemia.errors import InputError
from orangecontrib.ischemia.study.negative_class import resolve_healthy_value

from .controls import format_automatic_choice


class HasHealthySetting(Protocol):
    healthy: str  # empty for automatic


class HealthyValueComboBox(QComboBox):
    """Sets a widget's ``healthy`` setting. A value can be typed before the data arrives."""

    def __init__(self, widget: HasHealthySetting, on_change: Callable[[], object]) -> None:
        super().__init__(editable=True, insertPolicy=QComboBox.NoInsert, minimumContentsLength=16)
        self._widget = widget
        self._on_change = on_change
        self.setToolTip("The target's value that means no ischemia. Every other value is a zone.")
        self.textActivated.connect(self._apply_choice)
        self.lineEdit().editingFinished.connect(self._apply_choice)
        self.set_data(None)

    def set_data(self, data: Table | None) -> None:
        """List the values of the table's target."""
        values = ()
        automatic_value = None
        if data is not None and data.domain.has_discrete_class:
            values = data.domain.class_var.values
            automatic_value = ""
            with suppress(InputError):  # the fit reports the error
                automatic_value = resolve_healthy_value(data.domain.class_var)
        self.clear()
        self.addItems([format_automatic_choice(automatic_value), *values])
        self.setCurrentText(self._widget.healthy or self.itemText(0))

    def _apply_choice(self) -> None:
        text = self.currentText()
        healthy = "" if text == self.itemText(0) else text
        if healthy != self._widget.healthy:
            self._widget.healthy = healthy
            self._on_change()
