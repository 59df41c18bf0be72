"""Writes a simulated balloon-occlusion study: a 64-lead BDF file for each patient, and positions.csv.

python benchmarks/occlusions.py DIRECTORY [--patients 68]

The simulator gives each patient's ST potentials at rest and with one lesion. They become the ST segments
and T waves of beats whose QRS complex is a rotating dipole. Each file has a flat and a loose electrode.
"""

import argparse
from pathlib import Path

import edfio
import numpy as np
import pandas as pd

from orangecontrib.ischemia import simulate
from orangecontrib.ischemia.anatomy.electrodes import Site
from orangecontrib.ischemia.anatomy.torso import Anatomy

SAMPLING_RATE = 512
PHASE_SECONDS = 20
SEGMENT_COUNT = 17
COLUMN_ANGLES = (-60, -20, 5, 25, 50, 80, 130, -170)
# Eight columns of eight electrodes, named A1 to B32 as BioSemi names them.
SITES = {
    f"{'AB'[column // 4]}{column % 4 * 8 + row + 1}": Site(angle, 12 - 4 * row)
    for column, angle in enumerate(COLUMN_ANGLES)
    for row in range(8)
}

# The beat. Times are in ms from its start, and each wave rises and falls linearly.
QRS_DIPOLES_BY_PEAK_TIME = {215: (-0.2, -0.3, 0), 245: (1.2, 0.5, -1), 275: (-0.2, 0.4, 0.3)}
QRS_HALF_WIDTH = 22
T_DIPOLE = (0.3, -0.1, -0.2)
T_WAVE_TIMES = (400, 500, 570)
ST_PLATEAU_TIMES = (260, 295, 480, 570)
DIPOLE_GAIN = 1e7  # µV mm², which gives R waves of about 1 mV
RR_INTERVAL_RANGE = (750, 1000)

# The disturbances, in µV.
WHITE_NOISE_STD = 15
ELECTRODE_OFFSET_STD = 5000
BREATHING_STD = 80
MAINS_AMPLITUDE = 20
LOOSE_ELECTRODE_STEP_STD = 60
BREATHING_HZ = 0.2
MAINS_HZ = 50


def write_bdf(path, leads, microvolts, annotations, rate=500):
    options = {"physical_range": (-262_144, 262_143), "physical_dimension": "uV"}
    signals = [
        edfio.BdfSignal(samples, rate, label=lead, **options)
        for lead, samples in zip(leads, microvolts, strict=True)
    ]
    edfio.Bdf(signals, annotations=[edfio.EdfAnnotation(*event) for event in annotations]).write(path)


def synthesize_phase(st_levels, positions, rr_interval):
    """Return one phase as leads x samples, in microvolts."""
    beat_time = np.arange(PHASE_SECONDS * SAMPLING_RATE) * 1000 / SAMPLING_RATE % rr_interval
    offsets = positions - Anatomy().heart_centre
    lead_field = DIPOLE_GAIN * offsets / np.linalg.norm(offsets, axis=1, keepdims=True) ** 3

    signals = np.outer(st_levels, np.interp(beat_time, ST_PLATEAU_TIMES, [0, 1, 1, 0]))
    signals += np.outer(lead_field @ T_DIPOLE, np.interp(beat_time, T_WAVE_TIMES, [0, 1, 0]))
    for peak_time, dipole in QRS_DIPOLES_BY_PEAK_TIME.items():
        times = (peak_time - QRS_HALF_WIDTH, peak_time, peak_time + QRS_HALF_WIDTH)
        signals += np.outer(lead_field @ dipole, np.interp(beat_time, times, [0, 1, 0]))
    return signals


def add_disturbances(signals, rng):
    """Add noise, offsets, breathing and mains interference in place, and break two electrodes."""
    lead_count, sample_count = signals.shape
    time = np.arange(sample_count) / SAMPLING_RATE
    signals += rng.normal(0, WHITE_NOISE_STD, signals.shape)
    signals += rng.normal(0, ELECTRODE_OFFSET_STD, (lead_count, 1))
    signals += rng.normal(0, BREATHING_STD, (lead_count, 1)) * np.sin(2 * np.pi * BREATHING_HZ * time)
    signals += MAINS_AMPLITUDE * np.sin(2 * np.pi * MAINS_HZ * time)
    flat_lead, loose_lead = rng.choice(lead_count, 2, replace=False)
    signals[flat_lead] = 0
    signals[loose_lead] = rng.normal(0, LOOSE_ELECTRODE_STEP_STD, sample_count).cumsum()


def write_study(directory, patient_count, seed=0):
    directory.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    positions = Anatomy().locate_sites(np.array(list(SITES.values())))
    study = simulate(per_zone=1, patients=patient_count, layout=SITES, seed=seed)
    potentials = np.column_stack([study.get_column(name) for name in SITES])
    for patient in range(patient_count):
        is_patient = study.get_column("PATIENT") == patient
        segment = patient % SEGMENT_COUNT + 1
        phase_levels = [potentials[is_patient & (label == study.Y)][0] for label in (0, segment)]
        rr_interval = rng.uniform(*RR_INTERVAL_RANGE)
        signals = np.hstack([synthesize_phase(levels, positions, rr_interval) for levels in phase_levels])
        add_disturbances(signals, rng)
        annotations = [
            (0, PHASE_SECONDS, "baseline"),
            (PHASE_SECONDS, PHASE_SECONDS, f"occlusion segment {segment}"),
        ]
        write_bdf(directory / f"patient{patient + 1:02}.bdf", SITES, signals, annotations, SAMPLING_RATE)
    pd.DataFrame(positions.round(), list(SITES), list("xyz")).to_csv(
        directory / "positions.csv", index_label="name"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--patients", type=int, default=68)
    args = parser.parse_args()
    write_study(args.directory, args.patients)
