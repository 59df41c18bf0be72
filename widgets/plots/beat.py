"""A record's median beat in each lead, on ECG paper, with the points at which it is measured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from AnyQt.QtCore import QPointF, QRectF, Qt
from AnyQt.QtGui import QColor, QPainterPath, QPolygonF
from AnyQt.QtWidgets import QWidget

from orangecontrib.ischemia.ecg.processing.features import locate_measurements
from orangecontrib.ischemia.ecg.processing.pipeline import EcgAnalysis
from orangecontrib.ischemia.ecg.processing.rhythm import Rhythm
from orangecontrib.ischemia.ecg.processing.sampling import to_samples
from orangecontrib.ischemia.interpretation.explanation import BeatPart

from .figure import FigureView, make_pen
from .theme import NEUTRAL_COLOR, get_series_color
from .themed import make_translucent

_PANEL_WIDTH = 180
_PANEL_HEIGHT = 150
_PANEL_GAP = 10
_PANEL_FILL = 0.84  # the fraction of a panel's height that the largest lead takes
_MIN_AMPLITUDE_RANGE_UV = 500
_MAX_LEADS = 80
_GRID_MS = 200
_GRID_UV = 500
_MARGIN_BEFORE_QRS_MS = 100
_MARGIN_AFTER_T_MS = 60
_MARK_COLOR_INDEX = 1
_MESSAGE_AREA = QRectF(-380, -250, 760, 500)


@dataclass(frozen=True)
class _Marker:
    """A regular polygon. Markers differ in shape, so that colour is not their only distinction."""

    legend: str
    corner_count: int
    radius: float
    color_index: int


# In the order of the result of `locate_measurements`.
_MARKERS = (
    _Marker("Q, R, S", corner_count=16, radius=3, color_index=4),
    _Marker("ST: J, +60, +80 ms", corner_count=4, radius=4, color_index=5),
    _Marker("T peak", corner_count=3, radius=4.8, color_index=2),
)


@dataclass(frozen=True)
class _Panel:
    """The area of one lead, and the mapping from samples and microvolts into it."""

    area: QRectF
    samples: range
    baseline_y: float
    pixels_per_microvolt: float

    def map_sample(self, index: int) -> float:
        return self.area.left() + (index - self.samples.start) * self.area.width() / (len(self.samples) - 1)

    def map_point(self, index: int, microvolts: float) -> QPointF:
        return QPointF(self.map_sample(index), self.baseline_y - self.pixels_per_microvolt * microvolts)


class BeatPlot(FigureView):
    def __init__(self, parent: QWidget | None = None) -> None:
        self.analysis: EcgAnalysis | None = None
        self.title = ""
        self.marked_parts: Sequence[BeatPart] = ()
        super().__init__(parent)

    def show_beat(
        self, analysis: EcgAnalysis | None, title: str = "", marked_parts: Sequence[BeatPart] = ()
    ) -> None:
        """Without an analysis, ``title`` is shown as a message. ``marked_parts`` are numbered from 1."""
        self.marked_parts = marked_parts
        self.analysis = analysis
        self.title = title
        self.redraw()

    def draw(self) -> None:
        if self.analysis is None:
            self._reserve_area(_MESSAGE_AREA)
            for line_index, line in enumerate(self.title.splitlines()):
                self.add_text(line, QPointF(0, 26 * line_index - 20), 17)
            return
        analysis = self.analysis
        lead_count = min(len(analysis.leads), _MAX_LEADS)
        row_count = round((0.75 * lead_count) ** 0.5)
        column_count = -(-lead_count // row_count)
        text_scale = max(column_count / 4, 1)  # many leads shrink the drawing, but not its text
        samples = range(
            max(analysis.fiducials.qrs_onset - to_samples(_MARGIN_BEFORE_QRS_MS), 0),
            min(analysis.fiducials.t_end + to_samples(_MARGIN_AFTER_T_MS), analysis.median_beat.shape[1]),
        )
        signals = np.nan_to_num(analysis.median_beat[:lead_count, samples])
        scale = _PANEL_FILL * _PANEL_HEIGHT / max(np.ptp(signals, axis=1).max(), _MIN_AMPLITUDE_RANGE_UV)
        for lead_index, signal in enumerate(signals):
            column, row = divmod(lead_index, row_count)
            left = column * (_PANEL_WIDTH + _PANEL_GAP)
            top = row * (_PANEL_HEIGHT + _PANEL_GAP)
            area = QRectF(left, top, _PANEL_WIDTH, _PANEL_HEIGHT)
            panel = _Panel(
                area, samples, area.center().y() + scale * (signal.max() + signal.min()) / 2, scale
            )
            self._draw_paper(analysis, panel)
            self._draw_marked_parts(analysis.leads[lead_index], panel)
            self._draw_lead(analysis, lead_index, panel, text_scale)

        summary = _describe_rhythm(analysis.rhythm)
        if lead_count < len(analysis.leads):
            summary += f" The first {lead_count} of {len(analysis.leads)} leads are shown."
        if self.title:
            self.add_text(
                self.title, QPointF(0, -40 * text_scale), round(16 * text_scale), bold=True, anchor=0
            )
        self.add_text(summary, QPointF(0, -18 * text_scale), round(13 * text_scale), anchor=0)
        self._draw_legend(row_count * (_PANEL_HEIGHT + _PANEL_GAP), text_scale)
        self._reserve_area(QRectF(0, 0, max(column_count, 3) * (_PANEL_WIDTH + _PANEL_GAP), 1))

    def _draw_paper(self, analysis: EcgAnalysis, panel: _Panel) -> None:
        """Draw the grid, the QRS interval, the baseline and the end of the T wave."""
        scene = self.scene()
        area = panel.area
        fiducials = analysis.fiducials
        faint_color = make_translucent(QColor(NEUTRAL_COLOR), 45)
        grid = QPainterPath()
        grid.addRect(area)
        for index in range(fiducials.qrs_onset, panel.samples.stop, to_samples(_GRID_MS)):
            grid.moveTo(panel.map_sample(index), area.top())
            grid.lineTo(panel.map_sample(index), area.bottom())
        spacing = max(_GRID_UV * panel.pixels_per_microvolt, 2)
        for y in np.arange(area.top() + (panel.baseline_y - area.top()) % spacing, area.bottom(), spacing):
            grid.moveTo(area.left(), y)
            grid.lineTo(area.right(), y)
        scene.addPath(grid, make_pen(faint_color, 1))

        onset_x = panel.map_sample(fiducials.qrs_onset)
        qrs_width = panel.map_sample(fiducials.qrs_end) - onset_x
        scene.addRect(onset_x, area.top(), qrs_width, area.height(), make_pen(faint_color, 0), faint_color)
        scene.addLine(
            area.left(), panel.baseline_y, area.right(), panel.baseline_y, make_pen(NEUTRAL_COLOR, 0.7)
        )
        t_end_x = panel.map_sample(fiducials.t_end)
        scene.addLine(t_end_x, area.top(), t_end_x, area.bottom(), make_pen(NEUTRAL_COLOR, 1, Qt.DashLine))

    def _draw_marked_parts(self, lead: str, panel: _Panel) -> None:
        color = get_series_color(_MARK_COLOR_INDEX)
        for rank, part in enumerate(self.marked_parts, 1):
            if part.lead == lead:
                band = QRectF(panel.area)
                band.setLeft(panel.map_sample(part.start))
                band.setRight(panel.map_sample(part.stop))
                self.scene().addRect(band, make_pen(color, 1), make_translucent(color, 95))
                badge = QRectF(0, 0, 18, 18)
                badge.moveCenter(QPointF(band.center().x(), band.bottom() - 4))
                self.scene().addEllipse(badge, make_pen(self.text_color, 0.8), color).setZValue(1)
                self.add_text(str(rank), badge.center(), 14, QColor("black"), bold=True).setZValue(1)

    def _draw_lead(self, analysis: EcgAnalysis, lead_index: int, panel: _Panel, text_scale: float) -> None:
        font_size = round(14 * text_scale**0.6)
        name = analysis.leads[lead_index][: 260 // font_size]
        self.add_text(
            name, panel.area.topRight() + QPointF(-4, 0.8 * font_size), font_size, bold=True, anchor=1
        )
        signal = analysis.median_beat[lead_index]
        if np.isnan(signal[0]):
            self.add_text("no signal", panel.area.center() - QPointF(0, font_size), font_size)
            return
        trace = QPainterPath()
        trace.addPolygon(QPolygonF([panel.map_point(index, signal[index]) for index in panel.samples]))
        self.scene().addPath(trace, make_pen(self.text_color, 1.4))
        for marker, indices in zip(_MARKERS, locate_measurements(signal, analysis.fiducials), strict=True):
            for index in indices:
                self._draw_marker(marker, panel.map_point(index, signal[index]))

    def _draw_legend(self, top: float, text_scale: float) -> None:
        font_size = round(13 * text_scale)
        position = QPointF(6, top + 8 * text_scale)
        for marker in _MARKERS:
            self._draw_marker(marker, position, text_scale)
            label = self.add_text(marker.legend, position + QPointF(10 * text_scale, 0), font_size, anchor=0)
            position += QPointF(label.boundingRect().width() + 36 * text_scale, 0)
        key = f"Shaded: QRS. Dashed: end of T. A square is {_GRID_MS} ms by {_GRID_UV / 1000:g} mV."
        self.add_text(key, QPointF(0, top + 28 * text_scale), font_size, anchor=0)

    def _draw_marker(self, marker: _Marker, center: QPointF, scale: float = 1) -> None:
        angles = 2 * np.pi * np.arange(marker.corner_count) / marker.corner_count
        radius = marker.radius * scale
        outline = QPolygonF([center + radius * QPointF(np.sin(angle), -np.cos(angle)) for angle in angles])
        self.scene().addPolygon(outline, make_pen(self.text_color, 0.5), get_series_color(marker.color_index))

    def _reserve_area(self, area: QRectF) -> None:
        """Include ``area`` in the scene, so that a small drawing is not enlarged to fill the view."""
        self.scene().addRect(area, make_pen(QColor(Qt.transparent), 0))


def _describe_rhythm(rhythm: Rhythm) -> str:
    parts = ["One beat" if rhythm.beat_count == 1 else f"Median of {rhythm.beat_count} beats"]
    if not np.isnan(rhythm.heart_rate):
        parts.append(f"{rhythm.heart_rate:.0f} a minute")
    if rhythm.is_irregular:
        parts.append("irregular")
    if rhythm.ectopic_fraction:
        parts.append(f"{rhythm.ectopic_fraction:.0%} ectopic")
    if rhythm.is_paced:
        parts.append("paced")
    parts.append(f"{'wide ' if rhythm.has_wide_qrs else ''}QRS {rhythm.qrs_duration:.0f} ms")
    return f"{', '.join(parts)}."
