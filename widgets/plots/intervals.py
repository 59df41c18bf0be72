"""Proportions with their intervals, one in each row, with columns of text beside them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from AnyQt.QtCore import QPointF, QRectF, Qt, Signal
from AnyQt.QtGui import QColor, QMouseEvent, QPen
from AnyQt.QtWidgets import QWidget

from .figure import FigureView, make_pen
from .theme import NEUTRAL_COLOR, get_series_color

_NAME_WIDTH = 270
_AXIS_WIDTH = 280
_COLUMN_WIDTH = 195
_COLUMN_GAP = 10
_MARGIN = 8  # by which a row's highlight extends past its text
_MARKER_RADIUS = 6
_MAX_TALL_ROWS = 10  # a chart with more rows draws them closer together
_HIGHLIGHT_COLOR = QColor(128, 128, 128, 45)


@dataclass(frozen=True)
class IntervalRow:
    name: str
    estimate: tuple[float, float, float]  # the proportion and its bounds
    series_index: int
    cells: Sequence[str]
    is_reference: bool = False  # a dashed line extends its value through the other rows of its section
    section: int = 0  # equal for consecutive rows that belong together


@dataclass(frozen=True)
class IntervalChart:
    title: str
    subtitle: str
    axis_label: str
    headers: Sequence[str]
    rows: Sequence[IntervalRow]
    selected_name: str

    @property
    def row_height(self) -> int:
        return 42 if len(self.rows) <= _MAX_TALL_ROWS else 29

    @property
    def column_right_edges(self) -> list[int]:
        return [_NAME_WIDTH + _AXIS_WIDTH + _COLUMN_WIDTH * (index + 1) for index in range(len(self.headers))]


class IntervalPlot(FigureView):
    """Draws an `IntervalChart`. ``clicked`` carries the name of a row."""

    clicked = Signal(str)

    def __init__(self, parent: QWidget | None = None) -> None:
        self.chart: IntervalChart | None = None
        super().__init__(parent)

    def show_chart(self, chart: IntervalChart | None) -> None:
        self.chart = chart
        self.redraw()

    def draw(self) -> None:
        if (chart := self.chart) is None:
            return
        width = chart.column_right_edges[-1]
        bottom = chart.row_height * len(chart.rows)
        extra_height = self.add_paragraph(chart.subtitle, QPointF(0, -62), 14, width, upward=True)
        self.add_paragraph(chart.title, QPointF(0, -88 - extra_height), 19, width, bold=True, upward=True)
        for x, header in zip(chart.column_right_edges, chart.headers, strict=True):
            self._add_column_text(header, QPointF(x, -14), 14, _COLUMN_WIDTH, bold=True)
        x_scale = self._draw_axis(chart, bottom)
        if reference_names := [row.name for row in chart.rows if row.is_reference]:
            self.add_paragraph(f"Dashed: {'; '.join(reference_names)}", QPointF(0, bottom + 62), 14, width)
        for index in range(len(chart.rows)):
            self._draw_row(chart, index, x_scale)

    def _draw_axis(self, chart: IntervalChart, bottom: float) -> float:
        """Return the width in the scene of a proportion of 1."""
        max_value = np.nanmax([row.estimate for row in chart.rows])
        tick_step = 0.2 if max_value > 0.5 else 0.1 if max_value > 0.2 else 0.05
        ticks = tick_step * np.arange(max(1, np.ceil(max_value / tick_step)) + 1)
        x_scale = _AXIS_WIDTH / ticks[-1]
        for tick in ticks:
            x = _NAME_WIDTH + x_scale * tick
            self.scene().addLine(x, 0, x, bottom, make_pen(NEUTRAL_COLOR, 0.4))
            self.add_text(f"{tick:.0%}", QPointF(x, bottom + 12), 13)
        self.add_text(chart.axis_label, QPointF(_NAME_WIDTH + _AXIS_WIDTH / 2, bottom + 36), 14)
        return x_scale

    def _draw_row(self, chart: IntervalChart, index: int, x_scale: float) -> None:
        scene = self.scene()
        row = chart.rows[index]
        right = chart.column_right_edges[-1] + _MARGIN
        y = chart.row_height * (index + 0.5)
        x, x_low, x_high = (_NAME_WIDTH + x_scale * value for value in row.estimate)
        is_selected = row.name == chart.selected_name
        if is_selected:
            highlight = QRectF(-_MARGIN, chart.row_height * index, right + _MARGIN, chart.row_height)
            scene.addRect(highlight, QPen(Qt.NoPen), _HIGHLIGHT_COLOR)

        section_indices = [i for i, other in enumerate(chart.rows) if other.section == row.section]
        section_top = chart.row_height * section_indices[0]
        section_bottom = chart.row_height * (section_indices[-1] + 1)
        if index > 0 and index == section_indices[0]:
            scene.addLine(-_MARGIN, section_top, right, section_top, make_pen(NEUTRAL_COLOR, 0.8))
        if row.is_reference:
            scene.addLine(x, section_top, x, section_bottom, make_pen(self.text_color, 1.2, Qt.DashLine))

        color = get_series_color(row.series_index)
        if np.isfinite(x_low):
            scene.addLine(x_low, y, x_high, y, make_pen(color, 3))
        marker = QRectF(x - _MARKER_RADIUS, y - _MARKER_RADIUS, 2 * _MARKER_RADIUS, 2 * _MARKER_RADIUS)
        scene.addEllipse(marker, QPen(Qt.NoPen), color)

        self._add_column_text(row.name, QPointF(0, y), 15, _NAME_WIDTH, bold=is_selected, anchor=0)
        for cell_right, cell in zip(chart.column_right_edges, row.cells, strict=True):
            self._add_column_text(cell, QPointF(cell_right, y), 14, _COLUMN_WIDTH)

    def _add_column_text(
        self, text: str, position: QPointF, size: int, column_width: int, bold: bool = False, anchor: int = 1
    ) -> None:
        """Add ``text``, scaled down about its anchor if it is too wide for ``column_width``."""
        item = self.add_text(text, position, size, bold=bold, anchor=anchor)
        bounds = item.boundingRect()
        item.setTransformOriginPoint(anchor * bounds.width(), bounds.center().y())
        item.setScale(min(1, (column_width - _COLUMN_GAP) / max(bounds.width(), 1)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.chart is None:
            return
        index = int(self.mapToScene(event.pos()).y() // self.chart.row_height)
        if event.button() == Qt.LeftButton and 0 <= index < len(self.chart.rows):
            self.clicked.emit(self.chart.rows[index].name)
