"""A plot of scores against the subset size, with interval bands, a legend and a draggable size marker."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QPointF, Qt, pyqtSignal
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QWidget

from .theme import NEUTRAL_COLOR
from .themed import ThemedPlot, make_translucent

_CLICK_TOLERANCE_PIXELS = 12
_SHORT_AXIS_SIZE = 12  # An axis up to this size has ticks at most small integers.
_SHORT_AXIS_TICKS = (1, 2, 3, 4, 5, 6, 7, 8)
_LONG_AXIS_TICKS = tuple(step * 10**power for power in range(5) for step in (1, 2, 3, 5))
_LAST_TICK_CLEARANCE = 0.8  # A tick above this fraction of the largest size would overlap the last label.
# Opacities from 0 to 255. Overlapping bands divide the total, so that they do not hide the lines.
_MAX_BAND_ALPHA = 45
_TOTAL_BAND_ALPHA = 80
_LEGEND_BAND_ALPHA = 70


@dataclass(frozen=True)
class PlotSeries:
    name: str  # The legend entry. An empty name has none.
    sizes: Sequence[int] | np.ndarray
    values: Sequence[float] | np.ndarray
    color: QColor
    low: Sequence[float] | np.ndarray | None = None
    high: Sequence[float] | np.ndarray | None = None
    style: Qt.PenStyle = Qt.SolidLine
    symbol: str | None = None  # The name of a pyqtgraph marker.
    width: float = 2


@dataclass(frozen=True)
class LegendLabels:
    """The meaning of each line style, so that a saved image needs no caption. Empty labels are omitted."""

    solid: str = ""
    dashed: str = ""
    band: str = "95% interval"


def get_size_noun(group_count: int, feature_count: int, is_study: bool) -> str:
    """Return what a subset's size counts, in the plural."""
    if group_count < feature_count:
        return "leads"
    return "electrodes" if is_study else "features"


