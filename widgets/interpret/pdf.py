"""Writes one record's interpretation as a one-page PDF."""

from pathlib import Path

from AnyQt.QtCore import QBuffer, QMarginsF, QRectF, Qt
from AnyQt.QtGui import QColor, QPageLayout, QPageSize, QPainter, QPalette, QPdfWriter

from orangecontrib.ischemia.io.atomic_write import write_atomically

from .figure import InterpretationFigure
from .tasks import RecordView

_MARGIN_MM = 10


def write_pdf(view: RecordView, path: Path) -> None:
    """Write an A4 page in landscape, black on white whatever the application's theme is."""
    palette = QPalette()
    palette.setColor(QPalette.Base, QColor(Qt.white))
    palette.setColor(QPalette.Text, QColor(Qt.black))
    figure = InterpretationFigure()
    figure.setPalette(palette)
    figure.show_record(view)

    buffer = QBuffer()  # QPdfWriter reports no write errors, so Python writes the file.
    buffer.open(QBuffer.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(view.record)
    writer.setCreator("Orange3-Ischemia")
    margins = QMarginsF(*[_MARGIN_MM] * 4)
    writer.setPageLayout(
        QPageLayout(QPageSize(QPageSize.A4), QPageLayout.Landscape, margins, QPageLayout.Millimeter)
    )
    with QPainter(writer) as painter:
        figure.scene().render(painter, QRectF(painter.viewport()))
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(bytes(buffer.data()))
