"""One recording through time: each lead's ST level, and a model's probability of ischemia in each window."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from Orange.base import Model
from Orange.data import Domain

from ..errors import InputError
from ..study.negative_class import find_negative_index
from .assembly import ExtractionResult
from .feature_table import RECORD, TIME
from .intervals import BASELINE_PHASE, Interval
from .processing.features import FEATURE_UNITS, ST_LEVEL_FEATURE

_ST_LEVEL_COLUMN = list(FEATURE_UNITS).index(ST_LEVEL_FEATURE)


@dataclass
class StTrend:
    """A recording's ST levels against time, which is in seconds.

    Attributes
    ----------
    times : ndarray of shape (windows,)
        The midpoint of each window.
    levels : ndarray of shape (windows, leads)
        In microvolts; NaN where a window or a lead could not be measured.
    intervals : list of Interval
        The runs of windows that share a label, or that are the baseline.
    probability : ndarray of shape (windows,), optional
        From `predict_ischemia_probability`.
    """

    leads: list[str]
    duration: float
    times: np.ndarray
    levels: np.ndarray
    intervals: list[Interval]
    probability: np.ndarray | None = None


def compute_st_trend(result: ExtractionResult, record: str) -> StTrend | None:
    """Return the trend of ``record``, or None if it has no measured window."""
    rows = [row for row in result.windows if row.entry.record == record]
    if not rows:
        return None
    measurement = rows[0].measurements
    times = np.array([(window.start + window.end) / 2 for window in measurement.windows])
    levels = np.full((len(times), len(measurement.leads)), np.nan)
    for index, window in enumerate(measurement.windows):
        if not window.error:
            levels[index] = window.features[:, _ST_LEVEL_COLUMN]

    intervals = []
    for label, run in groupby(rows, lambda row: BASELINE_PHASE if row.phase == BASELINE_PHASE else row.label):
        windows = [row.window for row in run]
        if label:
            intervals.append(Interval(windows[0].start, windows[-1].end, label))
    return StTrend(measurement.leads, measurement.duration, times, levels, intervals)


def predict_ischemia_probability(
    model: Model, result: ExtractionResult, record: str, trend: StTrend
) -> np.ndarray:
    """Return the probability of any class but the healthy one in each window; NaN if the table lacks it."""
    target = model.domain.class_var
    table = result.table
    healthy_index = find_negative_index(target) if target is not None and target.is_discrete else None
    if healthy_index is None:
        raise InputError("The model has no healthy class. Connect one with a class named healthy or normal.")
    if not any(variable.name in table.domain for variable in model.original_domain.attributes):
        raise InputError("The model was fitted on other features. Connect one fitted on ECG measures.")
    rows = table[table.get_column(RECORD) == record]
    probability = np.full(len(trend.times), np.nan)
    if len(rows):
        starts = rows.get_column(TIME) if TIME in rows.domain else np.zeros(1)
        # Without a target, the probabilities are of the model's own classes, which the table need not share.
        unlabelled = rows.transform(Domain(rows.domain.attributes, None, rows.domain.metas))
        healthy_probability = model(unlabelled, Model.Probs)[:, healthy_index]
        probability[np.searchsorted(trend.times, starts)] = 1 - healthy_probability
    return probability
