"""Lets a validation score the records with other heart diagnoses, which have no class for training."""

import json
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table

from ..study.provenance import get_provenance, set_provenance
from .diagnoses import OTHER_DIAGNOSIS
from .feature_table import RECORD
from .record_filter import UNUSED_DIAGNOSES_NOTE

# The value is JSON text, because Orange copies a table's attributes deeply for every subset of rows.
_ATTRIBUTE = "records with other diagnoses"


def mark_other_diagnoses(table: Table, records: Iterable[str]) -> None:
    """Record in ``table`` which of its records have another diagnosis."""
    if names := sorted(records):
        table.attributes[_ATTRIBUTE] = json.dumps(names)


def restore_other_diagnoses(table: Table) -> Table:
    """Return ``table`` with the class "other diagnosis" in the marked rows that have no class."""
    domain = table.domain
    if _ATTRIBUTE not in table.attributes or RECORD not in domain or not domain.has_discrete_class:
        return table
    is_other = np.isnan(table.Y) & np.isin(
        table.get_column(RECORD).astype(str), json.loads(table.attributes[_ATTRIBUTE])
    )
    if not is_other.any():
        return table
    values = list(dict.fromkeys([*domain.class_var.values, OTHER_DIAGNOSIS]))
    y = np.where(is_other, values.index(OTHER_DIAGNOSIS), table.Y)
    domain = Domain(domain.attributes, DiscreteVariable(domain.class_var.name, values), domain.metas)
    restored = Table.from_numpy(domain, table.X, y, table.metas, table.W, table.attributes, table.ids)
    restored.name = table.name
    provenance = get_provenance(table)
    caveats = tuple(caveat for caveat in provenance.caveats if UNUSED_DIAGNOSES_NOTE not in caveat)
    set_provenance(restored, replace(provenance, caveats=caveats))
    return restored
