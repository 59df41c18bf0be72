"""Detection of the electrodes that are flat, stuck or inverted in a patient's recording."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

import numpy as np
from Orange.data import Domain, Table

from ..anatomy.electrodes import LIMB_LEADS, LIMB_SITES
from ..anatomy.interpolation import map_to_cylinder
from ..io.names import format_list, normalize_name
from ..study.electrode_values import ElectrodeColumns
from ..study.patients import get_patient_codes
from .imputation import FactorImputer

FAULT_ATTRIBUTE = "bad"  # The key in Variable.attributes of the description of an electrode's fault.

_MIN_ELECTRODES = 8
_MIN_ROWS = 5  # in a table, or in one patient's recording

# Constant electrodes. The ratios are relative to the median range of the electrodes.
_CONSTANT_RANGE_RATIO = 1 / 50
_COMPARABLE_RANGE_RATIO = 5
_MIN_COMPARABLE_FRACTION = 0.8  # of the varying columns, for the table to count as being on one scale
_MIN_ROWS_FOR_NEARLY_CONSTANT = 20

# Electrodes that are negatively correlated with their neighbours.
_MAX_NEIGHBOURS = 5
_MIN_NEIGHBOURS = 3
_MAX_NEIGHBOUR_DISTANCE_CM = 13.0
_MIN_ABSOLUTE_CORRELATION = 0.2
_MIN_FISHER_Z_SCORE = 4

# Electrodes whose values the imputer rejects.
_MIN_REJECTED_FRACTION = 1 / 3  # of a recording's rows
_MIN_SIGNAL_TO_NOISE_RATIO = 8
_MIN_STUCK_RATIO = 8  # A stuck value is this many times the largest expected value of any electrode.
_MAX_INVERSION_ERROR = 0.3  # The RMS of value + expected value, relative to the RMS of the expected value.


class Fault(IntEnum):
    """Where two tests disagree about a value, the larger member takes precedence."""

    NONE = 0
    FLAT = 1  # constant at zero
    STUCK = 2  # constant at another value
    INVERTED = 3


def without_bad_electrodes(study: Table) -> Table:
    """Return the study with the values of flat, stuck and inverted electrodes set to missing.

    All rows of a patient are tested together. Each affected feature's ``attributes["bad"]`` describes
    its fault.

    Parameters
    ----------
    study : Table
        Raw potentials, with one column per electrode. Any other table is returned unchanged.

    Examples
    --------
    >>> cleaned = without_bad_electrodes(read_study("maps.csv"))  # doctest: +SKIP
    >>> cleaned.domain["F45"].attributes["bad"]  # doctest: +SKIP
    'flat in 2 of 60 patients'
    """
    faults = _detect_faults(study)
    if not faults.any():
        return study
    patient_codes = get_patient_codes(study)
    features = list(study.domain.attributes)
    for index in np.flatnonzero(faults.any(axis=0)):
        features[index] = features[index].copy(compute_value=None)
        features[index].attributes[FAULT_ATTRIBUTE] = _describe_faults(faults[:, index], patient_codes)
    domain = Domain(features, study.domain.class_vars, study.domain.metas)
    X = np.where(faults, np.nan, study.X)
    cleaned = Table.from_numpy(domain, X, study.Y, study.metas, study.W, study.attributes, study.ids)
    cleaned.name = study.name
    return cleaned


def get_bad_electrodes(study: Table) -> dict[str, str]:
    """Return the description of each fault that ``without_bad_electrodes`` found, by electrode name."""
    return {
        feature.name: str(feature.attributes[FAULT_ATTRIBUTE])
        for feature in study.domain.attributes
        if FAULT_ATTRIBUTE in feature.attributes
    }


def format_bad_electrode_note(bad_electrodes: Mapping[str, str]) -> str:
    """Format the result of ``get_bad_electrodes`` as a sentence for the user."""
    items = [f"{name} ({description})" for name, description in bad_electrodes.items()]
    return f"Bad electrodes, treated as missing: {format_list(items, 12)}."


def _detect_faults(study: Table) -> np.ndarray:
    """Return the ``Fault`` of each value in ``study.X``."""
    features = study.domain.attributes
    faults = np.zeros(study.X.shape, dtype=np.int8)
    are_potentials = all(feature.is_continuous and "__" not in feature.name for feature in features)
    if study.is_sparse() or not are_potentials or len(features) < _MIN_ELECTRODES or len(study) < _MIN_ROWS:
        return faults
    patient_codes = get_patient_codes(study)
    all_rows = np.arange(len(study))
    patient_rows = [] if patient_codes is None else _group_rows(patient_codes)
    recordings = [rows for rows in patient_rows if len(rows) >= _MIN_ROWS]

    for rows in recordings:
        faults[rows] = _detect_constant_electrodes(study.X[rows])
    if len(recordings) > 1:
        # A column that is constant within every patient, such as age, is not an electrode.
        faults[:, np.all([faults[rows[0]] for rows in recordings], axis=0)] = Fault.NONE
    faults = np.maximum(faults, _detect_constant_electrodes(study.X))

    sites = ElectrodeColumns(features).sites
    neighbours = _find_neighbours(study, sites)
    for rows in recordings or [all_rows]:
        X = np.where(faults[rows], np.nan, study.X[rows])
        faults[np.ix_(rows, _find_anticorrelated_electrodes(X, neighbours))] = Fault.INVERTED

    X = np.where(faults, np.nan, study.X)
    imputer = FactorImputer.fit(X, detect_faults=True)
    if imputer.detects_faults:
        X_expected, is_valid = imputer.impute_with_mask(X)
        is_rejected = np.isfinite(X) & ~is_valid
        noise_std = imputer.factor_model.noise_std
        for rows in patient_rows or [np.array([row]) for row in all_rows]:
            if is_rejected[rows].any():
                rejected_faults = _classify_rejections(
                    X[rows], X_expected[rows], is_rejected[rows], noise_std
                )
                faults[rows] = np.maximum(faults[rows], rejected_faults)
    return np.where(np.isnan(study.X) | ~_get_electrode_mask(study, sites), Fault.NONE, faults)


def _get_electrode_mask(study: Table, site_names: Iterable[str]) -> np.ndarray:
    """Return which features have a digit or a known site in their name.

    Other features, such as a troponin level, may be small without being flat.
    """
    known_names = set(map(normalize_name, [*site_names, *LIMB_SITES, *LIMB_LEADS]))
    names = [normalize_name(feature.name) for feature in study.domain.attributes]
    return np.array([name in known_names or any(map(str.isdigit, name)) for name in names])


def _group_rows(codes: np.ndarray) -> list[np.ndarray]:
    """Return the row indices of each distinct code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _detect_constant_electrodes(X: np.ndarray) -> np.ndarray:
    """Return each column's ``Fault``: flat or stuck if it is constant, or nearly so beside the others."""
    maxima = np.fmax.reduce(X)
    ranges = maxima - np.fmin.reduce(X)
    median_range = np.median(np.nan_to_num(ranges))
    tolerance = _CONSTANT_RANGE_RATIO * median_range
    is_constant = (ranges < tolerance) & (np.isfinite(X).sum(axis=0) >= _MIN_ROWS)

    # A small nonzero range is a fault only if the other columns share one scale.
    is_comparable = (ranges > median_range / _COMPARABLE_RANGE_RATIO) & (
        ranges < _COMPARABLE_RANGE_RATIO * median_range
    )
    has_common_scale = is_comparable.sum() >= _MIN_COMPARABLE_FRACTION * (~is_constant).sum()
    if len(X) < _MIN_ROWS_FOR_NEARLY_CONSTANT or not has_common_scale:
        is_constant &= ranges == 0
    fault_types = np.where(np.abs(maxima) < tolerance, Fault.FLAT, Fault.STUCK)
    return np.where(is_constant, fault_types, Fault.NONE).astype(np.int8)


