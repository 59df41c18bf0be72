"""A plot's legend, in rows under its axis, where it covers no data."""

import pyqtgraph as pg
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QGraphicsSceneResizeEvent, QSizePolicy

_SAMPLE_WIDTH = 24  # pixels
_ITEM_GAP = 12


class Legend(pg.GraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self.items: list[tuple[pg.ItemSample, pg.LabelItem]] = []
        self.setSizePolicy(QSizePolicy.Ignored, QSizePolicy.Fixed)

    def add(self, item: pg.GraphicsObject, html: str, text_color: QColor) -> None:
        sample = pg.ItemSample(item)
        label = pg.LabelItem(html, self, color=text_color, justify="left")
        sample.setParentItem(self)
        sample.setEnabled(False)  # a click would hide the line, and leave its band
        self.items.append((sample, label))

    def clear(self) -> None:
        for child in self.childItems():
            self.scene().removeItem(child)
        self.items = []

    def arrange(self) -> None:
        """Wrap the items into rows, and set the legend's height to fit them."""
        x, y = 0.0, 5.0
        bottom = 0.0
        for sample, label in self.items:
            size = label.itemRect().size()
            if x and x + _SAMPLE_WIDTH + size.width() > self.width():
                x, y = 0, bottom
            sample.setPos(x, y)
            label.setGeometry(x + _SAMPLE_WIDTH, y, size.width(), size.height())
            x += _SAMPLE_WIDTH + size.width() + _ITEM_GAP
            bottom = max(bottom, y + size.height() - 3)
        self.setFixedHeight(bottom)

    def resizeEvent(self, event: QGraphicsSceneResizeEvent) -> None:
        self.arrange()
