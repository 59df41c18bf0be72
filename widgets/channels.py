"""Types and handlers that several widgets' inputs and outputs share."""

from collections.abc import Callable
from html import escape
from typing import Any

from Orange.widgets.widget import AttributeList, MultiInput
from orangewidget.utils.signals import PartialSummary, summarize

from orangecontrib.ischemia.experiments.electrodes.constraints import ElectrodeConstraints
from orangecontrib.ischemia.experiments.electrodes.result import ElectrodeSelection


class ElectrodeList(list):
    """Chosen features, as a type that only Electrode Map and Lead Reconstruction take.

    Dragging a link on the canvas prefers any output that is not explicit. With a type of its own, this
    output is preferred for those widgets alone.
    """


class PhysicalElectrodeList(ElectrodeList):
    """The electrodes that are worn, with a variable for each. They need not be columns of the data."""


summarize.register(ElectrodeList, lambda features: summarize(AttributeList(features)))


@summarize.register
def _summarize_constraints(constraints: ElectrodeConstraints) -> PartialSummary:
    details = f"{len(constraints.required)} required and {len(constraints.forbidden)} forbidden sites"
    if constraints.max_distance:
        details += f", within {constraints.max_distance:g} cm"
    return PartialSummary(len(constraints.required) + len(constraints.forbidden), details)


@summarize.register
def _summarize_selection(selection: ElectrodeSelection) -> PartialSummary:
    return PartialSummary(selection.recommended_count or "–", escape(selection.describe_recommendation()))


def make_list_handlers(channel: MultiInput, noun: str) -> tuple[Callable, Callable, Callable]:
    """Return methods that keep the values of ``channel`` in the widget's list ``{noun}s``.

    Orange calls them by name, so assign them to ``set_{noun}``, ``insert_{noun}`` and ``remove_{noun}``.
    """

    def set_value(widget: Any, index: int, value: object) -> None:
        getattr(widget, f"{noun}s")[index] = value

    def insert_value(widget: Any, index: int, value: object) -> None:
        getattr(widget, f"{noun}s").insert(index, value)

    def remove_value(widget: Any, index: int) -> None:
        del getattr(widget, f"{noun}s")[index]

    for method in (set_value, insert_value, remove_value):
        method.__name__ = method.__name__.replace("value", noun)
    return channel(set_value), channel.insert(insert_value), channel.remove(remove_value)
