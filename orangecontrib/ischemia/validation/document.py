"""Composes everything that is shown of a report: a headline, tables, figures and the methods text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from Orange.data import Variable

from ..ecg.demographics import SITE
from ..errors import InputError
from ..metrics.diagnostic_accuracy import PAIRED_METRICS
from . import charts, tables
from .columns import find_column, find_demographic_columns
from .electrode_selection import make_selection_table
from .evaluation import check_fraction
from .formatting import format_count, format_magnitude, format_verdict
from .methods import format_methods
from .report import Report
from .split_plan import SplitMethod


@dataclass(frozen=True, eq=False)
class Document:
    """The presentation of a `Report`.

    Attributes
    ----------
    report : Report
    headline : str
    verdicts : list of str
        One for each learner that is compared with the reference.
    methods : list of str
        Paragraphs.
    tables : dict of TextTable
    figures : dict of Chart
    frames : dict of DataFrame
        The unrounded numbers. The frame "electrodes" holds the text of the selection's table.
    recommendation : str
        The electrode selection's recommendation, or "" if the report has no selection.
    """

    report: Report
    headline: str
    verdicts: list[str]
    methods: list[str]
    tables: dict[str, tables.TextTable]
    figures: dict[str, charts.Chart]
    frames: dict[str, pd.DataFrame]
    recommendation: str


def check_comparison(measure: str, margin: float | None) -> None:
    if measure not in PAIRED_METRICS:
        raise InputError(f"measure must be one of {', '.join(PAIRED_METRICS)}, not {measure!r}.")
    check_fraction("margin", margin)


def compose_document(
    report: Report,
    measure: str = "balanced_accuracy",
    reference: str | None = None,
    margin: float | None = None,
    subgroups: Sequence[str] | None = None,
) -> Document:
    """Compose the tables, figures and text of ``report``.

    Parameters
    ----------
    report : Report
    measure : str
        The metric of the verdicts and the forest plots.
    reference : str, optional
        The learner that the others are compared with; by default the first.
    margin : float, optional
        The non-inferiority margin.
    subgroups : sequence of str, optional
        Column names. The default is age and sex where they are known, and a column that was left out in turn.
    """
    check_comparison(measure, margin)
    reference = reference or report.successful_results[0].name
    headline = _format_headline(report)
    methods = format_methods(report).split("\n\n")
    subgroup_columns = _choose_subgroup_columns(report, subgroups)
    subgroup_scores = {variable.name: report.subgroups(variable.name) for variable in subgroup_columns}
    differences = report.against(reference, margin)

    frames = {"scores": report.scores, "classes": report.per_class}
    text_tables = {"scores": tables.make_score_table(report), "classes": tables.make_class_table(report)}
    figures: dict[str, charts.Chart] = {
        "forest": charts.make_subgroup_plot(report, headline, measure, subgroup_scores),
        "roc": charts.make_roc_chart(report, headline),
        "calibration": charts.make_calibration_chart(report, headline),
        "decision": charts.make_decision_chart(report, headline),
    }
    if len(differences):
        frames["differences"] = differences
        text_tables["differences"] = tables.make_difference_table(report, differences, reference)
        figures["comparison"] = charts.make_comparison_plot(report, headline, measure, differences, margin)
        if margin:
            methods[-1] += (
                f" The margin for non-inferiority to “{reference}” was {format_magnitude(measure, margin)} "
                f"of {_format_metric_in_sentence(report, measure)}, judged by the 95% interval."
            )
    if subgroup_scores:
        combined = pd.concat(subgroup_scores, names=["column"])
        frames["subgroups"] = combined.reset_index(level=0).reset_index(drop=True)
    if not report.contrast.is_evident:
        for name in frames.keys() - {"classes"}:
            frames[name] = frames[name].assign(positive=report.contrast.positive_name)

    demographic_columns = find_demographic_columns(report.plan.test.table.domain).values()
    described_columns = list(dict.fromkeys([*demographic_columns, *subgroup_columns]))
    text_tables["cohort"] = tables.make_cohort_table(report, described_columns)
    text_tables["flow"] = tables.make_flow_table(report)
    verdicts = [
        _format_comparison(report, row) for row in differences[differences.measure == measure].itertuples()
    ]
    methods += report.selection_paragraphs
    recommendation = ""
    if (selection := report.electrode_selection) is not None:
        recommendation = selection.describe_recommendation()
        frames["electrodes"] = selection.format_table()
        text_tables = {"electrodes": make_selection_table(frames["electrodes"])} | text_tables
    return Document(report, headline, verdicts, methods, text_tables, figures, frames, recommendation)


def _choose_subgroup_columns(report: Report, names: Sequence[str] | None) -> list[Variable]:
    plan = report.plan
    domain = plan.test.table.domain
    if names is not None:
        return [find_column(domain, name, "subgroups") for name in names]
    columns = [variable for name, variable in find_demographic_columns(domain).items() if name != SITE]
    if plan.method is SplitMethod.LEAVE_ONE_GROUP_OUT:
        columns.append(domain[plan.column])
    return columns


def _format_headline(report: Report) -> str:
    plan = report.plan
    test = plan.test
    rows = np.unique(report.row_indices)
    size = format_count(len(rows), "simulated row" if test.is_simulated else "row")
    if test.patient_column:
        qualifier = "at most " if test.has_substitute_ids and test.unit_name == "patient" else ""
        size += f" of {qualifier}{format_count(test.count_patients(rows), test.unit_name)}"
    parts = [size]
    if report.by_patient and test.patient_column:
        parts.append(f"one case for each {test.unit_name}")
    parts.append(plan.describe())
    if plan.training.is_simulated and not test.is_simulated:
        parts.append("trained on simulated data")
    if report.finished_fold_count < len(plan.splits):
        parts.append(f"only {report.finished_fold_count} of {len(plan.splits)} folds done")
    return "; ".join(parts)


def _format_metric_in_sentence(report: Report, metric: str) -> str:
    label = report.contrast.format_metric(metric)
    return label if metric in ("auc", "ppv", "npv", "brier") else label[0].lower() + label[1:]


def _format_comparison(report: Report, row: pd.Series) -> str:
    """State the verdict in one row of ``report.against``, and the interval that it rests on."""
    metric = row.measure
    verdict = (
        f"{row.first} against {row.second}, in {_format_metric_in_sentence(report, metric)}: "
        f"{format_verdict(row.verdict)}."
    )
    if np.isnan(row.low):
        return verdict
    low, high = (format_magnitude(metric, bound) for bound in (row.low, row.high))
    if row.low < 0 < row.high:
        interval = f"between {low} lower and {high} higher"
    else:
        smaller, larger = (low, high) if row.low >= 0 else (high, low)
        interval = f"{'higher' if row.low >= 0 else 'lower'} by {smaller.split()[0]} to {larger}"
    return f"{verdict} With 95% confidence, its score is {interval}."
