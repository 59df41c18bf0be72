"""Alignment of new data with a model's training data: columns, baseline, scale and missing values."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.base import Model
from Orange.data import Domain, Table, Variable

from ..errors import InputError
from ..io.names import format_list, format_row_numbers
from ..migrations.model_versioning import VersionedModel
from ..study.baseline import is_baseline_subtracted
from ..study.roles import get_feature_group
from .column_matching import MAX_PATIENTS_WITH_FAILED_LEAD, match_columns
from .imputation import MIN_ELECTRODES_FOR_FAULT_DETECTION
from .scale_check import ScaleFault, count_patients
from .training_record import TrainingRecord

# An empty column is a systematic fault if the probability that it is empty by chance is below this.
_SIGNIFICANCE_LEVEL = 1e-6
_MAX_IMPUTED_FRACTION = 0.25  # of the features may be empty in all rows


class AlignedModel(VersionedModel):
    """Base class of the models that pass new data through ``align_features``.

    A row whose values are off scale is flagged: a warning names it, and its probabilities are NaN. If no
    probabilities are requested, its prediction is NaN.
    """

    training_record = TrainingRecord()

    @property
    def required_features(self) -> Sequence[Variable]:
        """The features that new data must have."""
        return self.domain.attributes

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        predictions = super().__call__(data, ret)
        if not isinstance(data, Table):
            return predictions
        rows_by_fault = find_off_scale_rows(data, self.required_features, self.training_record)
        if not rows_by_fault:
            return predictions
        # Orange's Predictions widget fails on a NaN class, so ValueProbs masks only the probabilities.
        output = np.array(predictions[1] if ret == Model.ValueProbs else predictions, dtype=float)
        output[np.concatenate(list(rows_by_fault.values()))] = np.nan
        return (predictions[0], output) if ret == Model.ValueProbs else output

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "missing" in state:  # Format 1 stored only the missing fractions.
            state["training_record"] = TrainingRecord(state.pop("missing"))
        super().__setstate__(state)


def predict_aligned(model: Model, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return any Orange model's values and probabilities, with the columns of ``table`` checked first."""
    domain = table.domain
    if isinstance(model, VersionedModel):  # Our models check their input themselves.
        rows = table.transform(Domain(domain.attributes, None, domain.metas))
    else:
        # Orange's models would treat an absent or renamed column as missing values, and impute it silently.
        training_record = (
            None if model.original_data is None else TrainingRecord.from_table(model.original_data)
        )
        rows = align_features(table, model.original_domain.attributes, training_record)
    return model(rows, Model.ValueProbs)


def align_features(
    data: Table, features: Sequence[Variable], training_record: TrainingRecord | None = None
) -> Table:
    """Return ``data`` with exactly these features, checked and imputed, and with no target or metas.

    Parameters
    ----------
    data : Table
        Its columns are matched by name, whatever their order, letter case, type or role.
    features : sequence of Variable
    training_record : TrainingRecord, optional

    Raises
    ------
    InputError
        If a feature is absent, or is empty for many patients and cannot be imputed; if the table as a whole
        is off scale; or if a baseline was subtracted from only one of ``data`` and the training data.

    Warns
    -----
    UserWarning
        Names the rows that are off scale, and the empty features that are imputed.
    """
    training_record = training_record or TrainingRecord()
    _check_baseline_subtraction(data.domain, training_record.baseline_subtracted)
    aligned = match_columns(data, features)
    if not len(aligned) or not len(features) or aligned.is_sparse():
        return aligned
    _check_empty_features(aligned, data, training_record)
    if statistics := training_record.scale_statistics:
        statistics.check_table(aligned, data)
        if not _is_training_variable(data, features[0]):
            for fault, rows in statistics.find_off_scale_rows(aligned).items():
                row_numbers = format_row_numbers((rows + 1).tolist())
                warnings.warn(f"Most values in {row_numbers} {fault.value}", stacklevel=2)
    return training_record.impute_table(aligned)


def find_off_scale_rows(
    data: Table, features: Sequence[Variable], training_record: TrainingRecord
) -> dict[ScaleFault, np.ndarray]:
    """Return the indices of the rows of ``data`` that are individually off scale, for each fault.

    Rows of the training table itself are exempt, so that cross-validation scores all of them.
    """
    if not training_record.scale_statistics or not len(features) or _is_training_variable(data, features[0]):
        return {}
    aligned = match_columns(data, features)
    return {} if aligned.is_sparse() else training_record.scale_statistics.find_off_scale_rows(aligned)


def _is_training_variable(data: Table, feature: Variable) -> bool:
    """Whether ``data`` holds the very object ``feature``, as row subsets of the training table do."""
    return feature in data.domain and data.domain[feature.name] is feature


def _check_baseline_subtraction(domain: Domain, expected: bool | None) -> None:
    if expected is None or expected == is_baseline_subtracted(domain.attributes + domain.metas):
        return
    raise InputError(
        "The model has learnt changes from a baseline, and these are raw values. Subtract it first."
        if expected
        else "The model has learnt raw values, and these are changes from a baseline. Do not subtract it."
    )


def _check_empty_features(aligned: Table, data: Table, training_record: TrainingRecord) -> None:
    """Warn about, or refuse, the electrodes and leads that have no value in any row."""
    if not np.isnan(aligned.X[0]).any():
        return
    features = aligned.domain.attributes
    is_empty = np.isnan(aligned.X).all(axis=0)
    groups_with_values = {get_feature_group(features[index]) for index in np.flatnonzero(~is_empty)}
    missing_rates = {
        feature: training_record.missing_fractions.get(feature.name, 0)
        for feature in features
        if get_feature_group(feature) not in groups_with_values
    }
    unexpectedly_empty = [
        feature
        for feature, missing_rate in missing_rates.items()
        if missing_rate ** len(aligned) < _SIGNIFICANCE_LEVEL
        # Leave-one-out cross-validation tests single rows of the training table.
        and not (len(aligned) == 1 and _is_training_variable(data, feature))
    ]
    if not unexpectedly_empty:
        return

    is_imputable = (
        training_record.imputer is not None
        and len(features) >= MIN_ELECTRODES_FOR_FAULT_DETECTION
        and is_empty.mean() <= _MAX_IMPUTED_FRACTION
    )
    is_sporadic = not is_empty.all() and count_patients(data) <= MAX_PATIENTS_WITH_FAILED_LEAD
    group_names = format_list(list(dict.fromkeys(map(get_feature_group, unexpectedly_empty))))
    if not (is_imputable or is_sporadic):
        raise InputError(
            f"The data has no values for {group_names}, which the model needs. "
            "Supply the values, or train a model without them."
        )
    warnings.warn(f"The data has no values for {group_names}, so they are estimated.", stacklevel=3)
