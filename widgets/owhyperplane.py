"""The Separating Hyperplane widget."""

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QComboBox, QSplitter
from Orange.data import Table
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Output

from orangecontrib.ischemia.learners.interpretable.hyperplane import (
    LEAST_OVERLAP,
    MEAN_DIFFERENCE,
    HyperplaneLearner,
)

from .interpretable.base import OWInterpretableLearner
from .plots.projection import ClassProjection, ProjectionPlot
from .plots.theme import get_series_color

_DEFAULTS = HyperplaneLearner()


class OWHyperplane(OWInterpretableLearner):
    name = "Separating Hyperplane"
    description = "A plane between each two classes, in the direction where they overlap least."
    icon = "icons/hyperplane-symbolic.svg"
    priority = 100
    keywords = "separating hyperplane, linear, discriminant, overlap, interpretable"

    LEARNER = HyperplaneLearner
    graph_name = "plot"
    initial_size = (900, 600)

    class Outputs(OWInterpretableLearner.Outputs):
        weights = Output("Weights", Table, dynamic=False, explicit=True)

    normal: str = Setting(_DEFAULTS.normal)
    m: float = Setting(_DEFAULTS.m)
    ridge: float = Setting(_DEFAULTS.ridge)
    standardize: bool = Setting(_DEFAULTS.standardize)
    pair: list[str] = Setting([], schema_only=True)  # The names of the two classes that are shown.

    def add_main_layout(self) -> None:
        self.add_box("Plane")
        self.add_combo_box(
            "Normal",
            "normal",
            {LEAST_OVERLAP: "Least overlap", MEAN_DIFFERENCE: "Mean difference"},
            "The direction perpendicular to the plane.",
        )
        self.add_spin_box(
            "Class width, m",
            "m",
            (1.0, 5.0, 0.5),
            "For the overlap, each class is a triangle over its mean plus and minus m standard deviations.",
        )
        self.add_spin_box(
            "Ridge", "ridge", (0.0, 100.0, 0.5), "A larger value gives more stable weights when rows are few."
        )
        self.add_check_box("Standardize features", "standardize", "Makes the plane independent of the units.")

        self.pair_combo = QComboBox(minimumContentsLength=20)
        self.pair_combo.activated.connect(self._on_pair_selected)
        self.plot = ProjectionPlot()
        self.view = self.create_table_view(
            "Weights",
            columns=("Feature", "Weight", "Weight per unit"),
            stretch_column="Feature",
            bar_column="Weight",
        )
        splitter = QSplitter(Qt.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.plot)
        splitter.addWidget(self.view)
        splitter.setSizes([340, 220])
        self.mainArea.layout().insertWidget(0, self.pair_combo)
        self.mainArea.layout().addWidget(splitter, 1)

    def show_model(self) -> str:
        self.set_control_enabled("ridge", self.normal == LEAST_OVERLAP)
        self._weights = self.model and self.model.describe()
        self.Outputs.weights.send(self._weights)
        self._class_pairs = []
        if self.model:
            class_names = self.model.class_names
            self._class_pairs = [
                [class_names[plane.class_a], class_names[plane.class_b]] for plane in self.model.planes
            ]
        self.pair_combo.clear()
        self.pair_combo.addItems([" against ".join(pair) for pair in self._class_pairs])
        self.pair_combo.setVisible(len(self._class_pairs) > 1)
        if self.model is None:
            self.plot.show_projections((), self.m)
            self.view.show_table(None)
            return ""
        index = self._class_pairs.index(self.pair) if self.pair in self._class_pairs else 0
        self.pair_combo.setCurrentIndex(index)
        return self._show_plane(index)

    def _on_pair_selected(self, index: int) -> None:
        self.pair = self._class_pairs[index]
        self.headline.setText(self._show_plane(index))

    def _show_plane(self, index: int) -> str:
        """Show the plot and the weights of one plane, and return the headline."""
        normal = self.model.planes[index].normal
        name_a, name_b = self._class_pairs[index]
        distances_a, distances_b = self.model.training_distances[index]
        projections = [
            ClassProjection(name_a, get_series_color(0), distances_a),
            ClassProjection(name_b, get_series_color(1), distances_b),
        ]
        self.plot.show_projections(projections, self.learner.m)
        weights = self._weights[index * len(normal) + np.argsort(-np.abs(normal), kind="stable")]
        self.view.show_table(weights)
        return (
            f"A row is on the side of “{name_b}”, and not “{name_a}”, when its values, times the weights per "
            f"unit, add up to more than {weights.get_column('Threshold')[0]:.4g}."
        )
