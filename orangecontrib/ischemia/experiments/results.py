"""The search and test curves of one learner over one or more splits, and the tables made from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table, Variable

from ..metrics.intervals import MISSING_ESTIMATE, Estimate
from ..metrics.scores import ERROR_METRICS
from ..selection.options import METRIC_NAMES, Options
from ..selection.search.path import SearchPath
from ..selection.wrapper import Candidates, Selection

_MAX_UNSCORED_LISTED_SIZE = 200  # A table of curves lists a larger size only if it has a score.


@dataclass(frozen=True)
class Trial:
    """A search on one split, with the test scores of its subsets."""

    path: SearchPath
    test_scores: Mapping[int, Estimate | None] = field(default_factory=dict)  # By size; None if a fit failed.
    hit_iteration_limit: bool = False  # Whether an SVM stopped at its iteration limit in a test fit.
    failure: str = ""  # The error message of the first test fit that failed.
    finished: bool = False


class LeadSetScore(NamedTuple):
    """The test score of a named set of leads: with its interval, or its mean and range over repeats."""

    size: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Curves:
    """The results of an `Experiment`.

    The subsets and the chosen size are those of the first trial. The other trials show how much these depend
    on the split.
    """

    candidates: Candidates
    options: Options  # Those of the search. For a stored search they may differ from the current defaults.
    trials: tuple[Trial | None, ...]  # One for each repeat; None if it has not started.

    @property
    def has_started(self) -> bool:
        return self.trials[0] is not None

    @property
    def finished(self) -> bool:
        return all(trial and trial.finished for trial in self.trials)

    @property
    def is_consistent(self) -> bool:
        """Whether a search could have produced these curves. Those from an edited file may fail this."""
        return all(self._is_consistent_trial(trial) for trial in self.trials if trial is not None)

    @property
    def first_trial(self) -> Trial:
        assert self.trials[0] is not None
        return self.trials[0]

    @property
    def selection(self) -> Selection:
        return Selection(self.candidates, self.first_trial.path)

    @property
    def metric(self) -> str:
        return self.options.reported_metric

    @property
    def metric_name(self) -> str:
        return METRIC_NAMES[self.metric]

    @property
    def listed_sizes(self) -> list[int]:
        """The sizes that a table of the curves has."""
        trial = self.first_trial
        return [
            size
            for size in trial.path.sizes
            if size <= _MAX_UNSCORED_LISTED_SIZE or size in trial.path.scores or size in trial.test_scores
        ]

    def replace_trial(self, repeat: int, trial: Trial) -> Self:
        """Return a copy with ``trial`` at index ``repeat``."""
        return replace(self, trials=(*self.trials[:repeat], trial, *self.trials[repeat + 1 :]))

    def names(self, size: int) -> list[str]:
        """Return the names of the features, or feature groups, in the subset of this size."""
        return [self.candidates.names[group] for group in self.first_trial.path.get_subset(size)]

    def search_score(self, size: int) -> float:
        """Return the score on the rows that selected the subset, or NaN if the search skipped this size."""
        scores = self.first_trial.path.scores
        return scores[size].value if size in scores else np.nan

    def test_score(self, size: int) -> Estimate:
        """Return the score on the test rows with its 95% interval, or NaN if this size was not tested."""
        return self.first_trial.test_scores.get(size) or MISSING_ESTIMATE

    def over_repeats(self, size: int) -> tuple[float, float, float]:
        """Return the mean, the minimum and the maximum of the trials' test scores at this size."""
        scores = [score for trial in self.trials if trial and (score := trial.test_scores.get(size))]
        return summarize_repeats(scores) if scores else MISSING_ESTIMATE

    def frequency(self, size: int) -> np.ndarray:
        """Return, for each feature group, the fraction of the trials that selected it at this size."""
        subsets = self._get_subsets(size)
        counts = np.bincount(np.concatenate(subsets), minlength=self.first_trial.path.group_count)
        return counts / len(subsets)

    def stability(self, size: int) -> float:
        """Return Kuncheva's index of the trials' subsets: 1 for equal subsets, and about 0 for random ones.

        Required groups are not counted.
        """
        path = self.first_trial.path
        trial_count = len(self._get_subsets(size))
        if trial_count < 2 or not len(path.required_groups) < size < path.group_count:
            return np.nan
        frequencies = np.delete(self.frequency(size), list(path.required_groups))
        observed_variance = trial_count / (trial_count - 1) * (frequencies * (1 - frequencies)).mean()
        chance_variance = frequencies.mean() * (1 - frequencies.mean())
        return float(1 - observed_variance / chance_variance)

    def rank_groups(self, size: int) -> dict[int, int | None]:
        """Return the rank of each feature group, best first, with the subset of this size as the top ranks.

        Within the subset, and outside it, the order is that of the elimination. The two rankings differ where
        a swap replaced a member of the subset. The rank is None for a group that the search has not reached.
        """
        elimination_ranks = self.first_trial.path.ranks
        subset = set(self.first_trial.path.get_subset(size))
        order = sorted(elimination_ranks, key=lambda group: group not in subset)
        return {group: elimination_ranks[group] and rank for rank, group in enumerate(order, 1)}

    def _get_subsets(self, size: int) -> list[tuple[int, ...]]:
        return [trial.path.get_subset(size) for trial in self.trials if trial and size in trial.path.sizes]

    def _is_consistent_trial(self, trial: Trial) -> bool:
        path = trial.path
        groups = self.candidates.groups
        min_score = -np.inf if self.metric == "r2" else 0
        max_score = np.inf if self.metric in ERROR_METRICS else 1
        test_values = [value for score in trial.test_scores.values() for value in score or ()]
        return (
            path.group_count == len(groups)
            and path.required_groups == groups.required_groups
            and path.forward == self.options.forward
            and path.is_consistent
            and (not trial.finished or (path.finished and any(trial.test_scores.values())))
            and set(trial.test_scores) <= set(path.sizes)
            and all(min_score <= score.value <= max_score for score in path.scores.values())
            and all(min_score <= value <= max_score or np.isnan(value) for value in test_values)
            and isinstance(trial.failure, str)
        )


