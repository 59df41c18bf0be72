"""Searches for the best subset of each size: exhaustively while that is cheap, and otherwise by beam search.

The wrapper's backward elimination cannot do this. It removes columns and leaves the others as they are,
whereas removing an electrode changes every difference that it took part in.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import NamedTuple

import numpy as np

from ...metrics.jackknife import JackknifeStatistic
from .constraints import SubsetRules
from .screens import Screen

type Subset = tuple[int, ...]  # Sorted electrode indices.

# While a size has at most this many subsets, all of them are extended. Up to ten electrodes, every size does.
MAX_EXHAUSTIVE_SUBSETS = 256
_BEAM_WIDTH = 3  # Otherwise, this many of the best are extended.
_MAX_SWAP_PASSES = 3
_MAX_SWAPPED_SIZE = 12  # In a larger subset, the choice of any one electrode matters too little to refine.
_MAX_BATCH_CELLS = 200_000  # Rows times candidates in one call of the screen, which limits its memory.
# The alternatives that are kept for each size: the best overall, and the best replacements of each member.
MAX_ALTERNATIVES = 150
MAX_SUBSTITUTES = 20


class Alternatives(NamedTuple):
    """Subsets of one size with their cross-validated measures. The first is the chosen subset."""

    subsets: np.ndarray  # (subsets, size)
    scores: np.ndarray  # (subsets, measures)
    standard_errors: np.ndarray  # Of each score's paired difference from the chosen subset's.


class SubsetSearch:
    """Minimises the screen's loss at each subset size.

    Parameters
    ----------
    screen : Screen
    rules : SubsetRules
    min_size : int
        The smallest subset that records anything: 2 for electrodes, and 1 for ordinary features.
    penalties : ndarray
        For each electrode, the fraction by which its cost raises the loss of a subset that has it.
    poll : callable
        Called often. An exception that it raises stops the search.
    """

    def __init__(
        self,
        screen: Screen,
        rules: SubsetRules,
        min_size: int,
        penalties: np.ndarray,
        poll: Callable[[], object],
    ) -> None:
        self._screen = screen
        self._rules = rules
        self._min_size = min_size
        self._penalties = penalties
        self._poll = poll
        self._losses: dict[int, dict[Subset, float]] = {}  # Of every subset tried, by size.

    def find_subsets(self, max_size: int) -> dict[int, Subset]:
        """Return the best subset of each size up to ``max_size`` that satisfies the rules."""
        required = self._rules.required
        if len(required) >= self._min_size:
            self._score_extensions(required[:-1], required[-1:])
            bases = [required]
        elif len(required) == self._min_size - 1:
            bases = [required]
        else:
            bases = [(electrode,) for electrode in self._rules.permitted]
        is_exhaustive = True
        while bases and len(bases[0]) < max_size:
            size = len(bases[0]) + 1
            for base in bases:
                self._score_extensions(base, self._rules.find_extensions(base))
            if not is_exhaustive and size in self._losses and size <= _MAX_SWAPPED_SIZE:
                self._refine_by_swaps(size)
            ranked = self._rank_subsets(size)
            is_exhaustive &= len(ranked) <= MAX_EXHAUSTIVE_SUBSETS
            extensible = (subset for subset in ranked if len(self._rules.find_extensions(subset)))
            bases = list(islice(extensible, None if is_exhaustive else _BEAM_WIDTH))
        return {size: self._rank_subsets(size)[0] for size in sorted(self._losses)}

    def score_alternatives(self, chosen: Subset) -> Alternatives:
        """Score ``chosen``, the best other subsets of its size, and the best replacements of each member."""
        subsets = self._list_alternatives(chosen)
        rows: dict[Subset, list[tuple[float, float]]] = {}
        chosen_statistics = None
        for subset, statistics in self._iterate_statistics(subsets):
            chosen_statistics = chosen_statistics or statistics
            rows[subset] = [
                (statistic.value, math.sqrt((statistic - chosen_statistics[measure]).variance))
                for measure, statistic in statistics.items()
            ]
        scores, standard_errors = np.moveaxis(np.array([rows[subset] for subset in subsets]), -1, 0)
        return Alternatives(np.array(subsets), scores, standard_errors)

    def _list_alternatives(self, chosen: Subset) -> list[Subset]:
        subsets = [chosen]
        for base in self._iterate_swap_bases(chosen):
            candidates = self._rules.find_extensions(base)
            self._score_extensions(base, candidates)
            replacements = [_extend(base, candidate) for candidate in candidates]
            replacements.sort(key=self._losses[len(chosen)].__getitem__)
            subsets += replacements[: MAX_SUBSTITUTES + 1]  # One of them is the chosen subset itself.
        return list(dict.fromkeys(subsets + self._rank_subsets(len(chosen))[:MAX_ALTERNATIVES]))

    def _iterate_statistics(
        self, subsets: list[Subset]
    ) -> Iterator[tuple[Subset, dict[str, JackknifeStatistic]]]:
        """Yield each subset's measures, starting with the first. Subsets that share a base share a call."""
        shared_bases = list(self._iterate_swap_bases(subsets[0]))
        candidates_by_base: dict[Subset, list[int]] = {}
        for subset in subsets:
            base = next((base for base in shared_bases if set(base) < set(subset)), subset[:-1])
            candidates_by_base.setdefault(base, []).extend(set(subset) - set(base))
        task = self._screen.task
        for base, candidates in candidates_by_base.items():
            for batch, probabilities in self._predict_batches(base, candidates):
                for index, subset in enumerate(batch):
                    yield (
                        subset,
                        task.compute_statistics(task.convert_probabilities(probabilities[..., index])),
                    )

    def _rank_subsets(self, size: int) -> list[Subset]:
        losses = self._losses.get(size, {})
        return sorted(losses, key=losses.__getitem__)

    def _iterate_swap_bases(self, subset: Subset) -> Iterator[Subset]:
        """Yield ``subset`` without each of its members that is not required."""
        for removed in subset:
            if removed not in self._rules.required:
                yield tuple(member for member in subset if member != removed)

    def _refine_by_swaps(self, size: int) -> None:
        """Try every replacement of one member of the best subset, until none lowers the loss."""
        best = None
        for _ in range(_MAX_SWAP_PASSES):
            previous_best, best = best, self._rank_subsets(size)[0]
            if best == previous_best:
                break
            for base in self._iterate_swap_bases(best):
                self._score_extensions(base, self._rules.find_extensions(base))

    def _score_extensions(self, base: Subset, candidates: Iterable[int]) -> None:
        known = self._losses.get(len(base) + 1, {})
        unscored = [candidate for candidate in candidates if _extend(base, candidate) not in known]
        for subsets, probabilities in self._predict_batches(base, unscored):
            losses = self._screen.task.compute_losses(probabilities)
            losses *= np.exp(self._penalties[np.array(subsets)].sum(axis=1))
            self._losses.setdefault(len(base) + 1, {}).update(zip(subsets, losses.tolist(), strict=True))

    def _predict_batches(
        self, base: Subset, candidates: Sequence[int]
    ) -> Iterator[tuple[list[Subset], np.ndarray]]:
        """Yield lists of extensions of ``base``, each with the screen's probabilities for them."""
        batch_size = max(_MAX_BATCH_CELLS // len(self._screen.task.y), 1)
        for batch in batched(candidates, batch_size, strict=False):
            self._poll()
            subsets = [_extend(base, candidate) for candidate in batch]
            yield subsets, self._screen.predict_extensions(base, np.array(batch))


def _extend(base: Subset, electrode: int) -> Subset:
    return tuple(sorted([*base, int(electrode)]))
