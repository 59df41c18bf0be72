"""Compare the subsets of the default search with those of the other searches, on simulated data.

Every score is on rows that the search never saw.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from selection import TASKS, make_mlxtend_selector, print_header, print_row
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

from orangecontrib.ischemia import BackwardElimination, simulate
from orangecontrib.ischemia.model_selection.splits import split_holdout

Dataset = tuple[np.ndarray, np.ndarray]
SubsetGetter = Callable[[int], Any]  # returns the column indices of the subset of a size

# The ensembles are small, so that mlxtend can finish.
ENSEMBLES = {
    "forest": RandomForestClassifier(10, random_state=0),
    "xgboost": XGBClassifier(n_estimators=10, max_depth=3, max_bin=32, n_jobs=1),
}


def make_svm(C: float = 1) -> Any:
    return make_pipeline(SimpleImputer(), StandardScaler(), SVC(C=C))


def simulate_dataset(task: str, per_zone: int, seed: int) -> Dataset:
    table = TASKS[task](simulate(per_zone=per_zone, seed=seed))
    return table.X, table.Y.astype(int)


def run_search(estimator: Any, train: Dataset, seed: int, **options: Any) -> SubsetGetter:
    return BackwardElimination(estimator, random_state=seed, **options).fit(*train).subset


def run_mlxtend(estimator: Any, train: Dataset, seed: int) -> SubsetGetter:
    subsets = make_mlxtend_selector(estimator, [split_holdout(train[1], None, 4, seed)]).fit(*train).subsets_
    return lambda size: list(subsets[size]["feature_idx"])


def run_oracle_search(estimator: Any, train: Dataset, seed: int) -> SubsetGetter:
    """An upper bound: this search scores its candidates on 4,250 additional rows."""
    X, y = map(np.concatenate, zip(train, simulate_dataset("zone", 250, 0xFFF0), strict=True))
    split = np.split(np.arange(len(y)), [len(train[1])])
    return BackwardElimination(estimator, cv=[tuple(split)], swaps=True).fit(X, y).subset


def select_randomly(estimator: Any, train: Dataset, seed: int) -> SubsetGetter:
    return lambda size: np.random.default_rng(seed).permutation(train[0].shape[1])[:size]


def score_columns(estimator: Any, columns: Any, train: Dataset, test: Dataset) -> float:
    return clone(estimator).fit(train[0][:, columns], train[1]).score(test[0][:, columns], test[1])


def compare_searches(
    estimators: dict[tuple[str, str], Any],
    searches: dict[str, Callable],
    sizes: tuple[int, ...],
    seed_count: int,
) -> None:
    """Each seed simulates 1,360 training rows. Another 8,500 rows are the test set."""
    print_header("Learner", "Task", "Search", *map(str, sizes), "Mean")
    for (learner_name, task), estimator in estimators.items():
        test = simulate_dataset(task, 250, 0xFFFF)
        training_sets = [simulate_dataset(task, 40, 1 + seed) for seed in range(seed_count)]
        for search_name, search in searches.items():
            scores = []
            for seed, train in enumerate(training_sets):
                get_subset = search(estimator, train, seed)
                scores.append([score_columns(estimator, get_subset(size), train, test) for size in sizes])
            means = [*np.mean(scores, axis=0), np.mean(scores)]
            print_row(learner_name, task, search_name, *(f"{mean:.3f}" for mean in means))


def compare_with_svm(seed_count: int | None) -> None:
    searches = {
        "random": select_randomly,
        "classic": partial(run_search, search="exhaustive", scoring="accuracy"),
        "default": run_search,
        "default with swaps": partial(run_search, swaps=True),
        "forward": partial(run_search, direction="forward"),
        "oracle": run_oracle_search,
    }
    estimators = {(f"SVM, C = {C}", "zone"): make_svm(C) for C in (1, 10)}
    compare_searches(estimators, searches, (4, 6, 8, 10, 20, 40), seed_count or 5)


def compare_with_ensembles(seed_count: int | None) -> None:
    estimators = {(name, task): estimator for name, estimator in ENSEMBLES.items() for task in TASKS}
    compare_searches(
        estimators, {"mlxtend": run_mlxtend, "default": run_search}, (6, 10, 20, 40), seed_count or 2
    )


def compare_on_parity(seed_count: int | None) -> None:
    """The label is the parity of the signs of two or three of 40 columns, with 5% of the labels flipped."""
    seed_count = seed_count or 5
    print_header("Columns in the parity", f"Found by exhaustive, of {seed_count}", "Found by default")
    for input_count in (2, 3):
        success_counts = {"exhaustive": 0, "screened": 0}
        for seed in range(seed_count):
            rng = np.random.default_rng(seed)
            X = rng.normal(size=(800, 40))
            inputs = np.sort(rng.permutation(40)[:input_count])
            y = ((X[:, inputs].prod(axis=1) > 0) ^ (rng.random(len(X)) < 0.05)).astype(int)
            for search in success_counts:
                subset = run_search(make_svm(), (X, y), seed, search=search)(input_count)
                success_counts[search] += np.array_equal(subset, inputs)
        print_row(input_count, *success_counts.values())


def main() -> None:
    benchmarks = {"svm": compare_with_svm, "ensembles": compare_with_ensembles, "xor": compare_on_parity}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", nargs="*", default=list(benchmarks), help="default: all of %(default)s")
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.benchmarks:
        benchmarks[name](arguments.seeds)
        print()


if __name__ == "__main__":
    main()
