"""The detection and location tasks that derive from a study, and other views of a table to learn from."""

from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable

from ..errors import InputError
from .baseline import clear_baseline_targets, drop_baseline_rows
from .schema import ISCHEMIA, ZONE


def ischemia_task(study: Table) -> Table:
    """Return the labelled rows, with ISCHEMIA (no or yes) as the target.

    Parameters
    ----------
    study : Table

    Examples
    --------
    >>> from orangecontrib.ischemia.simulation.bundled import bundled_study
    >>> ischemia_task(bundled_study()).domain.class_var.values
    ('no', 'yes')
    """
    return _change_target(study, ISCHEMIA)


def zone_task(study: Table) -> Table:
    """Return the ischemic rows whose zone is known, with ZONE as the target.

    Parameters
    ----------
    study : Table

    Examples
    --------
    >>> from orangecontrib.ischemia.simulation.bundled import bundled_study
    >>> len(zone_task(bundled_study()))
    850
    """
    return _change_target(study, ZONE)


def make_tasks(study: Table) -> tuple[Table, Table, Table]:
    """Return the diagnosis, ischemia and zone tasks. Baseline rows are in the first only, with no target."""
    rows = drop_baseline_rows(study)
    return clear_baseline_targets(study), ischemia_task(rows), zone_task(rows)


def drop_empty_classes(task: Table) -> Table:
    """Remove the classes that no row has, which xgboost refuses. With under two classes present, keep all."""
    target = task.domain.class_var
    is_labelled = ~np.isnan(task.Y)
    present_codes = np.unique(task.Y[is_labelled]).astype(int)
    if not 1 < len(present_codes) < len(target.values):
        return task
    reduced_target = DiscreteVariable(target.name, [target.values[code] for code in present_codes])
    reduced_target.attributes.update(target.attributes)
    y = np.where(is_labelled, np.searchsorted(present_codes, task.Y), np.nan)
    domain = Domain(task.domain.attributes, reduced_target, task.domain.metas)
    table = Table.from_numpy(domain, task.X, y, task.metas, task.W, dict(task.attributes), task.ids)
    table.name = task.name
    return table


def drop_unlabelled_rows(data: Table) -> Table:
    """Return the rows to learn from and to score: those that have a target and are no baseline."""
    data = drop_baseline_rows(data)
    is_labelled = ~np.isnan(data.Y)
    if not is_labelled.any():
        raise InputError("No row has a known target. Check that the right column is the target.")
    return data if is_labelled.all() else data[is_labelled]


def select_features(table: Table, features: Sequence[Variable]) -> Table:
    return table.transform(Domain(features, table.domain.class_vars, table.domain.metas))


def _change_target(study: Table, name: str) -> Table:
    domain = study.domain
    if name not in domain:
        raise InputError(f"study has no column {name}. Read the table with read_study.")
    metas = [variable for variable in domain.metas + domain.class_vars if variable.name != name]
    table = study.transform(Domain(domain.attributes, domain[name], metas))
    table = table[~np.isnan(table.Y)]
    table.name = f"{study.name}: {name.lower()}"
    return table
