import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.classification import KNNLearner, LogisticRegressionLearner, MajorityLearner, RandomForestLearner
from Orange.classification.xgb import XGBClassifier
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from Orange.preprocess.score import ANOVA
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from orangecontrib.ischemia import InputError, SplitInfoGain, WrapperLearner
from orangecontrib.ischemia.experiments.subset_comparison import RANDOM_SUBSETS
from orangecontrib.ischemia.experiments.subset_curves import parse_sizes, subset_curves
from orangecontrib.ischemia.model_selection.splits import make_folds


def make_table(X, y, names=None):
    features = [ContinuousVariable(name) for name in names or [f"e{j}" for j in range(X.shape[1])]]
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("a", "b"))), X, y)


def make_graded_table(names=None):
    """Six features, each more useful than the one before."""
    y = np.arange(90) % 2
    return make_table(np.random.default_rng(0).normal(np.outer(y, [0, 0, 0.5, 1, 1.5, 3])), y, names)


def compute_curves(data, learners, scorers=(), **settings):
    return subset_curves(
        data, learners, scorers, **{"n_folds": 3, "random_draws": 1, "n_jobs": 1, **settings}
    )


class FailingLearner(MajorityLearner):
    def fit_storage(self, data):
        raise ValueError("fit error")


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "roc_auc", "f1_macro"])
def test_matches_a_scikit_learn_pipeline_fold_by_fold(metric):
    data = make_graded_table()
    result = compute_curves(data, [KNNLearner()], [ANOVA()], sizes=[1, 3, 50], metric=metric)
    curve = result.curve("knn", "ANOVA")
    assert list(curve.sizes) == [1, 3, 6]
    for size, scores in zip(curve.sizes, curve.scores.T, strict=True):
        pipeline = make_pipeline(SelectKBest(k=size), KNeighborsClassifier())
        expected = cross_val_score(
            pipeline, data.X, data.Y, cv=make_folds(data.Y, None, 3, 0), scoring=metric
        )
        assert scores == pytest.approx(expected)
    assert curve.subsets[3] == ["e3", "e4", "e5"]


def test_noise_scores_at_chance_although_ranking_on_all_rows_would_inflate_it():
    y = np.arange(60) % 2
    data = make_table(np.random.default_rng(0).normal(size=(60, 500)), y)
    curve = compute_curves(data, [KNNLearner(preprocessors=[])], [ANOVA()], sizes=[20]).curves[0]
    leaked = data.X[:, [data.domain.index(name) for name in curve.subsets[20]]]
    assert curve.scores[:, 0].mean() < 0.62 < 0.75 < cross_val_score(KNeighborsClassifier(), leaked, y).mean()


def test_a_wrapper_searches_once_per_fold_and_joins_its_learners_curves():
    searched_row_counts = []

    class RecordingWrapper(WrapperLearner):
        def search(self, data, *args):
            searched_row_counts.append(len(data))
            return super().search(data, *args)

    learner = LogisticRegressionLearner()
    result = compute_curves(make_graded_table(), [learner, RecordingWrapper(learner, n_jobs=1)], sizes=None)
    assert searched_row_counts == [60, 60, 60, 90]
    assert (result.learners, result.methods) == (["logistic regression"], ["Wrapper", RANDOM_SUBSETS])
    assert result.curves[0].subsets[1] == ["e5"]
    assert result.compute_difference(result.curves[0])[0][0] > 0.1


def test_patients_stay_together_by_default():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 4)
    X = rng.normal(size=(40, 3))[patient] + rng.normal(0, 0.01, (160, 3))
    data = make_table(X, rng.permutation(40)[patient] % 2)
    data = data.add_column(StringVariable("PATIENT"), patient.astype(str))
    together, split = (compute_curves(data, [KNNLearner(1)], sizes=[], patient=name) for name in (None, ""))
    assert together.by_patient and together.curves[0].scores.mean() < 0.7
    assert not split.by_patient and split.curves[0].scores.mean() > 0.9


def test_leads_count_as_one_and_labels_are_left_out():
    data = make_graded_table(["I__a", "II__a", "II__b", "V1__a", "ZONE", "I__b"])
    result = compute_curves(data, [KNNLearner()], [SplitInfoGain()], sizes=None)
    assert result.excluded_features == ["ZONE"]
    assert list(result.curves[0].sizes) == [1, 2, 3]
    assert result.curves[0].subsets[1] == ["I__a", "I__b"]


def test_an_unseeded_forest_gives_the_same_curves_as_learner_and_as_scorer():
    forest = RandomForestLearner(n_estimators=3)
    first, second = (
        compute_curves(make_graded_table(), [forest], [forest], sizes=[2]).table() for _ in range(2)
    )
    np.testing.assert_array_equal(first.X, second.X)


def test_failing_learner_is_reported_and_the_others_are_scored():
    result = compute_curves(make_graded_table(), [FailingLearner(), KNNLearner(), KNNLearner(1)], sizes=[1])
    assert (result.learners, result.failures) == (["knn (1)", "knn (2)"], ["failing failed: fit error"])
    with pytest.raises(InputError, match="fit error"):
        compute_curves(make_graded_table(), [FailingLearner()])


def test_a_class_with_no_rows_changes_nothing():
    data, boosting = make_graded_table(), XGBClassifier(n_estimators=2, n_jobs=1)
    with_unused_class = data.transform(
        Domain(data.domain.attributes, DiscreteVariable("y", ("unused", "a", "b")))
    )
    first, second = (
        compute_curves(rows, [boosting], sizes=[], metric="roc_auc").curves[0]
        for rows in (data, with_unused_class)
    )
    assert first.scores.min() > 0.8
    np.testing.assert_array_equal(first.scores, second.scores)


def test_a_subset_of_empty_columns_scores_as_the_majority():
    data = make_graded_table()
    mostly_empty = make_table(np.column_stack([np.full((90, 5), np.nan), data.X[:, 5]]), data.Y)
    assert compute_curves(mostly_empty, [KNNLearner()], sizes=[1]).curves[0].scores[:, 0].min() == 0.5


@given(st.sets(st.integers(1, 999), min_size=1), st.sampled_from([",", ", ", " ", "; "]))
def test_sizes_are_read_with_any_separator(sizes, separator):
    assert parse_sizes(separator.join(map(str, sizes)) + separator) == sorted(sizes)


def test_ranges_and_mistakes_in_sizes():
    assert parse_sizes("1 - 3, 10–9") == [1, 2, 3, 9, 10]
    for text in ("", "0", "-4", "2.5", "ten"):
        with pytest.raises(InputError, match="whole numbers"):
            parse_sizes(text)


def test_copies_of_a_row_stay_in_one_fold():
    X = np.random.default_rng(0).normal(size=(60, 4)).repeat(3, axis=0)
    data = make_table(X, (np.arange(60) % 2).repeat(3))
    assert compute_curves(data, [KNNLearner(1)], sizes=[]).curves[0].scores.mean() < 0.7
