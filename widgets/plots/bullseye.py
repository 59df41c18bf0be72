"""The AHA bullseye, seen from the apex, with a colour bar and a table of scores beside it."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QPointF, QRectF, Qt, Signal
from AnyQt.QtGui import QBrush, QColor, QLinearGradient, QMouseEvent, QPainterPath
from AnyQt.QtWidgets import QWidget

from orangecontrib.ischemia.anatomy.regions import Region
from orangecontrib.ischemia.anatomy.segments import ARTERIES, RINGS, SEGMENTS, Segment, get_segment
from orangecontrib.ischemia.anatomy.zone_regions import split_into_layers
from orangecontrib.ischemia.zones.scores import StageScore

from .bullseye_geometry import (
    RING_RADII,
    convert_polar_to_point,
    get_segment_center,
    make_arc_points,
    make_polyline,
    make_region_shape,
)
from .figure import FigureView, get_contrasting_color, make_pen
from .theme import NEUTRAL_COLOR, get_series_color

_PANEL_SIZE = 670  # the width and height of one bullseye with its labels
_SIDEBAR_WIDTH = 320
_BOXES_PER_ROW = 3
_BOX_X_STEP = 109
_BOX_Y_STEP = 58
WALL_ANGLES = {"Anterior": 90, "Septal": 180, "Inferior": 270, "Lateral": 0}
_ARTERY_ANGLES = {"LAD": 120, "RCA": 240, "LCX": 0}  # the middle of each territory's two basal segments
_ARTERY_SERIES_INDICES = {"LAD": 5, "RCA": 2, "LCX": 3}  # the theme's colours that are not blue
_SCALE_COLORS = ("#f4f9fd", "#c3dbee", "#6aabd4", "#2470b0", "#0a2f66")
_COLOR_MAP = pg.ColorMap(None, list(_SCALE_COLORS))
_OUTLINE_COLOR = "#E69F00"


def get_scale_color(fraction: float) -> QColor:
    """Return the colour at ``fraction`` of the bullseye's scale."""
    return _COLOR_MAP.mapToQColor(fraction)


@dataclass(frozen=True)
class BullseyeCell:
    """One class. A cell without a region is drawn as a box beside the bullseye."""

    name: str
    region: Region | None
    value: float
    text: str
    tooltip: str = ""


@dataclass(frozen=True)
class BullseyeFigure:
    title: str
    scale_name: str
    scale_max: float  # the colour scale starts at zero
    is_percentage: bool
    cells: Sequence[BullseyeCell]
    scores: Sequence[StageScore] = ()
    outlined_cells: Sequence[int] = ()
    show_names: bool = True
    show_arteries: bool = True


