"""External validation: scores models that are already fitted, on data that they were not trained on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from Orange.base import Model
from Orange.data import DiscreteVariable, Domain, Table

from ..errors import InputError
from ..io.names import format_list
from ..preprocessing.alignment import predict_aligned
from ..study.patients import NO_PATIENT
from .class_mapping import EXCLUDED, resolve_class_mapping
from .training_overlap import find_training_rows


@dataclass(frozen=True, eq=False)
class ModelClasses:
    """The classes on which fitted models are scored.

    Attributes
    ----------
    target : DiscreteVariable
        The models' classes, followed by those of the data that they cannot predict.
    model_class_count : int
    mapping : dict
        From each class of the data to a class of ``target``, or to ``EXCLUDED``.
    """

    target: DiscreteVariable
    model_class_count: int
    mapping: dict[str, str]

    @property
    def unmodelled_classes(self) -> tuple[int, ...]:
        return tuple(range(self.model_class_count, len(self.target.values)))

    def relabel(self, table: Table) -> ExternalTable:
        """Return ``table`` with the classes of ``target``, and a mask of rows for each excluded class."""
        names = table.domain.class_var.values
        y = np.full(len(table), np.nan)
        excluded_rows = {}
        for index, name in enumerate(names):
            if self.mapping.get(name) == EXCLUDED:
                excluded_rows[f"class {name}"] = index == table.Y
            elif name in self.mapping:
                y[index == table.Y] = self.target.values.index(self.mapping[name])
        domain = Domain(table.domain.attributes, self.target, table.domain.metas)
        relabelled = Table.from_numpy(domain, table.X, y, table.metas, table.W, table.attributes, table.ids)
        relabelled.name = table.name
        return ExternalTable(relabelled, excluded_rows)


@dataclass(frozen=True, eq=False)
class ExternalTable:
    """A table with the models' classes, the rows to exclude from it by reason, and warnings about it."""

    table: Table
    excluded_rows: dict[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def get_model_target(models: Sequence[Model]) -> DiscreteVariable:
    """Return the first model's target. All ``models`` must be classifiers with the same classes."""
    for model in models:
        if not model.domain.has_discrete_class:
            raise InputError(f"The model {model.name} does not predict classes. Connect a classifier.")
        if set(model.domain.class_var.values) != set(models[0].domain.class_var.values):
            raise InputError(
                f"The models {models[0].name} and {model.name} have different classes, so they cannot be "
                "compared. Validate each one separately."
            )
    return models[0].domain.class_var


def get_observed_class_names(table: Table) -> list[str]:
    labels = np.unique(table.Y[~np.isnan(table.Y)]).astype(int)
    return [table.domain.class_var.values[label] for label in labels]


def make_model_classes(
    models: Sequence[Model], tables: Sequence[Table], class_mapping: Mapping[str, str] | None
) -> ModelClasses:
    model_target = get_model_target(models)
    if not all(table.domain.has_discrete_class for table in tables):
        raise InputError("The test data needs one categorical target. Choose it in Select Columns.")
    known_names = [name for table in tables for name in table.domain.class_var.values]
    if unknown_names := [repr(name) for name in class_mapping or () if name not in known_names]:
        raise InputError(
            f"class_mapping has {format_list(unknown_names)}, but the data's classes are "
            f"{format_list(known_names, 20)}."
        )
    mapping: dict[str, str] = {}
    for table in tables:
        names = get_observed_class_names(table)
        mapping |= resolve_class_mapping(table.domain.class_var, names, model_target, class_mapping)
    values = dict.fromkeys([*model_target.values, *(name for name in mapping.values() if name != EXCLUDED)])
    target = DiscreteVariable(tables[-1].domain.class_var.name, list(values))
    return ModelClasses(target, len(model_target.values), mapping)


def exclude_training_rows(
    external: ExternalTable, models: Sequence[Model], patient: str | None, has_training_table: bool
) -> ExternalTable:
    """Exclude the rows that any model was trained on, so that all models are scored on the same rows.

    With ``has_training_table``, the caller checks against that table, so a model need not know its own.
    """
    table = external.table
    is_seen = np.zeros(len(table), dtype=bool)
    unchecked_names = []
    for model in models:
        if (
            training_rows := find_training_rows(table, model, match_patients=patient != NO_PATIENT)
        ) is not None:
            is_seen |= training_rows
        elif not has_training_table:
            unchecked_names.append(model.name)
    if len(table) and is_seen.all():
        raise InputError(
            "The model was trained on all of these rows, or on their patients. Connect data of other "
            "patients or, to cross-validate, connect the Learner output instead of the Model."
        )
    notes = [
        f"{name} does not record its training data, so its training rows could not be left out. To check for "
        "them, connect its training table to Data, and this table to Test Data."
        for name in unchecked_names
    ]
    if is_seen.any():
        notes.append(
            f"Rows left out because a model was trained on them or their patients: {is_seen.sum():,}."
        )
    excluded_rows = external.excluded_rows | {"used to train a model": is_seen}
    return replace(external, excluded_rows=excluded_rows, notes=tuple(notes))


def predict_with_model(model: Model, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the predicted classes and the probabilities, in terms of the target of ``table``."""
    domain = table.domain
    model_labels, model_probabilities = predict_aligned(model, table)

    labels = np.array([domain.class_var.values.index(name) for name in model.domain.class_var.values])
    probabilities = np.zeros((len(table), len(domain.class_var.values)))
    probabilities[:, labels] = model_probabilities
    is_predicted = np.isfinite(model_labels)
    y_pred = np.full(len(table), np.nan)
    y_pred[is_predicted] = labels[model_labels[is_predicted].astype(int)]
    return y_pred, probabilities
