"""A drawing that scales to fit its view, and is drawn again when the theme changes."""

import re
import textwrap

from AnyQt.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from AnyQt.QtGui import QColor, QFont, QPainter, QPen, QResizeEvent, QTransform
from AnyQt.QtWidgets import QGraphicsItem, QGraphicsScene, QGraphicsSimpleTextItem, QGraphicsView, QWidget

_MAX_ZOOM = 1.2
# XML 1.0 allows none of these, and Qt's SVG writer would copy them into the file.
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def replace_control_characters(text: str) -> str:
    """Replace each character that an SVG file cannot hold by the Unicode replacement character."""
    return _INVALID_XML_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def make_pen(color: QColor | str, width: float, style: Qt.PenStyle = Qt.SolidLine) -> QPen:
    return QPen(QColor(color), width, style, Qt.FlatCap, Qt.RoundJoin)


def get_contrasting_color(color: QColor) -> QColor:
    """Return black or white, whichever is more legible on ``color``."""
    is_light = 0.299 * color.redF() + 0.587 * color.greenF() + 0.114 * color.blueF() > 0.5
    return QColor("black" if is_light else "white")


class _SceneItem(QGraphicsItem):
    """Paints another scene. Moving that scene's items here would leave PyQt with dangling wrappers."""

    def __init__(self, source: QGraphicsScene) -> None:
        super().__init__()
        self._source = source
        self._bounds = source.itemsBoundingRect()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        self._source.render(painter, self._bounds, self._bounds)


class FigureView(QGraphicsView):
    """A subclass adds its items in `draw`, and calls `redraw` when they change."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setScene(QGraphicsScene(self))
        self.setRenderHints(QPainter.Antialiasing | QPainter.TextAntialiasing)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarAlwaysOff)

    def sizeHint(self) -> QSize:
        return QSize(820, 560)

    @property
    def text_color(self) -> QColor:
        return self.palette().text().color()

    def draw(self) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        scene = self.scene()
        scene.clear()
        scene.setPalette(self.palette())
        scene.setBackgroundBrush(self.palette().base())
        self.draw()
        scene.setSceneRect(scene.itemsBoundingRect().adjusted(-15, -15, 15, 15))
        self._fit_to_view()

    def _fit_to_view(self) -> None:
        self.fitInView(self.scene().sceneRect(), Qt.KeepAspectRatio)
        # A small drawing would get oversized text, unless the window is large too.
        max_scale = _MAX_ZOOM * max(self.height() / self.sizeHint().height(), 1)
        if self.transform().m11() > max_scale:
            self.setTransform(QTransform.fromScale(max_scale, max_scale))

    def make_export_scene(self) -> QGraphicsScene:
        """Return the drawing in a scene with no view, so that a saved image ignores the window's size."""
        visible_scene = self.scene()
        self._export_scene = QGraphicsScene()
        self.setScene(self._export_scene)
        self.redraw()
        self.setScene(visible_scene)
        self.redraw()
        return self._export_scene

    def add_figure(self, figure: "FigureView", area: QRectF) -> QRectF:
        """Show ``figure`` at the top left of ``area``, scaled down to fit, and return its bounds."""
        item = _SceneItem(figure.scene())
        bounds = item.boundingRect()
        item.setScale(min(area.width() / bounds.width(), area.height() / bounds.height(), 1))
        item.setPos(area.topLeft() - bounds.topLeft() * item.scale())
        self.scene().addItem(item)
        return item.sceneBoundingRect()

    def make_font(self, size: int, bold: bool = False) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(size)
        font.setBold(bold)
        font.setHintingPreference(QFont.PreferNoHinting)
        return font

    def add_text(
        self,
        text: str,
        position: QPointF,
        size: int,
        color: QColor | None = None,
        bold: bool = False,
        anchor: float = 0.5,
    ) -> QGraphicsSimpleTextItem:
        """Add plain text. ``anchor`` is the fraction of its width that lies left of ``position``."""
        item = self.scene().addSimpleText(replace_control_characters(text), self.make_font(size, bold))
        item.setBrush(self.text_color if color is None else color)
        item.setPos(
            position - QPointF(anchor * item.boundingRect().width(), item.boundingRect().height() / 2)
        )
        return item

    def add_paragraph(
        self, text: str, position: QPointF, size: int, width: float, bold: bool = False, upward: bool = False
    ) -> float:
        """Add text wrapped to about ``width``, and return the height of all lines but the first."""
        character_width_ratio = 0.62 if bold else 0.54
        lines = textwrap.wrap(text, int(width / size / character_width_ratio)) or [" "]
        line_height = 1.25 * size
        first_index = 1 - len(lines) if upward else 0
        for index, line in enumerate(lines, first_index):
            self.add_text(line, position + QPointF(0, line_height * index), size, bold=bold, anchor=0)
        return line_height * (len(lines) - 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_to_view()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange and self.scene() is not None:
            self.redraw()
