"""The form of a study table: electrodes as features, DIAGNOSIS as the target, and the rest as metas."""

from collections.abc import Sequence

import numpy as np
from Orange.data import DiscreteVariable, Domain, Table, Variable

from ..anatomy.segments import SEGMENTS

DIAGNOSIS = "DIAGNOSIS"
ISCHEMIA = "ISCHEMIA"
ZONE = "ZONE"
PATIENT = "PATIENT"
FOLD = "FOLD"
# A categorical meta, no or yes, that marks the rows with which a patient's other rows are compared.
BASELINE = "BASELINE"
# An optional meta that says which rows share a baseline, where equal values of PATIENT may be two people.
BASELINE_GROUP = "BASELINE_GROUP"

HEALTHY = "healthy"
ZONE_LABELS = tuple(segment.label for segment in SEGMENTS)


def make_study(
    X: np.ndarray,
    features: Sequence[Variable],
    ischemia: np.ndarray,
    zone: np.ndarray,
    metas: Sequence[tuple[Variable, np.ndarray]] = (),
    name: str = "study",
    zones: Sequence[str] = ZONE_LABELS,
) -> Table:
    """Assemble a study.

    Parameters
    ----------
    X : array of shape (rows, features)
    features : sequence of Variable
    ischemia : array
        0, 1 or NaN for each row.
    zone : array
        The position of each row's zone in ``zones``, counted from 1, or NaN.
    metas : sequence of (Variable, array)
        These come before ISCHEMIA and ZONE, so that FOLD can be the first categorical meta. Test and Score
        takes that one for its cross validation by feature.
    name : str
    zones : sequence of str
    """
    ischemia = np.asarray(ischemia, dtype=float)
    zone = np.asarray(zone, dtype=float)
    metas = [
        *metas,
        (DiscreteVariable(ISCHEMIA, ("no", "yes")), ischemia),
        (DiscreteVariable(ZONE, zones), zone - 1),
    ]
    target = DiscreteVariable(DIAGNOSIS, (HEALTHY, *zones))
    domain = Domain(features, target, [variable for variable, _ in metas])
    meta_values = np.column_stack([np.asarray(values, dtype=object) for _, values in metas])
    y = np.where(ischemia == 0, 0, zone)
    table = Table.from_numpy(domain, np.require(X, float, "O"), y, meta_values)
    table.name = name
    return table
