"""Score the shipped models on data that took no part in them, and print the model card's tables.

python training/evaluate.py [--ptbxl DIRECTORY] [--staff3 DIRECTORY] [--cache DIRECTORY]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from ptbxl import TEST_FOLD, make_condition_labels, measure_records, read_database
from resting_variation import compute_resting_changes
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from orangecontrib.ischemia.ecg.electrode_subset import ELECTRODES
from orangecontrib.ischemia.interpretation.acute_change import assess_changes
from orangecontrib.ischemia.interpretation.pretrained import load_pretrained_model

ELECTRODE_SETS = (("RA", "LA", "LL", "V2"), ("RA", "LA", "LL"), ("LA", "LL", "V2"), ("RA", "LA"))
HEADLINE_CONDITIONS = [
    "infarction",
    "anterior infarction",
    "inferior infarction",
    "anterior ischemia",
    "inferior ischemia",
]
AGE_BINS = {"under 50": (0, 50), "50 to 69": (50, 70), "70 or over": (70, np.inf)}
BOOTSTRAP_COUNT = 1000
RATE_TOLERANCE = 0.03


def print_table(rows: list[dict]) -> None:
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(map(str, cells)), "|")
    print()


def compute_aucs(labels: pd.DataFrame, probabilities: pd.DataFrame) -> dict[str, str]:
    return {name: f"{roc_auc_score(labels[name], probabilities[name]):.3f}" for name in HEADLINE_CONDITIONS}


def bootstrap_auc(y_true: np.ndarray, y_score: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Return the 95% interval of the AUC, by resampling patients."""
    codes = np.unique(patients, return_inverse=True)[1]
    patient_count = codes.max() + 1
    draws = np.random.default_rng(0).multinomial(
        patient_count, [1 / patient_count] * patient_count, BOOTSTRAP_COUNT
    )
    return np.percentile(
        [roc_auc_score(y_true, y_score, sample_weight=counts[codes]) for counts in draws], [2.5, 97.5]
    )


def evaluate_ptbxl(directory: Path, cache_directory: Path | None) -> None:
    database = read_database(directory)
    database = database[database.strat_fold == TEST_FOLD].reset_index(drop=True)
    labels = make_condition_labels(database)

    def predict_records(file_names: pd.Series, electrodes: tuple[str, ...] | None = None) -> pd.DataFrame:
        potentials, _ = measure_records(
            [directory / name for name in file_names], cache_directory, electrodes
        )
        return load_pretrained_model().predict(potentials)

    probabilities = predict_records(database.filename_hr)
    print(f"{len(database)} records, of which {probabilities.normal.isna().sum()} are unreadable\n")
    # An unreadable record stays in the scores, with the mean probability.
    scores = probabilities.fillna(probabilities.mean())
    rows = []
    for name in labels:
        row = {
            "Condition": name,
            "Records": labels[name].sum(),
            "AUC": f"{roc_auc_score(labels[name], scores[name]):.3f}",
        }
        row["Predicted records"] = f"{scores[name].sum():.0f}"
        rows.append(row)
    print_table(rows)
    low, high = bootstrap_auc(
        labels.infarction.to_numpy(), scores.infarction.to_numpy(), database.patient_id.to_numpy()
    )
    print(f"Infarction: 95% interval {low:.3f} to {high:.3f}\n")

    bins = labels.infarction.groupby(pd.cut(scores.infarction, [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1]))
    print_table(
        [
            {"Probability": name, "Records": len(group), "With infarction": f"{group.mean():.2f}"}
            for name, group in bins
        ]
    )

    groups = {"men": database.sex == 0, "women": database.sex == 1}
    groups |= {name: database.age.between(*limits, inclusive="left") for name, limits in AGE_BINS.items()}
    print_table(
        [
            {"Group": name, "Records": mask.sum(), **compute_aucs(labels[mask], scores[mask])}
            for name, mask in groups.items()
        ]
    )

    rows = []
    for electrodes in ELECTRODE_SETS:
        subset_scores = predict_records(database.filename_hr, electrodes)
        row = {"Electrodes": ", ".join(electrodes), "Unreadable": subset_scores.normal.isna().sum()}
        rows.append(row | compute_aucs(labels, subset_scores.fillna(subset_scores.mean())))
    print_table(rows)

    differences = (predict_records(database.filename_lr) - probabilities).abs().dropna()
    print(f"100 Hz against 500 Hz, within {RATE_TOLERANCE}:")
    print(f"infarction: {np.mean(differences.infarction <= RATE_TOLERANCE):.1%} of records")
    print(f"all conditions at once: {np.mean(differences.max(axis=1) <= RATE_TOLERANCE):.1%}\n")

    is_paced = np.array(["PACE" in codes for codes in database.statements])
    potentials, _ = measure_records(
        [directory / name for name in database.filename_lr], cache_directory, None
    )
    is_flagged = load_pretrained_model().detect_pacing(potentials)
    print(f"At 100 Hz, the network flags {is_flagged[is_paced].sum()} of {is_paced.sum()} paced records")
    print(f"and {is_flagged[~is_paced].sum()} of {np.sum(~is_paced)} others\n")

    changes = pd.DataFrame(compute_resting_changes(database, directory, cache_directory), columns=ELECTRODES)
    print(f"Resting repeats called changed: {assess_changes(changes).has_changed.sum()} of {len(changes)}\n")


def evaluate_staff3(directory: Path) -> None:
    records = pd.read_csv(directory / "labels.csv").set_index(["window", "patient"])
    paths = {path.stem: path for path in directory.rglob("*.hea")}
    baseline, occlusion = (
        measure_records([paths[name] for name in records.loc[window].sort_index().record], None)
        for window in ("baseline", "end")
    )
    arteries = records.loc["end"].sort_index().occluded.to_numpy()
    assessment = assess_changes(pd.DataFrame(occlusion[1] - baseline[1], columns=ELECTRODES))
    predicted = assessment.artery_probabilities.idxmax(axis=1)
    print(f"STAFF III, {len(arteries)} patients. Called changed: {assessment.has_changed.sum()}")
    print(f"Artery, balanced accuracy: {balanced_accuracy_score(arteries, predicted):.3f}")
    print(pd.crosstab(arteries, predicted, rownames=["occluded"], colnames=["predicted"]), "\n")
    print(assessment.segment_probabilities.groupby(arteries).mean().round(2).to_string(), "\n")

    scores = [load_pretrained_model().predict(beats).infarction for beats, _ in (baseline, occlusion)]
    auc = roc_auc_score(np.repeat([0, 1], len(arteries)), np.concatenate(scores))
    print(f"Pretrained model, occlusion against baseline, with no earlier ECG: AUC {auc:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ptbxl", type=Path, help="PTB-XL 1.0.3, with the records at both sampling rates")
    parser.add_argument("--staff3", type=Path, help="excerpts of STAFF III as WFDB records, with labels.csv")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep the median beats")
    args = parser.parse_args()
    if args.ptbxl:
        evaluate_ptbxl(args.ptbxl, args.cache)
    if args.staff3:
        evaluate_staff3(args.staff3)


if __name__ == "__main__":
    main()
