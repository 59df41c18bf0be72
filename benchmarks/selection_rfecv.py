"""Compare the default search with RFECV, with the same learner and four folds, on five splits of each table.

Times are CPU seconds on one core. Scores are the learner's balanced accuracy on rows that neither saw: at the
size that each chose, and as the mean over the sizes 3, 5, 10 and 20.
"""

import argparse
import time
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from peers import SIZES, score_columns, select_by_rfe
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from tables import FOLD_COUNT, Dataset, get_table_loaders, preprocess_splits

from orangecontrib.ischemia import BackwardElimination

# Each learner, with the approximate number of rounds that RFECV gets on a wide table.
LEARNERS = {
    "logistic": (LogisticRegression(max_iter=1000), 100),
    "forest": (RandomForestClassifier(random_state=0), 10),
}


def compare_selectors(learner_name: str, train: Dataset, test: Dataset) -> dict[str, float]:
    estimator, round_count = LEARNERS[learner_name]
    column_count = train[0].shape[1]
    rfecv = RFECV(estimator, step=max(1, column_count // round_count), cv=4, scoring="balanced_accuracy")
    search = BackwardElimination(estimator, n_jobs=1)
    results = {"Columns": column_count}
    with warnings.catch_warnings(action="ignore"):
        search.fit(train[0][:, :5], train[1])  # This loads the compiled code.
        for name, selector in (("RFECV", rfecv), ("Ours", search)):
            start = time.process_time()
            support = selector.fit(*train).get_support()
            results[f"{name}, s"] = time.process_time() - start
            results[name] = score_columns(support, train, test, estimator)
            results[f"{name}, size"] = support.sum()
        results["All columns"] = score_columns(np.arange(column_count), train, test, estimator)
        sizes = [size for size in SIZES if size <= column_count]
        small_subsets = {
            "RFE": select_by_rfe(estimator, *train, sizes).values(),
            "Ours": map(search.subset, sizes),
        }
        for name, subsets in small_subsets.items():
            scores = [score_columns(subset, train, test, estimator) for subset in subsets]
            results[f"{name}, 3 to 20"] = np.mean(scores)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learner", choices=list(LEARNERS))
    parser.add_argument("names", nargs="*", help="default: every table")
    parser.add_argument("--data", type=Path, required=True, help="the directory with uci/ and ptbxl/")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    loaders = get_table_loaders(arguments.data)
    rows = {}
    for name in arguments.names or loaders:
        splits = islice(preprocess_splits(loaders[name]()), FOLD_COUNT)
        tasks = (delayed(compare_selectors)(arguments.learner, *split) for split in splits)
        rows[name] = pd.DataFrame(Parallel(arguments.jobs)(tasks)).mean()
    table = pd.DataFrame(rows).T
    table["Ratio"] = table["RFECV, s"] / table["Ours, s"]
    print(pd.concat([table, table.agg(["mean", "median"])]).round(2).to_string())


if __name__ == "__main__":
    main()
