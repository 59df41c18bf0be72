"""What model selection and the packages above it ask of a learner, beyond Orange's own interface."""

from typing import Protocol, runtime_checkable

from Orange.base import Learner
from Orange.data import Table


@runtime_checkable
class ResolvableLearner(Protocol):
    """A learner that chooses among other learners in every fit, and so is slow to fit many times."""

    def resolve_learner(self, data: Table, seed: int) -> Learner:
        """Make the choice once on ``data``, and return a learner that is quick to fit."""
