"""Logical Analysis of Data: short conjunctions that cover much of one class and little of the others."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from Orange.data import Table
from Orange.util import wrap_callback

from ...migrations.fields import MigratesFields
from ...model_selection.fitting import fit_learner
from ...model_selection.splits import make_inner_folds
from ...parallel.progress import ProgressCallback
from ..base import InterpretableLearner, InterpretableModel, make_description_table
from .literals import Conjunction, Cutpoints, find_candidate_cutpoints, find_support_set

if TYPE_CHECKING:
    from .pattern_search import PatternSearch

#: The default of ``max_other``, as a fraction of the rows of the class or of the others, whichever are fewer.
DEFAULT_MAX_OTHER_FRACTION = 0.05
#: Patterns are searched from at most this many observations of a class. Their coverage counts all rows.
MAX_OBSERVATIONS = 1000

_CANDIDATES_PER_ROUND = 16  # The observations whose patterns compete for each diverse pattern.
_MIN_RELATIVE_GAIN = 1 / 3  # of the gain of a class's best pattern; see ``min_gain``
_VOTE_PSEUDOCOUNT = 0.05  # Gives the class priors to a row that no pattern covers.
_INNER_FOLD_COUNT = 3
_SUFFICIENT_TEST_ROWS = 1000  # The comparison of pattern types uses no further fold after this many rows.


@dataclass(frozen=True)
class Pattern(MigratesFields):
    """A conjunction that votes for the class ``label``.

    ``own_count`` and ``other_count`` are the training rows that it covers in that class and in the others.
    """

    label: int
    literals: Conjunction
    own_count: int
    other_count: int


class LADModel(InterpretableModel):
    """Patterns that vote in proportion to their coverage.

    Attributes
    ----------
    cutpoints : Cutpoints
    patterns : list of Pattern
    class_sizes : ndarray of shape (n_classes,)
    mean_votes : ndarray of shape (n_classes,)
        The mean vote for each class among its own training rows, by which its votes are normalized.
    diverse : bool or None
        Whether the patterns are diverse or plain. None in a model saved by release 0.2 or earlier.
    """

    diverse: bool | None = None

    def __init__(
        self, data: Table, y: np.ndarray, cutpoints: Cutpoints, patterns: list[Pattern], diverse: bool
    ) -> None:
        super().__init__(data)
        self.cutpoints = cutpoints
        self.patterns = patterns
        self.diverse = diverse
        self.class_sizes = np.bincount(y)
        votes = self._count_votes(data.X)
        self.mean_votes = np.array([votes[y == label, label].mean() or 1 for label in range(votes.shape[1])])

    @property
    def features_read(self) -> np.ndarray:
        used_cutpoints = [literal // 2 for pattern in self.patterns for literal in pattern.literals]
        return np.unique(self.cutpoints.columns[used_cutpoints])

    def describe(self) -> Table:
        patterns = self.patterns
        class_names = self.class_names
        columns: dict[str, Any] = {
            "Class": np.array([class_names[pattern.label] for pattern in patterns], dtype=str),
            "Pattern": np.array([self._format_pattern(pattern) for pattern in patterns], dtype=str),
            "Degree": np.array([len(pattern.literals) for pattern in patterns], dtype=int),
            "Coverage": [pattern.own_count / self.class_sizes[pattern.label] for pattern in patterns],
            "Own": np.array([pattern.own_count for pattern in patterns], dtype=int),
            "Other": np.array([pattern.other_count for pattern in patterns], dtype=int),
        }
        return make_description_table("patterns", columns)

    def _format_pattern(self, pattern: Pattern) -> str:
        features = self.domain.attributes
        return " and ".join(self.cutpoints.format_literal(literal, features) for literal in pattern.literals)

    def _count_votes(self, X: np.ndarray) -> np.ndarray:
        truth_table = self.cutpoints.evaluate_literals(X)
        votes = np.zeros((len(self.class_sizes), len(X)))
        for pattern in self.patterns:
            votes[pattern.label] += pattern.own_count * truth_table[list(pattern.literals)].all(axis=0)
        return votes.T

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        support = (self._count_votes(X) / self.mean_votes + _VOTE_PSEUDOCOUNT) * self.class_sizes
        return support / support.sum(axis=1, keepdims=True)


class LADLearner(InterpretableLearner):
    """Learns patterns, each of which is the best conjunction of one observation's literals.

    Parameters
    ----------
    diverse : bool, optional
        True lowers the weights of the rows that patterns already cover, which gives far fewer patterns.
        False keeps every observation's pattern, which is more accurate on a weak signal. By default the
        patterns are diverse, unless plain ones are more accurate by over one standard error in three-fold
        cross-validation on the training rows. ``model.diverse`` has the outcome.
    d : int
        A pattern excludes a row only if the row fails at least this many of its literals.
    max_other : int, optional
        D, the number of rows of other classes that a pattern may fail to exclude. The default is 5% of the
        rows of the pattern's class or of the other classes, whichever are fewer.
    n_max : int
        Nmax. A row that this many diverse patterns cover has zero weight.
    min_gain : float
        Each further diverse pattern must cover this fraction of its class's initial weight, or a third of
        the weight that the class's best pattern covered, if that is less. With 0, patterns are added while
        any row has weight.
    max_degree : int
        The maximum number of literals in a pattern.
    max_cuts : int
        The maximum number of cutpoints of a numeric feature.
    support_depth : int
        Cutpoints are kept until any two rows of different classes differ in this many, or in ``d`` if
        that is more.
    max_nodes : int
        The search for one pattern returns its best solution after this many nodes.
    random_state : int
        Seeds the order of the observations, and the folds.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = LADLearner()(iris[::2])
    >>> patterns = model.describe()  # a table
    >>> bool((model(iris[1::2]) == iris.Y[1::2]).mean() > 0.85)
    True
    """

    __returns__ = LADModel
    name = "Logical Analysis of Data"

    def __init__(
        self,
        diverse: bool | None = None,
        d: int = 1,
        max_other: int | None = None,
        n_max: int = 3,
        min_gain: float = 0.125,
        max_degree: int = 6,
        max_cuts: int = 8,
        support_depth: int = 8,
        max_nodes: int = 500,
        random_state: int = 0,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.diverse = diverse
        self.d = d
        self.max_other = max_other
        self.n_max = n_max
        self.min_gain = min_gain
        self.max_degree = max_degree
        self.max_cuts = max_cuts
        self.support_depth = support_depth
        self.max_nodes = max_nodes
        self.random_state = random_state

    def resolve_learner(self, data: Table, seed: int) -> LADLearner:
        """Return a learner with the pattern type chosen once on ``data``, for a wrapper's many fits."""
        if self.diverse is not None:
            return self
        resolved = copy.copy(self)
        resolved.diverse = fit_learner(self, data, seed).diverse
        return resolved

    def _check_parameters(self) -> None:
        if self.diverse not in (None, True, False):
            raise self._make_parameter_error("diverse", "True, False or None")
        for name in ("d", "n_max", "max_degree", "max_cuts", "support_depth", "max_nodes"):
            self._check_integer(name, 1)
        if self.max_degree < self.d:
            raise self._make_parameter_error("max_degree", f"at least d, which is {self.d}")
        if self.max_other is not None:
            self._check_integer("max_other", 0)
        self._check_real("min_gain", 0, 1, closed="both")

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> LADModel:
        diverse = self.diverse
        if diverse is None:
            diverse = not self._is_plain_more_accurate(data, y, wrap_callback(progress, 0, 0.75))
            progress = wrap_callback(progress, 0.75, 1)
        cutpoints = self._select_cutpoints(data, y, wrap_callback(progress, 0, 0.3))
        return self._fit_patterns(data, y, cutpoints, diverse, wrap_callback(progress, 0.3, 1))

    def _is_plain_more_accurate(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> bool:
        """Whether plain patterns beat diverse ones out of fold by more than one standard error."""
        # The test rows that only the plain model, and only the diverse model, classifies correctly.
        plain_wins = 0
        diverse_wins = 0
        tested_count = 0
        splits = make_inner_folds(data, _INNER_FOLD_COUNT, self.random_state)
        for fold, (train, test) in enumerate(splits):
            if tested_count >= _SUFFICIENT_TEST_ROWS:
                break
            training = data[train]
            _, y_train = np.unique(y[train], return_inverse=True)
            if not y_train.any():  # Only one class is left.
                continue
            step = wrap_callback(progress, fold / len(splits), (fold + 1) / len(splits))
            cutpoints = self._select_cutpoints(training, y_train, wrap_callback(step, 0, 0.2))
            diverse_model = self._fit_patterns(
                training, y_train, cutpoints, True, wrap_callback(step, 0.2, 0.4)
            )
            plain_model = self._fit_patterns(training, y_train, cutpoints, False, wrap_callback(step, 0.4, 1))
            diverse_is_correct = diverse_model(data.X[test]) == data.Y[test]
            plain_is_correct = plain_model(data.X[test]) == data.Y[test]
            plain_wins += np.sum(plain_is_correct & ~diverse_is_correct)
            diverse_wins += np.sum(diverse_is_correct & ~plain_is_correct)
            tested_count += len(test)
        # McNemar's standard error of the difference.
        return bool(plain_wins - diverse_wins > np.sqrt(plain_wins + diverse_wins))

    def _select_cutpoints(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> Cutpoints:
        candidates = find_candidate_cutpoints(data.domain.attributes, data.X, y, self.max_cuts)
        truth_table = candidates.evaluate_literals(data.X)
        depth = max(self.d, self.support_depth)
        return candidates[find_support_set(truth_table, y, depth, self.random_state, progress)]

    def _fit_patterns(
        self, data: Table, y: np.ndarray, cutpoints: Cutpoints, diverse: bool, progress: ProgressCallback
    ) -> LADModel:
        truth_table = cutpoints.evaluate_literals(data.X)
        progress_bounds = np.r_[0, np.cumsum(np.bincount(y))] / len(y)
        patterns = []
        for label in range(y.max() + 1):
            step = wrap_callback(progress, progress_bounds[label], progress_bounds[label + 1])
            patterns += self._find_class_patterns(truth_table, y, label, diverse, step)
        return LADModel(data, y, cutpoints, patterns, diverse)

    def _find_class_patterns(
        self, truth_table: np.ndarray, y: np.ndarray, label: int, diverse: bool, progress: ProgressCallback
    ) -> list[Pattern]:
        from .pattern_search import PatternSearch  # Importing Numba is slow.

        own_truth = truth_table[:, y == label]
        other_truth = truth_table[:, y != label]
        max_other = self.max_other
        if max_other is None:
            max_other = int(DEFAULT_MAX_OTHER_FRACTION * min(own_truth.shape[1], other_truth.shape[1]))
        search = PatternSearch(own_truth, other_truth, self.d, max_other, self.max_degree, self.max_nodes)
        find_conjunctions = self._find_diverse_conjunctions if diverse else _find_plain_conjunctions
        patterns = [
            Pattern(
                label,
                literals,
                own_count=int(own_truth[list(literals)].all(axis=0).sum()),
                other_count=int(other_truth[list(literals)].all(axis=0).sum()),
            )
            for literals in find_conjunctions(search, np.random.default_rng(self.random_state), progress)
        ]
        return sorted(
            patterns, key=lambda pattern: (-pattern.own_count, pattern.other_count, pattern.literals)
        )

    def _find_diverse_conjunctions(
        self, search: PatternSearch, rng: np.random.Generator, progress: ProgressCallback
    ) -> set[Conjunction]:
        """In each round, keep the pattern of largest gain from a few observations that still have weight."""
        weights = np.full(search.row_count, self.n_max)  # in units of 1 / n_max
        is_candidate = np.ones(search.row_count, dtype=bool)
        if search.row_count > MAX_OBSERVATIONS:
            is_candidate[rng.permutation(search.row_count)[MAX_OBSERVATIONS:]] = False
        initial_weight = weights @ is_candidate
        absolute_min_gain = self.min_gain * self.n_max * search.row_count
        gain_threshold = 0.0
        conjunctions = set()
        while len(candidate_rows := np.flatnonzero(is_candidate & (weights > 0))):
            gains = {}
            for row in rng.permutation(candidate_rows)[:_CANDIDATES_PER_ROUND]:
                progress(1 - weights @ is_candidate / initial_weight)
                literals = search.find_best_pattern(row, weights)
                gain = weights @ search.get_coverage_mask(literals) if literals else 0
                if gain > gain_threshold:
                    gains[literals] = gain
                else:
                    is_candidate[row] = False  # Weights only decrease, so this gain cannot recover.
            if gains:
                _, _, best = min((-gain, len(literals), literals) for literals, gain in gains.items())
                gain_threshold = max(gain_threshold, min(_MIN_RELATIVE_GAIN * gains[best], absolute_min_gain))
                conjunctions.add(best)
                weights = np.maximum(weights - search.get_coverage_mask(best), 0)
        return conjunctions


def _find_plain_conjunctions(
    search: PatternSearch, rng: np.random.Generator, progress: ProgressCallback
) -> set[Conjunction]:
    """Return the distinct best patterns of all observations."""
    rows = rng.permutation(search.row_count)[:MAX_OBSERVATIONS]
    weights = np.ones(search.row_count, dtype=int)
    conjunctions = set()
    for index, row in enumerate(rows):
        progress(index / len(rows))
        if literals := search.find_best_pattern(row, weights):
            conjunctions.add(literals)
    return conjunctions
