"""Simulated beats as a study table."""

from collections.abc import Sequence

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Table, Variable

from ..anatomy.segments import ARTERIES
from ..study.baseline import make_baseline_variable
from ..study.folds import make_fold_column
from ..study.provenance import Provenance, set_provenance
from ..study.schema import PATIENT, make_study
from .options import LESION_TYPES

ARTERY = "ARTERY"
LESION_TYPE = "LESION_TYPE"
LESION_SIZE = "LESION_SIZE"
_FOLD_COUNT = 5


def make_simulated_study(
    potentials: np.ndarray,
    features: Sequence[Variable],
    zone: np.ndarray,
    lesion_type_index: np.ndarray,
    lesion_radius: np.ndarray,
    patient_count: int = 1,
    seed: int = 0,
    baseline_count: int = 0,
    artery_index: np.ndarray | None = None,
) -> Table:
    """Return the beats as a study table.

    ``zone`` is 0 in healthy rows. Each patient's rows are consecutive and equally many, and the last
    ``baseline_count`` of them are marked as the baseline.

    A patient's name includes the seed, so that the same name in two tables is the same person.
    One torso gets no patient and no fold column, since nothing could be held out by them.
    """
    metas: list[tuple[Variable, np.ndarray]] = []
    if patient_count > 1:
        patient_codes = np.arange(patient_count).repeat(len(zone) // patient_count)
        patient_ids = [f"P{seed}-{number + 1:03}" for number in range(patient_count)]
        metas = [
            make_fold_column(zone > 0, patient_codes, _FOLD_COUNT, shuffle=False),
            (DiscreteVariable(PATIENT, patient_ids), patient_codes.astype(float)),
        ]
    metas += [
        (DiscreteVariable(LESION_TYPE, LESION_TYPES), lesion_type_index),
        (ContinuousVariable(LESION_SIZE, number_of_decimals=1), lesion_radius),
    ]
    if artery_index is not None:
        metas.append((DiscreteVariable(ARTERY, sorted(ARTERIES)), artery_index))
    if baseline_count:
        rows_per_patient = len(zone) // patient_count
        metas.append(
            (
                make_baseline_variable(),
                1.0 * (np.arange(len(zone)) % rows_per_patient >= rows_per_patient - baseline_count),
            )
        )
    study = make_study(
        potentials, features, zone > 0, np.where(zone > 0, zone, np.nan), metas, "simulated torso"
    )
    provenance = Provenance(
        sources=("the torso simulator",),
        is_simulated=True,
        patient_id_coverage="all" if patient_count > 1 else "unknown",
    )
    set_provenance(study, provenance)
    return study
