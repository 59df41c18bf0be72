"""Linear redundancy between columns: how well each one is predicted by the others."""

import numpy as np

_DIAGONAL_JITTER = 1e-6  # keeps the correlation matrix invertible when all columns are constant


def compute_shrunk_covariance(X_centred: np.ndarray) -> np.ndarray:
    """Return the covariance matrix by oracle approximating shrinkage (Chen and others, 2010).

    This equals ``sklearn.covariance.oas``, whose input checks take longer than a small fold's fit.
    """
    row_count, column_count = X_centred.shape
    covariance = X_centred.T @ X_centred / row_count
    mean_variance = np.trace(covariance) / column_count
    mean_square = (covariance**2).mean()
    denominator = (row_count + 1) * (mean_square - mean_variance**2 / column_count)
    shrinkage = min((mean_square + mean_variance**2) / denominator, 1) if denominator > 0 else 1
    return (1 - shrinkage) * covariance + shrinkage * mean_variance * np.eye(column_count)


class RedundancyModel:
    """A multivariate normal model of a training matrix. Missing values count as their column's mean."""

    def __init__(self, X: np.ndarray) -> None:
        is_known = ~np.isnan(X)
        self._means = np.where(is_known, X, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1)
        stds = np.where(is_known, X - self._means, 0).std(axis=0)
        self._scales = np.where(stds > 0, stds, 1)
        self._correlation = compute_shrunk_covariance(self._standardize(X)) + _DIAGONAL_JITTER * np.eye(
            X.shape[1]
        )
        self._precision = np.linalg.inv(self._correlation)

    def _standardize(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num((X - self._means) / self._scales)

    def impute_excluded_columns(
        self, X: np.ndarray, subsets: np.ndarray, add_noise: bool = False
    ) -> np.ndarray:
        """Return a copy of ``X`` for each column mask, with the excluded columns predicted from the others.

        ``add_noise`` adds the residual of a random other row to each prediction. Without it, the prediction
        of a redundant column is a denoised version of that column, so the columns that a model relies on
        would appear to be the best ones to remove.
        """
        Z = self._standardize(X).T
        precision_products = self._precision @ Z
        row_permutation = np.random.default_rng(0).permutation(len(X))
        X_stack = np.repeat(X[None], len(subsets), axis=0)
        sizes = subsets.sum(axis=1)
        for size in np.unique(sizes[sizes < X.shape[1]]):
            batch = np.flatnonzero(sizes == size)
            excluded = np.nonzero(~subsets[batch])[1].reshape(len(batch), -1)
            # Both branches compute the same regression. Each solves the smaller of the two possible systems.
            if excluded.shape[1] <= size:
                residual_covariances = np.linalg.inv(self._precision[excluded[..., None], excluded[:, None]])
                imputed = Z[excluded] - residual_covariances @ precision_products[excluded]
            else:
                included = np.nonzero(subsets[batch])[1].reshape(len(batch), size)
                coefficients = np.linalg.solve(
                    self._correlation[included[..., None], included[:, None]],
                    self._correlation[included[..., None], excluded[:, None]],
                )
                imputed = coefficients.swapaxes(1, 2) @ Z[included]
            if add_noise:
                imputed += (Z[excluded] - imputed)[..., row_permutation]
            X_stack[batch[:, None], :, excluded] = (
                imputed * self._scales[excluded, None] + self._means[excluded, None]
            )
        return X_stack

    def select_jointly_removable(
        self, candidates: list[np.ndarray], max_count: int, max_variance_ratio: float
    ) -> list[int]:
        """Return the indices of up to ``max_count`` candidates that can be removed in the same round.

        Each candidate is an array of column indices, and was scored with all other columns present. They are
        taken in order. One is skipped if removing the earlier ones multiplies its residual variance by more
        than ``max_variance_ratio``, since it was then redundant only because of them.
        """
        precision = self._precision.copy()
        selected: list[int] = []
        for index, columns in enumerate(candidates):
            block = np.ix_(columns, columns)
            residual_covariance = np.linalg.inv(precision[block])
            initial_variance = np.trace(np.linalg.inv(self._precision[block]))
            if np.trace(residual_covariance) > max_variance_ratio * initial_variance:
                continue
            selected.append(index)
            if len(selected) == max_count:
                break
            precision -= precision[:, columns] @ residual_covariance @ precision[columns]
        return selected
