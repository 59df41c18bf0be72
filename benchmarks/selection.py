"""Time the search from 100 features down to one, beside mlxtend's backward selector.

Both get the standardized training rows of a simulated table. mlxtend would need up to hours, so its time is
extrapolated from parts of three rounds. Each benchmark takes under five minutes on two cores.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

import numpy as np
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from orangecontrib.ischemia import BackwardElimination, ischemia_task, simulate, zone_task
from orangecontrib.ischemia.model_selection.splits import split_holdout
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.study.patients import get_patient_codes

TASKS = {"ischemia": ischemia_task, "zone": zone_task}
ESTIMATORS = {
    "svm": SVC(),
    "knn": KNeighborsClassifier(),
    "bayes": GaussianNB(),
    "lda": LinearDiscriminantAnalysis(),
    "least-squares": LinearRegression(),
    "ridge": Ridge(),
    "logistic": LogisticRegression(),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "xgboost": XGBClassifier(n_estimators=100, max_depth=3, n_jobs=1),
    "boosting": GradientBoostingClassifier(random_state=0),
}
# The search ranks by a logistic regression's exact optimum, so only a converged peer can give its subsets.
CONVERGED_ESTIMATORS = {"logistic": LogisticRegression(solver="newton-cholesky", tol=1e-10)}
# mlxtend is timed at each of these sizes, for about this many seconds.
SAMPLE_SIZES = (10, 55, 100)
SAMPLE_SECONDS = 0.5


class Settings:
    """Set from the command line. CPU time on one core is less affected by a busy machine than wall time."""

    n_jobs = -1
    clock = time.perf_counter
    uses_other_torso = False


def measure_seconds(function: Callable, *arguments: Any) -> float:
    start = Settings.clock()
    function(*arguments)
    return Settings.clock() - start


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


@cache
def load_training_rows(task: str) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y. The task "numeric" predicts one electrode from the others."""
    if Settings.uses_other_torso:
        study = simulate(seed=7, patients=2)
        patients = get_patient_codes(study)
        study = study[patients == patients[0]]
    else:
        study = bundled_study()
    table = TASKS.get(task, ischemia_task)(study)
    table = table[split_holdout(table.Y, None, 5, 0)[0]]
    X = StandardScaler().fit_transform(table.X)
    return (X, table.Y.astype(int)) if task in TASKS else (X[:, 1:], X[:, 0])


def iterate_cases(names: Collection[str]) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, list]]:
    """Yield the estimator's name, the task, X, y and one 3:1 split, the cheapest validation for the peer."""
    for name in names:
        for task in TASKS if is_classifier(ESTIMATORS[name]) else ["numeric"]:
            X, y = load_training_rows(task)
            strata = y if task in TASKS else np.zeros(len(y))
            yield name, task, X, y, [split_holdout(strata, None, 4, 0)]


def get_scoring(estimator: Any) -> str:
    return "accuracy" if is_classifier(estimator) else "r2"


def make_mlxtend_selector(
    estimator: Any, cv: list, size: int = 1, **options: Any
) -> SequentialFeatureSelector:
    return SequentialFeatureSelector(
        estimator,
        size,
        forward=False,
        scoring=get_scoring(estimator),
        cv=cv,
        n_jobs=Settings.n_jobs,
        **options,
    )


def estimate_mlxtend_seconds(estimator: Any, X: np.ndarray, y: np.ndarray, cv: list) -> float:
    """Extrapolate the time of a whole search from the time per candidate at ``SAMPLE_SIZES``."""
    make_mlxtend_selector(GaussianNB(), cv).fit(X[:, :3], y > 0)  # Starting the workers is not timed.
    candidate_seconds = []
    for sample_size in SAMPLE_SIZES:
        columns = X[:, :sample_size]
        size = columns.shape[1]
        # A whole search fits all columns only once.
        first_fit_seconds = measure_seconds(make_mlxtend_selector(estimator, cv, size).fit, columns, y)
        candidate_count = int(np.clip(2 * round(SAMPLE_SECONDS / first_fit_seconds / 2), 2, size))
        fixed_features = tuple(range(candidate_count, size)) or None
        selector = make_mlxtend_selector(estimator, cv, size - 1, fixed_features=fixed_features)
        candidate_seconds.append(
            (measure_seconds(selector.fit, columns, y) - first_fit_seconds) / candidate_count
        )
    sizes = np.arange(2, X.shape[1] + 1)
    return float((sizes * np.interp(sizes, SAMPLE_SIZES, candidate_seconds)).sum())


def compare_times(
    selector: BackwardElimination, X: np.ndarray, y: np.ndarray, cv: list
) -> tuple[str, str, str]:
    """Return mlxtend's seconds, ours after compilation, and their ratio, as table cells."""
    peer_seconds = estimate_mlxtend_seconds(selector.estimator, X, y, cv)
    selector.set_params(n_jobs=Settings.n_jobs).fit(X[:, :2], y)
    seconds = measure_seconds(selector.fit, X, y)
    return f"~{peer_seconds:,.0f}", f"{seconds:.2f}", f"{peer_seconds / seconds:.0f}"


def time_exhaustive_search(names: list[str] | None) -> None:
    """Like for like. The subsets are compared on every eighth column."""
    print_header("Learner", "Task", "mlxtend, s", "Exhaustive, s", "Ratio", "Same subsets")
    default_names = ["svm", "knn", "bayes", "lda", "least-squares", "ridge", "logistic"]
    for name, task, X, y, cv in iterate_cases(names or default_names):
        estimator = ESTIMATORS[name]
        selector = BackwardElimination(estimator, "exhaustive", get_scoring(estimator), cv)
        times = compare_times(selector, X, y, cv)
        selector.fit(X[:, ::8], y)
        peer = make_mlxtend_selector(CONVERGED_ESTIMATORS.get(name, estimator), cv).fit(X[:, ::8], y)
        matches = [
            tuple(selector.subset(size)) == subset["feature_idx"] for size, subset in peer.subsets_.items()
        ]
        print_row(name, task, *times, f"{sum(matches)} of {len(matches)}")


def time_default_search(names: list[str] | None) -> None:
    """Not like for like: the default search screens the candidates, but uses four folds."""
    print_header("Learner", "Task", "mlxtend, s", "Default, s", "Ratio")
    for name, task, X, y, cv in iterate_cases(names or ESTIMATORS):
        is_slow = (name, task) == ("boosting", "zone")
        if names or not is_slow:
            print_row(name, task, *compare_times(BackwardElimination(ESTIMATORS[name]), X, y, cv))


def run_benchmarks(
    benchmarks: dict[str, Callable], learners: Collection[str], description: str | None
) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("benchmarks", nargs="*", default=list(benchmarks), help="default: all of %(default)s")
    parser.add_argument("--learners", nargs="+", choices=list(learners))
    parser.add_argument("--cpu", action="store_true", help="use one core, and measure CPU time")
    parser.add_argument("--torso", action="store_true", help="time mlxtend on a virtual patient's torso")
    arguments = parser.parse_args()
    Settings.uses_other_torso = arguments.torso
    if arguments.cpu:
        Settings.n_jobs = 1
        Settings.clock = time.process_time
    warnings.simplefilter("ignore")
    for name in arguments.benchmarks:
        benchmarks[name](arguments.learners)
        print()


if __name__ == "__main__":
    run_benchmarks(
        {"exhaustive": time_exhaustive_search, "default": time_default_search}, ESTIMATORS, __doc__
    )
