"""Separations: one minus the overlap of two classes' distributions, averaged over the pairs of classes."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import ndtr

from ..errors import InputError
from .base import UnivariateScorer, make_contingency_table


class _Separation(UnivariateScorer):
    def _score_categorical(self, counts: np.ndarray) -> float:
        # 1 - sum(min(a, b)) is half of sum(|a - b|) when a and b each add up to one.
        return _average_over_pairs(pdist(_normalize_by_class(counts), "cityblock") / 2, counts.shape[1])


class ThresholdSeparation(_Separation):
    """1 - 2e, where e is the lowest error rate of a single threshold, with the classes weighted equally.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = ThresholdSeparation()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    name = "Threshold separation"

    def _score_numeric(self, x: np.ndarray, y: np.ndarray, class_count: int) -> float:
        cdfs = _normalize_by_class(make_contingency_table(x, y, class_count)).cumsum(axis=1)
        return _average_over_pairs(pdist(cdfs, "chebyshev"), class_count)


class _DensitySeparation(_Separation):
    def _compute_separation(self, shift: np.ndarray, sd_ratio: np.ndarray) -> np.ndarray:
        """Compare a density of mean 0 and SD 1 with one of mean ``shift`` and SD ``sd_ratio`` >= 1."""
        raise NotImplementedError

    def _score_numeric(self, x: np.ndarray, y: np.ndarray, class_count: int) -> float:
        _, first_rows, y, class_sizes = np.unique(
            y, return_index=True, return_inverse=True, return_counts=True
        )
        offsets = x - x[first_rows][y]  # makes the SD of a constant class exactly zero
        mean_offsets = np.bincount(y, offsets) / class_sizes
        means = x[first_rows] + mean_offsets
        sds = np.sqrt(np.bincount(y, (offsets - mean_offsets[y]) ** 2) / class_sizes)

        # Each pair of classes, with the one that has the smaller SD first.
        sd_order = np.argsort(sds)
        narrow, wide = (sd_order[side] for side in np.triu_indices(len(class_sizes), 1))
        has_density = sds[narrow] > 0
        sd_narrow = sds[narrow[has_density]]
        shift = (means[wide[has_density]] - means[narrow[has_density]]) / sd_narrow
        separations = np.empty(len(narrow))
        separations[has_density] = self._compute_separation(shift, sds[wide[has_density]] / sd_narrow)
        # A constant class has no density. Its overlap is the other class's fraction of that value.
        for constant_class in np.flatnonzero(sds == 0):
            fractions = np.bincount(y, x == means[constant_class]) / class_sizes
            separations[narrow == constant_class] = 1 - fractions[wide[narrow == constant_class]]
        return _average_over_pairs(separations, class_count)


class NormalSeparation(_DensitySeparation):
    """One minus the area under the lower of two classes' fitted normal densities.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = NormalSeparation()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    name = "Normal separation"

    def _compute_separation(self, shift: np.ndarray, sd_ratio: np.ndarray) -> np.ndarray:
        # The narrow density is the higher one between the roots of a x^2 + 2 b x + c. With equal SDs, one
        # root is infinite; this form of the roots avoids cancellation as the SDs approach each other.
        a = sd_ratio**2 - 1
        b = np.abs(shift)
        c = -(shift**2) - 2 * sd_ratio**2 * np.log(sd_ratio)
        q = -(b + np.sqrt(b**2 - a * c))
        with np.errstate(divide="ignore", invalid="ignore"):
            low = q / a
            high = c / q
        separations = ndtr(high) - ndtr(low) - ndtr((high - b) / sd_ratio) + ndtr((low - b) / sd_ratio)
        return np.where(q == 0, 0, separations)


class TriangleSeparation(_DensitySeparation):
    """One minus the area that two classes' triangles share.

    Parameters
    ----------
    width : float
        Each triangle has area one, and its base reaches this many SDs to either side of the class's mean.

    Examples
    --------
    >>> from Orange.data import Table
    >>> scores = TriangleSeparation()(Table("iris"))
    >>> bool(min(scores[2:]) > max(scores[:2]))  # the petals beat the sepals
    True
    """

    name = "Triangle separation"

    def __init__(self, width: float = 2.5) -> None:
        if not width > 0:
            raise InputError(f"width must be above 0, not {width!r}.")
        self.width = width

    def _compute_separation(self, shift: np.ndarray, sd_ratio: np.ndarray) -> np.ndarray:
        shift = shift[:, np.newaxis] / self.width
        sd_ratio = sd_ratio[:, np.newaxis]
        unit_corners = np.array([-1.0, 0.0, 1.0])
        corners = np.sort(
            np.hstack([np.tile(unit_corners, (len(shift), 1)), shift + sd_ratio * unit_corners])
        )
        narrow_density = np.maximum(1 - np.abs(corners), 0)
        wide_density = np.maximum(1 - np.abs(corners - shift) / sd_ratio, 0) / sd_ratio
        difference = narrow_density - wide_density
        # The difference is linear between corners; the separation is the area of its positive part.
        start = difference[:, :-1]
        end = difference[:, 1:]
        positive_sum = np.maximum(start, 0) + np.maximum(end, 0)
        positive_fraction = np.divide(
            positive_sum, np.abs(start) + np.abs(end), out=np.zeros_like(positive_sum), where=positive_sum > 0
        )
        return (np.diff(corners) * positive_fraction * positive_sum / 2).sum(axis=1)


def _normalize_by_class(counts: np.ndarray) -> np.ndarray:
    """Return the relative frequencies of the values, as one row for each class that is not empty."""
    class_sizes = counts.sum(axis=0)
    return np.ascontiguousarray((counts[:, class_sizes > 0] / class_sizes[class_sizes > 0]).T)


def _average_over_pairs(separations: np.ndarray, class_count: int) -> float:
    """A pair that is missing, because one of its classes has no known value, counts as 0."""
    return float(separations.sum()) / (class_count * (class_count - 1) / 2)
