"""The rows that a validation uses, their patients, and the rows that it excludes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from Orange.data import Domain, Table, Variable
from Orange.data.util import SharedComputeValue
from Orange.preprocess.discretize import Discretizer
from Orange.preprocess.impute import ReplaceUnknowns
from Orange.preprocess.transformation import Normalizer

from ..errors import InputError
from ..metrics.jackknife import encode_patients
from ..model_selection.deduplication import REASON_UNLABELLED, remove_training_overlap
from ..model_selection.leakage import RowGroups, apply_column_roles, find_row_groups
from ..simulation.table import LESION_SIZE, LESION_TYPE
from ..study.baseline import drop_baseline_rows
from ..study.provenance import Provenance, find_selection_overlap, get_provenance
from ..study.roles import check_has_values, format_leak_note
from ..study.schema import PATIENT
from ..study.tasks import drop_unlabelled_rows
from .columns import get_column_texts

_REASON_BASELINE = "baseline rows"
_REASON_WORKFLOW = "removed in a later step of the workflow"
# A feature with such a ``compute_value`` was transformed with parameters fitted on the whole table.
_FITTED_TRANSFORMATIONS = (Normalizer, ReplaceUnknowns, Discretizer, SharedComputeValue)

RowMasks = Mapping[str, np.ndarray]  # rows to exclude, by reason


class FlowStage(NamedTuple):
    """A number of rows or records, and how many of them were excluded for each reason."""

    unit: str
    input_count: int
    exclusions: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows that are used for training or for testing.

    Attributes
    ----------
    table : Table
        Labelled rows, without labels or identifiers among the features.
    row_groups : RowGroups
    provenance : Provenance
        That of the input table.
    flow : list of FlowStage
        How the input was reduced to ``table``.
    notes : list of str
        Warnings for the reader of the report.
    """

    table: Table
    row_groups: RowGroups
    provenance: Provenance
    flow: list[FlowStage]
    notes: list[str]

    @cached_property
    def groups(self) -> np.ndarray:
        """Each row's independent unit, from 0: its patient, merged with those who have copies of its rows."""
        return encode_patients(self.row_groups.codes, len(self.table))

    @cached_property
    def patients(self) -> np.ndarray:
        """Each row's patient, from 0. Without a patient column, each row is its own patient."""
        return encode_patients(self.row_groups.patient_codes, len(self.table))

    @property
    def patient_column(self) -> str:
        """The column's name; empty if there is none."""
        return self.row_groups.patient_column

    @property
    def has_substitute_ids(self) -> bool:
        """Whether any record had no patient ID, so that the reader counted it as a patient of its own."""
        return self.patient_column == PATIENT and self.provenance.patient_id_coverage in ("some", "none")

    @property
    def unit_name(self) -> str:
        """What the codes in ``patients`` truly identify: a "patient", a "record" or a "row"."""
        if not self.patient_column:
            return "row"
        return (
            "record"
            if self.has_substitute_ids and self.provenance.patient_id_coverage == "none"
            else "patient"
        )

    @property
    def is_simulated(self) -> bool:
        """A simulated study saved without its provenance is recognized by its lesion columns."""
        domain = self.table.domain
        return self.provenance.is_simulated or (LESION_TYPE in domain and LESION_SIZE in domain)

    def count_patients(self, rows: np.ndarray | slice = slice(None)) -> int:
        return len(np.unique(self.patients[rows]))


def check_no_selection_overlap(table: Table, training: Table | None = None) -> None:
    """Raise an ``InputError`` if the features were selected on rows of ``table``, which is to be scored.

    ``training`` is the training data, if ``table`` is separate test data.
    """
    if selection := find_selection_overlap(table, training):
        raise InputError(
            f"{selection.method} selected the {len(selection.column_names):,} features on these same rows, "
            "so any score would be too high. Connect the table with all its features to Validate's Data "
            "input, and a learner that selects, such as the wrapper's Learner output, to its Learner input. "
            "The selection is then repeated within each fold."
        )


