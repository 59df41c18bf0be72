"""Orange's evaluation results, extended with what is needed to reproduce Validate's intervals."""

from typing import Any

import numpy as np
from Orange.data import Table
from Orange.evaluation import Results


class ValidationResults(Results):
    """Results whose splits have passed the leak checks.

    Attributes
    ----------
    groups : ndarray of int
        The independent unit of each row of ``data``: its patient, with copies merged.
    variance_inflation : float
        The intervals' allowance for overlapping training sets.
    unmodelled_classes : tuple of int
        Classes that a fitted model cannot predict.
    learner_names : list of str
    """

    def __init__(
        self,
        data: Table,
        groups: np.ndarray,
        variance_inflation: float,
        unmodelled_classes: tuple[int, ...],
        learner_names: list[str],
        **fields: Any,
    ) -> None:
        super().__init__(data, **fields)
        self.groups = groups
        self.variance_inflation = variance_inflation
        self.unmodelled_classes = unmodelled_classes
        self.learner_names = learner_names
