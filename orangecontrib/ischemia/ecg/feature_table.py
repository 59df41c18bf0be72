"""Builds Orange tables from labelled windows: one row for each, and one group of features for each lead."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table, Variable

from ..io.columns import Column, pack_cells
from ..io.names import normalize_name
from ..study.baseline import make_baseline_variable
from ..study.folds import has_patient_in_several_folds, make_fold_column
from ..study.schema import BASELINE, BASELINE_GROUP, DIAGNOSIS, FOLD, PATIENT
from .demographics import make_demographic_metas
from .labelling import LabelledWindow, find_healthy_label
from .lead_selection import stack_features, stack_quality
from .measurement import FLAG_UNIT, RHYTHM_UNITS
from .processing.features import FEATURE_UNITS

RECORD = "RECORD"
TIME = "TIME"
QUALITY = "quality"
BAD_LEADS = "bad_leads"
REVERSAL = "reversal"

type Meta = tuple[Variable, Sequence | np.ndarray]


def make_feature_table(
    windows: Sequence[LabelledWindow],
    leads: Sequence[str],
    fold_groups: Mapping[str, int],
    notes: list[str],
) -> Table:
    """Return the table of ``LEAD__feature`` columns, with the class and all metas.

    Records with equal `fold_groups` share a fold.
    """
    measured_windows = [(each.measurements, each.window) for each in windows]
    features = stack_features(measured_windows, leads)
    feature_variables = [
        _make_numeric_variable(f"{lead}__{name}", unit)
        for lead in leads
        for name, unit in FEATURE_UNITS.items()
    ]
    metas = [
        # FOLD is the first categorical meta, and so the one that Test and Score's "by feature" takes.
        _make_fold_meta(windows, fold_groups, notes),
        (StringVariable(PATIENT), [each.entry.patient.name for each in windows]),
        *_make_position_metas(windows),
        *_make_baseline_metas(windows),
        *_make_rhythm_metas(windows),
        *_make_quality_metas(windows, leads, features, stack_quality(measured_windows, leads)),
    ]
    demographics = [each.measurements.demographics | each.entry.demographics for each in windows]
    if any(demographics):
        taken_names = [
            BASELINE,
            *(each.name for each in feature_variables),
            *(meta.name for meta, _ in metas),
        ]
        taken_keys = set(map(normalize_name, taken_names))
        metas += [
            meta
            for meta in make_demographic_metas(demographics)
            if normalize_name(meta[0].name) not in taken_keys
        ]

    target, y = _make_target([each.label for each in windows])
    domain = Domain(feature_variables, target, [variable for variable, _ in metas])
    return Table.from_numpy(domain, features.reshape(len(windows), -1), y, _stack_metas(metas))


def make_quality_table(windows: Sequence[LabelledWindow], leads: Sequence[str]) -> Table:
    """Return each lead's signal quality in each window."""
    metas = _make_position_metas(windows)
    variables = [ContinuousVariable(lead, number_of_decimals=2) for lead in leads]
    quality = stack_quality([(each.measurements, each.window) for each in windows], leads)
    table = Table.from_numpy(
        Domain(variables, None, [meta for meta, _ in metas]), quality, None, _stack_metas(metas)
    )
    table.name = "signal quality"
    return table


def get_start_time(window: LabelledWindow) -> float:
    """Return the window's value of TIME."""
    return round(window.window.start, 3)


def _make_fold_meta(
    windows: Sequence[LabelledWindow], fold_groups: Mapping[str, int], notes: list[str]
) -> Meta:
    """Return the label file's folds if they keep each group together, and otherwise new folds that do."""
    groups = np.array([fold_groups[each.entry.record] for each in windows])
    listed_folds = [each.entry.fold for each in windows]
    if all(listed_folds):
        variable, folds = Column(FOLD, (), pack_cells(listed_folds)).to_categorical()
        if not has_patient_in_several_folds(folds, groups):
            return variable, folds
        notes.append(
            "The label file's folds separate a patient's records, or copies, so new folds were made."
        )
    elif any(listed_folds):
        notes.append("The label file gives no fold for some records, so new folds were made.")
    return make_fold_column(np.array([each.label for each in windows]), groups)


def _make_position_metas(windows: Sequence[LabelledWindow]) -> list[Meta]:
    metas: list[Meta] = [(StringVariable(RECORD), [each.entry.record for each in windows])]
    if any(len(each.measurements.windows) > 1 for each in windows):
        metas.append((_make_numeric_variable(TIME, "s"), [get_start_time(each) for each in windows]))
    return metas


def _make_baseline_metas(windows: Sequence[LabelledWindow]) -> list[Meta]:
    if not any(each.is_baseline for each in windows):
        return []
    metas: list[Meta] = [(make_baseline_variable(), [float(each.is_baseline) for each in windows])]
    if any(each.baseline_group != each.entry.patient.name for each in windows):
        metas.append((StringVariable(BASELINE_GROUP), [each.baseline_group for each in windows]))
    return metas


def _make_rhythm_metas(windows: Sequence[LabelledWindow]) -> list[Meta]:
    columns = np.array([each.window.rhythm for each in windows], dtype=float).T
    return [
        (
            DiscreteVariable(name, ("no", "yes"))
            if unit == FLAG_UNIT
            else _make_numeric_variable(name, unit),
            column,
        )
        for (name, unit), column in zip(RHYTHM_UNITS.items(), columns, strict=True)
    ]


def _make_quality_metas(
    windows: Sequence[LabelledWindow], leads: Sequence[str], features: np.ndarray, quality: np.ndarray
) -> list[Meta]:
    metas: list[Meta] = [(ContinuousVariable(QUALITY, number_of_decimals=2), quality.mean(axis=1).round(2))]
    is_bad = np.isnan(features).all(axis=2)
    if is_bad.any():
        metas.append(
            (StringVariable(BAD_LEADS), [", ".join(compress(leads, row)) for row in is_bad.tolist()])
        )
    reversals = [_describe_reversal(each) for each in windows]
    if any(reversals):
        metas.append((StringVariable(REVERSAL), reversals))
    return metas


def _describe_reversal(window: LabelledWindow) -> str:
    measurements = window.measurements
    if measurements.corrected_reversal:
        return f"{measurements.corrected_reversal} corrected"
    return f"{measurements.suspected_reversal} suspected" if measurements.suspected_reversal else ""


def _make_numeric_variable(name: str, unit: str) -> ContinuousVariable:
    if not unit:  # a count or a fraction
        return ContinuousVariable(name)
    variable = ContinuousVariable(name, number_of_decimals=1)
    variable.attributes["unit"] = unit
    return variable


def _stack_metas(metas: Sequence[Meta]) -> np.ndarray:
    return np.column_stack([np.array(column, dtype=object) for _, column in metas])


def _make_target(labels: Sequence[str]) -> tuple[DiscreteVariable | None, np.ndarray | None]:
    """Return the class variable, with the healthy class first, and its values; None if there is no label."""
    if not any(labels):
        return None, None
    sorted_variable, codes = Column(DIAGNOSIS, (), pack_cells(labels)).to_categorical()
    healthy_label = find_healthy_label(sorted_variable.values)
    target = DiscreteVariable(
        DIAGNOSIS, sorted(sorted_variable.values, key=lambda value: value != healthy_label)
    )
    is_known = ~np.isnan(codes)
    new_codes = np.array([target.values.index(value) for value in sorted_variable.values])
    codes[is_known] = new_codes[codes[is_known].astype(int)]
    return target, codes
