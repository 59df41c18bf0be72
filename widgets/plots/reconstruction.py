"""One ECG's reconstructed beats, drawn over its true ones in the twelve standard leads."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from AnyQt.QtCore import QPointF, QRectF
from AnyQt.QtGui import QColor, QPainterPath, QPen, QPolygonF
from AnyQt.QtWidgets import QWidget

from orangecontrib.ischemia.anatomy.leads import STANDARD_LEADS
from orangecontrib.ischemia.ecg.processing.sampling import to_samples

from .figure import FigureView, make_pen
from .theme import NEUTRAL_COLOR, get_series_color
from .themed import make_translucent

if TYPE_CHECKING:
    from orangecontrib.ischemia.experiments.electrodes.reconstruction import LeadReconstruction

_ROW_COUNT = 3
_PANEL_WIDTH = 190
_PANEL_HEIGHT = 150
_COLUMN_SPACING = 200
_ROW_SPACING = 178  # includes the caption under a panel
_PANEL_FILL = 0.9  # the fraction of a panel's height that the largest lead takes
_MIN_AMPLITUDE_RANGE_UV = 500
_GRID_MS = 200
_GRID_UV = 500
_MARGIN_MS = 60  # before the QRS onset and after the T wave
_RECONSTRUCTED_COLOR_INDEX = 5


class ReconstructionPlot(FigureView):
    def __init__(self, parent: QWidget | None = None) -> None:
        self._result: LeadReconstruction | None = None
        self._index = 0
        self._title = ""
        super().__init__(parent)

    def show_row(self, result: LeadReconstruction | None, index: int = 0, title: str = "") -> None:
        """Show the beats of ``result.rows[index]``."""
        self._result = result
        self._index = index
        self._title = title
        self.redraw()

    def draw(self) -> None:
        if (result := self._result) is None:
            return
        fiducials = result.get_fiducials(self._index)
        margin = to_samples(_MARGIN_MS)
        samples = slice(max(fiducials.qrs_onset - margin, 0), fiducials.t_end + margin)
        signal_pairs = np.stack(result.compute_beats(self._index), axis=1)[..., samples]
        amplitude_range = max(np.ptp(signal_pairs, axis=(1, 2)).max(), _MIN_AMPLITUDE_RANGE_UV)
        pens = {
            "True": make_pen(self.text_color, 2),
            "Reconstructed": make_pen(get_series_color(_RECONSTRUCTED_COLOR_INDEX), 1.3),
        }
        for lead_index, lead in enumerate(STANDARD_LEADS):
            column, row = divmod(lead_index, _ROW_COUNT)
            area = QRectF(column * _COLUMN_SPACING, row * _ROW_SPACING, _PANEL_WIDTH, _PANEL_HEIGHT)
            scale = _PANEL_FILL * _PANEL_HEIGHT / amplitude_range
            self._draw_panel(area, signal_pairs[lead_index], scale, list(pens.values()))
            self.add_text(lead, area.topRight() + QPointF(-4, 12), 14, bold=True, anchor=1)
            rms_error = result.rms_errors[self._index, lead_index]
            st_error = result.st_errors[self._index, lead_index]
            caption = f"RMS {rms_error:.0f} µV, ST {st_error:+z.0f} µV"
            if lead in result.recorded_leads:
                caption = "Recorded directly"
            self.add_text(caption, area.bottomLeft() + QPointF(0, 11), 13, anchor=0)
        self.add_paragraph(self._title, QPointF(0, -18), 15, 4 * _COLUMN_SPACING, upward=True)
        self._draw_legend(pens)

    def _draw_panel(self, area: QRectF, signals: np.ndarray, scale: float, pens: list[QPen]) -> None:
        """Draw the grid and each signal. ``scale`` is in pixels per microvolt."""
        x_values = np.linspace(area.left(), area.right(), signals.shape[1])
        baseline_y = area.center().y() + scale * (signals.max() + signals.min()) / 2
        grid = QPainterPath()
        grid.addRect(area)
        for x in x_values[to_samples(_MARGIN_MS) :: to_samples(_GRID_MS)]:
            grid.addPolygon(QPolygonF([QPointF(x, area.top()), QPointF(x, area.bottom())]))
        spacing = max(_GRID_UV * scale, 2)
        for y in np.arange(area.top() + (baseline_y - area.top()) % spacing, area.bottom(), spacing):
            grid.addPolygon(QPolygonF([QPointF(area.left(), y), QPointF(area.right(), y)]))
        self.scene().addPath(grid, make_pen(make_translucent(QColor(NEUTRAL_COLOR), 70), 1))
        for signal, pen in zip(signals, pens, strict=True):
            trace = QPainterPath()
            trace.addPolygon(QPolygonF(list(map(QPointF, x_values, baseline_y - scale * signal))))
            self.scene().addPath(trace, pen)

    def _draw_legend(self, pens: dict[str, QPen]) -> None:
        x = 0.0
        y = _ROW_COUNT * _ROW_SPACING + 10
        for name, pen in pens.items():
            self.scene().addLine(x, y, x + 24, y, pen)
            x += self.add_text(name, QPointF(x + 30, y), 13, anchor=0).boundingRect().width() + 54
        key = f"The errors are this ECG's. A grid cell is {_GRID_MS} ms by {_GRID_UV / 1000:g} mV."
        self.add_text(key, QPointF(x, y), 13, anchor=0)
