"""A report's tables, as text cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..metrics.calibration import MIN_PATIENTS_PER_CLASS, is_probabilistic
from ..metrics.diagnostic_accuracy import METRIC_LABELS
from ..metrics.intervals import MIN_PATIENT_COUNT
from .cohort import Cohort
from .evaluation import Evaluation, get_row_estimate
from .formatting import format_estimate, is_percentage
from .subgroups import MISSING_GROUP, is_quantitative, make_subgroup_masks

_PER_CLASS_METRICS = ("sensitivity", "specificity", "ppv", "npv", "auc")
_MAX_CLASS_COLUMNS = 4  # in the cohort table; more classes are merged into positive and negative


@dataclass(frozen=True)
class TextTable:
    """A table whose first column holds labels. A row with a single cell is a section heading.

    ``left_aligned_columns`` holds the indices of the other columns that hold names instead of numbers.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    left_aligned_columns: Sequence[int] = ()


def make_score_table(evaluation: Evaluation) -> TextTable:
    contrast = evaluation.contrast
    estimates = evaluation.estimates
    is_multiclass = len(evaluation.classes) > 2
    section_headings = {
        "balanced_accuracy": "Over the model's classes"
        if evaluation.plan.model_classes
        else "Over all classes",
        "auc": f"For {contrast.describe()}",
    }
    rows = []
    for metric in next(iter(estimates.values())):
        if is_multiclass and metric in section_headings:
            rows.append([section_headings[metric]])
        label = contrast.format_metric(metric)
        if evaluation.prevalence and metric.endswith("_at_prevalence"):
            label += f" at {100 * evaluation.prevalence:g}% prevalence"
        rows.append([label, *(format_estimate(metric, learner[metric]) for learner in estimates.values())])
    notes = [] if is_multiclass else [f"The diagnostic measures are for {contrast.describe()}."]
    notes += _explain_missing_values(evaluation)
    return TextTable("Scores, with 95% intervals", ["", *estimates], rows, " ".join(notes))


def _explain_missing_values(evaluation: Evaluation) -> list[str]:
    units = f"{evaluation.plan.test.unit_name}s"
    rule_names = [
        name
        for name, predictions in evaluation.predictions.items()
        if not is_probabilistic(predictions.probabilities.round(12))
    ]
    explanations = []
    if rule_names:
        explanations.append(
            "A learner that answers only yes or no has no calibration, and its AUC is that of a single "
            f"threshold: {', '.join(rule_names)}."
        )
    scores = evaluation.scores
    is_calibration = scores.measure.str.startswith("calibration")
    is_auc = scores.measure == "auc"
    lacks_value = scores.value.isna()
    lacks_interval = scores.low.isna() & ~lacks_value
    if (lacks_interval & ~is_calibration).any():
        explanations.append(
            f"A measure that rests on fewer than {MIN_PATIENT_COUNT} {units} has no interval."
        )
    if (lacks_interval & is_calibration).any():
        explanations.append(
            f"An interval for calibration needs {MIN_PATIENTS_PER_CLASS} positive and as many negative "
            f"{units}."
        )
    if (lacks_value & is_auc).any():
        explanations.append("The AUC needs positive and negative cases in the same fold. Use fewer folds.")
    if (lacks_value & ~is_calibration & ~is_auc).any():
        explanations.append("A dash means that there is no case to compute the measure from.")
    if (lacks_value & (scores.measure == "calibration_slope") & ~scores.learner.isin(rule_names)).any():
        explanations.append(
            "There is no calibration slope if the probabilities separate the classes completely or never "
            "vary."
        )
    return explanations


def make_class_table(evaluation: Evaluation) -> TextTable:
    frame = evaluation.per_class
    rows = []
    for learner_name, learner_frame in frame.groupby("learner", sort=False):
        rows.append([learner_name])
        for class_name, class_frame in learner_frame.groupby("class", sort=False):
            estimates = {row.measure: get_row_estimate(row) for row in class_frame.itertuples()}
            cells = [format_estimate(metric, estimates[metric]) for metric in _PER_CLASS_METRICS]
            rows.append([class_name, *(cell.replace("%", "") for cell in cells)])
    header = [
        f"{METRIC_LABELS[metric]}, %" if is_percentage(metric) else METRIC_LABELS[metric]
        for metric in _PER_CLASS_METRICS
    ]
    note = ""
    if frame[frame.measure.isin(_PER_CLASS_METRICS)].low.isna().any():
        units = f"{evaluation.plan.test.unit_name}s"
        note = f"A measure that rests on fewer than {MIN_PATIENT_COUNT} {units} has no interval."
    return TextTable("Each class against the rest", ["", *header], rows, note)


