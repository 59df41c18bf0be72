import json
from itertools import combinations

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table
from Orange.modelling import KNNLearner, RandomForestLearner, SVMLearner
from Orange.preprocess import Normalize

from orangecontrib.ischemia import Experiment, InputError, SearchFile, TwoStageLearner, WrapperLearner
from orangecontrib.ischemia.experiments.diagnostics import get_warnings
from orangecontrib.ischemia.experiments.results import Trial
from orangecontrib.ischemia.experiments.storage import SearchSerializer
from orangecontrib.ischemia.model_selection.splits import split_holdout
from orangecontrib.ischemia.selection.search.path import SearchPath
from orangecontrib.ischemia.study.tasks import select_features

HEART = Table("heart_disease")


def make_experiment(learner=None, data=HEART, test=None, repeats=1, **settings):
    return Experiment(WrapperLearner(learner or SVMLearner(), **settings), data, test, repeats)


def test_test_scores_equal_a_direct_fit_scored_on_held_out_rows():
    curves = make_experiment(metric="accuracy").run()
    train, test = split_holdout(HEART.Y, None, 5, 0)
    for size in (1, 5, 13):
        data = select_features(HEART, curves.selection.get_features(size))
        assert curves.test_score(size).value == np.mean(SVMLearner()(data[train])(data[test]) == data.Y[test])


def test_test_labels_do_not_affect_the_search():
    inverted = HEART[200:].copy()
    with inverted.unlocked():
        inverted.Y[:] = 1 - inverted.Y
    original, with_inverted_labels = (
        make_experiment(data=HEART[:200], test=test).run() for test in (HEART[200:], inverted)
    )
    assert original.first_trial.path == with_inverted_labels.first_trial.path
    assert original.test_score(4).value == pytest.approx(1 - with_inverted_labels.test_score(4).value)


def test_training_rows_are_refused_as_test_data():
    for test in (HEART[:20], Table("heart_disease")):
        with pytest.raises(InputError, match="rows of the training data"):
            make_experiment(test=test)


def test_repeats_give_frequencies_and_kunchevas_index():
    curves = make_experiment(repeats=3).run()
    subsets = [set(trial.path.get_subset(6)) for trial in curves.trials]
    assert list(curves.frequency(6)) == [
        sum(group in subset for subset in subsets) / 3 for group in range(13)
    ]
    pairs = [(len(a & b) * 13 - 6**2) / (6 * (13 - 6)) for a, b in combinations(subsets, 2)]
    assert curves.stability(6) == pytest.approx(np.mean(pairs)) and curves.stability(6) < 1


def test_a_stopped_run_resumes_from_its_file_to_the_same_result(tmp_path):
    uninterrupted = make_experiment(RandomForestLearner(), repeats=2).run()
    file = SearchFile(make_experiment(RandomForestLearner(), repeats=2), tmp_path / "search.json")

    def save_then_interrupt(curves):
        file.save(curves)
        if curves.has_started and curves.first_trial.path.round_count >= 5:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        make_experiment(RandomForestLearner(), repeats=2).run(on_update=save_then_interrupt)
    assert file.load().has_started and not file.load().finished
    assert make_experiment(RandomForestLearner(), repeats=2).run(file.load()).trials == uninterrupted.trials


def test_file_of_another_search_is_refused(tmp_path):
    path = tmp_path / "search.json"
    file = SearchFile(make_experiment(), path)
    file.save(make_experiment().run())
    with pytest.raises(InputError, match="other data, other settings or another learner"):
        SearchFile(make_experiment(random_state=1), path).load()
    record = json.loads(path.read_text())
    for change, message in [
        ({"version": 4}, "newer"),
        ({"trials": [{"x": 1}]}, "damaged"),
        ({"format": ""}, "not a"),
    ]:
        path.write_text(json.dumps(record | change))
        with pytest.raises(InputError, match=message):
            file.load()


