"""Two classes projected on a hyperplane's normal: their histograms, their fitted triangles and the plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor

from .theme import NEUTRAL_COLOR
from .themed import ThemedPlot, make_translucent

_MIN_BIN_COUNT = 10
_MAX_BIN_COUNT = 50
_BAR_ALPHA = 90


@dataclass(frozen=True)
class ClassProjection:
    name: str
    color: QColor
    distances: np.ndarray  # The signed distance of each of the class's rows from the plane.


class ProjectionPlot(ThemedPlot):
    def __init__(self) -> None:
        self.projections: Sequence[ClassProjection] = ()
        self._std_multiple = 0.0
        super().__init__()
        self.redraw()

    def show_projections(self, projections: Sequence[ClassProjection], std_multiple: float) -> None:
        """Each class's triangle spans its mean plus and minus ``std_multiple`` standard deviations."""
        self.projections = projections
        self._std_multiple = std_multiple
        self.redraw()

    def draw(self, foreground: QColor) -> None:
        self.plotItem.clear()
        self.label_axes("Distance from the plane (training rows)", "Fraction of the class")
        if not self.projections:
            return
        distances = np.concatenate([projection.distances for projection in self.projections])
        bin_count = np.clip(2 * np.sqrt(len(distances)), _MIN_BIN_COUNT, _MAX_BIN_COUNT)
        bin_width = (np.ptp(distances) or 1) / bin_count
        # Zero is a bin edge, so that no bar has rows from both sides of the plane.
        first_edge = np.floor(distances.min() / bin_width) - 1
        last_edge = np.ceil(distances.max() / bin_width) + 1
        edges = bin_width * np.arange(first_edge, last_edge + 1)

        has_triangle = False
        for projection in self.projections:
            color = self.adapt_to_theme(projection.color)
            fractions = np.histogram(projection.distances, edges)[0] / len(projection.distances)
            brush = make_translucent(color, _BAR_ALPHA)
            bars = pg.BarGraphItem(
                x0=edges[:-1], x1=edges[1:], height=fractions, brush=brush, pen=pg.mkPen(None)
            )
            self.addItem(bars)
            self.add_legend_item(bars, projection.name)
            half_width = self._std_multiple * projection.distances.std()
            if half_width > bin_width / 2:
                x = projection.distances.mean() + half_width * np.array([-1, 0, 1])
                y = [0, bin_width / half_width, 0]  # The triangle has the same area as the bars.
                self.addItem(pg.PlotCurveItem(x, y, pen=pg.mkPen(color, width=2), antialias=True))
                has_triangle = True
        self.addItem(pg.InfiniteLine(0, pen=pg.mkPen(foreground, width=1.5, style=Qt.DashLine)))
        if has_triangle:
            self.add_legend_line(f"Mean ± {self._std_multiple:g} SD", QColor(NEUTRAL_COLOR))
        self.add_legend_line("The plane", foreground, Qt.DashLine)
        self.enableAutoRange()
