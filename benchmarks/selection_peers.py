"""Compare the default search's subsets with those of established feature selectors.

Every score is an RBF SVM's balanced accuracy on rows that no selector saw, averaged over 10 splits and,
except at the chosen size, over the sizes 3, 5, 10 and 20.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from peers import PEERS, SIZES, score_columns, score_peers
from sklearn.svm import SVC
from tables import DEVELOPMENT_TABLES, FOLD_COUNT, Dataset, get_table_loaders, preprocess_splits

from orangecontrib.ischemia import BackwardElimination
from orangecontrib.ischemia.metrics.intervals import estimate_fold_variance


def score_search(train: Dataset, test: Dataset, sizes: list[int]) -> dict[str, float]:
    start = time.process_time()
    selector = BackwardElimination(SVC(), n_jobs=1).fit(*train)
    return {
        "CPU, s": time.process_time() - start,
        "Ours": np.mean([score_columns(selector.subset(size), train, test) for size in sizes]),
        "At chosen size": score_columns(selector.get_support(), train, test),
        "Chosen size": selector.size_,
    }


def score_split(get_peer_scores: Callable, train: Dataset, test: Dataset) -> dict[str, float]:
    sizes = [size for size in SIZES if size <= train[0].shape[1]]
    with warnings.catch_warnings(action="ignore"):
        return score_search(train, test, sizes) | get_peer_scores(train, test, sizes)


def compute_standard_error(differences: pd.Series, train: Dataset, test: Dataset) -> float:
    """Use Nadeau and Bengio's variance for folds, whose training sets overlap."""
    are_folds = len(test[1]) < len(train[1])
    if not are_folds:
        return differences.sem()
    row_count = len(train[1]) + len(test[1])
    return np.sqrt(estimate_fold_variance(differences.to_numpy(), FOLD_COUNT, row_count).variance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: every table")
    parser.add_argument("--data", type=Path, required=True, help="the directory with uci/ and ptbxl/")
    parser.add_argument("--cache", help="a directory in which to cache the peers' scores")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    get_peer_scores = Memory(arguments.cache, verbose=0).cache(score_peers)
    loaders = get_table_loaders(arguments.data)
    rows = {}
    for name in arguments.names or loaders:
        splits = list(preprocess_splits(loaders[name]()))
        tasks = (delayed(score_split)(get_peer_scores, *split) for split in splits)
        scores = pd.DataFrame(Parallel(arguments.jobs)(tasks))
        best_peer = scores[list(PEERS)].mean().idxmax()
        differences = scores["Ours"] - scores[best_peer]
        error = compute_standard_error(differences, *splits[0])
        rows[name] = {**scores.mean(), "Ours - best peer": differences.mean(), "SE": error}
    table = pd.DataFrame(rows).T
    is_development = table.index.isin(DEVELOPMENT_TABLES)
    means = {
        "mean, development": table[is_development].mean(),
        "mean, others": table[~is_development].mean(),
        "mean, all": table.mean(),
    }
    print(pd.concat([table, pd.DataFrame(means).T]).round(1).to_string())


if __name__ == "__main__":
    main()
