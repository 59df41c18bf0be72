"""Summarises what was read, for the command line and the widget."""

from typing import TypedDict

import numpy as np
from Orange.data import DiscreteVariable, Table

from ..io.names import format_list
from .baseline import get_baseline_mask
from .patients import get_patient_codes
from .reading import ReadResult
from .roles import get_feature_group
from .schema import ISCHEMIA, ZONE

_MAX_LISTED_COLUMNS = 20


class Summary(TypedDict):
    """The JSON object that ``inspect --json`` prints."""

    rows: int
    electrodes: list[str]
    features: int
    missing_values: int
    patients: int | None
    patient_column: str | None
    baseline_rows: int
    target: str | None
    classes: dict[str, int]  # the number of rows in each
    ischemia: dict[str, int] | None  # None unless the table is a study
    ignored: dict[str, str]  # the reason for each column
    warnings: list[str]


def summarize_reading(reading: ReadResult) -> Summary:
    table = reading.table
    domain = table.domain
    target = domain.class_var
    is_study = ISCHEMIA in domain and ZONE in domain and domain[ZONE].is_discrete
    patient_codes = get_patient_codes(table)
    return Summary(
        rows=len(table),
        electrodes=list(dict.fromkeys(map(get_feature_group, domain.attributes))),
        features=len(domain.attributes),
        missing_values=int(np.isnan(table.X).sum()),
        patients=None if patient_codes is None else len(np.unique(patient_codes)),
        patient_column=reading.roles.get("patient") or None,
        baseline_rows=int(get_baseline_mask(table).sum()),
        target=target and target.name,
        classes=_count_classes(table, target) if domain.has_discrete_class else {},
        ischemia=_count_classes(table, domain[ISCHEMIA]) if is_study else None,
        ignored=reading.ignored,
        warnings=list(reading.warnings),
    )


def format_overview(summary: Summary) -> list[tuple[str, str]]:
    """Return the summary's main points, each as a heading and a text."""
    electrodes = f"{len(summary['electrodes']):,} ({format_list(summary['electrodes'])})"
    ischemia_counts = summary["ischemia"]
    lines = [("Rows", f"{summary['rows']:,}")]
    if summary["features"] != len(summary["electrodes"]):
        lines += [("Leads", electrodes), ("Features", f"{summary['features']:,}")]
    else:
        lines.append(("Features" if ischemia_counts is None else "Electrodes", electrodes))
    if ischemia_counts:
        lines.append(("Healthy", f"{ischemia_counts.get('no', 0):,}"))
        lines.append(("Ischemic", f"{ischemia_counts.get('yes', 0):,}"))
    if summary["patients"]:
        source = f" (column {summary['patient_column']})" if summary["patient_column"] else ""
        lines.append(("Patients", f"{summary['patients']:,}{source}"))
    if summary["baseline_rows"]:
        lines.append(("Baseline rows", f"{summary['baseline_rows']:,}"))

    names_by_reason: dict[str, list[str]] = {}
    for name, reason in summary["ignored"].items():
        names_by_reason.setdefault(reason, []).append(name)
    ignored = "; ".join(
        f"{format_list(names, _MAX_LISTED_COLUMNS)} ({reason})" for reason, names in names_by_reason.items()
    )
    return [*lines, ("Ignored columns", ignored or "none")]


def _count_classes(table: Table, variable: DiscreteVariable) -> dict[str, int]:
    """Count the rows of each class that has any. Baseline rows are not counted."""
    codes = table.get_column(variable)[~get_baseline_mask(table)]
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(variable.values))
    return {value: int(count) for value, count in zip(variable.values, counts, strict=True) if count}
