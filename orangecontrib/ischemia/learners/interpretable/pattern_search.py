"""Branch and bound, over bit sets, for the best pattern among one observation's literals."""

import numpy as np

from ...parallel.jit import jit_compile
from .literals import Conjunction, pack_bits


class PatternSearch:
    """Finds patterns that cover the rows of one class (positive) and exclude the others (negative).

    Parameters
    ----------
    positive_truth, negative_truth : ndarray of shape (n_literals, n_rows)
        The truth tables of the positive and of the negative rows.
    margin : int
        A negative row is excluded if it fails at least this many of a pattern's literals.
    max_unexcluded : int
        How many negative rows a pattern may fail to exclude.
    max_degree, max_nodes : int
    """

    def __init__(
        self,
        positive_truth: np.ndarray,
        negative_truth: np.ndarray,
        margin: int,
        max_unexcluded: int,
        max_degree: int,
        max_nodes: int,
    ) -> None:
        self.row_count = positive_truth.shape[1]
        self._positive_truth = positive_truth
        self._covered_bits = pack_bits(positive_truth)
        # A row fails a literal if it satisfies its negation, whose index differs in the lowest bit.
        self._failing_bits = pack_bits(negative_truth)[np.arange(len(negative_truth)) ^ 1]
        self._negative_bits = pack_bits(np.ones(negative_truth.shape[1], dtype=bool))
        self._limits = (int(margin), int(max_unexcluded), int(max_degree), int(max_nodes))

    def find_best_pattern(self, row: int, weights: np.ndarray) -> Conjunction:
        """Return the conjunction of the row's literals that covers the largest sum of integer ``weights``."""
        literals = np.flatnonzero(self._positive_truth[:, row])
        bit_values = 1 << np.arange(int(weights.max()).bit_length())[:, None]
        selected = _branch_and_bound(
            self._covered_bits[literals],
            self._failing_bits[literals],
            pack_bits(weights & bit_values > 0),
            self._negative_bits,
            *self._limits,
        )
        return tuple(sorted(literals[selected].tolist()))

    def get_coverage_mask(self, literals: Conjunction) -> np.ndarray:
        """Return which positive rows satisfy all of ``literals``."""
        return self._positive_truth[list(literals)].all(axis=0)


@jit_compile()
def _count_bits(word: np.uint64) -> int:
    """Return the population count. Numba lacks ``np.bitwise_count``; this compiles to one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@jit_compile()
def _branch_and_bound(
    covered_bits: np.ndarray,
    failing_bits: np.ndarray,
    weight_bits: np.ndarray,
    negative_bits: np.ndarray,
    margin: int,
    max_unexcluded: int,
    max_degree: int,
    max_nodes: int,
) -> np.ndarray:
    """Return the conjunction with the largest weight and then the fewest literals; empty if there is none.

    The depth-first search tries the literal of highest priority first, so its first descent is the greedy
    solution. The result is optimal if the search ends within ``max_nodes`` nodes.

    Parameters
    ----------
    covered_bits : ndarray of shape (n_literals, n_positive_words)
        The positive rows that satisfy each literal.
    failing_bits : ndarray of shape (n_literals, n_negative_words)
        The negative rows that fail each literal.
    weight_bits : ndarray of shape (n_bits, n_positive_words)
        The positive rows whose integer weight has each bit set.
    negative_bits : ndarray of shape (n_negative_words,)
        All negative rows. At most ``max_unexcluded`` of them may fail fewer than ``margin`` literals.
    """
    literal_count, positive_word_count = covered_bits.shape
    negative_word_count = len(negative_bits)
    level_count = max_degree + 1

    # The first index of these arrays is the depth: the number of literals on the current path.
    covered = np.empty((level_count, positive_word_count), np.uint64)
    # unexcluded[depth, k] is the set of negative rows that fail at most k of the path's literals.
    unexcluded = np.empty((level_count, margin, negative_word_count), np.uint64)
    # The unvisited children of each node on the path, in ascending order of priority.
    child_literals = np.empty((level_count, literal_count), np.int64)
    child_weights = np.empty((level_count, literal_count), np.int64)
    child_priorities = np.empty((level_count, literal_count), np.float64)
    child_counts = np.zeros(level_count, np.int64)
    path = np.zeros(level_count, np.int64)

    best_path = np.zeros(level_count, np.int64)
    best_weight = 0
    best_degree = 0

    for word in range(positive_word_count):
        covered[0, word] = ~np.uint64(0)
    for failures in range(margin):
        for word in range(negative_word_count):
            unexcluded[0, failures, word] = negative_bits[word]

    depth = 0
    for _ in range(max_nodes):
        # How many more failed literals, summed over the negative rows, would exclude them all.
        deficit = 0
        for failures in range(margin):
            for word in range(negative_word_count):
                deficit += _count_bits(unexcluded[depth, failures, word])

        # The candidates are the parent's unvisited children, so that no set of literals is visited twice.
        child_counts[depth] = 0
        for candidate in range(child_counts[depth - 1] if depth else literal_count):
            literal = child_literals[depth - 1, candidate] if depth else candidate
            weight = 0
            for bit in range(len(weight_bits)):
                for word in range(positive_word_count):
                    rows = covered[depth, word] & covered_bits[literal, word] & weight_bits[bit, word]
                    weight += _count_bits(rows) << bit
            if weight < best_weight or (weight == best_weight and depth + 1 >= best_degree):
                continue

            deficit_reduction = 0
            unexcluded_count = 0
            for word in range(negative_word_count):
                rows = unexcluded[depth, margin - 1, word]
                deficit_reduction += _count_bits(rows & failing_bits[literal, word])
                rows &= ~failing_bits[literal, word]
                if margin > 1:
                    rows |= unexcluded[depth, margin - 2, word]
                unexcluded_count += _count_bits(rows)
            if not deficit_reduction:
                continue

            if unexcluded_count <= max_unexcluded:
                path[depth] = literal
                best_weight = weight
                best_degree = depth + 1
                for level in range(best_degree):
                    best_path[level] = path[level]
            elif depth + 1 < max_degree:
                priority = weight / ((deficit - deficit_reduction) / margin + 1) ** 0.5
                position = child_counts[depth]
                while position and child_priorities[depth, position - 1] >= priority:  # insertion sort
                    child_literals[depth, position] = child_literals[depth, position - 1]
                    child_weights[depth, position] = child_weights[depth, position - 1]
                    child_priorities[depth, position] = child_priorities[depth, position - 1]
                    position -= 1
                child_literals[depth, position] = literal
                child_weights[depth, position] = weight
                child_priorities[depth, position] = priority
                child_counts[depth] += 1

        # Backtrack to the next child that can beat the best pattern. A further literal never adds weight.
        while depth >= 0:
            if not child_counts[depth]:
                depth -= 1
                continue
            child_counts[depth] -= 1
            upper_bound = child_weights[depth, child_counts[depth]]
            if upper_bound > best_weight or (upper_bound == best_weight and depth + 2 < best_degree):
                break
        if depth < 0:
            break

        literal = child_literals[depth, child_counts[depth]]
        path[depth] = literal
        for word in range(positive_word_count):
            covered[depth + 1, word] = covered[depth, word] & covered_bits[literal, word]
        for failures in range(margin):
            for word in range(negative_word_count):
                rows = unexcluded[depth, failures, word] & ~failing_bits[literal, word]
                if failures:
                    rows |= unexcluded[depth, failures - 1, word]
                unexcluded[depth + 1, failures, word] = rows
        depth += 1
    return best_path[:best_degree]
