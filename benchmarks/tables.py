"""The tables that feature selectors are compared on, each as 10 splits into training and test rows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import Orange
import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orangecontrib.ischemia import ischemia_task, simulate, zone_task

Dataset = tuple[np.ndarray, np.ndarray]  # X and y
Splits = Iterator[tuple[Dataset, Dataset]]  # training and test rows

# The tables that the elimination and the prefilter were developed on.
DEVELOPMENT_TABLES = (
    *("simulated zones", "simulated ischemia", "genes", "interactions"),
    *("arrhythmia", "german", "pd_speech", "ionosphere", "digits", "cleveland"),
)
FOLD_COUNT = 5
SPLIT_COUNT = 10


def iterate_folds(X: np.ndarray, y: np.ndarray, patients: np.ndarray | None = None) -> Splits:
    """Yield the folds of a repeated stratified cross-validation."""
    y = np.unique(y, return_inverse=True)[1]
    groups = np.arange(len(y)) if patients is None else patients
    for seed in range(SPLIT_COUNT // FOLD_COUNT):
        splitter = StratifiedGroupKFold(FOLD_COUNT, shuffle=True, random_state=seed)
        for train, test in splitter.split(X, y, groups):
            yield (X[train], y[train]), (X[test], y[test])


def iterate_samples(make_dataset: Callable[[int], Dataset], train_count: int) -> Splits:
    """Yield one dataset for each seed, with its first ``train_count`` rows for training."""
    for X, y in map(make_dataset, range(SPLIT_COUNT)):
        yield (X[:train_count], y[:train_count]), (X[train_count:], y[train_count:])


def iterate_simulations(make_task: Callable) -> Splits:
    test = make_task(simulate(per_zone=60, seed=100))
    for seed in range(SPLIT_COUNT):
        train = make_task(simulate(per_zone=40, seed=101 + seed))
        yield (train.X, train.Y.astype(int)), (test.X, test.Y.astype(int))


def make_genes(seed: int, row_count: int, column_count: int, class_count: int) -> Dataset:
    """Generate modules of 20 correlated columns. The classes differ in the means of five modules."""
    rng = np.random.default_rng([seed, column_count])
    y = np.arange(row_count) % class_count
    modules = np.arange(column_count) // 20
    activity = rng.normal(size=(row_count, column_count // 20))
    activity[:, :5] += rng.normal(scale=0.9, size=(class_count, 5))[y]
    loadings = rng.uniform(0.2, 1.2, column_count)
    X = activity[:, modules] * loadings + rng.normal(size=(row_count, column_count))
    return X[:, rng.permutation(column_count)], y


def make_interactions(seed: int, column_count: int, informative_count: int) -> Dataset:
    return datasets.make_classification(
        1200,
        column_count,
        n_informative=informative_count,
        n_redundant=informative_count,
        n_clusters_per_class=4,
        class_sep=1.3,
        random_state=seed,
    )


def load_shuffled_digits(seed: int) -> Dataset:
    X, y = datasets.load_digits(return_X_y=True)
    order = np.random.default_rng(seed).permutation(len(y))
    return X[order], y[order]


def get_table_loaders(data_directory: Path) -> dict[str, Callable[[], Splits]]:
    """Return a function that yields the splits of each table, by the table's name."""

    def load_uci(name: str, get_labels: Callable, features: slice = slice(-1)) -> Splits:
        frame = pd.read_csv(data_directory / "uci" / f"{name}.csv")
        X = pd.get_dummies(frame.iloc[:, features]).to_numpy(float)
        return iterate_folds(X, get_labels(frame).to_numpy())

    def get_last_column(frame: pd.DataFrame) -> pd.Series:
        return frame.iloc[:, -1]

    def load_orange(name: str | Path) -> Splits:
        table = Orange.data.Table(str(name))
        return iterate_folds(table.X, table.Y)

    def load_lead_features() -> Splits:
        frame = pd.read_csv(data_directory / "ptbxl" / "lead_features.csv")
        frame = frame[frame.mi_location.isin(["normal", "anterior", "inferior"])]
        X = frame.filter(like="__").to_numpy()
        return iterate_folds(X, frame.mi_location, frame.patient_id.to_numpy())

    ionosphere_path = Path(Orange.__file__).parent / "tests" / "datasets" / "ionosphere.tab"
    return {
        "simulated zones": partial(iterate_simulations, zone_task),
        "arrhythmia": partial(load_uci, "arrhythmia", lambda frame: get_last_column(frame) > 1),
        "german": partial(load_uci, "german", get_last_column),
        "pd_speech": partial(load_uci, "pd_speech", get_last_column),
        "ionosphere": partial(load_orange, ionosphere_path),
        "genes": partial(iterate_samples, lambda seed: make_genes(seed, 650, 2000, 2), 50),
        "interactions": partial(iterate_samples, lambda seed: make_interactions(seed, 60, 5), 250),
        "simulated ischemia": partial(iterate_simulations, ischemia_task),
        "PTB-XL leads": load_lead_features,
        "australian": partial(load_uci, "australian", get_last_column),
        "cleveland": partial(load_uci, "cleveland", lambda frame: get_last_column(frame) > 0),
        "mi_complications": partial(load_uci, "mi_complications", lambda frame: frame.ZSN, slice(1, -12)),
        "breast cancer": lambda: iterate_folds(*datasets.load_breast_cancer(return_X_y=True)),
        "digits": partial(iterate_samples, load_shuffled_digits, 500),
        "yeast expression": partial(load_orange, "brown-selected"),
        "wide genes": partial(iterate_samples, lambda seed: make_genes(seed, 700, 5000, 3), 100),
        "wide interactions": partial(iterate_samples, lambda seed: make_interactions(seed, 500, 4), 300),
    }


def preprocess_splits(splits: Splits) -> Splits:
    """Drop constant columns, impute and standardize, all as fitted on the training rows."""
    for (X, y), (X_test, y_test) in splits:
        varies = np.fmax.reduce(X) > np.fmin.reduce(X)
        pipeline = make_pipeline(SimpleImputer(), StandardScaler()).fit(X[:, varies])
        yield (pipeline.transform(X[:, varies]), y), (pipeline.transform(X_test[:, varies]), y_test)
