"""All the inputs of a search: the data, the learner, the options, the policy and the splits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from ...errors import InputError
from ...model_selection.splits import Split
from ..evaluators.base import Evaluator
from ..evaluators.registry import create_evaluator
from ..options import Options
from ..pipeline_decomposition import DecomposedLearner
from .data import SearchData
from .folds import FoldFactory
from .policy import DEFAULT_POLICY, SearchPolicy


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """The immutable inputs of a search. ``splits`` is None if each round draws its own holdout."""

    data: SearchData
    learner: DecomposedLearner
    options: Options
    policy: SearchPolicy
    splits: list[Split] | None

    @classmethod
    def create(
        cls,
        data: SearchData,
        learner: DecomposedLearner,
        options: Options,
        patients: np.ndarray | None = None,
        policy: SearchPolicy = DEFAULT_POLICY,
    ) -> SearchProblem:
        """Check ``options`` against ``data``, and split it. A user's splitter gets ``patients``."""
        options = options.resolve_for_target(data.is_regression)
        for parameter, size in (("min_size", options.min_size), ("max_size", options.max_size)):
            if size is not None:
                data.groups.check_size(size, parameter)
        if options.min_size and options.max_size and options.min_size > options.max_size:
            raise InputError(f"min_size ({options.min_size}) must not exceed max_size ({options.max_size}).")
        factory = FoldFactory(data, options, policy)
        if options.cv is None and not options.screened:
            splits = None
        elif isinstance(options.cv, Integral | None):
            splits = factory.make_splits()
        else:
            splits = factory.make_user_splits(patients)
        return cls(data, learner, options, policy, splits)

    @property
    def fold_factory(self) -> FoldFactory:
        return FoldFactory(self.data, self.options, self.policy)

    @property
    def has_short_tasks(self) -> bool:
        return self.data.X.size < self.policy.short_task_cells

    def select_groups(self, groups: Sequence[int]) -> SearchProblem:
        """Return the problem with only the columns of ``groups``, and the same splits."""
        return replace(self, data=self.data.select_groups(groups))

    def get_evaluators(self, round_index: int = 0) -> list[Evaluator]:
        """Return an evaluator for each split of a round."""
        if self.splits is None:
            return [self.create_evaluator(self.fold_factory.make_holdout(round_index), 0)]
        return self._fixed_evaluators

    def create_evaluator(self, splits: Sequence[Split], index: int) -> Evaluator:
        fold = self.fold_factory.make_fold(splits, index, self.learner)
        return create_evaluator(fold, self.learner, self.options)

    @cached_property
    def _fixed_evaluators(self) -> list[Evaluator]:
        splits = self.splits or []
        return [self.create_evaluator(splits, index) for index in range(len(splits))]
