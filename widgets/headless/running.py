"""Computes a loaded workflow, and collects each widget's messages and exceptions."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from traceback import extract_tb, walk_tb
from types import SimpleNamespace
from typing import Any

from orangecanvas.scheme import SchemeNode
from orangecanvas.scheme.signalmanager import LazyValue
from orangewidget.widget import OWBaseWidget
from orangewidget.workflow.widgetsscheme import WidgetsScheme

from .application import is_busy, show_offscreen, wait_while


@dataclass
class WidgetRun:
    """The computation of one node of a workflow. ``widget`` is None if it could not be created."""

    node: SchemeNode
    widget: OWBaseWidget | None = None
    busy_seconds: float = 0
    failures: list[str] = field(default_factory=list)

    @property
    def errors(self) -> list[str]:
        return self.failures + self.get_messages("Error")

    def get_messages(self, group: str) -> list[str]:
        """Return the widget's active messages in the group "Error", "Warning" or "Information"."""
        return [] if self.widget is None else [str(message) for message in getattr(self.widget, group).active]

    def record_exception(self, error: BaseException) -> None:
        frames = extract_tb(error.__traceback__)
        location = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        self.failures.append(f"{type(error).__name__}: {error}{location}")

    @contextmanager
    def catch_exceptions(self, propagate: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        """Record an exception in the block as this widget's failure, unless its type is ``propagate``."""
        try:
            yield
        except propagate:
            raise
        except Exception as error:
            self.record_exception(error)


@contextmanager
def run_workflow(
    scheme: WidgetsScheme,
    show_status: Callable[[str], None] = lambda _: None,
    prepare_widget: Callable[[OWBaseWidget], None] = lambda _: None,
) -> Iterator[list[WidgetRun]]:
    """Create every widget, wait until all have finished, and close them after the block.

    ``show_status`` is called many times a second with the busy widgets and their progress.
    ``prepare_widget`` is called with each widget before it receives any input.
    """
    runs = {node: WidgetRun(node) for node in _sort_topologically(scheme)}
    signal_manager = scheme.signal_manager
    current_run = next(iter(runs.values()))
    last_poll_time = time.monotonic()
    is_interrupted = False

    def set_current_node(node: SchemeNode) -> None:
        nonlocal current_run
        current_run = runs[node]

    def handle_slot_exception(_error_type: type, error: BaseException, traceback: Any) -> None:
        """Attribute the exception to the widget that raised it, or else to the last one to get input."""
        nonlocal is_interrupted
        is_interrupted |= isinstance(error, KeyboardInterrupt)
        runs_by_widget_id = {id(run.widget): run for run in runs.values() if run.widget is not None}
        caller_ids = (id(frame.f_locals.get("self")) for frame, _ in walk_tb(traceback))
        run = next(filter(None, map(runs_by_widget_id.get, caller_ids)), current_run)
        run.record_exception(error)
        # Mark the widget as finished, or the workflow would wait for it indefinitely.
        if run.widget is not None:
            run.widget.progressBarFinished()
            run.widget.setReady(True)

    def has_pending_work() -> bool:
        nonlocal last_poll_time
        if is_interrupted:  # Ctrl+C arrived inside a slot, where Qt would discard it.
            raise KeyboardInterrupt
        busy_runs = [
            run
            for run in runs.values()
            if run.widget is not None and not run.failures and is_busy(run.widget)
        ]
        now = time.monotonic()
        for run in busy_runs:
            run.busy_seconds += now - last_poll_time
        last_poll_time = now
        show_status(", ".join(f"{run.node.title} {max(run.node.progress, 0):.0f}%" for run in busy_runs))
        return bool(busy_runs) or any(map(signal_manager.is_ready, signal_manager.node_update_front()))

    signal_manager.processingStarted[SchemeNode].connect(set_current_node)
    previous_hook = sys.excepthook
    sys.excepthook = handle_slot_exception
    try:
        for current_run in runs.values():
            with current_run.catch_exceptions():
                current_run.widget = scheme.widget_for_node(current_run.node)
                prepare_widget(current_run.widget)
                show_offscreen(current_run.widget)
        signal_manager.resume()
        wait_while(has_pending_work)
        for node in signal_manager.pending_nodes():
            runs[node].failures.append("It was never computed, because an earlier widget failed.")
        yield list(runs.values())
    finally:
        # Closing the scheme itself would also make this workflow's settings the widgets' defaults.
        signal_manager.stop()
        for run in runs.values():
            if run.widget is not None:
                run.widget.close()
                run.widget.onDeleteWidget()
        sys.excepthook = previous_hook


def get_outputs(scheme: WidgetsScheme, node: SchemeNode) -> dict[str, Any]:
    """Return what a widget has sent, by channel name, whether or not the channel is connected."""
    outputs = {}
    for channel in node.output_channels():
        link_stub = SimpleNamespace(source_node=node, source_channel=channel)
        for value in scheme.signal_manager.link_contents(link_stub).values():
            outputs[channel.name] = value.get_value() if LazyValue.is_lazy(value) else value
    return outputs


def find_missing_inputs(scheme: WidgetsScheme, node: SchemeNode) -> list[str]:
    """Return the failure of a source with no file or a search with no learner, which the canvas allows."""
    if any(value is not None for value in get_outputs(scheme, node).values()):
        return []
    incoming_links = scheme.find_links(sink_node=node)
    outgoing_links = scheme.find_links(source_node=node)
    if incoming_links and {"Data", "Learner"} <= {channel.name for channel in node.input_channels()}:
        return ["It computed nothing: it needs both data and a learner."]
    if not incoming_links and (outgoing_links or not scheme.links) and node.output_channels():
        return ["It has nothing to send: choose or connect its input."]
    return []


def _sort_topologically(scheme: WidgetsScheme) -> list[SchemeNode]:
    """Return the nodes in the file's order, except that each one follows its upstream nodes."""
    ordered_nodes: dict[SchemeNode, None] = {}

    def visit_node(node: SchemeNode) -> None:
        if node not in ordered_nodes:
            for link in scheme.find_links(sink_node=node):
                visit_node(link.source_node)
            ordered_nodes[node] = None

    for node in scheme.nodes:
        visit_node(node)
    return list(ordered_nodes)