class CurvePlot(ThemedPlot):
    """The size axis is logarithmic, because scores change most among the smallest sizes."""

    clicked = pyqtSignal(int, int)  # The index of a series, and a size on it.
    size_dragged = pyqtSignal(int)  # Emitted while the marker moves.
    size_picked = pyqtSignal(int)  # Emitted when the marker is released.

    def __init__(self, parent: QWidget | None = None) -> None:
        self.curves: Sequence[PlotSeries] = ()
        self.legend_labels = LegendLabels()
        self._axis_labels = ("Number of electrodes", "CA")
        self._min_size = 1
        self._max_size = 1
        self._items: list[pg.GraphicsObject] = []
        super().__init__(parent)
        self.showGrid(x=True, y=True, alpha=0.1)
        self.marker = pg.InfiniteLine(label="", labelOpts={"position": 0.97, "anchors": [(0, 0.5), (1, 0.5)]})
        self.marker.setCursor(Qt.SizeHorCursor)
        self.marker.sigDragged.connect(lambda: self.size_dragged.emit(self._snap_marker()))
        self.marker.sigPositionChangeFinished.connect(lambda: self.size_picked.emit(self._snap_marker()))
        self.highlight = pg.ScatterPlotItem(size=16, brush=None, useCache=False)
        for item in (self.marker, self.highlight):
            item.setZValue(10)
            self.addItem(item, ignoreBounds=True)
        self.marker.hide()
        self.scene().sigMouseClicked.connect(self._on_click)
        self.redraw()

    def show_curves(
        self,
        curves: Sequence[PlotSeries],
        x_label: str,
        y_label: str,
        max_size: int | None = None,
        min_size: int = 1,
    ) -> None:
        """Plot ``curves``. ``max_size`` fixes the end of the size axis while the curves are incomplete."""
        self.curves = curves
        self._axis_labels = (x_label, y_label)
        self._min_size = min_size
        self._max_size = max_size or int(max((size for curve in curves for size in curve.sizes), default=1))
        self.redraw()

    def show_marker(self, size: int | None, allowed_sizes: Sequence[int] | None = None) -> None:
        """Show a vertical line at ``size``. With ``allowed_sizes``, it can be dragged across their range."""
        self.marker.setVisible(size is not None)
        if size is None or self.marker.moving:
            return
        self.marker.setMovable(allowed_sizes is not None)
        if allowed_sizes:
            self.marker.setBounds([math.log(allowed_sizes[0]), math.log(allowed_sizes[-1])])
        else:
            self.marker.setBounds([None, None])
        self._move_marker(size)

    def highlight_point(self, point: tuple[int, float] | None) -> None:
        """Draw a circle around one (size, value)."""
        self.highlight.setData(pos=[(math.log(point[0]), point[1])] if point else [])

    def draw(self, foreground: QColor) -> None:
        for item in self._items:
            self.removeItem(item)
        self._items = []
        self.marker.setPen(pg.mkPen(foreground, width=2))
        self.marker.setHoverPen(pg.mkPen(foreground, width=4))
        self.marker.label.setColor(foreground)
        self.highlight.setPen(pg.mkPen(foreground, width=2))
        y_values = [y for curve in self.curves for y in self._draw_series(curve)]
        self._draw_style_legend()
        self.label_axes(*self._axis_labels)
        self._set_size_axis()
        self.setYRange(min(y_values, default=0) - 0.01, max(y_values, default=1) + 0.01, padding=0.06)

    def _move_marker(self, size: int) -> None:
        self.marker.setValue(math.log(size))
        self.marker.label.setFormat(f" {size} chosen ")

    def _snap_marker(self) -> int:
        """Move the marker to the nearest integer size, and return that size."""
        size = round(math.exp(self.marker.value()))
        self._move_marker(size)
        return size

    def _set_size_axis(self) -> None:
        ticks = _LONG_AXIS_TICKS if self._max_size > _SHORT_AXIS_SIZE else _SHORT_AXIS_TICKS
        sizes = [*(size for size in ticks if size <= _LAST_TICK_CLEARANCE * self._max_size), self._max_size]
        self.getAxis("bottom").setTicks([[(math.log(size), str(size)) for size in sizes], []])
        self.setXRange(
            math.log(self._min_size), math.log(max(self._max_size, self._min_size + 1)), padding=0.03
        )

    def _draw_style_legend(self) -> None:
        curves = [curve for curve in self.curves if len(curve.sizes)]
        if not curves:
            return
        color = QColor(NEUTRAL_COLOR)
        labels = self.legend_labels
        for label, style in ((labels.solid, Qt.SolidLine), (labels.dashed, Qt.DashLine)):
            if label:
                self.add_legend_line(label, color, style)
        if any(curve.low is not None for curve in curves):
            brush = make_translucent(color, _LEGEND_BAND_ALPHA)
            swatch = pg.BarGraphItem(x=[0], height=1, width=1, brush=brush, pen=pg.mkPen(None))
            self.add_legend_item(swatch, labels.band)

    def _draw_series(self, series: PlotSeries) -> list[float]:
        """Draw one series, and return the y values that the view must include."""
        values = np.asarray(series.values, dtype=float)
        order = np.argsort(series.sizes)
        order = order[np.isfinite(values[order])]
        x = np.log(np.asarray(series.sizes, dtype=float)[order])
        y = values[order]
        color = self.adapt_to_theme(series.color)
        y_values = list(y)
        if series.low is not None and series.high is not None and len(x):
            bounds = np.array([series.low, series.high], dtype=float)[:, order]
            bounds = np.where(np.isfinite(bounds), bounds, y)
            self._draw_band(x, bounds, color)
            y_values.extend(bounds.flat)
        line = pg.PlotDataItem(
            x,
            y,
            pen=pg.mkPen(color, width=series.width, style=series.style),
            symbol=series.symbol or ("o" if len(x) == 1 else None),
            symbolSize=11 if series.style == Qt.NoPen else 7,
            symbolBrush=color,
            symbolPen=None,
        )
        line.opts.update(antialias=True, useCache=False)  # Cached symbols are exported to SVG incorrectly.
        line.updateItems()
        self._add_item(line)
        if series.name:
            self.add_legend_item(line, series.name)
        return y_values

    def _draw_band(self, x: np.ndarray, bounds: np.ndarray, color: QColor) -> None:
        band_count = sum(curve.low is not None for curve in self.curves)
        alpha = min(_MAX_BAND_ALPHA, _TOTAL_BAND_ALPHA // band_count)
        low, high = (pg.PlotCurveItem(x, bound, pen=None) for bound in bounds)
        band = pg.FillBetweenItem(low, high, make_translucent(color, alpha))
        band.setZValue(-1)
        self._add_item(band)

    def _add_item(self, item: pg.GraphicsObject) -> None:
        self._items.append(item)
        self.addItem(item)

    def _on_click(self, event: pg.GraphicsScene) -> None:
        def compute_distance(size: int, value: float) -> float:
            position = self.getViewBox().mapViewToScene(QPointF(math.log(size), value))
            return (position - event.scenePos()).manhattanLength()

        points = [
            (compute_distance(size, value), index, int(size))
            for index, curve in enumerate(self.curves)
            for size, value in zip(curve.sizes, curve.values, strict=True)
            if math.isfinite(value)
        ]
        if points:
            distance, index, size = min(points)
            if distance <= _CLICK_TOLERANCE_PIXELS:
                self.clicked.emit(index, size)
