"""The Lesion Subspace widget."""

from typing import Any

from Orange.data import Table
from Orange.widgets.settings import Setting
from Orange.widgets.utils.owlearnerwidget import OWBaseLearner

from orangecontrib.ischemia.learners.two_stage.lesion_subspace import (
    MAX_DIRECTION_COUNT,
    LesionSubspaceLearner,
)

from .interpretable.base import OWInterpretableLearner, format_count
from .negative_class import HealthyValueComboBox

_DEFAULTS = LesionSubspaceLearner()


class OWLesionSubspace(OWInterpretableLearner):
    name = "Lesion Subspace"
    description = "Detect and locate ischemia by the direction in which a map leaves healthy variation."
    icon = "icons/lesionsubspace-symbolic.svg"
    priority = 35
    keywords = "lesion subspace, physics, whitening, body surface, potentials, zone, ischemia"

    LEARNER = LesionSubspaceLearner
    initial_size = (760, 620)

    healthy: str = Setting("", schema_only=True)  # Empty means automatic.
    directions: int = Setting(_DEFAULTS.directions)
    random_state: int = Setting(_DEFAULTS.random_state)

    def add_main_layout(self) -> None:
        self.add_box("Subspace")
        self.healthy_combo = HealthyValueComboBox(self, self.settings_changed)
        self.add_control("Healthy value", "healthy", self.healthy_combo, self.healthy_combo.toolTip())
        self.add_spin_box(
            "Directions",
            "directions",
            (1, MAX_DIRECTION_COUNT, 1),
            "How many independent patterns of potentials to keep. More of them also admit more noise.",
        )
        self.add_seed_control()
        self.view = self.create_table_view(
            "Classes",
            columns=("Class", "Rows", "Recognised"),
            stretch_column="Class",
            bar_column="Recognised",
        )
        self.mainArea.layout().addWidget(self.view, 1)

    @OWBaseLearner.Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.healthy_combo.set_data(data)
        super().set_data(data)

    def get_learner_arguments(self) -> dict[str, Any]:
        return super().get_learner_arguments() | {"healthy": self.healthy or None}

    def show_model(self) -> str:
        self.view.show_table(self.model and self.model.describe())
        if self.model is None:
            return ""
        return (
            f"The model uses {format_count(self.model.direction_count, 'direction')}. Recognised is the "
            "fraction of a class's rows that it classifies correctly in four-fold cross-validation."
        )
