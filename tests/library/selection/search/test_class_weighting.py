import pytest
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from orangecontrib.ischemia import BackwardElimination
from orangecontrib.ischemia.selection.search import elimination


@pytest.mark.parametrize("pure", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_features_of_a_class_that_is_never_predicted_are_kept(make_dataset, seed, pure):
    X, y = make_dataset(600, 8, positive_fraction=0.05, seed=seed)
    assert BackwardElimination(SVC(), pure=pure).fit(X, y).get_support()[:3].sum() >= 2


def test_class_weights_recover_features_that_an_unweighted_search_loses(make_dataset, monkeypatch):
    def count_informative_features():
        datasets = (make_dataset(600, 8, shift=0.8, positive_fraction=0.05, seed=seed) for seed in range(4))
        return sum(
            BackwardElimination(SVC(), pure=True).fit(*data).get_support()[:3].sum() for data in datasets
        )

    weighted_count = count_informative_features()
    monkeypatch.setattr(elimination, "needs_class_weights", lambda *_: False)
    assert count_informative_features() + 3 <= weighted_count


def test_classes_are_not_weighted_if_only_noise_columns_hide_the_rare_class(make_dataset):
    X, y = make_dataset(800, 50, informative_count=2, shift=1.3, positive_fraction=0.08)
    assert cross_val_score(SVC(), X, y, scoring="balanced_accuracy").mean() < 0.52
    assert cross_val_score(SVC(), X[:, :2], y, scoring="balanced_accuracy").mean() > 0.6
    selector = BackwardElimination(SVC(), pure=True).fit(X, y)
    assert not selector.path_.class_weighted
    assert list(selector.subset(2)) == [0, 1]


def test_classes_are_weighted_if_no_subset_predicts_the_rare_class(make_dataset):
    X, y = make_dataset(400, 6, shift=0.3, positive_fraction=0.08)
    assert BackwardElimination(SVC(), pure=True).fit(X, y).path_.class_weighted
