"""The default two-stage learner against standard learners, on held-out rows and patients.

    python benchmarks/two_stage.py [--data DIRECTORY] [torso] [faults] [ten] [patients] [ptbxl] [uci] [speed]

DIRECTORY holds ptbxl/ and uci/. The simulations with the seeds 2, 3 and 10 to 16 were used in development,
and are not used here. The UCI tables were used in development, with other folds.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from guideline import read_ptbxl
from markdown_tables import print_header, print_row
from Orange.base import Model
from Orange.classification import LogisticRegressionLearner, RandomForestLearner, SVMLearner, XGBClassifier
from Orange.data import Domain, Table
from Orange.data.pandas_compat import table_from_frame
from Orange.preprocess import Normalize
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, roc_curve

from orangecontrib.ischemia import (
    LesionSubspaceLearner,
    TwoStageLearner,
    WrapperLearner,
    simulate,
    subtract_baseline,
    without_bad_electrodes,
    zone_task,
)
from orangecontrib.ischemia.learners.two_stage.automatic import AutomaticLearner
from orangecontrib.ischemia.learners.two_stage.learner import TwoStageModel
from orangecontrib.ischemia.model_selection.fitting import fit_learner
from orangecontrib.ischemia.model_selection.splits import make_folds
from orangecontrib.ischemia.simulation.bundled import bundled_study
from orangecontrib.ischemia.simulation.table import make_simulated_study
from orangecontrib.ischemia.study.baseline import drop_baseline_rows
from orangecontrib.ischemia.study.negative_class import get_healthy_mask
from orangecontrib.ischemia.study.tasks import select_features

METRICS = ("Detection", "Sensitivity at 95% specificity", "Wrong zone", "18 classes", "Calibration error")
POOL_SIZES = {0: 60, 1: 100}  # the number of virtual patients from each seed
TRAINING_PATIENT_COUNT = 60
COHORT_COUNT = 6
BASELINE_COUNT = 3


def make_two_stage_learners():
    forest_and_svm = TwoStageLearner(RandomForestLearner(100), SVMLearner(C=10, probability=True), 0.5)
    return {"Defaults": TwoStageLearner(), "Forest and SVM": forest_and_svm}


def make_standard_learners():
    logistic_regression = LogisticRegressionLearner(preprocessors=[Normalize()])
    logistic_regression.use_default_preprocessors = True
    return {
        "forest": RandomForestLearner(100),
        "SVM": SVMLearner(probability=True),
        "boosting": XGBClassifier(n_estimators=100, max_depth=3, learning_rate=0.1, n_jobs=1),
        "logistic regression": logistic_regression,
    }


def compute_metrics(model, test):
    """Return the values of METRICS. The calibration error is the expected one, in ten bins of P(ischemia)."""
    y_pred, probabilities = model(test, Model.ValueProbs)
    is_ischemic = test.Y > 0
    y_score = 1 - probabilities[:, 0]
    if isinstance(model, TwoStageModel):
        zones = model.with_threshold(0)(test)
    else:
        zones = probabilities[:, 1:].argmax(axis=1) + 1
    false_positive_rates, sensitivities, _ = roc_curve(is_ischemic, y_score)
    bins = np.minimum(10 * y_score, 9).astype(int)
    return (
        np.mean((y_pred > 0) == is_ischemic),
        sensitivities[false_positive_rates <= 0.05].max(),
        np.mean((zones != test.Y)[is_ischemic]),
        np.mean(y_pred == test.Y),
        np.abs(np.bincount(bins, y_score - is_ischemic)).sum() / len(test),
    )


def measure_cpu_seconds(function, *args):
    start = time.process_time()
    function(*args)
    return f"{time.process_time() - start:.1f}"


def benchmark_torsos():
    test = simulate(400, seed=1)
    print_header(f"The bundled torso, {len(test):,} new rows", "Learner", *METRICS)
    single_stage = {
        "Lesion subspace": LesionSubspaceLearner(),
        "SVM, C = 10": SVMLearner(C=10, probability=True),
    }
    for name, learner in (make_two_stage_learners() | single_stage).items():
        print_row(name, *compute_metrics(fit_learner(learner, bundled_study(), 0), test))

    print_header("Three other torsos, mean", "Learner", *METRICS)
    study = simulate(100, seed=1, patients=3)
    torsos = [study[study.get_column("PATIENT") == patient] for patient in range(3)]
    for name, learner in make_two_stage_learners().items():
        print_row(
            name, *np.mean([compute_metrics(learner(rows[::2]), rows[1::2]) for rows in torsos], axis=0)
        )


def benchmark_faults():
    model = TwoStageLearner()(bundled_study())
    test = simulate(50, seed=1)
    rng = np.random.default_rng(1)
    faults = {
        "None": (0, lambda values: values),
        "10 missing": (10, lambda values: values * np.nan),
        "3 flat": (3, lambda values: values * 0),
        "3 stuck, SD 200 µV": (3, lambda values: values * 0 + rng.normal(0, 200, 3).round()),
        "3 inverted": (3, lambda values: -values),
    }
    columns = ("Fault", "Model alone", "Worst draw", "After Study Data", "Worst draw")
    print_header("Accuracy for 18 classes, 20 draws of electrodes", *columns)
    for name, (electrode_count, apply_fault) in faults.items():
        accuracies = []
        for _ in range(20 if electrode_count else 1):
            X = test.X.copy()
            electrodes = rng.choice(100, electrode_count, replace=False)
            X[:, electrodes] = apply_fault(X[:, electrodes])
            faulty = Table.from_numpy(test.domain, X, test.Y, test.metas)
            accuracies.append(
                [np.mean(model(data) == test.Y) for data in (faulty, without_bad_electrodes(faulty))]
            )
        print_row(name, *np.column_stack([np.mean(accuracies, axis=0), np.min(accuracies, axis=0)]).ravel())


def benchmark_ten_electrodes():
    study = bundled_study()
    training = zone_task(study)
    test = zone_task(simulate(400, seed=1))
    subspace = LesionSubspaceLearner(reference=study[get_healthy_mask(study)])
    print_header("Zone accuracy", "Learner", "Search, CPU s", "10 electrodes", "All 100")
    for name, learner in (("Lesion subspace", subspace), ("SVM, C = 10", SVMLearner(C=10))):
        wrapper = WrapperLearner(learner, n_jobs=1)
        wrapper.search(select_features(training, training.domain.attributes[:5]))  # Compiles the evaluator.
        start = time.process_time()
        selection = wrapper.search(training)
        seconds = time.process_time() - start
        accuracies = [
            np.mean(wrapper.fit_subset(training, selection, size)(test) == test.Y) for size in (10, 100)
        ]
        print_row(name, f"{seconds:.1f}", *accuracies)


def simulate_patient_pool():
    studies = [
        simulate(2, seed, patients=count, baseline=BASELINE_COUNT) for seed, count in POOL_SIZES.items()
    ]
    return make_simulated_study(
        np.vstack([study.X for study in studies]),
        studies[0].domain.attributes,
        np.nan_to_num(np.concatenate([study.Y for study in studies])),
        np.concatenate([study.get_column("LESION_TYPE") for study in studies]),
        np.concatenate([study.get_column("LESION_SIZE") for study in studies]),
        patient_count=sum(POOL_SIZES.values()),
        baseline_count=BASELINE_COUNT,
    )


def benchmark_unseen_patients():
    """Each cohort trains on 60 random patients of one pool, and tests on the other 100."""
    pool = simulate_patient_pool()
    for title, preprocess in (("No baseline", drop_baseline_rows), ("Baseline", subtract_baseline)):
        print_header(f"{title}, {COHORT_COUNT} cohorts of unseen patients", "Learner", *METRICS)
        study = preprocess(pool)
        for name, learner in make_two_stage_learners().items():
            results = []
            for seed in range(COHORT_COUNT):
                patients = np.random.default_rng(seed).permutation(sum(POOL_SIZES.values()))
                is_training = np.isin(study.get_column("PATIENT"), patients[:TRAINING_PATIENT_COUNT])
                results.append(compute_metrics(learner(study[is_training]), study[~is_training]))
            for statistic in (np.mean, np.min, np.max):
                print_row(f"{name}, {statistic.__name__}", *statistic(results, axis=0))


def benchmark_ptbxl(data_directory):
    table = read_ptbxl(data_directory)
    folds = table.get_column("FOLD")
    print_header(f"PTB-XL, {len(table)} records, one fold left out at a time", "Learner", "Balanced accuracy")
    for name, learner in make_two_stage_learners().items():
        y_pred = np.empty(len(table))
        for fold in np.unique(folds):
            y_pred[folds == fold] = learner(table[folds != fold])(table[folds == fold])
        print_row(name, balanced_accuracy_score(table.Y, y_pred))


def benchmark_uci(data_directory):
    print_header("AUC in five-fold cross-validation", "Table", "Defaults", "The best standard learner")
    for name, feature_columns, get_labels in (
        ("arrhythmia", slice(0, -1), lambda frame: frame.iloc[:, -1] > 1),
        ("australian", slice(0, -1), lambda frame: frame["class"] > 0),
        ("cleveland", slice(0, -1), lambda frame: frame["class"] > 0),
        ("german", slice(0, -1), lambda frame: frame["class"] != frame["class"].mode()[0]),
        ("mi_complications", slice(1, -12), lambda frame: frame.ZSN > 0),
        ("pd_speech", slice(0, -1), lambda frame: frame["class"] == frame["class"].mode()[0]),
    ):
        frame = pd.read_csv(data_directory / "uci" / f"{name}.csv")
        labels = pd.Categorical(np.where(get_labels(frame), "yes", "no"))
        table = table_from_frame(frame.iloc[:, feature_columns].assign(positive=labels), force_nominal=True)
        table = table.transform(Domain(table.domain.attributes[:-1], table.domain["positive"]))
        standard_aucs = [cross_validate_auc(learner, table) for learner in make_standard_learners().values()]
        print_row(name, cross_validate_auc(TwoStageLearner(), table), max(standard_aucs))


def cross_validate_auc(learner, table):
    aucs = [
        roc_auc_score(table.Y[test], fit_learner(learner, table[train], 0)(table[test], Model.Probs)[:, 1])
        for train, test in make_folds(table.Y, None, 5, 2)
    ]
    return np.mean(aucs)


def benchmark_speed():
    learners = make_two_stage_learners() | {"Lesion subspace": LesionSubspaceLearner()}
    print_header("CPU seconds for one fit", "Rows", *learners)
    for study in (bundled_study(), simulate(500, seed=1)):
        print_row(f"{len(study):,}", *(measure_cpu_seconds(learner, study) for learner in learners.values()))
    print_header("CPU seconds for a search with 18 classes", "Learner", "Seconds")
    for learner in (SVMLearner(C=10), LesionSubspaceLearner(), AutomaticLearner()):
        print_row(
            learner.name, measure_cpu_seconds(WrapperLearner(learner, n_jobs=1).search, bundled_study())
        )


SIMULATED_BENCHMARKS = {
    "torso": benchmark_torsos,
    "faults": benchmark_faults,
    "ten": benchmark_ten_electrodes,
    "patients": benchmark_unseen_patients,
    "speed": benchmark_speed,
}
REAL_BENCHMARKS = {"ptbxl": benchmark_ptbxl, "uci": benchmark_uci}


def main():
    all_names = [*SIMULATED_BENCHMARKS, *REAL_BENCHMARKS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("names", nargs="*", default=all_names, help=", ".join(all_names))
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # about imputed electrodes, and Orange's calls to scikit-learn
    for name in options.names:
        if name in SIMULATED_BENCHMARKS:
            SIMULATED_BENCHMARKS[name]()
        elif options.data:
            REAL_BENCHMARKS[name](options.data)


if __name__ == "__main__":
    main()
