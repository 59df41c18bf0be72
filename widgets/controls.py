"""Controls that several widgets use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

from AnyQt.QtCore import QSignalBlocker, QSize, Qt
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QWidget,
)
from Orange.data import Table
from Orange.widgets import gui

from orangecontrib.ischemia.selection.options import CLASS_METRICS, NUMERIC_METRICS

from .plots.theme import NEUTRAL_COLOR


class InitialSizeMixin(QWidget if TYPE_CHECKING else object):  # type: ignore[misc]
    """Opens a widget at ``initial_size``, which Qt would limit to two thirds of the screen."""

    initial_size: tuple[int, int]

    def sizeHint(self) -> QSize:
        return QSize(*self.initial_size)

    def setVisible(self, visible: bool) -> None:
        if visible and not self.testAttribute(Qt.WA_Resized):
            self.resize(self.sizeHint().boundedTo(self.screen().availableSize() * 0.9))
        super().setVisible(visible)


def set_placeholder(line_edit: QLineEdit, text: str) -> QLineEdit:
    """Set the placeholder text in a neutral grey, since that of Orange's dark theme is unreadable."""
    palette = QPalette()
    palette.setColor(QPalette.PlaceholderText, QColor(NEUTRAL_COLOR))
    line_edit.setPalette(palette)
    line_edit.setPlaceholderText(text)
    return line_edit


def add_form_box(parent: QWidget, title: str, rows: Iterable[tuple[str, QWidget]] = ()) -> QFormLayout:
    """Add a titled box of labelled controls."""
    form = QFormLayout(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow)
    gui.widgetBox(parent, title, orientation=form)
    for label, control in rows:
        form.addRow(label, control)
    return form


def set_row_visible(control: QWidget, visible: bool) -> None:
    """Show or hide a control in a form layout, with its label."""
    control.setVisible(visible)
    if label := control.parentWidget().layout().labelForField(control):
        label.setVisible(visible)


def add_advanced_rows(form: QFormLayout, rows: Mapping[str, QWidget], shown: bool) -> QCheckBox:
    """Add rarely needed rows, and return the check box that shows them."""
    check_box = QCheckBox("More settings", checked=shown)
    form.addRow(check_box)
    for label, control in rows.items():
        form.addRow(label, control)
        set_row_visible(control, shown)
        check_box.toggled.connect(partial(set_row_visible, control))
    return check_box


def format_automatic_choice(chosen: object) -> str:
    """Return the label of an automatic choice. ``chosen`` is None while unknown, and empty for nothing."""
    return "Automatic" if chosen is None else f"Automatic ({chosen or 'none'})"


class ValueComboBox(QComboBox):
    """A combo box whose items stand for values. ``on_choice`` is called only for the user's choices."""

    def __init__(
        self,
        on_choice: Callable[[Any], None],
        texts: Mapping[Any, str] | Sequence[str] = (),
        value: Any = None,
        tip: str = "",
    ) -> None:
        super().__init__(toolTip=tip, minimumContentsLength=14)
        self.setSizeAdjustPolicy(QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.set_items(texts, value)
        self.activated.connect(lambda index: on_choice(self._values[index]))

    def set_items(self, texts: Mapping[Any, str] | Sequence[str], value: Any) -> None:
        """Set the items, as a mapping of value to text or as texts, and select ``value`` or the first."""
        self._values = list(texts)
        self.clear()
        self.addItems(list(texts.values() if isinstance(texts, Mapping) else texts))
        self.setCurrentIndex(_find_index(self._values, value))

    @property
    def value(self) -> Any:
        """The value of the selected item."""
        return self._values[self.currentIndex()] if self._values else None


def make_setting_combo(
    widget: QWidget,
    setting: str,
    on_change: Callable[[], object],
    texts: Mapping[Any, str] | Sequence[str] = (),
) -> ValueComboBox:
    """Return a combo box bound to ``setting``, which keeps its value even while no item has it."""

    def apply_choice(value: Any) -> None:
        setattr(widget, setting, value)
        on_change()

    return ValueComboBox(apply_choice, texts, getattr(widget, setting))


class NameList(QListWidget):
    """A list that fills the remaining space. A long name is elided, and complete in its tooltip."""

    def __init__(self, **properties: Any) -> None:
        super().__init__(horizontalScrollBarPolicy=Qt.ScrollBarAlwaysOff, minimumHeight=60, **properties)
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Ignored)

    def set_items(self, names: Sequence[str], selected_name: str) -> None:
        """Set the items and select ``selected_name``, or else the first, without emitting a signal."""
        with QSignalBlocker(self):
            self.clear()
            for name in names:
                QListWidgetItem(name, self).setToolTip(f"<p>{escape(name)}</p>")
            self.setCurrentRow(_find_index(names, selected_name))


def _find_index(values: Sequence, value: Any) -> int:
    return values.index(value) if value in values else 0


def get_available_metrics(data: Table | None) -> dict[str, str]:
    """Return the metrics that suit the table's target, with the default first."""
    return NUMERIC_METRICS if data is not None and data.domain.has_continuous_class else CLASS_METRICS
