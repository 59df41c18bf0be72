"""A recording's ST levels, and a model's probability of ischemia, against time."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt, Signal
from AnyQt.QtGui import QColor, QMouseEvent, QPen
from AnyQt.QtWidgets import QWidget

from orangecontrib.ischemia.ecg.st_trend import StTrend

from .theme import NEUTRAL_COLOR, get_series_color
from .themed import ThemedPlot, make_translucent

_HIGHLIGHT_SYMBOLS = "ost"  # one for each of the leads that change most, which also get a colour
_MAX_INTERVALS = 30
_MAX_WINDOWS_WITH_SYMBOLS = 100
_MIN_AXIS_LIMIT_UV = 100
_PROBABILITY_LABEL = "Probability of ischemia"


class StTrendPlot(ThemedPlot):
    clicked = Signal(float)  # the time in seconds

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.show_trend(None)

    def show_trend(self, trend: StTrend | None, cursor_time: float = 0) -> None:
        self.trend = trend
        self.cursor_time = cursor_time
        self.redraw()

    def draw(self, text_color: QColor) -> None:
        self.clear()
        trend = self.trend
        unit, unit_seconds = _choose_time_unit(trend)
        self.label_axes(f"Time ({unit})", "ST level 60 ms after J (µV)")
        self.showAxis("right", trend is not None and trend.probability is not None)
        if trend is None:
            return
        times = trend.times / unit_seconds
        low = np.nanmin(trend.levels, initial=-_MIN_AXIS_LIMIT_UV)
        high = np.nanmax(trend.levels, initial=_MIN_AXIS_LIMIT_UV)

        shade = make_translucent(QColor(NEUTRAL_COLOR), 35)
        for interval in trend.intervals[:_MAX_INTERVALS]:
            bounds = (interval.start / unit_seconds, interval.end / unit_seconds)
            self.addItem(pg.LinearRegionItem(bounds, brush=shade, pen=shade, movable=False))
            label = pg.TextItem(interval.label, text_color, anchor=(0.5, 1))
            label.setPos(sum(bounds) / 2, high)
            self.addItem(label)
        self._draw_levels(trend, times)
        if trend.probability is not None:
            # The right axis relabels the left one's range as 0 to 1.
            pen = pg.mkPen(text_color, width=2, style=Qt.DashLine)
            curve = self._add_curve(times, low + (high - low) * trend.probability, pen, "o")
            self.add_legend_item(curve, _PROBABILITY_LABEL)
            self.getAxis("right").setTicks(
                [[(low + (high - low) * tick, f"{tick:g}") for tick in (0, 0.5, 1)]]
            )
            self.setLabel("right", _PROBABILITY_LABEL, color=text_color.name())

        cursor_pen = pg.mkPen(NEUTRAL_COLOR, style=Qt.DotLine)
        self.addItem(pg.InfiniteLine(self.cursor_time / unit_seconds, pen=cursor_pen))
        label_margin = 0.06 * (high - low)
        self.setRange(
            xRange=(0, trend.duration / unit_seconds), yRange=(low, high + label_margin), padding=0.02
        )

    def _draw_levels(self, trend: StTrend, times: np.ndarray) -> None:
        levels = np.nan_to_num(trend.levels)
        # By range, and by magnitude where ranges tie, as they do with one window.
        order = np.lexsort((-np.abs(levels).max(axis=0), -np.ptp(levels, axis=0)))
        other_leads = order[len(_HIGHLIGHT_SYMBOLS) :]
        faint_color = make_translucent(QColor(NEUTRAL_COLOR), 110)
        for lead in other_leads:
            self._add_curve(
                times, trend.levels[:, lead], pg.mkPen(faint_color), "o" if len(times) == 1 else None
            )
        for rank, (lead, symbol) in enumerate(zip(order, _HIGHLIGHT_SYMBOLS, strict=False)):
            pen = pg.mkPen(self.adapt_to_theme(get_series_color(rank)), width=2)
            self.add_legend_item(
                self._add_curve(times, trend.levels[:, lead], pen, symbol), trend.leads[lead]
            )
        if len(other_leads):
            self.add_legend_line("Other leads", faint_color)

    def _add_curve(
        self, times: np.ndarray, values: np.ndarray, pen: QPen, symbol: str | None
    ) -> pg.PlotDataItem:
        if symbol is None or len(times) >= _MAX_WINDOWS_WITH_SYMBOLS:
            return self.plot(times, values, pen=pen, connect="finite")
        symbol_style = {"symbol": symbol, "symbolSize": 6, "symbolPen": None, "symbolBrush": pen.color()}
        return self.plot(times, values, pen=pen, connect="finite", **symbol_style)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.trend and event.button() == Qt.LeftButton:
            position = self.getViewBox().mapSceneToView(self.mapToScene(event.pos()))
            _, unit_seconds = _choose_time_unit(self.trend)
            self.clicked.emit(position.x() * unit_seconds)


def _choose_time_unit(trend: StTrend | None) -> tuple[str, int]:
    """Return the time axis's unit, and its length in seconds."""
    last_time = trend.times[-1] if trend else 0
    if last_time > 2 * 3600:
        return "h", 3600
    if last_time > 10 * 60:
        return "min", 60
    return "s", 1
