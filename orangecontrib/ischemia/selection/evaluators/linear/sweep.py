"""Solves a least-squares system on many subsets of its columns with the sweep operator.

With a Gram matrix G, right-hand sides B and test rows T, the predictions for a subset S of the columns are
``T[S].T @ inv(G[S, S]) @ B[S]``. Sweeping the matrix [[G, B], [T.T, 0]] on S leaves minus that product in its
lower right block. One more sweep, a rank-one update, adds a column to S or removes one (Goodnight, "A
Tutorial on the SWEEP Operator", The American Statistician, 1979).
"""

from typing import NamedTuple

import numpy as np


class LinearSystem(NamedTuple):
    gram: np.ndarray  # (columns, columns)
    right_sides: np.ndarray  # (columns, outputs)
    test_rows: np.ndarray  # (columns, test rows)


class SweepOperator:
    """A system that has been swept on the columns of the boolean mask ``base``."""

    def __init__(self, system: LinearSystem, base: np.ndarray) -> None:
        self._system = system
        self._base = base
        gram, right_sides, _ = system
        included = np.flatnonzero(base)
        excluded = np.flatnonzero(~base)
        column_count = len(gram)
        test_start = column_count + right_sides.shape[1]

        swept = np.hstack(system)
        inverse = np.linalg.inv(gram[included][:, included])
        solved = inverse @ swept[included]
        self._base_predictions = right_sides[included].T @ solved[:, test_start:]
        swept[excluded] -= gram[excluded][:, included] @ solved
        swept[included] = solved
        swept[:, included] = solved[:, :column_count].T
        swept[included[:, None], included] = -inverse
        self._swept_system = LinearSystem(*np.split(swept, [column_count, test_start], axis=1))

    def predict_subsets(self, subsets: np.ndarray) -> np.ndarray:
        """Return the predictions as (subsets, outputs, test rows).

        A subset is solved from scratch if that takes no more pivots than updating the base.
        """
        pivot_masks = subsets != self._base
        from_scratch = pivot_masks.sum(axis=1) >= subsets.sum(axis=1)
        pivot_masks[from_scratch] = subsets[from_scratch]
        # Subsets with the same start and the same number of pivots are solved as one batch.
        batch_keys = 2 * pivot_masks.sum(axis=1) + from_scratch
        predictions = np.empty((len(subsets), *self._base_predictions.shape))
        for key in np.unique(batch_keys):
            batch = np.flatnonzero(batch_keys == key)
            updates_base = not from_scratch[batch[0]]
            gram, right_sides, test_rows = self._swept_system if updates_base else self._system
            pivots = np.nonzero(pivot_masks[batch])[1].reshape(len(batch), -1)
            coefficients = np.linalg.solve(gram[pivots[:, :, None], pivots[:, None]], right_sides[pivots])
            batch_predictions = np.einsum("spo,spr->sor", coefficients, test_rows[pivots])
            if updates_base:
                batch_predictions += self._base_predictions
            if len(batch) == len(subsets):
                return batch_predictions  # saves a copy
            predictions[batch] = batch_predictions
        return predictions
