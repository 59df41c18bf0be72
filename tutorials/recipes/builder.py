"""Lays out a workflow on a grid and writes it with literal settings, which open with no security dialog."""

import html
import io
import math
from typing import Any

from orangecanvas.registry import WidgetDescription
from orangecanvas.scheme import Scheme, SchemeLink, SchemeNode, SchemeTextAnnotation
from orangecanvas.scheme.readwrite import default_serializer_with_pickle_fallback, scheme_to_ows_stream
from orangecanvas.utils import name_lookup

WIDGET_PACKAGE = "orangecontrib.ischemia.widgets"
TEN_FOLDS_INDEX = 3  # Its index in Test and Score's list.
COLUMN_WIDTH = 150
ROW_HEIGHT = 100
_MARGIN = 80
_LINE_HEIGHT = 16

GridPosition = tuple[float, float]


class Workflow:
    """A workflow under construction. Positions are (column, row) from the top left, and may be fractions."""

    def __init__(self, file_name: str, title: str, description: str, stores_results: bool = False) -> None:
        self.file_name = file_name
        self.stores_results = stores_results
        self.scheme = Scheme(title=title, description=description)

    def add(self, widget: str, title: str, position: GridPosition, **settings: Any) -> SchemeNode:
        """Add a widget, named by its module and class. Give the settings that the results depend on."""
        widget_class = name_lookup(widget)
        provider = widget_class.settingsHandler.provider
        if unknown := settings.keys() - provider.settings.keys() - provider.providers.keys():
            raise ValueError(f"{widget_class.name} has no setting {', '.join(sorted(unknown))}")
        project = "Orange3" if widget.startswith("Orange.") else "Orange3-Ischemia"
        node = SchemeNode(
            WidgetDescription(**widget_class.get_widget_description(), project_name=project),
            title=title,
            position=_to_canvas_position(*position),
            properties={**settings, "__version__": widget_class.settings_version},
        )
        self.scheme.add_node(node)
        return node

    def link(self, source: SchemeNode, output: str, sink: SchemeNode, input: str) -> None:
        """Connect two channels by their names. Several links into one input arrive in this order."""
        self.scheme.add_link(SchemeLink(source, output, sink, input))

    def add_note(
        self, heading: str, text: str, position: GridPosition, width: float = 2, line_count: int = 5
    ) -> None:
        """Add an annotation at ``position`` that is ``width`` columns wide and ``line_count`` lines high."""
        x, y = _to_canvas_position(position[0] - 0.4, position[1] - 0.4)
        content = (
            f'<span style="font-size: 14px; font-weight: bold">{html.escape(heading)}</span><br/>'
            f'<span style="font-size: 12px">{html.escape(text)}</span>'
        )
        area = (x, y, round(width * COLUMN_WIDTH - 10.0, 1), float(line_count * _LINE_HEIGHT))
        self.scheme.add_annotation(SchemeTextAnnotation(area, content, "text/html"))

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        scheme_to_ows_stream(self.scheme, stream, pretty=True, data_serializer=_serialize_settings)
        return stream.getvalue()


def _to_canvas_position(column: float, row: float) -> tuple[float, float]:
    return float(round(_MARGIN + column * COLUMN_WIDTH)), float(round(_MARGIN + row * ROW_HEIGHT))


def _serialize_settings(node: SchemeNode) -> tuple[str, str]:
    # Orange's File can name a file only in a pickle, of a type that the canvas opens with no dialog.
    if "active_path" in node.properties:
        return default_serializer_with_pickle_fallback(node)
    return _format_literal(node.properties), "literal"


def _format_literal(value: Any) -> str:
    """Return a setting as deterministic source code. Orange's own writer has no sets, which Rank needs."""
    value_type = type(value)
    if value_type is dict:
        return (
            "{"
            + ", ".join(f"{_format_literal(key)}: {_format_literal(item)}" for key, item in value.items())
            + "}"
        )
    if value_type is set and value:
        return "{" + ", ".join(sorted(map(_format_literal, value))) + "}"
    if value_type is list:
        return "[" + ", ".join(map(_format_literal, value)) + "]"
    if value_type is tuple:
        return "(" + "".join(f"{_format_literal(item)}, " for item in value) + ")"
    if value is None or value_type in (bool, int, str) or (value_type is float and math.isfinite(value)):
        return repr(value)
    raise TypeError(f"{value!r} is not a literal setting")
