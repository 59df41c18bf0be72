import numpy as np
import pandas as pd
import pytest
from Orange.modelling import RandomForestLearner, SVMLearner, TreeLearner
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

from orangecontrib.ischemia import BackwardElimination, InputError
from orangecontrib.ischemia.model_selection.splits import split_holdout


def make_dataset(column_count=8, row_count=120, class_count=2, seed=0):
    """The first three columns are the informative ones."""
    options = {"n_informative": 3, "n_redundant": 0, "n_clusters_per_class": 1, "class_sep": 1.3}
    return make_classification(
        row_count, column_count, n_classes=class_count, shuffle=False, random_state=seed, **options
    )


def run_reference_elimination(estimator, X, y, get_splits, scoring="accuracy"):
    """Return the elimination order and each size's score, by a plain loop over cross_val_score."""
    remaining = list(range(X.shape[1]))
    order = []
    scores = {}
    while len(remaining) > 1:
        splits = get_splits(len(order))
        subsets = [[column for column in remaining if column != dropped] for dropped in remaining]
        means = [
            cross_val_score(estimator, X[:, subset], y, cv=splits, scoring=scoring).mean()
            for subset in subsets
        ]
        order.append(remaining.pop(max(range(len(remaining)), key=lambda index: (means[index], index))))
        scores[len(remaining)] = max(means)
    return order + remaining, scores


EXPECTED_FAILURES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows change the folds"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [BackwardElimination(GaussianNB(), n_jobs=1)], expected_failed_checks=lambda _: EXPECTED_FAILURES
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(kernel="linear"),
        make_pipeline(MinMaxScaler(), SVC()),
        KNeighborsClassifier(),
        RandomForestClassifier(3, random_state=1),
    ],
)
def test_classic_search_equals_the_reference_elimination(estimator):
    X, y = make_dataset(7, class_count=3)
    selector = BackwardElimination(estimator, search="exhaustive", scoring="accuracy", random_state=5).fit(
        X, y
    )
    order, scores = run_reference_elimination(
        estimator, X, y, lambda round_index: [split_holdout(y, None, 4, (5, round_index))]
    )
    assert list(selector.elimination_order_) == order
    assert {size: selector.search_scores_[size] for size in scores} == pytest.approx(scores)
    assert selector.search_scores_[selector.size_] == max(selector.search_scores_.values())


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc", get_scorer("matthews_corrcoef")])
def test_any_scoring_and_splitter_equal_the_reference_elimination(scoring):
    X, y = make_dataset(5)
    cv = StratifiedKFold(3)
    selector = BackwardElimination(GaussianNB(), "exhaustive", scoring, cv).fit(X, y)
    order, scores = run_reference_elimination(GaussianNB(), X, y, lambda _: cv, scoring)
    assert list(selector.elimination_order_) == order
    assert selector.search_scores_[2] == pytest.approx(scores[2])


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("estimator", [SVC(), RandomForestClassifier(30), LinearDiscriminantAnalysis()])
def test_selects_the_columns_that_determine_the_label(estimator, direction):
    X = np.random.default_rng(0).normal(size=(300, 30))
    selector = BackwardElimination(estimator, direction=direction).fit(X, X[:, [3, 11, 20]].sum(axis=1) > 0)
    assert list(selector.subset(3)) == [3, 11, 20]
    assert selector.size_ in (3, 4)
    assert sorted(selector.elimination_order_) == list(range(30))
    assert [len(selector.subset(size)) for size in range(1, 31)] == list(range(1, 31))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("estimator", [SVC(), RandomForestClassifier(30)])
def test_keeps_both_inputs_of_an_xor(estimator, seed):
    X = np.random.default_rng(seed).normal(size=(600, 40))
    selector = BackwardElimination(estimator, random_state=seed).fit(X, X[:, 7] * X[:, 30] > 0)
    assert list(selector.subset(2)) == [7, 30]


