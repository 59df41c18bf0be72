"""Which of a record's leads are usable, and what a user should check in it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..io.names import format_list, normalize_name
from .measurement import RecordMeasurement
from .processing.quality import NOISY_LEAD_QUALITY
from .processing.sampling import compute_nan_median


def get_usable_leads(measurement: RecordMeasurement) -> list[str]:
    """Return the leads that were measured in at least one window."""
    is_missing = [np.isnan(window.features).all(axis=1) for window in measurement.measured_windows]
    return list(compress(measurement.leads, ~np.logical_and.reduce(is_missing))) if is_missing else []


def describe_quality_problems(measurement: RecordMeasurement, leads: Sequence[str]) -> str:
    """Return what a user should check in a record whose ``leads`` are used, or an empty string.

    A suspected reversal of electrodes is not included, since it has its own handling.
    """
    windows = measurement.measured_windows
    indices = {normalize_name(lead): index for index, lead in enumerate(measurement.leads)}
    is_nan = np.isnan([window.features for window in windows])
    is_unmeasured = is_nan.all(axis=2)
    is_missing = is_unmeasured.all(axis=0)
    is_clipped = (is_nan.any(axis=2) & ~is_unmeasured).any(axis=0)
    is_noisy = compute_nan_median(np.transpose([window.quality for window in windows])) < NOISY_LEAD_QUALITY

    missing_leads = []
    noisy_leads = []
    clipped_leads = []
    for lead in leads:
        index = indices.get(normalize_name(lead))
        if index is None or is_missing[index]:
            missing_leads.append(lead)
        elif is_noisy[index]:
            noisy_leads.append(lead)
        elif is_clipped[index]:
            clipped_leads.append(lead)

    # The median window's faults are those of most of the recording.
    problems = list(sorted(windows, key=lambda window: len(window.faults))[len(windows) // 2].faults)
    if missing_leads:
        problems.append(f"No signal in {format_list(missing_leads)}.")
    if noisy_leads:
        problems.append(f"Noise in {format_list(noisy_leads)}.")
    if clipped_leads:
        problems.append(f"Clipping in {format_list(clipped_leads)}, so some amplitudes are missing.")
    if failed := [window for window in measurement.windows if window.error]:
        problems.append(
            f"{len(failed):,} of {len(measurement.windows):,} windows are left out, "
            f"the first at {failed[0].start:.0f} s: {failed[0].error}"
        )
    return " ".join(problems)
