"""The guideline's readings of real balloon occlusions (STAFF III) and of PTB-XL's infarctions.

    python benchmarks/guideline.py --data DIRECTORY

DIRECTORY holds staff3/ and ptbxl/. No limit or rule was fitted to these records.
"""

import argparse
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, recall_score

from orangecontrib.ischemia import GuidelineLearner, read_ecg

LEARNERS = {"Defaults": GuidelineLearner(), "No exclusions": GuidelineLearner(exclusions=False)}


def print_confusion_matrices(title, table):
    class_names = np.array(table.domain.class_var.values)
    # Baseline rows have no class, and count as normal.
    y_true = np.where(np.isnan(table.Y), "normal", class_names[np.nan_to_num(table.Y).astype(int)])
    for name, learner in LEARNERS.items():
        y_pred = class_names[learner(table)(table).astype(int)]
        print(f"\n{title}, {len(table)} ECGs: {name}\n")
        print(pd.crosstab(y_true, y_pred, rownames=["label"], colnames=["guideline"]))
        specificity, sensitivity = recall_score(y_true != "normal", y_pred != "normal", average=None)
        print(
            f"Balanced accuracy {balanced_accuracy_score(y_true, y_pred):.3f}, "
            f"sensitivity {sensitivity:.3f}, specificity {specificity:.3f}"
        )


def read_archive(archive, **options):
    """Read a zip file of recordings with the labels.csv that lies beside it."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.unpack_archive(archive, directory)
        return read_ecg(directory, archive.with_name("labels.csv"), n_jobs=1, **options)


def read_ptbxl(data_directory):
    archive = data_directory / "ptbxl" / "records100.zip"
    return read_archive(archive, label="mi_location", classes=["normal", "anterior", "inferior"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    data_directory = parser.parse_args().data
    warnings.simplefilter("ignore")
    staff3 = read_archive(data_directory / "staff3" / "records.zip", subtract_baseline=False)
    print_confusion_matrices("STAFF III", staff3)
    print_confusion_matrices("PTB-XL", read_ptbxl(data_directory))


if __name__ == "__main__":
    main()
