"""Open the first example in Orange's own canvas, time its first results, and make docs/images/canvas.png.

It needs a screen: xvfb-run -s "-screen 0 1366x768x24" python benchmarks/first_minute.py
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from AnyQt.QtCore import QSettings, QTimer
from Orange.canvas.__main__ import OMain

ROOT = Path(__file__).parents[1]
RESULT_CHECKS = {
    "Wrapper": lambda widget: widget.plot.curves,
    "Recommended electrodes": lambda widget: widget.chosen,
    "Bullseye": lambda widget: widget.plot.figure,
}


class FirstSession(OMain):
    """A new user, who opens the widgets in ``RESULT_CHECKS`` as soon as they exist."""

    screenshot_path: Path

    def setup_application(self) -> None:
        for name in ("startup/check-updates", "notifications/check-notifications"):
            QSettings().setValue(name, False)
        super().setup_application()

    def open_files(self, paths: list[str]) -> None:
        self.window.setGeometry(0, 0, 1366, 768)
        self.start_time = time.monotonic()
        self.pending_checks = dict(RESULT_CHECKS)
        super().open_files(paths)
        self.scheme = self.window.current_document().scheme()
        self.nodes = {node.title: node for node in self.scheme.nodes}
        self.arrange_window()
        self.timer = QTimer(interval=100, timeout=self.poll_results)
        self.timer.start()

    def arrange_window(self) -> None:
        document, toolbox = self.window.current_document(), self.window.widgets_tool_box
        document.setChannelNamesVisible(False)
        document.scene().clearSelection()
        for tab in map(toolbox.tabAction, range(toolbox.count())):
            tab.setChecked(tab.text() == "Ischemia")

    def poll_results(self) -> None:
        for title, has_result in list(self.pending_checks.items()):
            widget = self.scheme.widget_for_node(self.nodes[title])
            widget.show()
            if has_result(widget):
                print(f"{title}: {time.monotonic() - self.start_time:.1f} s", flush=True)
                del self.pending_checks[title]
                widget.hide()
        signal_manager = self.scheme.signal_manager
        if not (self.pending_checks or signal_manager.has_pending() or signal_manager.active_nodes()):
            print(f"Everything: {time.monotonic() - self.start_time:.1f} s", flush=True)
            self.timer.stop()
            QTimer.singleShot(1000, self.save_and_exit)

    def save_and_exit(self) -> None:
        self.window.grab().save(str(self.screenshot_path))
        self.scheme.clear()
        self.application.exit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs" / "images" / "canvas.png")
    FirstSession.screenshot_path = parser.parse_args().out
    os.environ.pop("MAX_ACTIVE_NODES", None)
    if os.geteuid() == 0:
        os.environ["QTWEBENGINE_DISABLE_SANDBOX"] = "1"
    with tempfile.TemporaryDirectory() as home:
        os.environ.update({f"XDG_{name}_HOME": home for name in ("CONFIG", "DATA", "CACHE")})
        FirstSession().run(["orange", "--no-splash", str(ROOT / "tutorials" / "1-ischemia-study.ows")])


if __name__ == "__main__":
    main()
