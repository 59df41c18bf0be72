"""A saved figure can be read without its widget."""

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QGraphicsSimpleTextItem

from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.widgets.owelectrodemap import OWElectrodeMap
from orangecontrib.ischemia.widgets.plots.curves import CurvePlot, LegendLabels, PlotSeries
from orangecontrib.ischemia.widgets.plots.intervals import IntervalChart, IntervalPlot, IntervalRow
from orangecontrib.ischemia.widgets.plots.projection import ClassProjection, ProjectionPlot
from orangecontrib.ischemia.widgets.plots.torso import TorsoMap, TorsoMapContent

LONG_NAME = (
    "Gradient boosting on <all> leads, with class weights and a threshold that is set for a high sensitivity"
)
BLUE = QColor("blue")


def get_legend_texts(plot):
    return [label.item.toPlainText().replace("\n", " ") for _, label in plot.legend.items]


def test_curves_explain_their_lines_and_bands_away_from_the_curves(qtbot):
    plot = CurvePlot()
    plot.legend_labels = LegendLabels("Test score", "Search score")
    plot.resize(500, 400)
    plot.show()
    values = [0.5, 0.9]
    curves = [
        PlotSeries(LONG_NAME, [1, 9], values, BLUE, values, values),
        PlotSeries("", [1], [1], BLUE, style=Qt.DashLine),
    ]
    plot.show_curves(curves, "Size", "Score")
    assert get_legend_texts(plot) == [LONG_NAME, "Test score", "Search score", "95% interval"]
    for width in (500, 900):
        plot.resize(width, 400)
        qtbot.wait(20)
        occupied_rects = [plot.getViewBox().sceneBoundingRect()]
        for _, label in plot.legend.items:
            label_rect = label.sceneBoundingRect().adjusted(0, 2, 0, -2)
            assert plot.sceneRect().contains(label_rect) and not any(
                map(label_rect.intersects, occupied_rects)
            )
            occupied_rects.append(label_rect)
    plot.show_curves([], "Size", "Score")
    assert get_legend_texts(plot) == []
    plot.hide()


def test_the_projection_explains_its_triangles_and_plane():
    plot = ProjectionPlot()
    plot.show_projections(
        [ClassProjection("no", BLUE, -np.arange(20.0)), ClassProjection("yes", BLUE, np.arange(20.0))], 2.5
    )
    assert get_legend_texts(plot) == ["no", "yes", "Mean ± 2.5 SD", "The plane"]


def get_scene_text(view):
    """Return the text items in drawing order."""
    items = view.scene().items(Qt.AscendingOrder)
    return " ".join(item.text() for item in items if isinstance(item, QGraphicsSimpleTextItem))


def test_long_names_are_not_truncated():
    torso = TorsoMap()
    chart = IntervalPlot()
    name = "left parasternal 4"
    torso.set_content(
        TorsoMapContent(
            {name: HUNDRED_SITES["V2"]}, f"Title {LONG_NAME}", {name: 1}, f"Scale {LONG_NAME}", chosen=[name]
        )
    )
    assert all(text in get_scene_text(torso) for text in (f"Title {LONG_NAME}", f"Scale {LONG_NAME}", name))
    rows = [IntervalRow("12 leads", (0.2, 0.1, 0.3), 0, ["20%"], is_reference=True)]
    chart.show_chart(IntervalChart("Errors", f"{LONG_NAME} {LONG_NAME}", "Error", ["Wrong"], rows, ""))
    assert f"{LONG_NAME} {LONG_NAME}" in get_scene_text(chart) and "Dashed: 12 leads" in get_scene_text(chart)


def test_the_maps_colour_bar_has_the_columns_unit_and_invents_none():
    widget = OWElectrodeMap()
    study = bundled_study()[::10]
    for unit in ("(µV)", "(as in the data)"):
        widget.set_data(study)
        widget.handleNewSignals()
        assert unit in get_scene_text(widget.plot) and "Contours every" in get_scene_text(widget.plot)
        study.domain["V1"].attributes["unit"] = "mV"
