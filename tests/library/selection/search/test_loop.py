"""Failed fits, stateful learners, and resuming."""

from dataclasses import replace

import numpy as np
import pytest
from Orange.classification import CN2Learner, KNNLearner, SVMLearner
from Orange.data import Table
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from orangecontrib.ischemia import BackwardElimination, Experiment, InputError, SearchFile, WrapperLearner
from orangecontrib.ischemia.experiments.diagnostics import get_info_messages
from orangecontrib.ischemia.model_selection.fingerprint import compute_digest
from orangecontrib.ischemia.model_selection.fitting import fit_learner
from orangecontrib.ischemia.selection.search.loop import estimate_progress


@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_a_size_whose_fits_failed_has_no_subset(make_dataset, direction):
    X, y = make_dataset(40, 5)
    selector = BackwardElimination(
        make_pipeline(PCA(4), GaussianNB()), cv=2, direction=direction, pure=True, n_jobs=1
    )
    assert list(selector.fit(X, y).path_.sizes) == [4, 5]
    with pytest.raises(InputError, match="n_components=4"):
        selector.subset(3)
    with pytest.raises(InputError, match="n_components=4"):
        selector.set_params(size=3).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"search": "exhaustive"}, {"direction": "forward"}], ids=str)
def test_a_learner_that_only_fits_all_features_is_refused(make_dataset, options):
    forest = RandomForestClassifier(2, monotonic_cst=[1, 0, 0, 0])
    with pytest.raises(InputError, match="only be fitted on all features.*monotonic_cst"):
        BackwardElimination(forest, n_jobs=1, **options).fit(*make_dataset(40, 4))


@pytest.mark.parametrize("learner", [KNNLearner(metric="mahalanobis"), CN2Learner()])
def test_a_stateful_learner_is_not_modified(learner):
    digest = compute_digest(learner)
    curves = Experiment(WrapperLearner(learner, cv=2, pure=True, n_jobs=1), Table("iris")[::5]).run()
    assert {2, 3, 4} <= curves.first_trial.path.scores.keys()
    assert compute_digest(learner) == digest


def test_iteration_limit_of_the_svm_widget_is_removed_and_reported():
    data = Table("heart_disease")
    learner = SVMLearner(C=100, max_iter=100)
    assert learner(data).skl_model.fit_status_
    assert not fit_learner(learner, data, 0).skl_model.fit_status_
    experiment = Experiment(WrapperLearner(learner), Table("iris"))
    assert "convergence" in get_info_messages(experiment, experiment.run())[0]


def test_a_saved_search_resumes_between_nested_folds(tmp_path):
    experiment = Experiment(WrapperLearner(SVMLearner()), Table("heart_disease"))
    updates = []
    expected = experiment.run(on_update=updates.append)
    file = SearchFile(experiment, tmp_path / "search.json")
    file.save(next(curves for curves in updates if len(curves.first_trial.path.nested_scores) == 2))
    assert experiment.run(file.load()).trials == expected.trials


@pytest.fixture(scope="module")
def recorded_search(make_dataset):
    """A search with a prefilter, class weights, swaps and nested folds: its data, selector and paths."""
    data = make_dataset(120, 60, shift=0.1, positive_fraction=0.1)
    paths = []
    selector = BackwardElimination(SVC(C=0.1), swaps=True, max_size=4).fit(*data, callback=paths.append)
    assert paths[-1].prefilter_size and paths[-1].class_weighted
    return data, selector, paths


def test_resuming_from_any_stage_gives_the_same_path(recorded_search):
    data, selector, paths = recorded_search
    for path in paths[::4]:
        selector.path_ = path
        assert selector.resume(*data).path_ == paths[-1]


def test_a_stopped_search_with_soft_labels_starts_again(recorded_search):
    data, selector, paths = recorded_search
    scores = {size: score._replace(objective=0.0) for size, score in paths[3].scores.items()}
    selector.path_ = replace(paths[3], scores=scores, uses_soft_labels=True)
    assert selector.resume(*data).path_ == paths[-1]


def test_stored_nested_scores_of_filter_rankings_are_ignored(recorded_search):
    data, selector, paths = recorded_search
    path = next(path for path in paths if len(path.nested_scores) == 2)
    nested_scores = tuple(scores + (0.0,) * 3 * len(scores) for scores in path.nested_scores)
    selector.path_ = replace(path, nested_scores=nested_scores)
    assert selector.resume(*data).path_ == paths[-1]


def test_progress_increases_to_one(recorded_search):
    fractions = [estimate_progress(path) for path in recorded_search[2]]
    assert np.all(np.diff(fractions) >= 0)
    assert fractions[0] < 0.1 and fractions[-1] == 1
