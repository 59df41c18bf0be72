"""The Genetic Fuzzy Rules widget."""

from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QSplitter
from Orange.data import Table
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Output

from orangecontrib.ischemia.learners.interpretable.fuzzy_rules import FuzzyRulesLearner, get_default_max_rules

from .controls import format_automatic_choice
from .interpretable.base import OWInterpretableLearner, format_count

_DEFAULTS = FuzzyRulesLearner()
_AUTOMATIC_MAX_RULES = 1  # The spin box's minimum, which stands for max_rules=None.


class OWFuzzyRules(OWInterpretableLearner):
    name = "Genetic Fuzzy Rules"
    description = "A few rules in words, such as “if age is high and ...”, found by a genetic algorithm."
    icon = "icons/fuzzyrules-symbolic.svg"
    priority = 140
    keywords = "genetic fuzzy rules, evolution, linguistic, interpretable"

    LEARNER = FuzzyRulesLearner
    initial_size = (980, 620)

    class Outputs(OWInterpretableLearner.Outputs):
        rules = Output("Rules", Table, dynamic=False, explicit=True, default=True)
        inputs_kept = Output("Inputs Kept", Table, dynamic=False, explicit=True)

    select_inputs: bool = Setting(_DEFAULTS.select_inputs)
    max_rules: int = Setting(_AUTOMATIC_MAX_RULES)
    max_conditions: int = Setting(_DEFAULTS.max_conditions)
    population: int = Setting(_DEFAULTS.population)
    generations: int = Setting(_DEFAULTS.generations)
    mutation: float = Setting(_DEFAULTS.mutation)
    random_state: int = Setting(_DEFAULTS.random_state)

    def add_main_layout(self) -> None:
        self.add_box("Rules")
        self.add_spin_box(
            "Maximum rules",
            "max_rules",
            (_AUTOMATIC_MAX_RULES, 100, 1),
            "Automatic is 10, or the number of classes if that is larger.",
        )
        self.add_spin_box("Conditions per rule", "max_conditions", (1, 8, 1), "A rule may have fewer.")
        self.add_check_box(
            "Select inputs", "select_inputs", "Also evolve which features are used, and prefer fewer."
        )
        self.add_box("Evolution")
        self.add_spin_box(
            "Population", "population", (10, 1000, 10), "The number of rule sets in each generation."
        )
        self.add_spin_box(
            "Generations",
            "generations",
            (10, 10_000, 50),
            "More generations may find better rules, but take longer.",
        )
        self.add_spin_box(
            "Mutation", "mutation", (0.0, 1.0, 0.01), "The probability that an inherited rule changes."
        )
        self.add_seed_control()

        self.rules_view = self.create_table_view(
            "Rules",
            columns=("If", "Then", "Certainty", "Coverage"),
            stretch_column="If",
            bar_column="Coverage",
            class_column="Then",
        )
        self.inputs_view = self.create_table_view(
            "Inputs kept", columns=("Feature", "Terms", "Rules"), stretch_column="Terms"
        )
        splitter = QSplitter(Qt.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.rules_view)
        splitter.addWidget(self.inputs_view)
        splitter.setSizes([320, 200])
        self.mainArea.layout().addWidget(splitter, 1)

    def get_learner_arguments(self) -> dict[str, Any]:
        max_rules = None if self.max_rules == _AUTOMATIC_MAX_RULES else self.max_rules
        return super().get_learner_arguments() | {"max_rules": max_rules}

    def show_model(self) -> str:
        model = self.model
        default_max_rules = model and get_default_max_rules(len(model.class_names))
        self.controls.max_rules.setSpecialValueText(format_automatic_choice(default_max_rules))
        rules = model and model.describe()
        inputs = model and model.inputs()
        self.rules_view.show_table(rules, model.class_names if model else ())
        self.inputs_view.show_table(inputs)
        self.Outputs.rules.send(rules)
        self.Outputs.inputs_kept.send(inputs)
        if model is None:
            return ""
        return (
            f"The model has {format_count(len(rules), 'rule')} on {len(model.features_read)} of "
            f"{format_count(len(model.domain.attributes), 'feature')}. Coverage is the fraction of the "
            "training rows that a rule fits, and certainty is "
            "the fraction of those rows that belong to its class."
        )
