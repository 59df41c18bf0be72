"""The Logical Analysis of Data widget."""

from typing import Any

from Orange.data import Table
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Msg, Output

from orangecontrib.ischemia.learners.interpretable.lad import DEFAULT_MAX_OTHER_FRACTION, LADLearner

from .controls import format_automatic_choice
from .interpretable.base import OWInterpretableLearner, format_count

_DEFAULTS = LADLearner()
_AUTOMATIC_MAX_OTHER = -1  # The spin box's minimum, which stands for max_other=None.
_PATTERN_TYPES = {None: "Automatic", True: "Diverse", False: "Plain"}  # by the value of ``diverse``


class OWLAD(OWInterpretableLearner):
    name = "Logical Analysis of Data"
    description = "Short patterns, in the data's own units, that cover one class and little of the others."
    icon = "icons/lad-symbolic.svg"
    priority = 110
    keywords = "logical analysis of data, lad, patterns, rules, interpretable"

    LEARNER = LADLearner
    initial_size = (1120, 600)

    class Outputs(OWInterpretableLearner.Outputs):
        patterns = Output("Patterns", Table, dynamic=False, explicit=True)

    class Warning(OWInterpretableLearner.Warning):
        no_pattern = Msg("No pattern was found for {}. Raise D or the maximum degree, or lower d.")

    diverse: bool | None = Setting(_DEFAULTS.diverse)
    n_max: int = Setting(_DEFAULTS.n_max)
    min_gain: float = Setting(_DEFAULTS.min_gain)
    d: int = Setting(_DEFAULTS.d)
    max_other: int = Setting(_AUTOMATIC_MAX_OTHER)
    max_degree: int = Setting(_DEFAULTS.max_degree)
    max_cuts: int = Setting(_DEFAULTS.max_cuts)
    support_depth: int = Setting(_DEFAULTS.support_depth)
    random_state: int = Setting(_DEFAULTS.random_state)

    def add_main_layout(self) -> None:
        self.add_box("Patterns")
        self.pattern_type_combo = self.add_combo_box(
            "Type",
            "diverse",
            _PATTERN_TYPES,
            "Diverse patterns are few, because each covers rows that the others miss.\n"
            "Plain patterns are many, and more accurate on a weak signal.\n"
            "Automatic takes diverse ones, unless cross-validation favours plain ones.",
        )
        self.add_spin_box(
            "Patterns per row, Nmax",
            "n_max",
            (1, 50, 1),
            "Once this many diverse patterns cover a row, further patterns gain nothing from it.",
        )
        self.add_spin_box(
            "Minimum gain",
            "min_gain",
            (0.0, 1.0, 0.025),
            "The fraction of its class that each further diverse pattern must newly cover.\n"
            "A lower value gives more patterns.",
        )
        max_other_spin = self.add_spin_box(
            "Other rows allowed, D",
            "max_other",
            (_AUTOMATIC_MAX_OTHER, 99_999, 1),
            "How many rows of other classes a pattern may cover.\n"
            "The automatic percentage is of the pattern's class or of the rest, whichever is smaller.",
        )
        max_other_spin.setSpecialValueText(format_automatic_choice(f"{DEFAULT_MAX_OTHER_FRACTION:.0%}"))
        self.add_spin_box(
            "Margin, d",
            "d",
            (1, 5, 1),
            "A pattern excludes a row only if the row fails this many conditions.",
        )
        self.add_spin_box(
            "Maximum degree", "max_degree", (1, 20, 1), "A pattern's degree is its number of conditions."
        )
        self.add_seed_control()
        self.add_box("Binarization")
        self.add_spin_box(
            "Cutpoints per feature",
            "max_cuts",
            (1, 50, 1),
            "The maximum number of thresholds that are tried on a numeric feature.",
        )
        self.add_spin_box(
            "Support depth",
            "support_depth",
            (1, 20, 1),
            "Cutpoints are kept until any two rows of different classes differ in this many.",
        )
        self.view = self.create_table_view(
            "Patterns",
            columns=("Class", "Pattern", "Degree", "Coverage", "Own", "Other"),
            stretch_column="Pattern",
            bar_column="Coverage",
            class_column="Class",
        )
        self.mainArea.layout().addWidget(self.view)

    def get_learner_arguments(self) -> dict[str, Any]:
        max_other = None if self.max_other == _AUTOMATIC_MAX_OTHER else self.max_other
        return super().get_learner_arguments() | {"max_other": max_other}

    def show_model(self) -> str:
        model = self.model
        for setting in ("n_max", "min_gain"):
            self.set_control_enabled(setting, self.diverse is not False)
        table = model and model.describe()
        class_names = model.class_names if model else []
        self.view.show_table(table, class_names)
        self.Outputs.patterns.send(table)
        covered_labels = {pattern.label for pattern in model.patterns} if model else set()
        uncovered_names = [name for label, name in enumerate(class_names) if label not in covered_labels]
        self.Warning.no_pattern(", ".join(uncovered_names), shown=bool(uncovered_names))
        if model is None:
            return ""
        if not model.patterns:
            return "No pattern was found."
        pattern_count = format_count(len(table), f"{_PATTERN_TYPES[model.diverse].lower()} pattern")
        return (
            f"The model has {pattern_count} on {format_count(len(model.features_read), 'feature')}, with "
            f"{table.get_column('Degree').mean():.1f} conditions on average. Coverage is the fraction of its "
            "class's training rows that a pattern fits. Own and Other count the rows that it fits in its own "
            "class and in the others."
        )
