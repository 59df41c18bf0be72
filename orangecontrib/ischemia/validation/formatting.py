"""Formats estimates and verdicts for a reader."""

import math

from ..metrics.differences import Verdict
from ..metrics.intervals import Estimate

# The decimals of the metrics that are not shown as percentages.
_DECIMALS = {
    "auc": 3,
    "brier": 3,
    "lr_positive": 2,
    "lr_negative": 2,
    "calibration_slope": 2,
    "calibration_intercept": 2,
}


def is_percentage(metric: str) -> bool:
    return metric not in _DECIMALS


def format_estimate(metric: str, estimate: Estimate, is_difference: bool = False) -> str:
    """Return text such as ``91.2% (88.0 to 94.1)``. A difference of percentages is in percentage points."""
    if math.isnan(estimate.value):
        return "–"
    scale = 100 if is_percentage(metric) else 1
    format_spec = f"{'+' if is_difference else ''}z.{_DECIMALS.get(metric, 1)}f"
    value, low, high = (
        "∞" if math.isinf(number) else format(scale * number, format_spec).replace("-", "−")
        for number in estimate
    )
    unit = "%" if is_percentage(metric) and not is_difference else ""
    return f"{value}{unit} ({low} to {high})" if estimate.has_interval else f"{value}{unit}"


def format_magnitude(metric: str, difference: float) -> str:
    """Return the absolute size of a difference in ``metric``, with its unit."""
    if is_percentage(metric):
        return f"{100 * abs(difference):.1f} percentage points"
    return f"{abs(difference):.3f}"


def format_verdict(verdict: str) -> str:
    """Avoid the bare word "inferior", which beside an ECG means a wall of the heart."""
    return "worse by more than the margin" if verdict == Verdict.INFERIOR else verdict


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
