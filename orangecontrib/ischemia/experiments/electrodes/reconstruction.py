"""Reconstructs the twelve standard leads from a subset of electrodes, and cross-validates the error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from Orange.data import Table

from ...anatomy.electrodes import LIMB_LEADS, LIMB_SITES, TWELVE_LEAD_SITES
from ...anatomy.leads import STANDARD_LEADS
from ...anatomy.potentials import derive_potentials
from ...ecg.feature_table import RECORD
from ...ecg.median_beats import MedianBeats, load_median_beats
from ...ecg.processing.delineation import FiducialPoints
from ...ecg.processing.features import locate_st_level
from ...errors import InputError
from ...io.names import format_list
from ...model_selection.leakage import find_row_groups
from ...model_selection.splits import make_folds
from ...parallel.progress import ProgressCallback, ignore_progress
from ...study.duplicates import merge_groups

FOLD_COUNT = 10
# The other four limb leads are linear combinations of I and II, so the overall error omits them.
_INDEPENDENT_LEADS = np.isin(STANDARD_LEADS, ("III", "aVR", "aVL", "aVF"), invert=True)
_NO_BEATS_MESSAGE = (
    "This table has no beats to reconstruct. Beats come from recordings, so connect ECG Records or use "
    "read_ecg. A simulated study, or a table that was loaded from a file, holds only measurements."
)


@dataclass(frozen=True, eq=False)
class LeadReconstruction:
    """The twelve leads of each row, as reconstructed by a model that was fitted on other patients.

    Attributes
    ----------
    electrodes : list of str
    recorded_leads : list of str
        The leads that these electrodes record directly, and which therefore have no error.
    coefficients : DataFrame of shape (12, electrodes - 1)
        The model that is fitted on all rows. Each column is an electrode's difference from the first.
    rows : ndarray of int
        The indices of the table's rows that were used. The following arrays have an entry for each.
    rms_errors : ndarray of shape (rows, 12)
        The root mean square error from the QRS onset to the end of the T wave, in microvolts.
    st_errors : ndarray of shape (rows, 12)
        The reconstructed minus the true level 60 ms after the J point, in microvolts.
    folds : ndarray of int
        The fold in which each row was held out.
    notes : list of str
        Sentences on the rows that were excluded, and on how rows were grouped.
    """

    electrodes: list[str]
    recorded_leads: list[str]
    coefficients: pd.DataFrame
    rows: np.ndarray
    rms_errors: np.ndarray
    st_errors: np.ndarray
    folds: np.ndarray
    notes: list[str]
    _signals: _LeadSignals
    _fold_coefficients: np.ndarray

    @property
    def overall_errors(self) -> np.ndarray:
        """Each row's root mean square error over leads I, II and V1 to V6, in microvolts."""
        return np.sqrt(np.mean(self.rms_errors[:, _INDEPENDENT_LEADS] ** 2, axis=1))

    @property
    def errors(self) -> pd.DataFrame:
        """For each lead, the median and the 95th percentile over rows of the absolute errors."""
        columns = {
            f"{name} {statistic}": np.quantile(np.abs(values), quantile, axis=0)
            for name, values in (("RMS", self.rms_errors), ("ST", self.st_errors))
            for statistic, quantile in (("median", 0.5), ("95th percentile", 0.95))
        }
        return pd.DataFrame(columns, pd.Index(STANDARD_LEADS, name="Lead"))

    def compute_beats(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the true and the reconstructed beat of ``rows[index]``, each as 12 leads by 500 samples."""
        differences, true_beat = self._signals.compute_signals(self.rows[index])
        return true_beat, self._fold_coefficients[self.folds[index]] @ differences

    def get_fiducials(self, index: int) -> FiducialPoints:
        """Return the wave boundaries of the true beat of ``rows[index]``."""
        return self._signals.get_fiducials(self.rows[index])

    def describe_methods(self) -> str:
        """Return a paragraph for the methods section of a paper."""
        return (
            "The twelve standard leads were reconstructed from the differences among the electrodes "
            f"{', '.join(self.electrodes)} by least squares without an intercept, fitted on median beats "
            f"from the QRS onset to the end of the T wave. Errors were measured on {len(self.rows):,} ECGs "
            f"by {len(self._fold_coefficients)}-fold cross-validation, with all ECGs of a patient in one "
            "fold. The wave boundaries came from the complete recording, and the ST level was measured "
            "60 ms after the J point. The root mean square error over leads I, II and V1 to V6 had a "
            f"median of {np.median(self.overall_errors):.0f} µV."
        )


def reconstruct_leads(
    data: Table, electrodes: Sequence[str], *, seed: int = 0, n_jobs: int = -1
) -> LeadReconstruction:
    """Reconstruct the twelve standard leads from some electrodes, and measure the error on unseen patients.

    Each lead is a weighted sum of the differences among ``electrodes``. The weights are the same for all
    patients and samples, and are fitted by least squares in ten patient-wise folds.

    Parameters
    ----------
    data : Table
        From `read_ecg`, or some of its rows. The recordings are read again, and must include the nine
        electrodes of the standard ECG. The beats are used as recorded, even if the table holds changes
        from a baseline. A row with an unusable lead is excluded, with a note.
    electrodes : sequence of str
        At least two electrodes, such as ``["RA", "V2", "V5"]``, in any letter case.
    seed : int
        Assigns the patients to the folds.
    n_jobs : int
        The number of processes that read the recordings; -1 for all cores.

    Raises
    ------
    InputError
        If ``data`` does not lead back to recordings, as with a simulated study or a table from a file.

    Examples
    --------
    >>> result = reconstruct_leads(read_ecg("ptb-xl"), ["RA", "LA", "LL", "V2"])  # doctest: +SKIP
    >>> result.errors.loc["V5", "ST median"]  # doctest: +SKIP
    """
    return fit_reconstruction(data, load_required_beats(data, n_jobs), electrodes, seed)


def load_required_beats(
    data: Table, n_jobs: int = -1, progress: ProgressCallback = ignore_progress
) -> MedianBeats:
    """Return the median beats of ``data``, or raise `InputError` if it has none."""
    beats = load_median_beats(data, n_jobs, progress)
    if beats is None:
        raise InputError(_NO_BEATS_MESSAGE)
    return beats


def fit_reconstruction(
    data: Table,
    beats: MedianBeats,
    electrodes: Sequence[str],
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> LeadReconstruction:
    """Do the work of `reconstruct_leads` on the already loaded ``beats`` of ``data``."""
    signals = _LeadSignals(beats, electrodes)
    rows = signals.find_usable_rows()
    if not len(rows):
        raise InputError(
            "Every ECG has a flat, noisy or absent lead among those that are needed. Check the leads in "
            "ECG Records."
        )
    groups, notes = _find_groups(data)
    if excluded_count := len(data) - len(rows):
        notes.append(f"Excluded for a flat, noisy or absent lead: {excluded_count:,} of {len(data):,} ECGs.")
    folds = np.empty(len(rows), int)
    splits = make_folds(np.zeros(len(rows)), None if groups is None else groups[rows], FOLD_COUNT, seed)
    for fold, (_, test_indices) in enumerate(splits):
        folds[test_indices] = fold

    def iterate_rows(pass_index: int) -> Iterator[tuple[int, int, int]]:
        for index, (row, fold) in enumerate(zip(rows, folds, strict=True)):
            progress((pass_index + index / len(rows)) / 2)
            yield index, row, fold

    # Each fold's sums of products suffice for every fit, so the samples are never copied into one matrix.
    difference_count = len(signals.electrodes) - 1
    products = np.zeros((len(splits), difference_count, difference_count + len(STANDARD_LEADS)))
    for _, row, fold in iterate_rows(0):
        samples = np.vstack(signals.compute_signals(row))[:, _get_qt_samples(signals.get_fiducials(row))]
        products[fold] += samples[:difference_count] @ samples.T
    fold_coefficients = np.array(
        [_solve_normal_equations(np.delete(products, fold, axis=0)) for fold in range(len(splits))]
    )

    rms_errors = np.empty((len(rows), len(STANDARD_LEADS)))
    st_errors = np.empty_like(rms_errors)
    for index, row, fold in iterate_rows(1):
        differences, true_beat = signals.compute_signals(row)
        fiducials = signals.get_fiducials(row)
        residuals = fold_coefficients[fold] @ differences - true_beat
        rms_errors[index] = np.sqrt(np.mean(residuals[:, _get_qt_samples(fiducials)] ** 2, axis=1))
        st_errors[index] = residuals[:, locate_st_level(fiducials.qrs_end)].mean(axis=1)

    reference, *others = signals.electrodes
    difference_names = [f"{name}-{reference}" for name in others]
    return LeadReconstruction(
        electrodes=signals.electrodes,
        recorded_leads=signals.recorded_leads,
        coefficients=pd.DataFrame(_solve_normal_equations(products), STANDARD_LEADS, difference_names),
        rows=rows,
        rms_errors=rms_errors,
        st_errors=st_errors,
        folds=folds,
        notes=notes,
        _signals=signals,
        _fold_coefficients=fold_coefficients,
    )


class _LeadSignals:
    """Derives the differences among some electrodes, and the standard leads, from the recorded leads."""

    def __init__(self, beats: MedianBeats, electrodes: Sequence[str]) -> None:
        names, potential_weights = derive_potentials(beats.leads)
        if missing := [name for name in TWELVE_LEAD_SITES if name not in names]:
            raise InputError(
                f"The true twelve leads are unknown, because the recordings lack {format_list(missing)}. "
                "Provide recordings with two limb leads and V1 to V6."
            )
        self.electrodes = _match_electrodes(electrodes, names)
        standard_weights = _make_standard_lead_weights(names)
        is_omitted = np.isin(names, self.electrodes, invert=True)
        needs_omitted = standard_weights[is_omitted].any(axis=0)
        self.recorded_leads = [STANDARD_LEADS[index] for index in np.flatnonzero(~needs_omitted)]

        chosen_weights = potential_weights[:, list(map(names.index, self.electrodes))]
        difference_weights = chosen_weights[:, 1:] - chosen_weights[:, :1]
        weights = np.hstack([difference_weights, potential_weights @ standard_weights])
        self._source_leads = np.flatnonzero(~np.isclose(weights, 0).all(axis=1))
        self._weights = weights[self._source_leads].T
        self._beats = beats

    def find_usable_rows(self) -> np.ndarray:
        """Return the indices of the rows in which every required lead has a beat."""
        is_usable = np.isfinite(self._beats.beats.sum(axis=2))[:, self._source_leads].all(axis=1)
        return np.flatnonzero(is_usable[self._beats.row_windows])

    def compute_signals(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each electrode's difference from the first, and the twelve leads, with a signal per row."""
        signals = self._weights @ self._beats.beats[self._beats.row_windows[row], self._source_leads]
        return signals[: -len(STANDARD_LEADS)], signals[-len(STANDARD_LEADS) :]

    def get_fiducials(self, row: int) -> FiducialPoints:
        return self._beats.fiducials[self._beats.row_windows[row]]


def _match_electrodes(electrodes: Sequence[str], available: list[str]) -> list[str]:
    """Return the distinct ``electrodes`` as they are spelled in ``available``."""
    requested = electrodes.split(",") if isinstance(electrodes, str) else electrodes
    spellings = {name.casefold(): name for name in available}
    names = [spellings.get(name.casefold(), name) for name in (str(name).strip() for name in requested)]
    if unknown := [name for name in names if name not in available]:
        raise InputError(
            f"electrodes must be among {format_list(available, len(TWELVE_LEAD_SITES))}; got "
            f"{format_list(unknown)}. Name physical electrodes, not leads: lead I is RA and LA."
        )
    names = list(dict.fromkeys(names))
    if len(names) < 2:
        raise InputError(f"electrodes must have at least two names, since a voltage needs two; got {names}.")
    return names


def _make_standard_lead_weights(electrode_names: list[str]) -> np.ndarray:
    """Return the matrix of shape (electrodes, 12) that maps potentials to the standard leads."""
    weights = np.zeros((len(electrode_names), len(STANDARD_LEADS)))
    limb_indices = list(map(electrode_names.index, LIMB_SITES))
    for column, lead in enumerate(STANDARD_LEADS):
        if lead in LIMB_LEADS:
            weights[limb_indices, column] = LIMB_LEADS[lead]
        else:
            weights[limb_indices, column] = -1 / len(limb_indices)  # Wilson's central terminal
            weights[electrode_names.index(lead), column] = 1
    return weights


def _find_groups(data: Table) -> tuple[np.ndarray | None, list[str]]:
    """Return codes that are equal within a patient, a recording or a set of copies, and notes on them."""
    row_groups = find_row_groups(data)
    _, first_rows, record_indices = np.unique(data.get_column(RECORD), return_index=True, return_inverse=True)
    notes = row_groups.notes
    if row_groups.patient_codes is None:
        notes.append("The table has no patient column, so each recording counts as a different patient.")
    return merge_groups(row_groups.codes, first_rows[record_indices]), notes


def _get_qt_samples(fiducials: FiducialPoints) -> slice:
    return slice(fiducials.qrs_onset, fiducials.t_end + 1)


def _solve_normal_equations(fold_products: np.ndarray) -> np.ndarray:
    """Return the coefficients of shape (12, differences); the minimum-norm ones if several fit equally."""
    products = fold_products.sum(axis=0)
    gram_matrix, cross_products = np.hsplit(products, [len(products)])
    return np.linalg.lstsq(gram_matrix, cross_products)[0].T
