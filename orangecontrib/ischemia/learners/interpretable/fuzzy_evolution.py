"""A genetic algorithm over small bases of fuzzy rules.

An individual consists of a rule base, as defined in ``fuzzy_inference``, and a feature mask. A condition on a
feature that is masked out counts as empty.
"""

from dataclasses import dataclass

import numpy as np

from ...parallel.progress import ProgressCallback
from .fuzzy_inference import EMPTY, compute_firing_strengths, estimate_consequents, infer_probabilities

# Complexity penalties, which are multiplied by log(row count) and added to the summed Brier score.
CONDITION_PENALTY = 0.03
FEATURE_PENALTY = 0.1

_ELITE_COUNT = 2
_MASK_FLIPS_PER_CHILD = 0.5  # on average
_TERM_TOURNAMENT_SIZE = 4  # A new condition is the best fitting of this many random terms.
_MAX_BATCH_CELLS = 100_000  # Keeps the firing strengths of one batch within the CPU cache.

_REPLACE_CONDITION, _DELETE_CONDITION, _REPLACE_RULE, _DELETE_RULE = range(4)
_MUTATION_PROBABILITIES = (0.5, 0.15, 0.25, 0.1)  # in that order


@dataclass
class RuleEvolution:
    """One run of the genetic algorithm.

    Attributes
    ----------
    memberships : ndarray of shape (n_terms + 1, n_rows)
    term_features : ndarray of shape (n_terms,)
        The index of each term's feature.
    y_one_hot : ndarray of shape (n_rows, n_classes)
    select_features : bool
        Whether the feature masks evolve, and each used feature is penalized.
    mutation_rate : float
        The probability that a child's rule mutates.
    rng : Generator
    """

    memberships: np.ndarray
    term_features: np.ndarray
    y_one_hot: np.ndarray
    select_features: bool
    mutation_rate: float
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._prior = np.maximum(self.y_one_hot.mean(axis=0), 1e-6)  # A sample may lack a class.
        self._term_probabilities = self._compute_term_probabilities()

    def evolve_rules(
        self,
        population_size: int,
        rule_count: int,
        condition_count: int,
        generation_count: int,
        progress: ProgressCallback,
    ) -> np.ndarray:
        """Return the pruned rule base of the fittest individual in the last generation."""
        rules = self._sample_rules(population_size * rule_count, condition_count)
        rules = rules.reshape(population_size, rule_count, condition_count)
        feature_count = self.term_features.max() + 1
        masks = np.ones((population_size, feature_count), dtype=bool)
        for generation in range(generation_count):
            progress(generation / generation_count)
            costs = self._compute_costs(self._apply_masks(rules, masks))
            elite = np.argsort(costs, kind="stable")[:_ELITE_COUNT]
            parents = self._select_parents(costs, population_size - _ELITE_COUNT)
            inherited_rules = self._cross_over(*rules[parents])
            child_rules = self._mutate_rules(inherited_rules)
            child_masks = self._cross_over(*masks[parents])
            if self.select_features:
                child_masks ^= self.rng.random(child_masks.shape) < _MASK_FLIPS_PER_CHILD / feature_count
                # A new condition unmasks its feature. Otherwise masked features could rarely return.
                is_new = (child_rules != inherited_rules) & (child_rules != EMPTY)
                child_masks[is_new.nonzero()[0], self.term_features[child_rules[is_new]]] = True
            rules = np.concatenate([rules[elite], child_rules])
            masks = np.concatenate([masks[elite], child_masks])
        rules = self._apply_masks(rules, masks)
        return self._prune_rules(rules[self._compute_costs(rules).argmin()])

    def _compute_term_probabilities(self) -> np.ndarray:
        """Return positive sampling probabilities that grow with a term's correlation with the class."""
        memberships = self.memberships[:-1].astype(float)
        centered = memberships - memberships.mean(axis=1, keepdims=True)
        relevance = np.linalg.norm(centered @ self.y_one_hot, axis=1) / (
            np.linalg.norm(centered, axis=1) + 1e-9
        )
        relevance += relevance.mean() / 2 + 1e-9
        return relevance / relevance.sum()

    def _sample_rules(self, rule_count: int, max_length: int) -> np.ndarray:
        """Return rules of random length, each made of terms that fit one random row."""
        rows = self.rng.integers(self.memberships.shape[1], size=rule_count)
        candidates = self.rng.choice(
            len(self._term_probabilities),
            size=(rule_count, max_length, _TERM_TOURNAMENT_SIZE),
            p=self._term_probabilities,
        )
        winners = self.memberships[candidates, rows[:, None, None]].argmax(axis=2)
        rules = np.take_along_axis(candidates, winners[..., None], axis=2)[..., 0]
        last_conditions = self.rng.integers(max_length, size=(rule_count, 1))
        return np.where(np.arange(max_length) <= last_conditions, rules, EMPTY)

    def _get_condition_features(self, rules: np.ndarray) -> np.ndarray:
        return np.where(rules == EMPTY, EMPTY, self.term_features[rules])

    def _apply_masks(self, rules: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Empty each condition whose feature is masked out, or occurs earlier in the same rule."""
        features = self._get_condition_features(rules)
        is_repeated = np.tril(features[..., :, None] == features[..., None, :], -1).any(axis=-1)
        is_unmasked = masks[np.arange(len(rules))[:, None, None], features]
        return np.where(is_unmasked & ~is_repeated, rules, EMPTY)

    def _compute_costs(self, rules: np.ndarray) -> np.ndarray:
        """Return each individual's Brier score, summed over the rows, plus its complexity penalty."""
        row_count = len(self.y_one_hot)
        batch_count = min(len(rules), 1 + rules[..., 0].size * row_count // _MAX_BATCH_CELLS)
        brier_scores = []
        for batch in np.array_split(rules, batch_count):
            strengths = compute_firing_strengths(self.memberships, batch)
            consequents = estimate_consequents(strengths, self.y_one_hot, self._prior)
            errors = infer_probabilities(strengths, consequents, self._prior) - self.y_one_hot.T
            brier_scores.append(np.einsum("icr,icr->i", errors, errors))

        penalties = CONDITION_PENALTY * (rules != EMPTY).sum(axis=(1, 2))
        if self.select_features:
            sorted_features = np.sort(self._get_condition_features(rules).reshape(len(rules), -1))
            distinct_counts = (np.diff(sorted_features, prepend=EMPTY) > 0).sum(axis=1)
            penalties = penalties + FEATURE_PENALTY * distinct_counts
        return np.concatenate(brier_scores) + penalties * np.log(row_count)

    def _select_parents(self, costs: np.ndarray, child_count: int) -> np.ndarray:
        """Roulette-wheel selection of two parents per child. Fitness is the margin below the median cost."""
        fitness = np.maximum(np.median(costs) - costs, 0) + 1e-9
        return self.rng.choice(len(costs), size=(2, child_count), p=fitness / fitness.sum())

    def _cross_over(self, first_parents: np.ndarray, second_parents: np.ndarray) -> np.ndarray:
        """Two-point crossover along axis 1, which keeps each rule whole."""
        child_count, length = first_parents.shape[:2]
        start, stop = np.sort(self.rng.integers(length + 1, size=(2, child_count, 1)), axis=0)
        is_swapped = (start <= np.arange(length)) & (np.arange(length) < stop)
        children = first_parents.copy()
        children[is_swapped] = second_parents[is_swapped]
        return children

    def _mutate_rules(self, population: np.ndarray) -> np.ndarray:
        """Return a copy in which each rule has mutated with the probability ``mutation_rate``."""
        condition_count = population.shape[2]
        rules = population.reshape(-1, condition_count).copy()
        mutated = np.flatnonzero(self.rng.random(len(rules)) < self.mutation_rate)
        operators = self.rng.choice(
            len(_MUTATION_PROBABILITIES), size=len(mutated), p=_MUTATION_PROBABILITIES
        )
        new_rules = self._sample_rules(len(mutated), condition_count)
        conditions = self.rng.integers(condition_count, size=len(mutated))
        # This assignment also implements _DELETE_CONDITION. The two rule operators then overwrite it.
        rules[mutated, conditions] = np.where(operators == _REPLACE_CONDITION, new_rules[:, 0], EMPTY)
        rules[mutated[operators == _REPLACE_RULE]] = new_rules[operators == _REPLACE_RULE]
        rules[mutated[operators == _DELETE_RULE]] = EMPTY
        return rules.reshape(population.shape)

    def _prune_rules(self, rules: np.ndarray) -> np.ndarray:
        """Remove duplicate rules, and then greedily each condition or rule whose removal lowers the cost."""
        while True:
            rules = np.unique(np.sort(rules), axis=0)
            variants = [rules]
            for rule, condition in np.argwhere(rules != EMPTY):
                for removed in (condition, slice(None)):
                    variant = rules.copy()
                    variant[rule, removed] = EMPTY
                    variants.append(variant)
            best_index = self._compute_costs(np.array(variants)).argmin()
            if best_index == 0:
                return rules[(rules != EMPTY).any(axis=1)]
            rules = variants[best_index]
