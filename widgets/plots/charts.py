"""Draws a validation report's figures: line charts and forest plots."""

import math
from collections.abc import Callable, Sequence
from html import escape

import numpy as np
from AnyQt.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from AnyQt.QtGui import QColor, QPainterPath, QPalette, QPen, QPolygonF, QTransform
from AnyQt.QtWidgets import QGraphicsScene, QGraphicsSimpleTextItem, QScrollBar, QWidget
from matplotlib.ticker import MaxNLocator

from orangecontrib.ischemia.validation.charts import Chart, ChartLine, ForestPlot, LineChart

from .figure import FigureView, make_pen, replace_control_characters
from .theme import NEUTRAL_COLOR, get_series_color
from .themed import make_translucent

_PLOT_SIZE = 400  # the width and height of a line chart's plot area
_LEGEND_WIDTH = 270
_FOREST_ROW_HEIGHT = 19
_FOREST_AXIS_WIDTH = 330
_FOREST_NAME_WIDTH = 230
_MAX_TALL_ROWS = 12  # a forest plot with more rows draws them closer together, and repeats its ticks on top
# Series differ in line style and marker as well as in colour, for printing in grey.
_LINE_STYLES = (Qt.SolidLine, Qt.DashLine, Qt.DashDotLine, Qt.DashDotDotLine)
_REFERENCE_LINE_STYLES = (Qt.DashLine, Qt.DotLine)
_MARKER_POLYGONS = ((24, 0), (4, 45), (3, 90), (4, 0), (3, 270), (5, 90))  # vertex count, first angle
_MARKER_RADIUS = 4.5
_MIN_ZOOM = 0.85
_MAX_ZOOM = 1.35
_TICK_LOCATOR = MaxNLocator(6, steps=[1, 2, 5, 10])


