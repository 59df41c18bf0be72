"""Detects canvas links that send selected features to Test and Score."""

from collections.abc import Callable

from AnyQt.QtCore import QObject, QTimer
from Orange.widgets.widget import OWWidget
from orangecanvas.scheme import Scheme, SchemeNode
from orangecanvas.scheme.signalmanager import SignalManager

SELECTION_LEAK_MESSAGE = (
    "The selected features reach Test and Score, which would test on the rows that selected them and "
    "overestimate the score. Connect the original data to Test and Score instead, with a wrapper's Learner."
)

_SELECTION_CHANNELS = ("Reduced Data", "Features", "Electrodes")
_TEST_AND_SCORE = "Orange.widgets.evaluate.owtestandscore.OWTestAndScore"


class SelectionLeakMonitor(QObject):
    """Shows ``message`` while a widget's selected features reach Test and Score through any chain of links.

    A widget that clears its messages calls `refresh` afterwards.
    """

    def __init__(self, widget: OWWidget, message: Callable[..., None]) -> None:
        super().__init__(widget)
        self._widget = widget
        self._message = message
        self._timer = QTimer(self, singleShot=True, timeout=self.refresh)
        if scheme := self._get_scheme():
            scheme.link_added.connect(self._schedule_refresh)
            scheme.link_removed.connect(self._schedule_refresh)
            self._schedule_refresh()  # The widget has no node until its construction has finished.

    def refresh(self) -> None:
        scheme = self._get_scheme()
        node = scheme and scheme.node_for_widget(self._widget)
        self._message(shown=bool(node) and reaches_test_and_score(scheme, node))

    def _schedule_refresh(self) -> None:
        self._timer.start()

    def _get_scheme(self) -> Scheme | None:
        signal_manager = self._widget.signalManager
        return signal_manager.workflow() if isinstance(signal_manager, SignalManager) else None


def reaches_test_and_score(scheme: Scheme, node: SchemeNode) -> bool:
    """Whether a selection output of ``node`` reaches Test and Score, directly or through other widgets."""
    pending = [link for link in scheme.output_links(node) if link.source_channel.name in _SELECTION_CHANNELS]
    visited: set[SchemeNode] = set()
    while pending:
        link = pending.pop()
        if not link.enabled or link.sink_node in visited:
            continue
        if link.sink_node.description.qualified_name == _TEST_AND_SCORE:
            return True
        visited.add(link.sink_node)
        # A learner's output does not depend on the data that it receives.
        pending += [
            link for link in scheme.output_links(link.sink_node) if link.sink_channel.name != "Learner"
        ]
    return False
