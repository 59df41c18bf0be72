"""Fit the distribution of ST changes between resting ECGs to PTB-XL's folds 1 to 8, and check it on fold 9.

python training/resting_variation.py PTBXL_DIRECTORY [--cache DIRECTORY]

A resting repeat is a patient's next ECG, if it has the same diagnostic statements and neither of the two
has a statement of acute injury or of pacing.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from ptbxl import TRAINING_FOLDS, VALIDATION_FOLD, measure_records, read_database
from scipy import optimize, stats

from orangecontrib.ischemia.ecg.electrode_subset import ELECTRODES
from orangecontrib.ischemia.interpretation.acute_change import SIGNIFICANCE_LEVEL
from orangecontrib.ischemia.interpretation.resting_variation import (
    PARAMETERS_PATH,
    RestingVariation,
    compute_squared_distances,
    make_contrasts,
)

EXCLUDED_STATEMENTS = {"INJAS", "INJAL", "INJLA", "INJIN", "INJIL", "PACE"}
EM_ITERATION_COUNT = 50


def find_resting_repeats(database: pd.DataFrame, directory: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the row positions of the earlier and of the later ECG in each pair."""
    descriptions = pd.read_csv(directory / "scp_statements.csv", index_col=0)
    diagnostic_statements = set(descriptions.index[descriptions.diagnostic == 1])
    records = database.reset_index(drop=True).sort_values(["patient_id", "recording_date"])
    diagnoses = records.statements.map(lambda codes: codes & diagnostic_statements).to_numpy()
    is_eligible = records.statements.map(EXCLUDED_STATEMENTS.isdisjoint).to_numpy()
    is_repeat = (
        (np.diff(records.patient_id) == 0)
        & (diagnoses[:-1] == diagnoses[1:])
        & is_eligible[:-1]
        & is_eligible[1:]
    )
    return records.index[:-1][is_repeat].to_numpy(), records.index[1:][is_repeat].to_numpy()


def compute_resting_changes(
    database: pd.DataFrame, directory: Path, cache_directory: Path | None
) -> np.ndarray:
    """Return the change in ST level at the nine electrodes, for each pair in which all are usable."""
    earlier, later = (
        measure_records([directory / name for name in database.filename_hr.iloc[rows]], cache_directory)[1]
        for rows in find_resting_repeats(database, directory)
    )
    changes = later - earlier
    return changes[np.isfinite(changes).all(axis=1)]


def fit_student_scatter(vectors: np.ndarray, degrees_of_freedom: float) -> np.ndarray:
    """Return the maximum-likelihood scatter matrix of a Student distribution around zero, by EM."""
    scatter = vectors.T @ vectors / len(vectors)
    for _ in range(EM_ITERATION_COUNT):
        distances = compute_squared_distances(vectors, scatter)
        weights = (degrees_of_freedom + vectors.shape[1]) / (degrees_of_freedom + distances)
        scatter = (vectors.T * weights) @ vectors / len(vectors)
    return scatter


def fit_resting_variation(changes: np.ndarray) -> RestingVariation:
    differences = changes @ make_contrasts(len(ELECTRODES)).T

    def compute_negative_log_likelihood(degrees_of_freedom: float) -> float:
        scatter = fit_student_scatter(differences, degrees_of_freedom)
        return -stats.multivariate_t(shape=scatter, df=degrees_of_freedom).logpdf(differences).sum()

    degrees_of_freedom = optimize.minimize_scalar(compute_negative_log_likelihood, bounds=(1, 30)).x
    # The differences are potentials against the first electrode, whose own row and column are zero.
    scatter = np.pad(fit_student_scatter(differences, degrees_of_freedom), (1, 0))
    return RestingVariation(np.array(ELECTRODES), scatter, degrees_of_freedom)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="PTB-XL 1.0.3, with its two CSV files and records500")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep the measurements")
    args = parser.parse_args()
    database = read_database(args.directory)
    changes = compute_resting_changes(
        database[database.strat_fold.isin(TRAINING_FOLDS)], args.directory, args.cache
    )
    variation = fit_resting_variation(changes)
    np.savez(PARAMETERS_PATH, **vars(variation))
    print(f"{len(changes)} pairs; {variation.degrees_of_freedom:.1f} degrees of freedom")

    changes = compute_resting_changes(
        database[database.strat_fold == VALIDATION_FOLD], args.directory, args.cache
    )
    false_alarm_rate = np.mean(variation.compute_p_values(changes, ELECTRODES) < SIGNIFICANCE_LEVEL)
    print(f"Fold {VALIDATION_FOLD}: {false_alarm_rate:.1%} of {len(changes)} pairs are called changed")


if __name__ == "__main__":
    main()