def test_key_changes_with_every_input_that_affects_the_result():
    edited = HEART.copy()
    with edited.unlocked():
        edited.X[0, 0] += 1
    experiments = [
        make_experiment(),
        make_experiment(data=edited),
        make_experiment(data=HEART[:200], test=HEART[200:]),
        make_experiment(data=HEART[:200], test=HEART[201:]),
        make_experiment(repeats=2),
        make_experiment(metric="roc_auc"),
        make_experiment(keep=["age"]),
        make_experiment(patient="age"),
        make_experiment(SVMLearner(C=2)),
        make_experiment(KNNLearner()),
        make_experiment(SVMLearner(preprocessors=[Normalize()])),
        make_experiment(SVMLearner(preprocessors=[Normalize(norm_type=Normalize.NormalizeBySpan)])),
        make_experiment(TwoStageLearner(KNNLearner(), WrapperLearner(SVMLearner()))),
        make_experiment(TwoStageLearner(KNNLearner(), WrapperLearner(SVMLearner(C=2)))),
    ]
    assert len({SearchSerializer(experiment).key for experiment in experiments}) == len(experiments)
    fitted_learner = SVMLearner()
    fitted_learner(HEART)
    fitted_learner.name = "renamed"
    assert (
        SearchSerializer(make_experiment(fitted_learner, Table("heart_disease"), n_jobs=1, size=3)).key
        == SearchSerializer(experiments[0]).key
    )


@pytest.mark.parametrize(("limit", "expected"), [(5, 1), (-1, 0)])
def test_an_svm_that_stops_at_its_limit_is_reported(limit, expected):
    experiment = make_experiment(SVMLearner(max_iter=limit), Table("iris"))
    assert (
        sum("iteration limit" in message for message in get_warnings(experiment, experiment.run()))
        == expected
    )


def test_search_score_far_above_the_test_score_gives_a_warning():
    iris = Table("iris")
    shuffled = iris[1::2].copy()
    with shuffled.unlocked():
        np.random.default_rng(0).shuffle(shuffled.Y)
    for test, expected in ((iris[1::2], False), (shuffled, True)):
        experiment = make_experiment(data=iris[::2], test=test)
        assert (
            any("far above" in message for message in get_warnings(experiment, experiment.run())) == expected
        )


def test_copies_of_a_row_stay_on_one_side_of_the_split():
    rng = np.random.default_rng(0)
    noise = Table.from_numpy(None, rng.normal(size=(60, 4)), np.arange(60) % 2)
    oversampled = Table.from_numpy(noise.domain, noise.X.repeat(5, axis=0), noise.Y.repeat(5))
    curves = make_experiment(KNNLearner(n_neighbors=1), oversampled, pure=True, n_jobs=1).run()
    assert curves.test_score(4).value < 0.8


def test_lead_set_score_is_the_mean_over_repeats():
    iris = Table("iris")
    leads = [ContinuousVariable(f"{lead}__st") for lead in ("I", "II", "V1", "V2")]
    data = Table.from_numpy(Domain(leads, iris.domain.class_var), iris.X, iris.Y)
    experiment = make_experiment(KNNLearner(), data, repeats=3, pure=True, n_jobs=1)
    score = experiment.score_lead_sets(experiment.create_empty_curves())["I, II, V2"]
    three_leads = select_features(data, [leads[0], leads[1], leads[3]])
    expected = (
        make_experiment(KNNLearner(), three_leads, repeats=3, pure=True, n_jobs=1).run().over_repeats(3)
    )
    assert score == (3, *expected) and score.low < score.high


def test_ranks_put_a_swapped_in_feature_inside_the_subset():
    experiment = make_experiment(data=Table("iris"))
    path = SearchPath(4, (), False, True, moved_groups=(0, 1, 2), swap_subsets={2: (0, 3)}, round_count=3)
    curves = experiment.create_empty_curves().replace_trial(0, Trial(path))
    assert path.ranks == {3: 1, 2: 2, 1: 3, 0: 4}
    assert curves.rank_groups(2) == {3: 1, 0: 2, 2: 3, 1: 4}
