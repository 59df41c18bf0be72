"""A static plot with a legend, which is drawn again when the theme changes."""

import textwrap
from html import escape

import pyqtgraph as pg
from AnyQt.QtCore import QEvent, Qt
from AnyQt.QtGui import QColor, QPalette
from AnyQt.QtWidgets import QWidget
from Orange.widgets.visualize.utils.plotutils import PlotWidget

from .legend import Legend


class ThemedPlot(PlotWidget):
    """A subclass adds its items in `draw`, and calls `redraw` once it is set up and when they change."""

    def __init__(self, parent: QWidget | None = None) -> None:
        self._has_been_drawn = False
        super().__init__(parent, enableMenu=False)
        self.setAntialiasing(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.plotItem.setContentsMargins(6, 10, 14, 6)
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)
        self.legend = Legend()
        self.plotItem.layout.addItem(self.legend, 4, 1)

    def draw(self, text_color: QColor) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        self._has_been_drawn = True
        self.legend.clear()
        self.draw(self.palette().color(QPalette.Text))
        self.legend.arrange()
        self.plotItem.layout.activate()  # Lay out now, in case an image is saved immediately.

    def add_legend_item(self, item: pg.GraphicsObject, text: str) -> None:
        self.legend.add(item, _wrap_as_html(text), self.palette().color(QPalette.Text))

    def add_legend_line(self, text: str, color: QColor, style: Qt.PenStyle = Qt.SolidLine) -> None:
        self.add_legend_item(
            pg.PlotDataItem(pen=pg.mkPen(color, width=1.5, style=style), antialias=True), text
        )

    def label_axes(self, bottom: str, left: str) -> None:
        for side, text in (("bottom", bottom), ("left", left)):
            self.setLabel(side, _wrap_as_html(text), color=self.palette().color(QPalette.Text).name())

    def adapt_to_theme(self, color: QColor) -> QColor:
        return color.lighter(130) if self.palette().color(QPalette.Base).lightness() < 128 else color

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange and self._has_been_drawn:
            self.redraw()


def _wrap_as_html(text: str, width: int = 60) -> str:
    return "<br/>".join(map(escape, textwrap.wrap(text, width)))


def make_translucent(color: QColor, alpha: int) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), alpha)
