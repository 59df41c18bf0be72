"""The signal path in words, for the methods section of a report."""

from .features import FEATURE_UNITS
from .filtering import MAINS_FREQUENCIES_HZ
from .quality import MIN_LEAD_QUALITY
from .sampling import PROCESSING_RATE


def describe_signal_processing() -> str:
    """Return a paragraph that says how `analyze_ecg` filters, averages, measures and rejects leads."""
    mains = " and ".join(map(str, MAINS_FREQUENCIES_HZ))
    return (
        f"Signals were resampled to {PROCESSING_RATE} Hz. Where the sampling rate allowed, mains "
        f"interference at {mains} Hz was estimated between the QRS complexes and subtracted, and pacemaker "
        "spikes were replaced by interpolation. No high-pass, low-pass or notch filter was applied to the "
        "measured signals. QRS complexes were detected in all leads together and grouped by morphology. The "
        "dominant group was chosen by its size, a narrow complex and a long preceding interval, so as to "
        "exclude ectopic beats. Baseline wander was removed with a cubic spline through the PR segments, "
        "and the dominant beats were aligned and reduced to a median beat, taken as the interquartile mean "
        "at each sample. The QRS onset, the J point and "
        f"the peak and end of the T wave were common to all leads. Each lead gave {len(FEATURE_UNITS)} "
        "measures relative to its PR segment: the Q, R and S amplitudes, the Q and R durations, the levels "
        "20, 30 and 40 ms after the QRS onset, the ST levels at the J point and 60 and 80 ms later, the ST "
        "slope, the T amplitude, and the QRS and T areas. A lead was treated as missing if it was flat or "
        "if the median correlation between the slopes of its consecutive beats was below "
        f"{MIN_LEAD_QUALITY}. Clipped amplitudes were treated as missing."
    )
