"""A widget's outputs as CSV tables, and its plot as image files."""

import errno
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from AnyQt.QtWidgets import QGraphicsItem, QGraphicsView
from Orange.data import ContinuousVariable, Domain, StringVariable, Table
from Orange.evaluation import Results
from Orange.widgets.evaluate.utils import scorer_caller, usable_scorers
from orangewidget.io import PngFormat, SvgFormat
from orangewidget.utils import getdeepattr
from orangewidget.widget import OWBaseWidget
from pyqtgraph import ScatterPlotItem

from orangecontrib.ischemia.study.writing import write_table


def make_file_stem(*words: object) -> str:
    """Return a name that is safe on every file system and in a link."""
    return "-".join(re.sub(r"[\W_]+", "-", str(word).lower())[:30].strip("-") for word in words)


def extract_tables(outputs: dict[str, Any]) -> dict[str, Table]:
    """Return the outputs that are non-empty tables, with evaluation results converted to their scores."""
    values = {
        name: _tabulate_scores(value) if isinstance(value, Results) else value
        for name, value in outputs.items()
    }
    return {name: value for name, value in values.items() if isinstance(value, Table) and len(value)}


def write_tables(tables: dict[str, Table], make_path: Callable[[str], Path]) -> dict[str, Path]:
    """Write each table as CSV. ``make_path`` takes the suffix of a file name and returns the path."""
    paths = {name: make_path(f"-{make_file_stem(name)}.csv") for name in tables}
    for name, path in paths.items():
        write_table(tables[name], path)
    return paths


def write_figure(widget: OWBaseWidget, make_path: Callable[[str], Path]) -> dict[str, Path]:
    """Write the image that the widget's Save Image gives, as PNG and SVG."""
    plot = getdeepattr(widget, widget.graph_name) if widget.graph_name else None
    if plot is None:
        return {}
    if isinstance(plot, (QGraphicsItem, QGraphicsView)):
        plot = plot.scene()  # Drawn by Qt, since pyqtgraph's own SVG exporter fails on closed paths.
        for item in plot.items():
            if isinstance(item, ScatterPlotItem):
                item.setExportMode(True)  # Cached symbol pixmaps are rendered wrongly in SVG.
    paths = {}
    for format_name, writer, end_marker in ("PNG", PngFormat, b"IEND"), ("SVG", SvgFormat, b"</svg>"):
        path = paths[f"Figure ({format_name})"] = make_path(f".{format_name.lower()}")
        with suppress(UnicodeDecodeError):  # Orange reads the finished SVG back in the system's code page.
            writer.write(str(path), plot)
        if not path.exists() or end_marker not in path.read_bytes()[-20:]:  # Qt reports no write errors.
            raise OSError(errno.EIO, "The figure could not be written completely (is the disk full?)")
    return paths


def _tabulate_scores(results: Results) -> Table | None:
    """Return the scores that Test and Score shows by default, with a row for each learner."""
    if results.domain is None or not len(results.actual):
        return None
    scorers = [scorer for scorer in usable_scorers(results.domain) if scorer.default_visible]
    values = np.full((len(results.predicted), len(scorers)), np.nan)
    for column_index, scorer in enumerate(scorers):
        with suppress(ValueError):  # AUC has no value when a class is absent.
            values[:, column_index] = scorer_caller(scorer, results)()
    names = getattr(results, "learner_names", None) or [
        f"Learner {index + 1}" for index in range(len(values))
    ]
    domain = Domain([ContinuousVariable(scorer.name) for scorer in scorers], metas=[StringVariable("Model")])
    return Table.from_numpy(domain, values, metas=np.array(names, dtype=object)[:, None])
