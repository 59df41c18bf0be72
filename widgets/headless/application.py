"""A Qt application that needs no screen, and does not read or change the user's Orange settings."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import pyqtgraph
from AnyQt.QtCore import QEventLoop, QSettings, Qt, QTimer, qInstallMessageHandler
from AnyQt.QtGui import QFont, QPalette
from AnyQt.QtWidgets import QApplication
from orangecanvas.styles import breeze_dark
from orangewidget.settings import set_widget_settings_dir_components
from orangewidget.widget import OWBaseWidget

_POLL_INTERVAL_MS = 20
# Widgets defer some work with short timers, so one idle poll does not mean that they have finished.
_MIN_IDLE_POLLS = 10


@cache
def _get_settings_directory() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="orange-ischemia-", ignore_cleanup_errors=True)


@cache
def start_headless_application() -> QApplication:
    """Start Qt. Call this before importing a widget, since the import reads its saved defaults."""
    # Offscreen Qt finds no fonts on Windows, where a desktop is always available.
    if sys.platform != "win32":
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.environ.setdefault("QTWEBENGINE_DISABLE_SANDBOX", "1")
    # WebEngine is optional, but can only be imported before the application exists.
    with suppress(ImportError):
        import AnyQt.QtWebEngineWidgets  # noqa: F401

    settings_directory = _get_settings_directory().name
    set_widget_settings_dir_components(settings_directory, "headless")
    QSettings.setDefaultFormat(QSettings.IniFormat)
    QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, settings_directory)

    qInstallMessageHandler(_print_qt_message)
    application = QApplication.instance() or QApplication(["orange-ischemia"])
    application.setStyle("fusion")
    application.setFont(QFont("sans-serif", 9))
    pyqtgraph.setConfigOption("exitCleanup", False)
    _apply_palette_to_plots(application)
    return application


def _print_qt_message(_message_type: object, _context: object, text: str) -> None:
    if not text.startswith("This plugin does not support"):  # Qt prints this for every offscreen window.
        print(text, file=sys.stderr)


def use_dark_theme() -> None:
    application = start_headless_application()
    application.setPalette(breeze_dark())
    _apply_palette_to_plots(application)


def _apply_palette_to_plots(application: QApplication) -> None:
    """Configure pyqtgraph for the application's theme, as the canvas does."""
    palette = application.palette()
    pyqtgraph.setConfigOptions(
        background=palette.base().color().name(), foreground=palette.windowText().color().name()
    )
    application.setProperty("darkMode", palette.color(QPalette.Base).value() < 127)


def wait_while(condition: Callable[[], bool]) -> None:
    """Process events until ``condition`` has been false in several consecutive polls."""
    idle_poll_count = 0
    while idle_poll_count < _MIN_IDLE_POLLS:
        loop = QEventLoop()
        QTimer.singleShot(_POLL_INTERVAL_MS, loop.quit)
        loop.exec()
        idle_poll_count = 0 if condition() else idle_poll_count + 1


def is_busy(widget: OWBaseWidget) -> bool:
    return bool(widget.processingState or widget.isInvalidated() or not widget.isReady())


def show_offscreen(widget: OWBaseWidget) -> None:
    """Lay out ``widget`` at its initial size, without showing a window."""
    widget.setAttribute(Qt.WA_DontShowOnScreen)
    if not widget.testAttribute(Qt.WA_Resized):
        widget.resize(widget.sizeHint())
    widget.show()