class ChartView(FigureView):
    """Draws a `LineChart` or a `ForestPlot`. A chart that would be too small to read scrolls instead."""

    def __init__(self, parent: QWidget | None = None) -> None:
        self.chart: Chart | None = None
        super().__init__(parent)
        self.setFrameShape(FigureView.NoFrame)

    def sizeHint(self) -> QSize:
        return QSize(760, 480)

    def show_chart(self, chart: Chart | None) -> None:
        self.chart = chart
        self.redraw()

    def make_print_scene(self, chart: Chart | None) -> QGraphicsScene:
        """Draw ``chart`` in black on white, whatever the theme. The scene is valid until the next call."""
        palette = QPalette(QColor("white"))
        palette.setColor(QPalette.Base, QColor("white"))
        palette.setColor(QPalette.Text, QColor("black"))
        self._print_view = ChartView()
        self._print_view.setPalette(palette)
        self._print_view.chart = chart
        return self._print_view.make_export_scene()

    def _fit_to_view(self) -> None:
        area = self.scene().sceneRect()
        if area.isEmpty():
            return
        scroll_bar = self.verticalScrollBar()
        width_zoom = (self.width() - scroll_bar.sizeHint().width() - 2) / area.width()
        height_zoom = (self.height() - 2) / area.height()
        zoom = min(width_zoom, max(height_zoom, _MIN_ZOOM), _MAX_ZOOM)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarAlwaysOn if zoom > height_zoom else Qt.ScrollBarAlwaysOff)
        self.setTransform(QTransform.fromScale(zoom, zoom))
        scroll_bar.triggerAction(QScrollBar.SliderToMinimum)

    def draw(self) -> None:
        if (chart := self.chart) is None:
            return
        if isinstance(chart, LineChart):
            self._draw_line_chart(chart)
        else:
            self._draw_forest_plot(chart)
        area = self.scene().itemsBoundingRect()
        self._add_elided_text(chart.title, area.topLeft() - QPointF(0, 46), 15, area.width(), bold=True)
        self._add_elided_text(chart.subtitle, area.topLeft() - QPointF(0, 25), 12, area.width())
        self._add_wrapped_text(chart.note, area.bottomLeft() + QPointF(0, 8), 11, area.width())

    def _get_color(self, series_index: int | None) -> QColor:
        if series_index is None:
            return QColor(NEUTRAL_COLOR)
        is_dark_theme = self.palette().base().color().lightness() < 128
        return get_series_color(series_index).lighter(130 if is_dark_theme else 100)

    def _add_wrapped_text(self, text: str, top_left: QPointF, size: int, width: float) -> QRectF:
        """Add text on as many lines as it needs, and return its bounding rectangle."""
        area = QRectF(top_left, top_left)
        words = replace_control_characters(text).split(" ")
        while words:
            word_count = len(words)
            item = self.add_text(" ".join(words), top_left, size)
            while word_count > 1 and item.boundingRect().width() > width:
                word_count -= 1
                item.setText(" ".join(words[:word_count]))
            item.setPos(area.bottomLeft())
            area = area.united(item.sceneBoundingRect())
            words = words[word_count:]
        return area

    def _add_elided_text(
        self, text: str, position: QPointF, size: int, width: float, bold: bool = False
    ) -> QGraphicsSimpleTextItem:
        """Add one line of text. If it is too wide, an ellipsis replaces its middle."""
        text = replace_control_characters(text)
        item = self.add_text(text, position, size, bold=bold, anchor=0)
        end_length = min(len(text), 200) // 2
        while item.boundingRect().width() > width and end_length > 1:
            end_length -= 1
            item.setText(f"{text[:end_length]}…{text[-end_length:]}")
            item.setToolTip(f"<p>{escape(text)}</p>")
        return item

    def _draw_marker(self, center: QPointF, series_index: int) -> None:
        vertex_count, first_angle = _MARKER_POLYGONS[series_index % len(_MARKER_POLYGONS)]
        angles = np.radians(first_angle + 360 * np.arange(vertex_count) / vertex_count)
        # A polygon with few vertices needs a larger radius to look equally large.
        radius = _MARKER_RADIUS * (1 + 3.8 / vertex_count**2)
        vertices = [center + radius * QPointF(math.cos(angle), -math.sin(angle)) for angle in angles]
        outline = make_pen(self.palette().base().color(), 0.8)
        self.scene().addPolygon(QPolygonF(vertices), outline, self._get_color(series_index)).setZValue(2)

    def _draw_line_chart(self, chart: LineChart) -> None:
        y_min, y_max = chart.y_range

        def to_scene(x: float, y: float) -> QPointF:
            return QPointF(_PLOT_SIZE * x, _PLOT_SIZE * (y_max - y) / (y_max - y_min))

        self._draw_line_axes(chart, to_scene)
        reference_lines = [line for line in chart.lines if line.series_index is None]
        pens = {}
        for line in chart.lines:
            color = self._get_color(line.series_index)
            if line.series_index is None:
                style_index = reference_lines.index(line) % len(_REFERENCE_LINE_STYLES)
                pens[line] = make_pen(color, 1.2, _REFERENCE_LINE_STYLES[style_index])
            else:
                pens[line] = make_pen(color, 1.9, _LINE_STYLES[line.series_index % len(_LINE_STYLES)])
            self._draw_line(line, pens[line], y_min, to_scene)
        self.scene().addRect(0, 0, _PLOT_SIZE, _PLOT_SIZE, make_pen(self.text_color, 1))
        self._draw_legend(pens)

    def _draw_line_axes(self, chart: LineChart, to_scene: Callable[[float, float], QPointF]) -> None:
        scene = self.scene()
        grid_pen = make_pen(make_translucent(QColor(NEUTRAL_COLOR), 45), 0.7)
        tick_pen = make_pen(self.text_color, 1)
        for value, text in _make_ticks(0, 1):
            x = to_scene(value, 0).x()
            scene.addLine(x, 0, x, _PLOT_SIZE, grid_pen)
            scene.addLine(x, _PLOT_SIZE, x, _PLOT_SIZE + 5, tick_pen)
            self.add_text(text, QPointF(x, _PLOT_SIZE + 15), 12)
        for value, text in _make_ticks(*chart.y_range):
            y = to_scene(0, value).y()
            scene.addLine(0, y, _PLOT_SIZE, y, grid_pen)
            scene.addLine(-5, y, 0, y, tick_pen)
            self.add_text(text, QPointF(-9, y), 12, anchor=1)
        self.add_text(chart.x_label, QPointF(_PLOT_SIZE / 2, _PLOT_SIZE + 37), 13)
        y_label = self.add_text(chart.y_label, QPointF(-54, _PLOT_SIZE / 2), 13)
        y_label.setTransformOriginPoint(y_label.boundingRect().center())
        y_label.setRotation(-90)

    def _draw_line(
        self, line: ChartLine, pen: QPen, y_min: float, to_scene: Callable[[float, float], QPointF]
    ) -> None:
        scene = self.scene()
        if line.band:
            band_x, band_low, band_high = line.band
            outline = [*map(to_scene, band_x, band_high), *map(to_scene, band_x[::-1], band_low[::-1])]
            scene.addPolygon(QPolygonF(outline), QPen(Qt.NoPen), make_translucent(pen.color(), 42))
        path = QPainterPath()
        for points in _clip_polyline(line.x, line.y, y_min):
            path.addPolygon(QPolygonF([to_scene(*point) for point in points]))
        scene.addPath(path, pen).setZValue(1)
        for x, estimate in line.markers:
            if estimate.has_interval and not line.band:
                error_bar = QLineF(to_scene(x, estimate.low), to_scene(x, estimate.high))
                scene.addLine(error_bar, make_pen(pen.color(), 1))
            self._draw_marker(to_scene(x, estimate.value), line.series_index or 0)

    def _draw_legend(self, pens: dict[ChartLine, QPen]) -> None:
        left = _PLOT_SIZE + 24
        text_left = left + 44
        y = 0.0
        for line in sorted(pens, key=lambda line: line.series_index is None):
            self.scene().addLine(left, y + 8, left + 34, y + 8, pens[line])
            if line.markers:
                self._draw_marker(QPointF(left + 17, y + 8), line.series_index or 0)
            y = self._add_wrapped_text(
                line.name[:120], QPointF(text_left, y), 13, _LEGEND_WIDTH - 44
            ).bottom()
            for detail in line.legend_detail.splitlines():
                y = self._add_wrapped_text(detail, QPointF(text_left, y + 1), 11, _LEGEND_WIDTH).bottom()
            y += 11
        # An invisible item gives every legend the same width, and so every line chart the same zoom.
        self.scene().addRect(left, 0, _LEGEND_WIDTH, 1, QPen(Qt.NoPen))

    def _draw_forest_plot(self, plot: ForestPlot) -> None:
        row_centers, axis_left, bottom = self._draw_forest_names(plot)
        ticks = _choose_forest_ticks(plot)

        def to_scene_x(value: float) -> float:
            return axis_left + _FOREST_AXIS_WIDTH * (plot.scale * value - ticks[0]) / (ticks[-1] - ticks[0])

        self._draw_forest_axis(plot, ticks, bottom, to_scene_x)
        for row, y in zip(plot.rows, row_centers, strict=True):
            if row.estimate is None:
                continue
            value, low, high = row.estimate
            if row.estimate.has_interval:
                pen = make_pen(self._get_color(row.series_index), 2)
                self.scene().addLine(to_scene_x(low), y, to_scene_x(high), y, pen)
            if math.isfinite(value):
                self._draw_marker(QPointF(to_scene_x(value), y), row.series_index)

        right = axis_left + _FOREST_AXIS_WIDTH
        for column in range(max(len(row.cells) for row in plot.rows)):
            items = [
                self.add_text(row.cells[column], QPointF(right + 22, y), 12, anchor=0)
                for row, y in zip(plot.rows, row_centers, strict=True)
                if row.cells
            ]
            right = max(item.sceneBoundingRect().right() for item in items)

    def _draw_forest_names(self, plot: ForestPlot) -> tuple[list[float], float, float]:
        """Return the y of each row's center, the x at which the axis starts, and the y of the axis."""
        has_headings = any(row.estimate is None for row in plot.rows)
        row_height = _FOREST_ROW_HEIGHT * (1 if len(plot.rows) > _MAX_TALL_ROWS else 1.7)
        row_centers: list[float] = []
        axis_left = 0.0
        y = 0.0
        for row in plot.rows:
            is_heading = row.estimate is None
            y += row_height + (5 if is_heading and row_centers else 0)
            row_centers.append(y - row_height / 2)
            indent = 12 if has_headings and not is_heading else 0
            max_width = _FOREST_NAME_WIDTH * (1.3 if is_heading else 1)
            item = self._add_elided_text(
                row.name, QPointF(indent, row_centers[-1]), 12, max_width, is_heading
            )
            axis_left = max(axis_left, item.sceneBoundingRect().right() + 20)
        return row_centers, axis_left, y + 5

    def _draw_forest_axis(
        self, plot: ForestPlot, ticks: Sequence[float], bottom: float, to_scene_x: Callable[[float], float]
    ) -> None:
        scene = self.scene()
        grid_pen = make_pen(make_translucent(QColor(NEUTRAL_COLOR), 60), 0.7)
        axis_pen = make_pen(self.text_color, 1)
        has_top_ticks = len(plot.rows) > _MAX_TALL_ROWS and not plot.reference_lines
        for value, text in _label_ticks(ticks):
            x = to_scene_x(value / plot.scale)
            scene.addLine(x, 0, x, bottom, grid_pen)
            scene.addLine(x, bottom, x, bottom + 5, axis_pen)
            self.add_text(text, QPointF(x, bottom + 15), 12)
            if has_top_ticks:
                self.add_text(text, QPointF(x, -9), 12)
        left = to_scene_x(ticks[0] / plot.scale)
        scene.addLine(left, bottom, left + _FOREST_AXIS_WIDTH, bottom, axis_pen)
        label = self._add_elided_text(plot.axis_label, QPointF(0, bottom + 36), 13, 1.4 * _FOREST_AXIS_WIDTH)
        label.setX(left + (_FOREST_AXIS_WIDTH - label.boundingRect().width()) / 2)

        for index, (name, value) in enumerate(plot.reference_lines.items()):
            x = to_scene_x(value)
            scene.addLine(x, -4, x, bottom, make_pen(self.text_color, 1.1, _LINE_STYLES[index]))
            # With two lines, each label extends away from the other line.
            other_values = [other for other in plot.reference_lines.values() if other != value]
            anchor = float(value < other_values[0]) if other_values else 0.5
            self.add_text(name, QPointF(x, -13), 11, anchor=anchor)


