"""The options of a search, shared by the selector, the Orange learner, the widget and the command line."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from sklearn.metrics import get_scorer_names

from ..errors import InputError

SEARCHES = ("screened", "exhaustive")
DIRECTIONS = ("backward", "forward")
# Each metric's display name. The first metric of each kind is the default.
CLASS_METRICS = {
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "CA",
    "roc_auc": "AUC",
    "f1_macro": "F1",
}
NUMERIC_METRICS = {"r2": "R²", "mae": "MAE", "rmse": "RMSE"}
METRIC_NAMES = CLASS_METRICS | NUMERIC_METRICS
# scikit-learn's scorings that the evaluators also compute themselves.
_NEGATED_ERRORS = ("neg_mean_squared_error", "neg_root_mean_squared_error", "neg_mean_absolute_error")
_BUILT_IN_SCORINGS = ("smooth", *METRIC_NAMES, *_NEGATED_ERRORS)


def resolve_metric(metric: str | None, numeric: bool, parameter: str = "metric") -> str:
    """Return ``metric``, or the default for None. Raise an InputError if it does not suit the target."""
    suitable_metrics = NUMERIC_METRICS if numeric else CLASS_METRICS
    if metric and metric not in suitable_metrics and not (numeric and metric in _NEGATED_ERRORS):
        raise InputError(
            f"For a {'numeric' if numeric else 'categorical'} target, {parameter} must be one of "
            f"{', '.join(suitable_metrics)}, not {metric!r}."
        )
    return metric or next(iter(suitable_metrics))


@dataclass(frozen=True)
class Options:
    """The parameters of ``BackwardElimination`` that determine a search's result, and are stored with it."""

    search: str = "screened"
    scoring: Any = "smooth"
    metric: str | None = None
    direction: str = "backward"
    cv: Any = None
    random_state: int = 0
    swaps: bool | None = None
    pure: bool = False
    min_size: int | None = None
    max_size: int | None = None

    def __post_init__(self) -> None:
        _check_choice("search", self.search, SEARCHES)
        _check_choice("direction", self.direction, DIRECTIONS)
        if self.metric is not None:
            _check_choice("metric", self.metric, tuple(METRIC_NAMES))
        if not (
            self.scoring is None
            or callable(self.scoring)
            or self.scoring in (*_BUILT_IN_SCORINGS, *get_scorer_names())
        ):
            raise InputError(
                "scoring must be 'smooth', a name from sklearn.metrics.get_scorer_names(), a callable "
                f"or None, not {self.scoring!r}."
            )
        if isinstance(self.cv, Real | str) and not (isinstance(self.cv, Integral) and int(self.cv) >= 2):
            raise InputError(f"cv must be at least 2 folds, a splitter or a list of splits, not {self.cv!r}.")
        if not isinstance(self.random_state, Integral) or not 0 <= self.random_state < 2**32:
            raise InputError(
                f"random_state must be an integer from 0 to 2**32 - 1, not {self.random_state!r}."
            )

    def resolve_for_target(self, numeric: bool) -> Options:
        """Return the options with the defaults for this kind of target filled in, and checked against it."""
        options = replace(self, metric=resolve_metric(self.metric, numeric))
        if self.scoring is None:
            return replace(options, scoring="r2" if numeric else "accuracy")
        if not self.smooth and not self.uses_sklearn_scorer:
            resolve_metric(self.scoring, numeric, "scoring")
        return options

    @property
    def screened(self) -> bool:
        return self.search == "screened"

    @property
    def forward(self) -> bool:
        return self.direction == "forward"

    @property
    def smooth(self) -> bool:
        """Whether the surrogate loss ranks the candidates."""
        return self.scoring == "smooth"

    @property
    def uses_sklearn_scorer(self) -> bool:
        """Whether a scikit-learn scorer ranks the candidates, which rules out the fast evaluators."""
        return self.scoring is not None and self.scoring not in _BUILT_IN_SCORINGS

    @property
    def reported_metric(self) -> str:
        """The metric of the search scores and test scores."""
        if self.smooth or self.uses_sklearn_scorer:
            return self.metric or resolve_metric(None, numeric=False)
        return self.scoring


def _check_choice(parameter: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{parameter} must be one of {', '.join(choices)}, not {value!r}.")
