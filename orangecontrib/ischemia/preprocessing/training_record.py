"""The summary of its training data that a model keeps, to check and impute new data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from Orange.data import Table, Variable

from ..migrations.fields import MigratesFields
from ..study.baseline import is_baseline_subtracted
from ..study.roles import is_study
from ..study.row_fingerprint import RowFingerprint
from .column_matching import find_source_variable
from .imputation import FactorImputer
from .scale_check import ScaleStatistics

_MAX_IMPUTED_FEATURES = 1000  # The imputer's precision matrix grows with the square of this number.


@dataclass(frozen=True)
class TrainingRecord(MigratesFields):
    """A summary of a model's training data.

    Each field's default means "unknown", so that models saved before the field existed still open.

    Attributes
    ----------
    missing_fractions : mapping
        The fraction of missing values, by name, of each feature that has any.
    scale_statistics : ScaleStatistics or None
    baseline_subtracted : bool or None
        Whether the features were changes from a baseline.
    imputer : FactorImputer or None
    imputer_columns : mapping
        Each feature's column index in ``imputer``, by name.
    row_fingerprint : RowFingerprint or None
        Recognises the training rows, whose predictions must not be scored.
    """

    missing_fractions: Mapping[str, float] = field(default_factory=dict)
    scale_statistics: ScaleStatistics | None = None
    baseline_subtracted: bool | None = None
    imputer: FactorImputer | None = None
    imputer_columns: Mapping[str, int] = field(default_factory=dict)
    row_fingerprint: RowFingerprint | None = None

    @classmethod
    def from_table(cls, training: Table, fit_imputer: bool = False) -> TrainingRecord:
        """Summarize ``training``.

        With ``fit_imputer``, the record also imputes missing values and, if ``training`` is a study of
        electrode potentials, faulty electrodes.
        """
        if not len(training):
            return cls()
        if training.is_sparse():
            return cls(row_fingerprint=RowFingerprint.from_table(training))
        features = training.domain.attributes
        missing_fractions = np.isnan(training.X).mean(axis=0)
        # A feature that is computed from several columns does not say whether they were changes.
        traceable_features = [
            feature for feature in features if find_source_variable(feature).compute_value is None
        ]
        record = cls(
            missing_fractions={
                feature.name: float(fraction)
                for feature, fraction in zip(features, missing_fractions, strict=True)
                if fraction
            },
            scale_statistics=ScaleStatistics.from_table(training),
            baseline_subtracted=is_baseline_subtracted(traceable_features) if traceable_features else None,
            row_fingerprint=RowFingerprint.from_table(training),
        )
        is_imputable = (
            1 < len(features) <= _MAX_IMPUTED_FEATURES
            and not any(feature.is_discrete for feature in features)
            and (missing_fractions < 1).any()
        )
        if not (fit_imputer and is_imputable):
            return record
        # Columns named LEAD__measure are ECG measures, which are not linear in their sources.
        are_potentials = is_study(training.domain) and not any("__" in feature.name for feature in features)
        return replace(
            record,
            imputer=FactorImputer.fit(training.X, detect_faults=are_potentials),
            imputer_columns={feature.name: index for index, feature in enumerate(features)},
        )

    def impute(self, X: np.ndarray, features: Sequence[Variable]) -> np.ndarray:
        """Return ``X``, whose columns are ``features``, imputed if the record has an imputer for them."""
        if self.imputer is None or not all(feature.name in self.imputer_columns for feature in features):
            return X
        columns = np.array([self.imputer_columns[feature.name] for feature in features])
        return self.imputer.select_columns(columns).impute(X)

    def impute_table(self, table: Table) -> Table:
        """Apply ``impute`` to a dense table. A sparse table is returned unchanged."""
        X = table.X if table.is_sparse() else self.impute(table.X, table.domain.attributes)
        if X is table.X:
            return table
        return Table.from_numpy(table.domain, X, table.Y, table.metas, table.W, table.attributes, table.ids)