def test_a_pure_search_by_accuracy_follows_the_one_standard_error_rule():
    X, y = make_dataset(12, class_count=3)
    selector = BackwardElimination(GaussianNB(), scoring="accuracy", pure=True).fit(X, y)
    best_score = max(selector.search_scores_.values())
    # Agresti and Coull add two correct and two wrong rows.
    correct_count = best_score * len(y) + 2
    row_count = len(y) + 4
    threshold = best_score - np.sqrt(correct_count * (row_count - correct_count) / row_count**3)
    assert selector.size_ == min(
        size for size, score in selector.search_scores_.items() if score >= threshold
    )


def test_swaps_never_lower_the_objective_and_sometimes_raise_it():
    X, y = make_dataset(30, row_count=200, class_count=4)
    paths = []
    BackwardElimination(SVC(), pure=True, swaps=True).fit(X, y, callback=paths.append)
    before = next(path for path in paths if path.elimination_finished)
    after = paths[-1]
    assert after.swap_subsets and not before.swap_subsets
    for size, score in before.scores.items():
        assert (after.scores[size].objective > score.objective) == (size in after.swap_subsets)
    size = min(after.swap_subsets)
    expected = BackwardElimination(SVC(), size=size).fit(X[:, after.get_subset(size)], y).search_scores_[size]
    assert after.scores[size].value == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(
    "estimator", [SVC(), RandomForestClassifier(5), DecisionTreeClassifier(splitter="random")]
)
def test_result_is_independent_of_n_jobs_and_interruptions(estimator):
    X, y = make_dataset(22)
    pure = isinstance(estimator, DecisionTreeClassifier)  # Its nested folds would take too long.
    expected = BackwardElimination(estimator, n_jobs=1, pure=pure).fit(X, y).path_

    def interrupt(path):
        if path.round_count == 4:
            raise KeyboardInterrupt

    interrupted = BackwardElimination(estimator, n_jobs=3, pure=pure)
    with pytest.raises(KeyboardInterrupt):
        interrupted.fit(X, y, callback=interrupt)
    assert not interrupted.path_.finished
    assert interrupted.resume(X, y).path_ == expected
    assert BackwardElimination(estimator, random_state=1, pure=pure).fit(X, y).path_ != expected


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("estimator", [SVC(), RidgeClassifier()])
def test_groups_stay_together_and_required_columns_are_in_every_subset(estimator, direction):
    X, y = make_dataset(9)
    selector = BackwardElimination(
        estimator, feature_groups=[[0, 5, 6], [7, 8]], keep=[8], direction=direction
    )
    selector.fit(X, y)
    assert list(selector.subset(1)) == [7, 8] == list(selector.elimination_order_[-2:])
    for size in range(1, 7):
        subset = set(selector.subset(size))
        assert {7, 8} <= subset and len(subset & {0, 5, 6}) in (0, 3) and len(subset - {5, 6, 8}) == size


def test_constant_and_duplicate_columns_are_dropped_first():
    X, y = make_dataset(6)
    X[:, 3] = 2
    X[:, 5] = X[:, 0]
    assert set(BackwardElimination(SVC()).fit(X, y).elimination_order_[:2]) == {3, 5}


def test_groups_prevent_recognition_of_patients():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 5)
    X = rng.normal(size=(60, 4))[patients] + rng.normal(scale=0.05, size=(300, 4))
    y = rng.integers(2, size=60)[patients]
    selector = BackwardElimination(KNeighborsClassifier(1))
    assert selector.fit(X, y).search_scores_[4] > 0.95
    assert selector.fit(X, y, groups=patients).search_scores_[4] < 0.7


def test_a_balanced_metric_prefers_the_column_of_the_rare_class():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2, 3], [200, 200, 16, 16])
    X = np.column_stack([3 * (y == 1), 9 * (y == 2) - 9 * (y == 3)]) + rng.normal(size=(len(y), 2))
    chosen = [
        BackwardElimination(GaussianNB(), metric=metric).fit(X, y).subset(1)[0]
        for metric in ("accuracy", "f1_macro")
    ]
    assert chosen == [0, 1]