def make_training_cohort(
    data: Table, patient: str | None, site: Variable | None, excluded_rows: RowMasks
) -> Cohort:
    """Select the labelled rows, and move labels, identifiers, the patient and ``site`` to the metas."""
    table, exclusions = _exclude_rows(apply_column_roles(data, patient), excluded_rows)
    domain = table.domain
    if site is not None and site in domain.attributes:
        features = [variable for variable in domain.attributes if variable != site]
        table = table.transform(Domain(features, domain.class_var, [*domain.metas, site]))
    if not table.domain.attributes:
        raise InputError("The data has no features. Give it a column that is not a label or an identifier.")
    check_has_values(table)

    without_baselines = drop_baseline_rows(table)
    exclusions[_REASON_BASELINE] = len(table) - len(without_baselines)
    table = drop_unlabelled_rows(without_baselines)
    exclusions[REASON_UNLABELLED] = len(without_baselines) - len(table)
    if site is not None:
        has_site = get_column_texts(table, table.domain[site.name]) != ""
        exclusions[f"with no known {site.name}"] = int(np.sum(~has_site))
        table = table[has_site]
    if not len(table):
        raise InputError(f"No row of the data has a known {domain.class_var.name}. Connect labelled data.")

    row_groups = find_row_groups(table, patient)
    provenance = get_provenance(data)
    notes = [*provenance.caveats, *row_groups.notes, *_get_feature_notes(data, table)]
    return Cohort(table, row_groups, provenance, _make_flow(data, exclusions), notes)


def make_test_cohort(
    test: Table, data: Table, training: Cohort, patient: str | None, excluded_rows: RowMasks
) -> Cohort:
    """Select the labelled rows of ``test`` that are independent of ``data``, the source of ``training``."""
    included, exclusions = _exclude_rows(test, excluded_rows)
    without_baselines = drop_baseline_rows(included)
    if not len(without_baselines):
        raise InputError("The test data has no rows to score. Connect a table with labelled rows.")
    # All of ``data`` is compared, since a patient whose rows there are unlabelled is still not independent.
    independent = remove_training_overlap(data, without_baselines, training.table.domain.attributes, patient)
    table = independent.table
    exclusions |= {_REASON_BASELINE: len(included) - len(without_baselines), **independent.excluded_counts}
    row_groups = find_row_groups(table, patient if not patient or patient in table.domain else None)
    provenance = get_provenance(test)
    notes = [
        *(f"Test data: {note}" for note in (*provenance.caveats, *row_groups.notes)),
        *filter(None, [independent.note]),
    ]
    return Cohort(table, row_groups, provenance, _make_flow(test, exclusions), notes)


def _exclude_rows(table: Table, excluded_rows: RowMasks) -> tuple[Table, dict[str, int]]:
    """Return the remaining rows, and the count for each reason. A row counts under its first reason."""
    is_kept = np.ones(len(table), dtype=bool)
    counts = {}
    for reason, mask in excluded_rows.items():
        counts[reason] = int(np.sum(mask & is_kept))
        is_kept &= ~mask
    return (table if is_kept.all() else table[is_kept]), counts


def _get_feature_notes(data: Table, table: Table) -> list[str]:
    """Return the warnings about the features of ``table``, which was prepared from ``data``."""
    notes = []
    features = table.domain.attributes
    feature_names = {variable.name for variable in features}
    removed_names = [
        variable.name for variable in data.domain.attributes if variable.name not in feature_names
    ]
    if removed_names:
        notes.append(format_leak_note(removed_names))
    if any(isinstance(variable.compute_value, _FITTED_TRANSFORMATIONS) for variable in features):
        notes.append(
            "Features were scaled, imputed or transformed before the split, so the tested rows may have "
            "influenced the result. Connect the preprocessor to the learner instead."
        )
    if table.has_weights():
        notes.append("The rows' weights count in fitting, but not in the scores.")
    return notes


def _make_flow(data: Table, exclusions: Mapping[str, int]) -> list[FlowStage]:
    """Combine the exclusions in the provenance of ``data`` with the validation's own ``exclusions``."""
    provenance = get_provenance(data)
    exclusions = {reason: count for reason, count in exclusions.items() if count}
    own_stage = FlowStage("rows", len(data), exclusions)
    if provenance.input_count is None:
        return [own_stage]
    earlier_exclusions = dict(provenance.exclusions)
    unexplained_count = provenance.input_count - sum(earlier_exclusions.values()) - len(data)
    if unexplained_count < 0:
        # A record gave several rows, so the two stages count different things.
        return [FlowStage(provenance.input_unit, provenance.input_count, earlier_exclusions), own_stage]
    combined = (
        Counter(earlier_exclusions) + Counter({_REASON_WORKFLOW: unexplained_count}) + Counter(exclusions)
    )
    return [FlowStage(provenance.input_unit, provenance.input_count, combined)]
