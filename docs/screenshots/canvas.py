"""Make a picture of each example workflow, as the canvas draws it. Nothing is computed."""

import argparse
import os
from pathlib import Path

from AnyQt.QtCore import QMarginsF, QRectF, Qt
from AnyQt.QtGui import QImage, QPainter
from orangecanvas.document.schemeedit import SchemeEditWidget
from orangecanvas.scheme import Scheme
from orangecanvas.scheme.readwrite import PickleFallback

from orangecontrib.ischemia import tutorials
from orangecontrib.ischemia.widgets.headless.application import start_headless_application, wait_while
from orangecontrib.ischemia.widgets.headless.loading import discover_widgets

SCALE = 1.5


def save_picture(workflow: Path, path: Path) -> None:
    scheme = Scheme()
    scheme.load_from(str(workflow), registry=discover_widgets(), pickle_fallback=PickleFallback.RESTRICTED)
    editor = SchemeEditWidget()
    editor.setRegistry(discover_widgets())
    editor.setChannelNamesVisible(False)
    editor.setScheme(scheme)
    editor.scene().clearSelection()
    wait_while(lambda: False)

    area = editor.scene().itemsBoundingRect() + QMarginsF(15, 15, 15, 15)
    image = QImage((area.size() * SCALE).toSize(), QImage.Format_RGB32)
    image.fill(Qt.white)
    with QPainter(image) as painter:
        painter.setRenderHints(QPainter.Antialiasing | QPainter.SmoothPixmapTransform)
        editor.scene().render(painter, QRectF(image.rect()), area)
    image.save(str(path))
    print(f"{path}: {area.width():.0f} x {area.height():.0f} on the canvas")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "images")
    args = parser.parse_args()
    os.environ["QT_SCALE_FACTOR"] = "2"  # For sharp icons.
    start_headless_application()
    args.out.mkdir(parents=True, exist_ok=True)
    for workflow in sorted(Path(tutorials.__file__).parent.glob("*.ows")):
        save_picture(workflow, args.out / f"{workflow.stem}.png")


if __name__ == "__main__":
    main()
