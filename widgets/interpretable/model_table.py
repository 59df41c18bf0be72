"""A sortable view of a model's description, with bars under the numbers of one column."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from AnyQt.QtCore import QAbstractTableModel, QLocale, QModelIndex, QSortFilterProxyModel, Qt, QTimer
from AnyQt.QtGui import QPainter, QResizeEvent
from AnyQt.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView
from Orange.data import Table

from ..plots.theme import get_series_color

_SORT_ROLE = Qt.UserRole
_BAR_FRACTION_ROLE = Qt.UserRole + 1

_BAR_COLOR_INDEX = 4
_BAR_HEIGHT = 3  # pixels, as are the next two
_BAR_MARGIN = 4
_CELL_PADDING = 8


class _DescriptionModel(QAbstractTableModel):
    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        bar_column: str,
        class_column: str,
        class_names: Sequence[str],
    ) -> None:
        super().__init__()
        self._variables = [table.domain[name] for name in columns]
        self._columns = [table.get_column(variable).tolist() for variable in self._variables]
        self._bar_column = bar_column
        self._class_column = class_column
        self._class_names = list(class_names)
        self._max_bar_value = (
            np.nanmax(np.abs(table.get_column(bar_column)), initial=1e-12) if bar_column else 1
        )

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._columns[0])

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.DisplayRole) -> Any:
        if role == Qt.DisplayRole and orientation == Qt.Horizontal:
            return self._variables[section].name
        return None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        variable = self._variables[index.column()]
        value = self._columns[index.column()][index.row()]
        if role == _SORT_ROLE:
            return value
        if role == Qt.DisplayRole:
            return value if variable.is_string else _format_number(value, variable.number_of_decimals)
        if role == Qt.ToolTipRole and variable.is_string:
            return f"<p>{escape(value)}</p>"
        if role == Qt.TextAlignmentRole and not variable.is_string:
            return int(Qt.AlignRight | Qt.AlignVCenter)
        if role == Qt.DecorationRole and variable.name == self._class_column:
            return get_series_color(self._class_names.index(value))
        if role == _BAR_FRACTION_ROLE and variable.name == self._bar_column:
            return float(abs(value) / self._max_bar_value)
        return None


def _format_number(value: float, decimals: int) -> str:
    if np.isnan(value):
        return ""
    needs_exponent = decimals and value and not 1e-3 <= abs(value) < 1e5
    return f"{value:.2e}" if needs_exponent else f"{value:.{decimals}f}"


class _BarDelegate(QStyledItemDelegate):
    def displayText(self, value: Any, locale: QLocale) -> str:
        """Allow line breaks only between a rule's conditions."""
        conditions = super().displayText(value, locale).split(" and ")
        if len(conditions) == 1:
            return conditions[0]
        return " and ".join(condition.replace(" ", "\N{NBSP}") for condition in conditions)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        fraction = index.data(_BAR_FRACTION_ROLE)
        if fraction is not None and fraction > 0:
            bar = option.rect.adjusted(_BAR_MARGIN, 0, -_BAR_MARGIN, 0)
            bar.setTop(bar.center().y() + option.fontMetrics.height() // 2 + 1)
            bar.setHeight(_BAR_HEIGHT)
            bar.setLeft(bar.right() - round(fraction * bar.width()))
            painter.fillRect(bar, get_series_color(_BAR_COLOR_INDEX))


class ModelTableView(QTableView):
    """Shows some columns of an Orange table.

    Parameters
    ----------
    columns : sequence of str
    stretch_column : str
        The column that takes the remaining width, and wraps its text.
    bar_column : str, optional
        The column whose numbers get bars.
    class_column : str, optional
        The column of class names, which get their colours.
    """

    def __init__(
        self, columns: Sequence[str], stretch_column: str, bar_column: str = "", class_column: str = ""
    ) -> None:
        super().__init__(showGrid=False, alternatingRowColors=True, selectionBehavior=QTableView.SelectRows)
        self.columns = columns
        self.bar_column = bar_column
        self._stretch_column = stretch_column
        self._class_column = class_column
        self._source_model: _DescriptionModel | None = None  # The proxy does not keep it alive.
        self._proxy_model = QSortFilterProxyModel(self, sortRole=_SORT_ROLE)
        # The header signals a stretched column's new width before it applies it, so the rows resize later.
        self._resize_timer = QTimer(self, singleShot=True, timeout=self._resize_visible_rows)
        self.setModel(self._proxy_model)
        self.setItemDelegate(_BarDelegate(self))
        self.setSelectionMode(QTableView.NoSelection)
        self.setVerticalScrollMode(QTableView.ScrollPerItem)
        self.setMinimumWidth(400)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setSortIndicator(-1, Qt.AscendingOrder)
        header.setResizeContentsPrecision(100)
        header.setHighlightSections(False)
        self.setSortingEnabled(True)
        self.verticalScrollBar().valueChanged.connect(self._resize_visible_rows)
        self._proxy_model.layoutChanged.connect(self._resize_visible_rows)
        header.sectionResized.connect(self._on_section_resized)

    def show_table(self, table: Table | None, class_names: Sequence[str] = ()) -> None:
        model = None
        if table is not None:
            model = _DescriptionModel(table, self.columns, self.bar_column, self._class_column, class_names)
        self._proxy_model.setSourceModel(model)
        self._source_model = model
        if model is None:
            return
        for column, title in enumerate(self.columns):
            title_width = self.fontMetrics().horizontalAdvance(title) + _CELL_PADDING
            self.setColumnWidth(column, max(self.sizeHintForColumn(column), title_width) + _CELL_PADDING)
        self.horizontalHeader().setSectionResizeMode(
            self.columns.index(self._stretch_column), QHeaderView.Stretch
        )
        self._resize_visible_rows()

    def get_displayed_rows(self) -> list[list[str]]:
        """Return the texts of the header and of the rows, in the displayed order."""
        model = self._proxy_model
        rows = [
            [model.index(row, column).data() for column in range(len(self.columns))]
            for row in range(model.rowCount())
        ]
        return [list(self.columns), *rows]

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resize_timer.start()

    def _on_section_resized(self, column: int) -> None:
        if column == self.columns.index(self._stretch_column):
            self._resize_timer.start()

    def _resize_visible_rows(self) -> None:
        # Resizing thousands of rows would take about a second.
        remaining_height = self.viewport().height()
        for row in range(max(self.rowAt(0), 0), self._proxy_model.rowCount()):
            self.setRowHeight(row, self.sizeHintForRow(row) + _CELL_PADDING)
            remaining_height -= self.rowHeight(row)
            if remaining_height < 0:
                break