class FailingClassifier(GaussianNB):
    """Fails without the column of large values."""

    def fit(self, X, y):
        if X.max() < 50:
            raise RuntimeError("a required column is missing")
        return super().fit(X, y)


@pytest.mark.parametrize("search", ["screened", "exhaustive"])
def test_a_failed_fit_never_wins(search):
    X, y = make_dataset(8)
    X[:, 7] += 100
    selector = BackwardElimination(FailingClassifier(), search=search, n_jobs=1).fit(X, y)
    assert selector.elimination_order_[-1] == 7 and selector.path_.failure == "a required column is missing"


def test_sizes_that_cannot_be_fitted_are_never_chosen():
    selector = BackwardElimination(make_pipeline(PCA(4), GaussianNB())).fit(*make_dataset(7))
    assert min(selector.search_scores_) == 4 <= selector.size_


def test_a_learner_that_always_fails_raises_its_error():
    with pytest.raises(InputError, match="cannot be fitted: a required column is missing"):
        BackwardElimination(FailingClassifier(), n_jobs=1).fit(*make_dataset(20))


@pytest.mark.parametrize(
    "learner",
    [
        SVMLearner(),
        RandomForestLearner(),
        TreeLearner(),
        *(XGBClassifier(n_estimators=5, enable_categorical=enabled) for enabled in (False, True)),
    ],
)
def test_data_frames_with_categories_and_missing_values(learner):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"noise": rng.normal(size=90), "wall": rng.choice(["a", "b", "c"], 90), "empty": np.nan}
    )
    y = np.where(frame.wall == "b", 4, 9)
    frame.loc[::11, ["noise", "wall"]] = None
    selector = clone(BackwardElimination(learner, size=1).set_output(transform="pandas")).fit(frame, y)
    assert selector.estimator is not learner and selector.transform(frame).index.equals(frame.index)
    assert list(selector.get_feature_names_out()) == ["wall"]


def test_an_orange_learner_works_in_a_pipeline():
    pipeline = make_pipeline(BackwardElimination(SVMLearner()), SVC())
    assert cross_val_score(pipeline, *make_dataset(), cv=3, error_score="raise").mean() > 0.85


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "quick"}, "search must be one of .*, not 'quick'"),
        ({"direction": "up"}, "direction must be one of .*, not 'up'"),
        ({"metric": "mcc"}, "metric must be one of .*, not 'mcc'"),
        ({"scoring": "niceness"}, "scoring must be .*, not 'niceness'"),
        ({"scoring": "mae"}, "scoring must be one of .*, not 'mae'"),
        ({"keep": [8]}, "keep must .* from 0 to 7, not 8"),
        ({"feature_groups": [[0, 9]]}, "feature_groups must .*, not 9"),
        ({"feature_groups": [[0, 1], [1, 2]]}, "feature_groups has column 1 more than once"),
        ({"cost": {0: -1}}, "cost must .*, not -1"),
        ({"cost": [1, 2]}, r"cost must .* 8 columns, not \[1, 2\]"),
        ({"size": 9}, "^size must .* from 1 to 8, not 9"),
        ({"min_size": 0}, "min_size must .*, not 0"),
        ({"max_size": 2.5}, "max_size must .*, not 2.5"),
        ({"min_size": 5, "max_size": 2}, r"min_size \(5\) must not exceed max_size \(2\)"),
        ({"cv": 1}, "cv must be at least 2 folds.*, not 1"),
        ({"random_state": "x"}, "random_state must .*, not 'x'"),
    ],
)
def test_an_error_names_the_invalid_parameter_and_its_value(options, message):
    with pytest.raises(InputError, match=message):
        BackwardElimination(SVC(), **options).fit(*make_dataset())


def test_too_wide_a_table_is_refused():
    with pytest.raises(InputError, match="up to 5,000 columns"):
        BackwardElimination(SVC(), "exhaustive").fit(np.zeros((4, 5001)), [0, 1, 0, 1])
