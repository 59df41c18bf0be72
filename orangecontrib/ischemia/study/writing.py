"""Writes studies and other tables, so that their columns' roles can be read back."""

from pathlib import Path

import numpy as np
from Orange.data import ContinuousVariable, Domain, Table

from ..io.table_writer import write_table_file
from .column_names import infer_role_from_name
from .provenance import encode_provenance
from .schema import DIAGNOSIS, ISCHEMIA, ZONE


def write_study(study: Table, path: str | Path) -> None:
    """Write a study with its electrodes, its other columns, ISCHEMIA as 0 or 1, and ZONE as 1 to 17.

    A .tab file is Orange's own form, with DIAGNOSIS as its target. A table without ISCHEMIA and ZONE, such
    as that of `read_ecg`, is written with its own columns.

    Parameters
    ----------
    study : Table
    path : path
        Ending in .csv, .tsv, .tab or .xlsx.

    Examples
    --------
    >>> from orangecontrib.ischemia.simulation.bundled import bundled_study
    >>> write_study(bundled_study()[::100], "study.xlsx")
    """
    if Path(path).suffix.lower() != ".tab" and ISCHEMIA in study.domain and ZONE in study.domain:
        domain = study.domain
        other_variables = [
            variable
            for variable in domain.metas + domain.class_vars
            if variable.name not in (DIAGNOSIS, ISCHEMIA, ZONE)
        ]
        columns = [
            *map(study.get_column, other_variables),
            study.get_column(ISCHEMIA),
            study.get_column(ZONE) + 1,
        ]
        flat_domain = Domain(
            domain.attributes,
            None,
            [*other_variables, ContinuousVariable(ISCHEMIA), ContinuousVariable(ZONE)],
        )
        study = Table.from_numpy(
            flat_domain, study.X, metas=np.array(columns, dtype=object).T, attributes=study.attributes
        )
    write_table(study, path)


def write_table(table: Table, path: str | Path) -> None:
    """Write any table with its provenance, and with the columns' roles if their names would lose one."""
    domain = table.domain
    has_labels = domain.class_vars or any(
        infer_role_from_name(variable.name) in (ISCHEMIA, ZONE) for variable in domain.metas
    )
    has_unrecognised_metas = any(not infer_role_from_name(variable.name) for variable in domain.metas)
    write_table_file(table, path, bool(has_labels) and has_unrecognised_metas, encode_provenance(table))