def _find_neighbours(study: Table, sites: Mapping[str, tuple[float, float]]) -> dict[int, np.ndarray]:
    """Map the column of each trunk electrode that has enough neighbours to the columns of its nearest."""
    names = [feature.name for feature in study.domain.attributes]
    columns = np.array(
        [column for column, name in enumerate(names) if name in sites and name not in LIMB_SITES], dtype=int
    )
    if len(columns) <= _MAX_NEIGHBOURS:
        return {}
    points = map_to_cylinder(*np.array([sites[names[column]] for column in columns]).T)
    neighbours = {}
    for column, point in zip(columns, points, strict=True):
        distances = np.linalg.norm(points - point, axis=1)
        nearest = np.argsort(distances)[1 : _MAX_NEIGHBOURS + 1]
        nearest = nearest[distances[nearest] < _MAX_NEIGHBOUR_DISTANCE_CM]
        if len(nearest) >= _MIN_NEIGHBOURS:
            neighbours[int(column)] = columns[nearest]
    return neighbours


def _find_anticorrelated_electrodes(X: np.ndarray, neighbours: dict[int, np.ndarray]) -> np.ndarray:
    """Return the columns whose median correlation with their neighbours is significantly negative.

    This is the only test that finds an electrode that is inverted in every row.
    """
    is_known = np.isfinite(X)
    centered = np.where(is_known, X - np.nansum(X, axis=0) / np.maximum(is_known.sum(axis=0), 1), 0)
    normalized = centered / np.maximum(np.linalg.norm(centered, axis=0), 1e-30)
    correlations = normalized.T @ normalized
    significant_correlation = np.tanh(_MIN_FISHER_Z_SCORE / np.sqrt(max(len(X) - 3, 1)))
    threshold = -max(_MIN_ABSOLUTE_CORRELATION, significant_correlation)
    columns = [
        column
        for column, nearest in neighbours.items()
        if np.sort(correlations[column, nearest])[len(nearest) // 2] < threshold
    ]
    return np.array(columns, dtype=int)


def _classify_rejections(
    X: np.ndarray, X_expected: np.ndarray, is_rejected: np.ndarray, noise_std: np.ndarray
) -> np.ndarray:
    """Return each electrode's ``Fault`` in one recording.

    Rejection by the imputer is not sufficient, because a strong lesion peaks higher under one electrode than
    the others predict. The rejected values must also match the pattern of a fault.
    """
    rejected_counts = is_rejected.sum(axis=0)

    def compute_rms(values: np.ndarray) -> np.ndarray:
        """Return each column's root mean square over its rejected rows."""
        return np.sqrt(np.where(is_rejected, values**2, 0).sum(axis=0) / np.maximum(rejected_counts, 1))

    observed_rms = compute_rms(X)
    expected_rms = compute_rms(X_expected)
    peak_rms = compute_rms(np.abs(X_expected).max(axis=1, keepdims=True))
    has_signal = expected_rms * np.sqrt(rejected_counts) > _MIN_SIGNAL_TO_NOISE_RATIO * noise_std
    conditions = {
        Fault.FLAT: has_signal & (observed_rms == 0),
        Fault.STUCK: observed_rms > _MIN_STUCK_RATIO * peak_rms,
        Fault.INVERTED: has_signal & (compute_rms(X + X_expected) < _MAX_INVERSION_ERROR * expected_rms),
    }
    faults = np.select(list(conditions.values()), list(conditions))
    return np.where(is_rejected.mean(axis=0) >= _MIN_REJECTED_FRACTION, faults, Fault.NONE)


def _describe_faults(faults: np.ndarray, patient_codes: np.ndarray | None) -> str:
    """Describe one electrode's faults, as in "flat in 2 of 60 patients"."""
    is_faulty = faults != Fault.NONE
    fault_names = " or ".join(Fault(fault).name.lower() for fault in np.unique(faults[is_faulty]))
    if is_faulty.all():
        return fault_names
    if patient_codes is None:
        return f"{fault_names} in {is_faulty.sum():,} of {len(faults):,} rows"
    affected_count = len(np.unique(patient_codes[is_faulty]))
    return f"{fault_names} in {affected_count:,} of {len(np.unique(patient_codes)):,} patients"