def _choose_forest_ticks(plot: ForestPlot) -> Sequence[float]:
    """Return scaled tick values that enclose every estimate and reference line."""
    values = [value for row in plot.rows for value in row.estimate or () if math.isfinite(value)]
    values += plot.reference_lines.values()
    low = plot.scale * min(values, default=0)
    high = plot.scale * max(values, default=1)
    min_range = 0.01 * plot.scale
    return _TICK_LOCATOR.tick_values(low if high - low > min_range else low - min_range, high)


def _label_ticks(values: Sequence[float]) -> list[tuple[float, str]]:
    decimals = max(0, math.ceil(-math.log10(values[1] - values[0]) - 1e-6))
    return [(value, f"{value:z.{decimals}f}".replace("-", "−")) for value in values]


def _make_ticks(low: float, high: float) -> list[tuple[float, str]]:
    ticks = _label_ticks(_TICK_LOCATOR.tick_values(low, high))
    return [(value, text) for value, text in ticks if low - 1e-9 <= value <= high + 1e-9]


def _clip_polyline(x: np.ndarray, y: np.ndarray, y_min: float) -> list[list[tuple[float, float]]]:
    """Return the parts of a polyline that lie above ``y_min``. Qt's SVG writer ignores clipping paths."""
    parts: list[list[tuple[float, float]]] = [[]]
    for i in range(len(x)):
        is_visible = y[i] >= y_min
        if i and is_visible != (y[i - 1] >= y_min):
            crossing_x = x[i - 1] + (x[i] - x[i - 1]) * (y_min - y[i - 1]) / (y[i] - y[i - 1])
            if is_visible:
                parts.append([])
            parts[-1].append((crossing_x, y_min))
        if is_visible:
            parts[-1].append((x[i], y[i]))
    return parts