class LearnerResult(NamedTuple):
    """One learner's curves, and the subset size that is selected on them."""

    name: str
    curves: Curves
    size: int


def summarize_repeats(scores: Sequence[Estimate]) -> tuple[float, float, float]:
    """Return the mean, the minimum and the maximum of the scores' values."""
    values = [score.value for score in scores]
    return float(np.mean(values)), min(values), max(values)


def make_curves_table(results: Sequence[LearnerResult]) -> Table:
    """Return a table with a row for each learner and subset size."""
    metric = results[0].curves.metric_name
    has_repeats = len(results[0].curves.trials) > 1
    score_names = [f"Search {metric}", f"Test {metric}", "Test low", "Test high"]
    if has_repeats:
        score_names += [f"Mean test {metric}", "Lowest", "Highest", "Stability"]
    features = [
        ContinuousVariable("Size", number_of_decimals=0),
        *(ContinuousVariable(name, number_of_decimals=4) for name in score_names),
        _make_flag_variable("Automatic size"),
        _make_flag_variable("Selected"),
    ]
    rows = []
    for name, curves, selected_size in results:
        for size in reversed(curves.listed_sizes):
            scores = [curves.search_score(size), *curves.test_score(size)]
            if has_repeats:
                scores += [*curves.over_repeats(size), curves.stability(size)]
            flags = [size == curves.selection.chosen_size, size == selected_size]
            rows.append([size, *scores, *flags, name, ", ".join(curves.names(size))])
    return make_table("curves", features, ["Learner", "Features"], rows)


def make_order_table(results: Sequence[LearnerResult]) -> Table:
    """Return a table with a row for each learner and feature group, best first.

    Rank puts the selected subset first. Elimination rank is 1 for the last group to be removed.
    """
    has_repeats = len(results[0].curves.trials) > 1
    features = [ContinuousVariable(name, number_of_decimals=0) for name in ("Rank", "Elimination rank")]
    if has_repeats:
        features.append(ContinuousVariable("Frequency", number_of_decimals=2))
    features.append(_make_flag_variable("Selected"))
    rows = []
    for name, curves, size in results:
        subset = curves.first_trial.path.get_subset(size)
        elimination_ranks = curves.first_trial.path.ranks
        frequencies = curves.frequency(size)
        for group, rank in curves.rank_groups(size).items():
            numbers = [rank or np.nan, elimination_ranks[group] or np.nan]
            if has_repeats:
                numbers.append(frequencies[group])
            rows.append([*numbers, group in subset, curves.candidates.names[group], name])
    return make_table("elimination order", features, ["Feature", "Learner"], rows)


def make_table(
    name: str, features: Sequence[Variable], text_columns: Sequence[str], rows: Sequence[Sequence]
) -> Table:
    """Return a table from rows that hold the values of ``features``, and then those of ``text_columns``."""
    domain = Domain(features, None, [StringVariable(column) for column in text_columns])
    cells = np.array(rows, dtype=object).reshape(len(rows), len(features) + len(text_columns))
    table = Table.from_numpy(domain, cells[:, : len(features)].astype(float), metas=cells[:, len(features) :])
    table.name = name
    return table


def _make_flag_variable(name: str) -> DiscreteVariable:
    return DiscreteVariable(name, ("no", "yes"))