class Bullseye(FigureView):
    """Draws a `BullseyeFigure`.

    ``clicked`` carries the index of a cell, or -1 for the background, and whether the click extends the
    selection.
    """

    clicked = Signal(int, bool)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.figure: BullseyeFigure | None = None
        self.cell_shapes: dict[int, QPainterPath] = {}

    def show_figure(self, figure: BullseyeFigure | None) -> None:
        self.figure = figure
        self.redraw()

    def draw(self) -> None:
        self.cell_shapes = {}
        if (figure := self.figure) is None:
            return
        layers = split_into_layers([cell.region for cell in figure.cells])
        column_count = math.ceil(math.sqrt(len(layers))) or 1
        for layer_index, cell_indices in enumerate(layers):
            row, column = divmod(layer_index, column_count)
            self._draw_bullseye(figure, cell_indices, QPointF(column * _PANEL_SIZE, row * (_PANEL_SIZE + 30)))
        left = -_PANEL_SIZE / 2 + 20
        self.add_text(figure.title, QPointF(left, -_PANEL_SIZE / 2 - 22), 19, bold=True, anchor=0)

        sidebar_left = (column_count - 0.5) * _PANEL_SIZE + 10 if layers else left
        position = self._draw_color_bar(figure, QPointF(sidebar_left, -_PANEL_SIZE / 2 + 25))
        position = self._draw_boxes(figure, position)
        self._draw_scores(figure.scores, position)
        for index in figure.outlined_cells:
            self.scene().addPath(self.cell_shapes[index], make_pen(self.text_color, 7))
            self.scene().addPath(self.cell_shapes[index], make_pen(_OUTLINE_COLOR, 4))

    def _draw_bullseye(self, figure: BullseyeFigure, cell_indices: list[int], origin: QPointF) -> None:
        regions = {index: region for index in cell_indices if (region := figure.cells[index].region)}
        covered_segments = {segment for region in regions.values() for segment in region.segments}
        for segment in SEGMENTS:
            if segment not in covered_segments:
                self._draw_outline([segment], origin, NEUTRAL_COLOR, 0.8)
                self.add_text(
                    str(segment.number), origin + get_segment_center(segment), 12, QColor(NEUTRAL_COLOR)
                )
        for index, region in regions.items():
            self._draw_region(figure, index, region, origin)
        conditions = {region.condition for region in regions.values()}
        if len(conditions) == 1:
            corner = origin + QPointF(-_PANEL_SIZE / 2 + 20, -_PANEL_SIZE / 2 + 15)
            self.add_text(conditions.pop(), corner, 18, bold=True, anchor=0)
        if figure.show_arteries:
            self._draw_arteries(origin)
        label_radius = RING_RADII[0] + (48 if figure.show_arteries else 18)
        for wall, angle in WALL_ANGLES.items():
            self._add_tangent_text(wall, origin, angle, label_radius, 16)

    def _draw_outline(self, segments: Sequence[Segment], origin: QPointF, color: str, width: float) -> None:
        self.scene().addPath(make_region_shape(segments).translated(origin), make_pen(color, width))

    def _draw_region(self, figure: BullseyeFigure, index: int, region: Region, origin: QPointF) -> None:
        text_color = self._draw_cell(figure, index, make_region_shape(region.segments).translated(origin))
        if len(region.segments) == 1:
            labelled_segment = region.segments[0]
            sector = labelled_segment.name.partition(" ")[2]
            lines = [str(labelled_segment.number)]
            if figure.show_names:
                lines = [f"{labelled_segment.number} {RINGS[labelled_segment.ring]}", sector]
        else:
            # A segment of the mid ring, if there is one, has the most central position for the label.
            labelled_segment = min(region.segments, key=lambda segment: RINGS[segment.ring] != "mid")
            name_lines = [line for name in region.name.split(" and ") for line in textwrap.wrap(name, 13)]
            lines = [*name_lines, region.condition] if figure.show_names else []
            for segment in region.segments:
                self._draw_outline([segment], origin, NEUTRAL_COLOR, 0.4)
                if segment != labelled_segment:
                    self.add_text(str(segment.number), origin + get_segment_center(segment), 12, text_color)
        center = origin + get_segment_center(labelled_segment)
        self._add_cell_label(list(filter(None, lines)), figure.cells[index].text, center, text_color)

    def _draw_arteries(self, origin: QPointF) -> None:
        # A white edge keeps the black line visible on dark cells and in a dark theme.
        for color, width in (("white", 4.4), ("black", 2.6)):
            for numbers in ARTERIES.values():
                self._draw_outline([get_segment(number) for number in numbers], origin, color, width)
        for artery, angle in _ARTERY_ANGLES.items():
            arc = make_polyline(make_arc_points(RING_RADII[0] + 9, angle - 59, angle + 59))
            pen = make_pen(get_series_color(_ARTERY_SERIES_INDICES[artery]), 7)
            self.scene().addPath(arc.translated(origin), pen)
            self._add_tangent_text(artery, origin, angle, RING_RADII[0] + 26, 15, bold=True)

    def _draw_color_bar(self, figure: BullseyeFigure, top_left: QPointF) -> QPointF:
        """Return the position below the bar."""
        self.add_text(figure.scale_name, top_left, 15, bold=True, anchor=0)
        bar = QRectF(top_left.x(), top_left.y() + 16, _SIDEBAR_WIDTH, 16)
        stops = np.linspace(0, 1, len(_SCALE_COLORS))
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        gradient.setStops([(stop, get_scale_color(stop)) for stop in stops])
        self.scene().addRect(bar, make_pen(NEUTRAL_COLOR, 0.8), QBrush(gradient))
        ticks = stops * figure.scale_max
        for tick in ticks if figure.is_percentage else np.unique(ticks.round()):
            x = bar.left() + bar.width() * tick / figure.scale_max
            self.scene().addLine(x, bar.bottom(), x, bar.bottom() + 4, make_pen(NEUTRAL_COLOR, 1))
            text = f"{tick:.0%}" if figure.is_percentage else f"{tick:.0f}"
            self.add_text(text, QPointF(x, bar.bottom() + 14), 13)
        return top_left + QPointF(0, 76)

    def _draw_boxes(self, figure: BullseyeFigure, top_left: QPointF) -> QPointF:
        """Draw the cells that have no region, and return the position below them."""
        cell_indices = [index for index, cell in enumerate(figure.cells) if cell.region is None]
        for box_index, cell_index in enumerate(cell_indices):
            row, column = divmod(box_index, _BOXES_PER_ROW)
            box = QRectF(top_left.x() + column * _BOX_X_STEP, top_left.y() + row * _BOX_Y_STEP, 102, 52)
            shape = QPainterPath()
            shape.addRoundedRect(box, 6, 6)
            cell = figure.cells[cell_index]
            lines = textwrap.wrap(cell.name, 15, max_lines=2, placeholder="…")
            self._add_cell_label(lines, cell.text, box.center(), self._draw_cell(figure, cell_index, shape))
        row_count = math.ceil(len(cell_indices) / _BOXES_PER_ROW)
        return top_left + QPointF(0, row_count * _BOX_Y_STEP + 10)

    def _draw_scores(self, scores: Sequence[StageScore], top_left: QPointF) -> None:
        left = top_left.x()
        right = left + _SIDEBAR_WIDTH
        y = top_left.y()
        current_stage = ""
        for score in scores:
            if score.stage != current_stage:
                current_stage = score.stage
                self.add_text(current_stage, QPointF(left, y + 14), 15, bold=True, anchor=0)
                self.scene().addLine(left, y + 26, right, y + 26, make_pen(NEUTRAL_COLOR, 0.8))
                y += 42
            low, high = score.interval
            interval = f"95% CI {100 * low:.1f}–{100 * high:.1f}"
            if not score.estimate.has_interval:
                interval = "too few patients for a CI"
            self.add_text(score.name, QPointF(left, y), 15, anchor=0)
            self.add_text(f"{score.value:.1%}", QPointF(right, y), 15, bold=True, anchor=1)
            self.add_text(f"{score.hits} of {score.cases}", QPointF(left, y + 17), 12, anchor=0).setOpacity(
                0.75
            )
            self.add_text(interval, QPointF(right, y + 17), 12, anchor=1).setOpacity(0.75)
            y += 41

    def _draw_cell(self, figure: BullseyeFigure, index: int, shape: QPainterPath) -> QColor:
        """Fill a cell's shape, and return a text colour that is legible on it."""
        cell = figure.cells[index]
        color = self.palette().base().color()
        if not np.isnan(cell.value):
            color = get_scale_color(cell.value / figure.scale_max)
        item = self.scene().addPath(shape, make_pen(NEUTRAL_COLOR, 1.2), color)
        item.setToolTip(f"<b>{escape(cell.name)}</b><br/>{escape(cell.tooltip)}")
        self.cell_shapes[index] = shape
        return get_contrasting_color(color)

    def _add_cell_label(self, name_lines: list[str], value_text: str, center: QPointF, color: QColor) -> None:
        top = center - QPointF(0, 6.5 * len(name_lines) + 1)
        for line_index, line in enumerate(name_lines):
            self.add_text(line, top + QPointF(0, 12 * line_index - 2), 11, color)
        self.add_text(value_text, top + QPointF(0, 12 * len(name_lines) + 3), 17, color, bold=True)

    def _add_tangent_text(
        self, text: str, origin: QPointF, angle: float, radius: float, size: int, bold: bool = False
    ) -> None:
        """Add text along a circle's tangent, never upside down."""
        item = self.add_text(text, origin + convert_polar_to_point(angle, radius), size, bold=bold)
        item.setTransformOriginPoint(item.boundingRect().center())
        item.setRotation(90 - angle if angle % 360 <= 180 else 270 - angle)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.LeftButton:
            position = self.mapToScene(event.pos())
            index = next((index for index, shape in self.cell_shapes.items() if shape.contains(position)), -1)
            self.clicked.emit(index, bool(event.modifiers() & (Qt.ControlModifier | Qt.ShiftModifier)))
