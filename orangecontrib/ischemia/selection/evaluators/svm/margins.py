"""Turns the pairwise margins of a one-vs-one SVM into predictions, surrogate losses and class scores."""

import numpy as np

from ....parallel.jit import jit_compile


def allocate_outputs(
    subset_count: int, row_count: int, class_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return zeroed ``predictions``, ``losses`` and ``scores`` for ``aggregate_margins``, one per subset."""
    return (
        np.zeros((subset_count, row_count), np.int32),
        np.zeros((subset_count, row_count), np.float32),
        np.zeros((subset_count, class_count, row_count), np.float32),
    )


@jit_compile(error_model="numpy")
def aggregate_margins(
    margins: np.ndarray,
    classes: np.ndarray,
    y_true: np.ndarray,
    predictions: np.ndarray,
    losses: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill ``predictions``, ``losses`` and ``scores`` (classes, rows). The last two must start at zero.

    ``margins`` has a row for each pair of ``classes``, in libsvm's order, and is positive for the first
    class of the pair. As in libsvm, a tied vote goes to the first class. The scores are scikit-learn's
    one-vs-rest decision values. The loss is log(1 + the sum of the true class's squared hinge losses):
    without the logarithm, rows that every subset misclassifies would decide the ranking.
    """
    row_count = len(predictions)
    votes = np.zeros((len(classes), row_count), np.float32)
    margin_sums = np.zeros((len(classes), row_count), np.float32)
    pair = 0
    for first in range(len(classes)):
        for second in range(first + 1, len(classes)):
            for row in range(row_count):
                margin = margins[pair, row]
                vote = np.float32(margin > 0)
                votes[first, row] += vote
                votes[second, row] += np.float32(1) - vote
                margin_sums[first, row] += margin
                margin_sums[second, row] -= margin
            first_class = classes[first]
            second_class = classes[second]
            for row in range(row_count):
                # The sign is 0 for a row of neither class, which makes its hinge loss 0.
                sign = np.float32(y_true[row] == first_class) - np.float32(y_true[row] == second_class)
                hinge = max(np.float32(0), abs(sign) - sign * margins[pair, row])
                losses[row] += hinge * hinge
            pair += 1
    np.log1p(losses, losses)

    max_votes = np.full(row_count, -1, np.float32)
    for index in range(len(classes)):
        for row in range(row_count):
            tie_breaker = margin_sums[index, row] / (3 * (abs(margin_sums[index, row]) + 1))
            scores[classes[index], row] = votes[index, row] + tie_breaker
            if votes[index, row] > max_votes[row]:
                max_votes[row] = votes[index, row]
                predictions[row] = classes[index]
