"""The five interpretable learners beside logistic regression, a tree and a forest.

    python benchmarks/learners.py --data DIRECTORY [--repeats 2] [--seed 1000]

The defaults were chosen on folds from the seeds 0 to 9, so report other seeds.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_tables import print_header, print_row
from Orange.base import Learner, Model
from Orange.classification import (
    GBClassifier,
    KNNLearner,
    LogisticRegressionLearner,
    NNClassificationLearner,
    RandomForestLearner,
    SVMLearner,
    TreeLearner,
)
from Orange.data import Domain, Table, table_from_frame
from Orange.preprocess import Normalize
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from orangecontrib.ischemia import (
    BandedLearner,
    FoldStackLearner,
    FuzzyRulesLearner,
    HyperplaneLearner,
    LADLearner,
    ischemia_task,
    simulate,
)
from orangecontrib.ischemia.learners.interpretable.banded import ScreenedRegression
from orangecontrib.ischemia.learners.interpretable.c45 import fit_c45_tree
from orangecontrib.ischemia.learners.interpretable.fold_stack import make_default_learners
from orangecontrib.ischemia.model_selection.fitting import clone_with_seed

SCALING_PREPROCESSORS = [*KNNLearner.preprocessors, Normalize()]
CATEGORICAL_COLUMNS = {
    "australian": ["A1", "A4", "A5", "A6", "A8", "A9", "A11", "A12"],
    "german": [],
    "cleveland": ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal"],
}


def convert_to_table(frame: pd.DataFrame, categorical: list[str]) -> Table:
    for name in [*categorical, *frame.select_dtypes(object), "class"]:
        frame[name] = frame[name].astype("category")
    table = table_from_frame(frame.reset_index(drop=True))
    features = [var for var in table.domain.attributes if var.name != "class"]
    return table.transform(Domain(features, table.domain["class"]))


def load_uci_table(directory: Path, name: str) -> Table:
    frame = pd.read_csv(directory / "uci" / f"{name}.csv")
    if name == "cleveland":
        frame["class"] = frame["class"] > 0
    return convert_to_table(frame, CATEGORICAL_COLUMNS[name])


def sample_fibrillation_table(directory: Path, seed: int) -> Table:
    """70 patients with ventricular fibrillation and 70 without, without the ID and the outcome columns."""
    frame = pd.read_csv(directory / "uci" / "mi_complications.csv")
    frame = frame.groupby("FIBR_JELUD").sample(70, random_state=seed)
    return convert_to_table(frame.iloc[:, 1:-12].assign(**{"class": frame["FIBR_JELUD"]}), [])


def iterate_splits(data: Table, n_folds: int, seed: int) -> Iterator[tuple[Table, Table]]:
    for train, test in StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(data.X, data.Y):
        yield data[train], data[test]


@dataclass
class Scores:
    """The first three lists have one entry per fold, and the last two one per test row."""

    accuracy: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)
    y_true: list[float] = field(default_factory=list)
    y_pred: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{np.mean(self.accuracy):.3f}"


def score_learner(fit: Callable[[Table], Model], pairs: list[tuple[Table, Table]]) -> Scores:
    scores = Scores()
    for train, test in pairs:
        start = time.process_time()
        model = fit(train)
        scores.seconds.append(time.process_time() - start)
        y_pred = model(test)
        scores.accuracy.append(np.mean(y_pred == test.Y))
        scores.models.append(model)
        scores.y_true += list(test.Y)
        scores.y_pred += list(y_pred)
    return scores


def make_learners() -> dict[str, Learner]:
    return {
        "Hyperplane, least overlap": HyperplaneLearner(),
        "Hyperplane, mean difference": HyperplaneLearner("mean-difference"),
        "LAD, automatic": LADLearner(),
        "LAD, diverse": LADLearner(diverse=True),
        "LAD, plain": LADLearner(diverse=False),
        "Banded ensemble": BandedLearner(),
        "Fold-averaged stack": FoldStackLearner(),
        "Fuzzy rules, input selection": FuzzyRulesLearner(),
        "Fuzzy rules, all inputs": FuzzyRulesLearner(select_inputs=False),
        "Logistic regression": LogisticRegressionLearner(max_iter=1000, preprocessors=SCALING_PREPROCESSORS),
        "Tree": TreeLearner(binarize=True, min_samples_leaf=2),
        "Forest, 100 trees": RandomForestLearner(n_estimators=100, random_state=0),
    }


def make_published_base_learners() -> dict[str, Learner]:
    return {
        "forest": RandomForestLearner(n_estimators=50, max_depth=5),
        "boosting": GBClassifier(loss="exponential", learning_rate=0.03, n_estimators=75, max_depth=5),
        "kNN": KNNLearner(n_neighbors=10, preprocessors=SCALING_PREPROCESSORS),
        "SVM": SVMLearner(probability=True),
        "neural network": NNClassificationLearner(preprocessors=SCALING_PREPROCESSORS),
    }


def benchmark_public_tables(directory: Path, seeds: range) -> None:
    tables = {name: load_uci_table(directory, name) for name in CATEGORICAL_COLUMNS} | {"iris": Table("iris")}
    pairs = [
        [pair for seed in seeds for pair in iterate_splits(table, 10, seed)] for table in tables.values()
    ]
    print_header(f"CA, 10-fold, {len(seeds)} repeats", "Learner", *tables, "Slowest table, s per fit")
    size_rows = []
    for name, learner in make_learners().items():
        results = [score_learner(learner, folds) for folds in pairs]
        print_row(name, *results, f"{max(np.mean(result.seconds) for result in results):.2f}")
        if isinstance(learner, FuzzyRulesLearner | LADLearner):
            sizes = [
                [(len(model.describe()), len(model.features_read)) for model in result.models]
                for result in results
            ]
            size_rows.append([name, *("{:.1f} / {:.1f}".format(*np.mean(size, axis=0)) for size in sizes)])
    print_header("Mean rules or patterns / features used", "Learner", *tables)
    for size_row in size_rows:
        print_row(*size_row)


def benchmark_pattern_types(directory: Path, seeds: range) -> None:
    pairs = [
        pair for seed in seeds for pair in iterate_splits(sample_fibrillation_table(directory, seed), 5, seed)
    ]
    title = f"Ventricular fibrillation, 5-fold, {len(seeds)} draws of 70 + 70; negative / positive"
    print_header(title, "Learner", "Patterns", "Mean degree", "Recall", "CA")
    compared = {
        name: learner
        for name, learner in make_learners().items()
        if name.startswith(("LAD", "Tree", "Forest"))
    }
    for name, learner in {
        **compared,
        "LAD, diverse, min_gain=0": LADLearner(diverse=True, min_gain=0),
    }.items():
        result = score_learner(learner, pairs)
        counts = degrees = ""
        if isinstance(learner, LADLearner):
            degrees_by_class = [
                [
                    len(pattern.literals)
                    for model in result.models
                    for pattern in model.patterns
                    if pattern.label == label
                ]
                for label in (0, 1)
            ]
            counts = " / ".join(f"{len(sizes) / len(pairs):.1f}" for sizes in degrees_by_class)
            degrees = " / ".join(f"{np.mean(sizes):.1f}" for sizes in degrees_by_class)
        recalls = recall_score(result.y_true, result.y_pred, average=None)
        print_row(name, counts, degrees, "{:.2f} / {:.2f}".format(*recalls), result)


def fit_screened_regression(train: Table) -> Callable[[Table], np.ndarray]:
    regression = ScreenedRegression(train, BandedLearner().alpha)
    return lambda test: regression.predict_probabilities(test.X).argmax(axis=1)


def benchmark_ensembles(directory: Path, seeds: range) -> None:
    pairs = [
        pair for seed in seeds for pair in iterate_splits(load_uci_table(directory, "cleveland"), 5, seed)
    ]
    fits = {
        "Banded ensemble": BandedLearner(),
        "its screened regression": fit_screened_regression,
        "one pruned C4.5 tree": fit_c45_tree,
        "Stack of the default learners": FoldStackLearner(),
        **{f"its {learner.name}": clone_with_seed(learner, 0) for learner in make_default_learners()},
        "Stack of the published learners": FoldStackLearner(list(make_published_base_learners().values())),
        **{
            f"its {name} ": clone_with_seed(learner, 0)
            for name, learner in make_published_base_learners().items()
        },
    }
    title = f"Cleveland, 5-fold, {len(seeds)} repeats"
    print_header(title, "Learner", "CA", "Sensitivity", "Specificity", "F1", "Worst and best 4:1 split")
    for name, fit in fits.items():
        result = score_learner(fit, pairs)
        specificity, sensitivity = recall_score(result.y_true, result.y_pred, average=None)
        rates = (f"{rate:.3f}" for rate in (sensitivity, specificity, f1_score(result.y_true, result.y_pred)))
        print_row(name.strip(), result, *rates, f"{min(result.accuracy):.3f} to {max(result.accuracy):.3f}")


def benchmark_simulated_study(per_zone: int, seed: int) -> None:
    train = ischemia_task(simulate(per_zone, seed))
    test = ischemia_task(simulate(100, seed + 1))
    title = f"Simulated ischemia task: {len(train):,} training rows, {len(test):,} fresh test rows"
    print_header(title, "Learner", "CA", "s per fit")
    for name, learner in make_learners().items():
        result = score_learner(learner, [(train, test)])
        print_row(name, result, f"{result.seconds[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--data", type=Path, help="the directory that holds uci/; without it, simulated data only"
    )
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--large", action="store_true", help="also fit 17,000 simulated rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    LADLearner()(Table("iris"))  # Numba compiles once per installation.
    with threadpool_limits(1):
        if options.data:
            benchmark_public_tables(options.data, range(options.seed, options.seed + options.repeats))
            benchmark_pattern_types(options.data, range(options.seed, options.seed + 10 * options.repeats))
            benchmark_ensembles(options.data, range(options.seed, options.seed + 2 * options.repeats))
        for per_zone in (50, 500) if options.large else (50,):
            benchmark_simulated_study(per_zone, options.seed)


if __name__ == "__main__":
    main()