def make_difference_table(evaluation: Evaluation, differences: pd.DataFrame, reference: str) -> TextTable:
    """``differences`` is the result of ``evaluation.against(reference)``."""
    rows = [
        [
            evaluation.contrast.format_metric(metric),
            *(
                format_estimate(metric, get_row_estimate(row), is_difference=True)
                for row in frame.itertuples()
            ),
        ]
        for metric, frame in differences.groupby("measure", sort=False)
    ]
    note = "Differences of percentages are in percentage points. A lower Brier score is better."
    return TextTable(f"Differences from {reference}", ["", *differences["first"].unique()], rows, note)


def make_flow_table(evaluation: Evaluation) -> TextTable:
    cohorts = _get_cohorts(evaluation)
    rows = []
    for title, cohort in cohorts.items():
        if len(cohorts) > 1:
            rows.append([title])
        for stage in cohort.flow:
            rows.append([f"{stage.unit.capitalize()} given", f"{stage.input_count:,}"])
            rows += [[f"Left out: {reason}", f"{count:,}"] for reason, count in stage.exclusions.items()]
        rows.append(["Rows analysed", f"{len(cohort.table):,}"])
    return TextTable("From records to rows", ["", "Count"], rows)


def make_cohort_table(evaluation: Evaluation, variables: Sequence[Variable]) -> TextTable:
    """Summarize ``variables`` over the patients, in all and by class."""
    cohorts = _get_cohorts(evaluation)
    columns = [("All", evaluation.classes), *_group_classes(evaluation)]
    rows = []
    for title, cohort in cohorts.items():
        table = cohort.table
        column_rows = [np.flatnonzero(np.isin(table.Y, classes)) for _, classes in columns]
        first_rows = [
            indices[np.unique(cohort.patients[indices], return_index=True)[1]] for indices in column_rows
        ]
        if len(cohorts) > 1:
            rows.append([title])
        rows.append(["Rows", *(f"{len(indices):,}" for indices in column_rows)])
        if cohort.patient_column:
            rows.append(
                [f"{cohort.unit_name.capitalize()}s", *(f"{len(indices):,}" for indices in first_rows)]
            )
        for variable in variables:
            if variable.name in table.domain:
                rows += _summarize_column(table, table.domain[variable.name], first_rows)
    note = ""
    if evaluation.plan.test.unit_name == "patient":
        note = "A patient is described by their first row, and counts under each diagnosis that they have."
    return TextTable("The cohort", ["", *(name for name, _ in columns)], rows, note)


def _group_classes(evaluation: Evaluation) -> list[tuple[str, list[int]]]:
    """Return the heading and the classes of each column of the cohort table."""
    names = evaluation.target.values
    contrast = evaluation.contrast
    if len(evaluation.classes) <= _MAX_CLASS_COLUMNS:
        return [(names[label], [label]) for label in evaluation.classes]
    if contrast.positive_classes is None:
        return []
    return [
        (names[classes[0]] if len(classes) == 1 else heading, classes)
        for heading, classes in (
            ("Negative classes", contrast.negative_classes),
            ("Positive classes", contrast.positive_classes),
        )
    ]


def _summarize_column(table: Table, variable: Variable, row_sets: list[np.ndarray]) -> list[list[str]]:
    """Return table rows with one cell for each of ``row_sets``."""
    rows = []
    if is_quantitative(table, variable):
        values = table.get_column(variable).astype(float)
        quartiles = [_format_quartiles(values[indices]) for indices in row_sets]
        rows.append([f"{variable.name}, median (quartiles)", *quartiles])
        masks = {MISSING_GROUP: np.isnan(values)} if np.isnan(values).any() else {}
    else:
        masks = make_subgroup_masks(table, variable)
    for name, mask in masks.items():
        rows.append([f"{variable.name}: {name}", *(_format_frequency(mask[indices]) for indices in row_sets)])
    return rows


def _get_cohorts(evaluation: Evaluation) -> dict[str, Cohort]:
    plan = evaluation.plan
    if plan.test is plan.training:
        return {"Data": plan.test}
    return {"Training data": plan.training, "Test data": plan.test}


def _format_quartiles(values: np.ndarray) -> str:
    if np.isnan(values).all():
        return "–"
    low, median, high = np.nanquantile(values, [0.25, 0.5, 0.75])
    return f"{median:.4g} ({low:.4g} to {high:.4g})"


def _format_frequency(mask: np.ndarray) -> str:
    return f"{mask.sum():,} ({mask.mean():.0%})" if len(mask) else "–"
