"""Simulated studies: beats of one torso, or of a population of virtual patients."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from threading import Lock

import numpy as np
from Orange.data import Table

from ..anatomy.electrodes import (
    HUNDRED_SITES,
    LIMB_LEADS,
    LIMB_SITES,
    PRECORDIAL_SITES,
    TWELVE_LEAD_SITES,
    Layout,
    make_electrode_variable,
)
from ..anatomy.segments import SEGMENTS
from ..errors import InputError
from ..parallel.executor import Workers
from ..parallel.progress import ProgressCallback, ignore_progress
from ..study.positions import read_positions, validate_layout
from . import options
from .forward import ForwardModel, trim_cache
from .patient import BeatLabels, SimulatedPatient, make_montage
from .sources import make_typical_lesion
from .table import make_simulated_study

_MAX_WORKERS = 8  # each takes about 400 MB
_SIMULATION_LOCK = Lock()
_STANDARD_MODEL_LOCK = Lock()


def simulate(
    per_zone: int = 50,
    seed: int = 0,
    *,
    patients: int = 1,
    baseline: int = 0,
    lesion_types: Sequence[str] = options.LESION_TYPES,
    lesion_sizes: tuple[float, float] = options.DEFAULT_LESION_SIZES,
    occlusions: bool = False,
    noise: float = options.DEFAULT_NOISE,
    misplacement: float = options.DEFAULT_MISPLACEMENT,
    layout: str | PathLike[str] | Layout = "100",
    n_jobs: int = -1,
    progress: ProgressCallback | None = None,
) -> Table:
    """Simulate ST-segment potentials, in whole microvolts against Wilson's central terminal.

    Parameters
    ----------
    per_zone
        Ischemic beats in each of the 17 zones, per patient. As many healthy beats as ischemic ones are added.
    seed
        The same seed gives the same table. Changing only the noise, the misplacement or the layout keeps
        the patients and their beats.
    patients
        1 is the standard torso, whatever the seed, with its electrodes exactly in position. More are drawn
        from the seed, and the table gets FOLD and PATIENT columns.
    baseline
        The number of additional healthy beats for each patient, marked in a BASELINE column, for
        ``subtract_baseline``. The other rows stay as they are.
    lesion_types
        Any of ``"subendocardial"``, ``"transmural"`` and ``"subepicardial"``; they are used in rotation.
    lesion_sizes
        The minimum and the maximum radius, in millimetres.
    occlusions
        Simulate coronary occlusions instead of round lesions, and add the column ARTERY. There are
        ``17 * per_zone`` for each patient, equally many in each artery. ZONE is the territory's central
        segment, so some zones do not occur. ``lesion_types`` and ``lesion_sizes`` are not used.
    noise
        The SD of each electrode's noise, in microvolts.
    misplacement
        The SD of each electrode's shift on each virtual patient, in millimetres, sideways and upwards.
    layout
        ``"100"``, ``"12-lead"``, a positions file, or ``{name: (angle, height)}``.
    n_jobs
        How many patients are computed at once, as in joblib; at most 8.
    progress
        Called with the fraction that is done. An exception from it stops the work.

    Examples
    --------
    >>> simulate(per_zone=2).X.shape  # 34 lesions, and as many healthy beats
    (68, 100)
    """
    sites = _resolve_layout(layout)
    lesion_types = [lesion_types] if isinstance(lesion_types, str) else lesion_types
    _check_number("per_zone", per_zone, Integral, 1)
    _check_number("seed", seed, Integral, 0)
    _check_number("patients", patients, Integral, 1, options.MAX_PATIENTS)
    _check_number("baseline", baseline, Integral, 0)
    _check_number("noise", noise, Real, 0, options.MAX_NOISE)
    _check_number("misplacement", misplacement, Real, 0, options.MAX_MISPLACEMENT)
    if not occlusions:
        _check_lesions(lesion_types, lesion_sizes)
    beat_count = 2 * len(SEGMENTS) * int(per_zone) + int(baseline)
    _check_table_size(beat_count * int(patients), len(sites))

    # The reference electrodes come first, and are attached even if they are not recorded.
    attached_sites = dict(LIMB_SITES) | dict(sites)
    type_indices = [index for index, name in enumerate(options.LESION_TYPES) if name in lesion_types]
    is_twelve_lead = layout == "12-lead"
    lead_names = [*LIMB_LEADS, *PRECORDIAL_SITES] if is_twelve_lead else list(sites)
    montage = make_montage(lead_names, list(attached_sites), has_limb_leads=is_twelve_lead)

    potentials = np.empty((patients, beat_count, len(lead_names)))
    labels = np.full((len(BeatLabels._fields), patients, beat_count), np.nan)
    is_finished = np.zeros(patients, bool)
    progress = progress or ignore_progress

    def simulate_patient(index: int) -> None:
        patient = SimulatedPatient(int(seed), index, is_standard=patients == 1)
        model = patient.solve_forward_model(attached_sites, misplacement)
        if occlusions:
            effects, effect_labels = patient.simulate_occlusions(model, len(SEGMENTS) * per_zone)
        else:
            effects, effect_labels = patient.simulate_lesions(model, per_zone, type_indices, lesion_sizes)
        labels[:, index, len(effects) : 2 * len(effects)] = effect_labels
        beats = patient.simulate_beats(model, effects, baseline, noise)
        potentials[index] = np.rint(beats @ montage) + 0  # Adding 0 turns -0 into 0.
        is_finished[index] = True

    workers = Workers(n_jobs, poll=lambda: progress(is_finished.mean()), max_workers=_MAX_WORKERS)
    with _hold_simulation_lock(workers.poll), workers:
        workers.map_in_threads(simulate_patient, [(index,) for index in range(patients)])
    progress(1)
    trim_cache()
    zone, lesion_type_index, lesion_radius, artery_index = labels.reshape(len(labels), -1)
    study = make_simulated_study(
        potentials.reshape(-1, len(lead_names)),
        [make_electrode_variable(name, sites.get(name)) for name in lead_names],
        np.nan_to_num(zone),
        lesion_type_index,
        lesion_radius,
        patient_count=patients,
        seed=seed,
        baseline_count=baseline,
        artery_index=artery_index if occlusions else None,
    )
    if patients > 1:
        study.name = f"{patients} simulated patients, noise {noise:g} µV, misplacement {misplacement:g} mm"
    return study


def compute_lesion_map(zone: int, lesion_type: str, radius: float) -> np.ndarray:
    """Return the microvolts that a typical lesion adds at our 100 electrodes on the standard torso."""
    with _STANDARD_MODEL_LOCK:  # All simulator widgets of a workflow request their previews at once.
        model = _solve_standard_model()
    montage = make_montage(list(HUNDRED_SITES), list(HUNDRED_SITES), has_limb_leads=False)
    return model.compute_lesion_effects(make_typical_lesion(zone, lesion_type, radius))[0] @ montage


@functools.cache
def _solve_standard_model() -> ForwardModel:
    return SimulatedPatient(0, 0, is_standard=True).solve_forward_model(HUNDRED_SITES, misplacement=0)


@contextmanager
def _hold_simulation_lock(poll: Callable[[], object]) -> Iterator[None]:
    """Run one simulation at a time, which bounds memory and lets the next one reuse the lead fields."""
    while not _SIMULATION_LOCK.acquire(timeout=0.1):
        poll()
    try:
        yield
    finally:
        _SIMULATION_LOCK.release()


def _resolve_layout(layout: str | PathLike[str] | Layout) -> Layout:
    if layout in options.LAYOUTS:
        return HUNDRED_SITES if layout == "100" else TWELVE_LEAD_SITES
    if isinstance(layout, str) and not Path(layout).expanduser().exists():
        raise InputError(
            f"layout must be '100', '12-lead' or a positions file, and there is no file {layout!r}."
        )
    return read_positions(layout) if isinstance(layout, str | PathLike) else validate_layout(layout)


def _check_number(
    name: str, value: float, number_type: type, minimum: float, maximum: float = np.inf
) -> None:
    if not isinstance(value, number_type) or not minimum <= value <= maximum:
        noun = "a whole number" if number_type is Integral else "a number"
        bounds = f"of at least {minimum:g}" if maximum == np.inf else f"from {minimum:g} to {maximum:g}"
        raise InputError(f"{name} must be {noun} {bounds}, not {value!r}.")


def _check_lesions(lesion_types: Sequence[str], lesion_sizes: tuple[float, float]) -> None:
    if not len(lesion_types) or not set(lesion_types) <= set(options.LESION_TYPES):
        raise InputError(
            f"lesion_types must be one or more of {', '.join(options.LESION_TYPES)}, not {lesion_types!r}."
        )
    if (
        np.shape(lesion_sizes) != (2,)
        or not options.MIN_LESION_RADIUS <= lesion_sizes[0] <= lesion_sizes[1] <= options.MAX_LESION_RADIUS
    ):
        raise InputError(
            f"lesion_sizes must be a minimum and a maximum radius, from {options.MIN_LESION_RADIUS:g} to "
            f"{options.MAX_LESION_RADIUS:g} mm, not {lesion_sizes!r}."
        )


def _check_table_size(row_count: int, electrode_count: int) -> None:
    max_row_count = options.MAX_CELLS // max(electrode_count, len(HUNDRED_SITES))
    if row_count > max_row_count:
        raise InputError(
            f"That would make {row_count:,} rows, and the limit is {max_row_count:,}. "
            "Ask for fewer patients or fewer cases per zone."
        )
