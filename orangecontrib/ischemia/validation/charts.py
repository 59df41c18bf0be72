"""The content of a report's figures, independent of how they are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..metrics import risk_curves
from ..metrics.calibration import is_probabilistic
from ..metrics.diagnostic_accuracy import METRIC_LABELS, MULTICLASS_METRICS, BinaryPredictions
from ..metrics.intervals import Estimate
from .contrast import Contrast, make_contrast
from .evaluation import Evaluation, get_row_estimate
from .formatting import format_count, format_estimate, format_verdict, is_percentage

# The y range of a decision curve, in multiples of the prevalence, which is the greatest possible net benefit.
_NET_BENEFIT_RANGE = (-0.2, 1.08)
_MIN_PLOTTED_PREVALENCE = 0.01


@dataclass(frozen=True, eq=False)
class ChartLine:
    name: str
    x: np.ndarray
    y: np.ndarray
    series_index: int | None = None  # the learner's index; None for a reference line
    legend_detail: str = ""
    band: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # x, low and high
    markers: Sequence[tuple[float, Estimate]] = ()  # x, and y with its interval


@dataclass(frozen=True)
class LineChart:
    """Curves over the x range from 0 to 1."""

    title: str
    subtitle: str
    x_label: str
    y_label: str
    lines: Sequence[ChartLine]
    note: str
    y_range: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class ForestRow:
    """A row of a forest plot. One without an estimate is a section heading."""

    name: str
    estimate: Estimate | None = None
    series_index: int = 0
    cells: Sequence[str] = ()


@dataclass(frozen=True)
class ForestPlot:
    title: str
    subtitle: str
    axis_label: str
    scale: int  # multiplies the values on the axis: 100 for percentages, and otherwise 1
    rows: Sequence[ForestRow]
    note: str = ""
    reference_lines: Mapping[str, float] = field(default_factory=dict)  # vertical; by label


Chart = LineChart | ForestPlot


def _binarize(evaluation: Evaluation) -> tuple[dict[str, BinaryPredictions], Contrast]:
    """A curve needs one positive class. If the scores are averaged over classes, the first is plotted."""
    contrast = evaluation.contrast
    if contrast.positive_classes is None:
        first_class = evaluation.target.values[evaluation.classes[0]]
        contrast = make_contrast(evaluation.target, evaluation.classes, first_class)
    positive_classes = contrast.positive_classes or []
    return {name: rows.binarize(positive_classes) for name, rows in evaluation.predictions.items()}, contrast


def _make_diagonal(name: str) -> ChartLine:
    return ChartLine(name, np.array([0, 1]), np.array([0, 1]))


def make_roc_chart(evaluation: Evaluation, subtitle: str) -> LineChart:
    learners, contrast = _binarize(evaluation)
    lines = []
    for series_index, (name, predictions) in enumerate(learners.items()):
        estimates = predictions.estimate_metrics()
        if np.isnan(estimates["auc"].value):
            continue
        band = risk_curves.compute_roc_band(predictions) if is_probabilistic(predictions.y_score) else None
        lines.append(
            ChartLine(
                name,
                *risk_curves.compute_roc_curve(predictions),
                series_index,
                legend_detail=f"AUC {format_estimate('auc', estimates['auc'])}",
                band=None if band is None else (risk_curves.FPR_GRID, *band),
                markers=[(1 - estimates["specificity"].value, estimates["sensitivity"])],
            )
        )
    note = "Bands are pointwise 95% intervals. A marker shows a learner's own decisions."
    if not lines:
        note = "A curve needs positive and negative cases in the same fold."
    elif evaluation.finished_fold_count > 1:
        note = f"Each curve is the mean of the folds' curves. {note}"
    title = f"ROC curves: {contrast.describe()}"
    return LineChart(
        title, subtitle, "1 − specificity", "Sensitivity", [_make_diagonal("Chance"), *lines], note
    )


def make_calibration_chart(evaluation: Evaluation, subtitle: str) -> LineChart:
    learners, contrast = _binarize(evaluation)
    lines = []
    for series_index, (name, predictions) in enumerate(learners.items()):
        if not is_probabilistic(predictions.y_score):
            continue
        bins = risk_curves.compute_calibration_bins(predictions)
        x, y = np.array([(mean_score, proportion.value) for mean_score, proportion in bins]).T
        estimates = predictions.estimate_metrics()
        details = [
            f"{label} {format_estimate(metric, estimates[metric])}"
            for label, metric in (("Slope", "calibration_slope"), ("Intercept", "calibration_intercept"))
        ]
        lines.append(ChartLine(name, x, y, series_index, "\n".join(details), markers=bins))
    note = "Cases are grouped by predicted probability. Bars are 95% intervals."
    if len(lines) < len(learners):
        note += " A learner that answers only yes or no has no curve."
    return LineChart(
        f"Calibration: {contrast.describe()}",
        subtitle,
        "Predicted probability",
        "Observed proportion",
        [_make_diagonal("Perfect calibration"), *lines],
        note,
    )


def make_decision_chart(evaluation: Evaluation, subtitle: str) -> LineChart:
    learners, contrast = _binarize(evaluation)
    thresholds = risk_curves.DECISION_THRESHOLDS
    y_true = next(iter(learners.values())).y_true
    lines = [
        ChartLine("Treat all", thresholds, risk_curves.compute_net_benefit(y_true, np.ones(len(y_true)))),
        ChartLine("Treat none", thresholds, np.zeros_like(thresholds)),
    ]
    for series_index, (name, predictions) in enumerate(learners.items()):
        net_benefit = risk_curves.compute_net_benefit(y_true, predictions.y_score)
        lines.append(ChartLine(name, thresholds, net_benefit, series_index))
    prevalence = float(y_true.mean())
    low, high = (factor * max(prevalence, _MIN_PLOTTED_PREVALENCE) for factor in _NET_BENEFIT_RANGE)
    note = (
        "Net benefit is the true positives per case, minus the false positives per case weighted by the "
        f"threshold's odds. The prevalence is {prevalence:.0%}."
    )
    title = f"Decision curves: {contrast.describe()}"
    return LineChart(title, subtitle, "Probability threshold", "Net benefit", lines, note, (low, high))


def _format_title(evaluation: Evaluation, metric: str) -> str:
    label = METRIC_LABELS[metric]
    return label if metric in MULTICLASS_METRICS else f"{label}: {evaluation.contrast.describe()}"


def make_subgroup_plot(
    evaluation: Evaluation, subtitle: str, metric: str, subgroups: Mapping[str, pd.DataFrame]
) -> ForestPlot:
    """``subgroups`` maps each column's name to the result of ``evaluation.subgroups``."""
    learner_names = list(evaluation.estimates)
    test = evaluation.plan.test

    def make_section(heading: str, patient_count: int, scores: pd.DataFrame) -> list[ForestRow]:
        section = [ForestRow(f"{heading} ({format_count(patient_count, test.unit_name)})")]
        for row in scores[scores.measure == metric].itertuples():
            estimate = get_row_estimate(row)
            cells = [format_estimate(metric, estimate)]
            section.append(ForestRow(row.learner, estimate, learner_names.index(row.learner), cells))
        return section

    rows = make_section("All", test.count_patients(evaluation.row_indices), evaluation.scores)
    for column, frame in subgroups.items():
        for group, scores in frame.groupby("group", sort=False):
            rows += make_section(f"{column}: {group}", int(scores.patients.iloc[0]), scores)
    note = "Lines are 95% intervals."
    if any(row.estimate and not row.estimate.has_interval for row in rows):
        note += f" A group with too few {test.unit_name}s has no interval; one that lacks a class, no score."
    is_percent = is_percentage(metric)
    axis_label = f"{METRIC_LABELS[metric]}, %" if is_percent else METRIC_LABELS[metric]
    return ForestPlot(
        _format_title(evaluation, metric), subtitle, axis_label, 100 if is_percent else 1, rows, note
    )


def make_comparison_plot(
    evaluation: Evaluation, subtitle: str, metric: str, differences: pd.DataFrame, margin: float | None
) -> ForestPlot:
    """Plot each learner's difference from the reference. ``differences`` is from ``evaluation.against``."""
    learner_names = list(evaluation.estimates)
    rows = []
    for row in differences[differences.measure == metric].itertuples():
        estimate = get_row_estimate(row)
        cells = [format_estimate(metric, estimate, is_difference=True), format_verdict(row.verdict)]
        rows.append(ForestRow(row.first, estimate, learner_names.index(row.first), cells))
    reference_lines = {"no difference": 0.0}
    if margin:
        reference_lines["margin"] = margin if metric == "brier" else -margin
    is_percent = is_percentage(metric)
    unit = ", in percentage points" if is_percent else ""
    return ForestPlot(
        _format_title(evaluation, metric),
        subtitle,
        f"Difference from {differences.second.iloc[0]}{unit}",
        100 if is_percent else 1,
        rows,
        "Lines are 95% intervals of the paired difference.",
        reference_lines,
    )
