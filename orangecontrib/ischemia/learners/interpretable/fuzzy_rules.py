"""A few if-then rules over the terms low, medium and high, found by a genetic algorithm."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.data import Table

from ...parallel.progress import ProgressCallback
from ..base import InterpretableLearner, InterpretableModel, make_description_table
from .fuzzy_evolution import RuleEvolution
from .fuzzy_inference import (
    EMPTY,
    compute_firing_strengths,
    compute_memberships,
    estimate_consequents,
    infer_probabilities,
)
from .fuzzy_terms import Term, make_linguistic_terms

#: The rules evolve on a sample of at most this many rows. Their consequents are estimated from all rows.
MAX_EVOLUTION_ROWS = 5000
_DEFAULT_MAX_RULES = 10


class FuzzyRulesModel(InterpretableModel):
    """A base of fuzzy rules. In the arrays of length ``n_rules + 1``, the last entry is the default rule.

    Attributes
    ----------
    terms : list of Term
    rules : ndarray of shape (n_rules, n_conditions)
        Indices into ``terms``, or ``EMPTY``.
    prior : ndarray of shape (n_classes,)
    consequents : ndarray of shape (n_rules + 1, n_classes)
        Each rule's class probabilities.
    class_proportions : ndarray of shape (n_rules + 1, n_classes)
        The same without shrinkage towards the prior.
    coverage : ndarray of shape (n_rules + 1,)
        Each rule's mean firing strength on the training rows.
    """

    def __init__(self, data: Table, y: np.ndarray, terms: Sequence[Term], rules: np.ndarray) -> None:
        super().__init__(data)
        used_terms = np.unique(rules[rules != EMPTY])
        self.terms = [terms[index] for index in used_terms]
        self.rules = np.where(rules == EMPTY, EMPTY, np.searchsorted(used_terms, rules))
        self.prior = np.bincount(y) / len(y)
        strengths = self._compute_strengths(data.X)
        y_one_hot = np.eye(len(self.classes))[y]
        self.consequents = estimate_consequents(strengths, y_one_hot, self.prior)
        self.class_proportions = (
            strengths @ y_one_hot / np.maximum(strengths.sum(axis=1, keepdims=True), 1e-12)
        )
        self.coverage = strengths.mean(axis=1)

    @property
    def features_read(self) -> np.ndarray:
        return np.unique([term.column for term in self.terms]).astype(int)

    def describe(self) -> Table:
        """Return the rules, each listed under the class whose odds it raises most."""
        labels = (self.consequents / self.prior).argmax(axis=1)
        antecedents = [*map(self._format_antecedent, self.rules), "no other rule applies"]
        order = [*np.lexsort((-self.coverage[:-1], labels[:-1])), len(self.rules)]
        columns = {
            "If": np.array(antecedents)[order],
            "Then": np.array(self.class_names)[labels[order]],
            "Certainty": self.class_proportions[order, labels[order]],
            "Coverage": self.coverage[order],
        }
        return make_description_table("rules", columns)

    def inputs(self) -> Table:
        """Return the features that the rules use, with the values that their terms stand for."""
        features = self.domain.attributes
        levels_by_column = {term.column: term.format_levels(features) for term in self.terms}
        condition_columns = [self.terms[index].column for index in self.rules[self.rules != EMPTY]]
        columns = {
            "Feature": np.array([features[column].name for column in levels_by_column], dtype=str),
            "Terms": np.array(list(levels_by_column.values()), dtype=str),
            "Rules": np.array([condition_columns.count(column) for column in levels_by_column], dtype=int),
        }
        return make_description_table("inputs", columns)

    def _format_antecedent(self, rule: np.ndarray) -> str:
        features = self.domain.attributes
        return " and ".join(self.terms[index].format_condition(features) for index in rule if index != EMPTY)

    def _compute_strengths(self, X: np.ndarray) -> np.ndarray:
        return compute_firing_strengths(compute_memberships(self.terms, X), self.rules)

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        return infer_probabilities(self._compute_strengths(X), self.consequents, self.prior).T


class FuzzyRulesLearner(InterpretableLearner):
    """Evolves a small base of fuzzy rules.

    Parameters
    ----------
    select_inputs : bool
        Also evolve which features may be used, with a penalty for each.
    max_rules : int, optional
        The maximum number of rules, including the default rule. By default 10, or the number of classes if
        that is larger.
    max_conditions : int
        The maximum number of conditions in a rule.
    population : int
        The number of rule bases in each generation.
    generations : int
    mutation : float
        The probability that a child's rule mutates.
    random_state : int
        Seeds the genetic algorithm.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = FuzzyRulesLearner()(iris[::2])
    >>> rules = model.describe()  # a table
    >>> bool((model(iris[1::2]) == iris.Y[1::2]).mean() > 0.85)
    True
    """

    __returns__ = FuzzyRulesModel
    name = "Genetic Fuzzy Rules"

    def __init__(
        self,
        select_inputs: bool = True,
        max_rules: int | None = None,
        max_conditions: int = 2,
        population: int = 60,
        generations: int = 200,
        mutation: float = 0.12,
        random_state: int = 0,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.select_inputs = select_inputs
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.population = population
        self.generations = generations
        self.mutation = mutation
        self.random_state = random_state

    def _check_parameters(self) -> None:
        if self.max_rules is not None:
            self._check_integer("max_rules", 2)
        self._check_integer("max_conditions", 1)
        self._check_integer("population", 4)
        self._check_integer("generations", 1)
        self._check_real("mutation", 0, 1, closed="both")

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> FuzzyRulesModel:
        class_count = y.max() + 1
        max_rules = self.max_rules or get_default_max_rules(class_count)
        terms = make_linguistic_terms(data.domain.attributes, data.X)
        rng = np.random.default_rng(self.random_state)
        rows = rng.permutation(len(y))[:MAX_EVOLUTION_ROWS]
        evolution = RuleEvolution(
            memberships=compute_memberships(terms, data.X[rows], np.float32),
            term_features=np.array([term.column for term in terms]),
            y_one_hot=np.eye(class_count, dtype=np.float32)[y[rows]],
            select_features=self.select_inputs,
            mutation_rate=self.mutation,
            rng=rng,
        )
        rule_count = max_rules - 1  # The default rule does not evolve.
        rules = evolution.evolve_rules(
            self.population, rule_count, self.max_conditions, self.generations, progress
        )
        return FuzzyRulesModel(data, y, terms, rules)


def get_default_max_rules(class_count: int) -> int:
    return max(_DEFAULT_MAX_RULES, class_count)
