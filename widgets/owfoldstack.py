"""The Fold-Averaged Stacking widget."""

from html import escape
from typing import Any

from Orange.base import Learner
from Orange.data import Table
from Orange.widgets.settings import Setting
from Orange.widgets.utils.owlearnerwidget import OWBaseLearner
from Orange.widgets.widget import MultiInput, Output

from orangecontrib.ischemia.learners.interpretable.fold_stack import FoldStackLearner, make_default_learners

from .interpretable.base import OWInterpretableLearner, format_count

_DEFAULTS = FoldStackLearner()


class OWFoldStack(OWInterpretableLearner):
    name = "Fold-Averaged Stacking"
    description = "Combine any learners by logistic regression on their out-of-fold probabilities."
    icon = "icons/foldstack-symbolic.svg"
    priority = 130
    keywords = "fold-averaged stacking, stack, ensemble, blend"

    LEARNER = FoldStackLearner

    class Inputs(OWBaseLearner.Inputs):
        learners = MultiInput("Learners", Learner, filter_none=True)

    class Outputs(OWInterpretableLearner.Outputs):
        weights = Output("Weights", Table, dynamic=False, explicit=True)

    n_folds: int = Setting(_DEFAULTS.n_folds)
    random_state: int = Setting(_DEFAULTS.random_state)

    def __init__(self) -> None:
        self.learners: list[Learner] = []
        super().__init__()

    def add_main_layout(self) -> None:
        self.add_box("Stacking")
        self.add_spin_box("Folds", "n_folds", (2, 20, 1), "Each base learner is fitted this many times.")
        self.add_seed_control()
        self.view = self.create_table_view(
            "Base learners",
            columns=("Learner", "Weight", "CA", "Brier"),
            stretch_column="Learner",
            bar_column="Weight",
        )
        self.mainArea.layout().addWidget(self.view)

    @Inputs.learners
    def set_learner(self, index: int, learner: Learner) -> None:
        self.learners[index] = learner
        self._invalidate_learner()

    @Inputs.learners.insert
    def insert_learner(self, index: int, learner: Learner) -> None:
        self.learners.insert(index, learner)
        self._invalidate_learner()

    @Inputs.learners.remove
    def remove_learner(self, index: int) -> None:
        del self.learners[index]
        self._invalidate_learner()

    def _invalidate_learner(self) -> None:
        """Make the base class's ``handleNewSignals`` rebuild the learner and the model."""
        self.learner = None
        self.model = None

    def get_learner_arguments(self) -> dict[str, Any]:
        return super().get_learner_arguments() | {"learners": self.learners}

    def get_learner_parameters(self) -> list[tuple[str, str]]:
        names = ", ".join(learner.name for learner in self.learners or make_default_learners())
        return [("Base learners", escape(names)), *super().get_learner_parameters()]

    def show_model(self) -> str:
        table = self.model and self.model.describe()
        self.view.show_table(table)
        self.Outputs.weights.send(table)
        if table is None:
            return ""
        learner_count = format_count(len(table), "connected learner" if self.learners else "default learner")
        caveat = " They may be too good, because the preprocessor saw all rows." if self.preprocessors else ""
        return (
            f"The stack combines {learner_count}. A weight is what a learner's full vote for a class adds to "
            "the log odds of that class. The accuracy (CA) and the Brier score (lower is better) come from "
            f"cross-validation.{caveat} To score the stack itself, use Validate."
        )
