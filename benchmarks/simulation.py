"""The simulator's speed, its numerical error, and what learners make of its table.

python benchmarks/simulation.py [speed] [validation] [accuracy] [--data DIRECTORY]
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from dipole import compute_dipole_error
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from orangecontrib.ischemia import simulate
from orangecontrib.ischemia.anatomy.electrodes import HUNDRED_SITES
from orangecontrib.ischemia.anatomy.torso import Anatomy
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.simulation.conduction import compute_lead_field
from orangecontrib.ischemia.simulation.mesh import Resolution
from orangecontrib.ischemia.simulation.options import LESION_TYPES
from orangecontrib.ischemia.simulation.sources import compute_lesion_potentials, make_typical_lesion


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def measure_speed(_):
    def time_simulation(name, **arguments):
        start = time.perf_counter()
        simulate(**arguments)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        return name, f"{time.perf_counter() - start:.2f}", f"{peak:.0f}"

    with tempfile.TemporaryDirectory() as directory, mock.patch.dict(os.environ, ISCHEMIA_CACHE=directory):
        rows = [
            time_simulation("a new patient, 1,700 beats", n_jobs=1),
            time_simulation("the same patient again", seed=1),
            time_simulation("10 new patients, on all cores", patients=10, per_zone=3),
            time_simulation("102,000 beats of those 10", patients=10, per_zone=300),
            time_simulation("102,000 beats of one", per_zone=3000),
            time_simulation("1,020,000 beats of those 10", patients=10, per_zone=3000),
        ]
    print_table(["Case", "Seconds", "Peak memory so far, MB"], rows)


def measure_errors(data):
    spacings = 10, 7, 5, 4
    errors = [max(compute_dipole_error(spacing, moment) for moment in np.eye(3)) for spacing in spacings]
    print_table(
        ["Node spacing, mm", *spacings], [["Dipole in a sphere", *(f"{error:.1%}" for error in errors)]]
    )

    def compute_maps(resolution):
        field = compute_lead_field(
            Anatomy(), Anatomy().locate_sites(np.array(list(HUNDRED_SITES.values()))), resolution
        )
        lesions = [
            [make_typical_lesion(zone, lesion_type, 22) for zone in range(1, 18)]
            for lesion_type in LESION_TYPES
        ]
        return np.array(
            [[compute_lesion_potentials(lesion, field, resolution)[0] for lesion in row] for row in lesions]
        )

    finest = compute_maps(Resolution(2.7, 3, 12, 18))
    rows = []
    for resolution in Resolution(8, 2, 3, 6), Resolution(6, 2, 6, 8), Resolution():
        relative_errors = np.linalg.norm(compute_maps(resolution) - finest, axis=2) / np.linalg.norm(
            finest, axis=2
        )
        rows.append(
            [resolution.spacing, *(f"{np.median(row):.1%} ({row.max():.0%})" for row in relative_errors)]
        )
    print_table(["Against 2.7 mm: median (worst) zone", *LESION_TYPES], rows)

    study = simulate(60, lesion_types=["transmural"], layout="12-lead")
    healthy = study.X[study.Y == 0].mean(axis=0)
    rows = [
        [zone, *np.rint(study.X[zone == study.Y].mean(axis=0) - healthy).astype(int)]
        for zone in (7, 13, 4, 10)
    ]
    print_table(["Zone", *(var.name for var in study.domain.attributes)], rows)

    leads = ["I", "II", "V1", "V2", "V3", "V4", "V5", "V6"]
    study = simulate(3, patients=60, layout="12-lead")
    groups = {
        "60 virtual patients": np.column_stack([study.get_column(lead)[study.Y == 0] for lead in leads])
    }
    if data:
        real = pd.read_csv(data / "ptbxl" / "lead_features.csv").query("mi_location == 'normal'")
        groups[f"{len(real)} normal PTB-XL ECGs"] = real[[f"{lead}__st60" for lead in leads]].to_numpy()
    rows = [
        [name, *(f"{levels.mean():.0f} ± {levels.std():.0f}" for levels in group.T)]
        for name, group in groups.items()
    ]
    print_table(["Healthy ST level, µV", *leads], rows)


def measure_accuracy(_):
    study = bundled_study()
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    is_ischemic = study.Y > 0
    lesion_type = study.get_column("LESION_TYPE")[is_ischemic]
    rows = []
    for name, learner in {
        "Random forest": RandomForestClassifier(100, random_state=0),
        "SVM": make_pipeline(StandardScaler(), SVC(gamma="auto")),
        "Gradient boosting": XGBClassifier(n_estimators=100, max_depth=3, max_bin=64),
    }.items():
        detected = cross_val_predict(learner, study.X, is_ischemic, cv=folds) == is_ischemic
        located = (
            cross_val_predict(learner, study.X[is_ischemic], study.Y[is_ischemic] - 1, cv=folds)
            == study.Y[is_ischemic] - 1
        )
        type_masks = [lesion_type == index for index in range(len(LESION_TYPES))]
        by_type = (
            f"{detected[is_ischemic][mask].mean():.2f} / {located[mask].mean():.2f}" for mask in type_masks
        )
        rows.append([name, f"{detected.mean():.3f} / {located.mean():.3f}", *by_type])
    print_table(["Detected / located", "all rows", *LESION_TYPES], rows)


if __name__ == "__main__":
    parts = {"speed": measure_speed, "validation": measure_errors, "accuracy": measure_accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--data", type=Path, help="the directory that holds ptbxl/lead_features.csv")
    args = parser.parse_args()
    for part in args.parts or parts:
        parts[part](args.data)
