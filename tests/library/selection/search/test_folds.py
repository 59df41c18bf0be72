import numpy as np
import pytest
from Orange.data import Table
from Orange.modelling import KNNLearner
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from orangecontrib.ischemia import BackwardElimination, InputError, WrapperLearner


@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc", "f1_macro"])
def test_a_class_of_one_row_does_not_decide_the_subset(make_dataset, metric):
    X, y = make_dataset(300, 6)
    y[0] = 2
    assert BackwardElimination(GaussianNB(), metric=metric, pure=True).fit(X, y).get_support()[:3].sum() >= 2


def test_single_class_folds_are_pooled_for_balanced_accuracy_and_refused_for_auc(make_dataset):
    X, y = make_dataset(300, 6)
    assert BackwardElimination(GaussianNB(), cv=KFold(4)).fit(X, y).get_support()[:3].sum() >= 2
    with pytest.raises(InputError, match="one class only"):
        BackwardElimination(GaussianNB(), cv=KFold(4), metric="roc_auc").fit(X, y)


@pytest.mark.parametrize("column_count", [8, 200])
def test_a_generator_of_splits_gives_the_result_of_its_splitter(make_dataset, column_count):
    X, y = make_dataset(60, column_count)
    splitter = KFold(3, shuffle=True, random_state=0)
    expected = BackwardElimination(SVC(), cv=splitter).fit(X, y).path_
    assert BackwardElimination(SVC(), cv=splitter.split(X)).fit(X, y).path_ == expected


def test_a_splitter_that_separates_a_group_is_refused(make_dataset):
    X, y = make_dataset(60, 4)
    groups = np.arange(60) % 10
    with pytest.raises(InputError, match="one group"):
        BackwardElimination(GaussianNB(), cv=KFold(3)).fit(X, y, groups)
    assert BackwardElimination(GaussianNB(), cv=GroupKFold(3)).fit(X, y, groups).path_.finished


@pytest.mark.parametrize(
    "options", [{}, {"search": "exhaustive"}, {"cv": KFold(4, shuffle=True, random_state=0)}], ids=str
)
def test_copies_of_noise_rows_score_at_chance(make_dataset, options):
    X, y = make_dataset(200, 4, informative_count=0)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    selector = BackwardElimination(KNeighborsClassifier(1), **options).fit(X, y)
    assert selector.search_scores_[4] < 0.65
    selection = WrapperLearner(KNNLearner(n_neighbors=1), **options).search(Table.from_numpy(None, X, y))
    assert selection.path.scores[4].value < 0.65
