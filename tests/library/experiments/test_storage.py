import json
from dataclasses import dataclass, replace

import pytest
from Orange.classification import KNNLearner, SVMLearner
from Orange.data import Table

from orangecontrib.ischemia import Experiment, InputError, SearchFile, WrapperLearner
from orangecontrib.ischemia.model_selection.fingerprint import (
    compute_digest,
    parameters_match,
    serialize_parameters,
)

SCRIPT = """
from Orange.classification import KNNLearner
LIMIT = 3
def helper(data):
    return data[:LIMIT * 20]
class Mine(KNNLearner):
    def __call__(self, data, progress_callback=None):
        return super().__call__(helper(data))
"""


def make_experiment(**settings):
    return Experiment(WrapperLearner(KNNLearner(), **settings), Table("iris"))


@pytest.fixture
def saved_file(tmp_path):
    file = SearchFile(make_experiment(), tmp_path / "search.json")
    file.save(make_experiment().run())
    return file


def test_the_record_names_settings_and_parameters_but_no_module(saved_file):
    text = saved_file.path.read_text()
    record = json.loads(text)
    assert record["version"] == 3
    assert record["learner"]["parameters"]["n_neighbors"] == 5
    assert record["settings"]["parameters"]["direction"] == "backward"
    assert "orangecontrib" not in text and "Orange." not in text


@pytest.mark.parametrize("module", [{}, {"__name__": "__main__"}])
def test_scripted_learner_is_identified_by_its_code(module):
    def compute_script_digest(script):
        exec(script, names := dict(module))
        return compute_digest(names["Mine"]())

    edits = [("LIMIT = 3", "LIMIT = 4"), ("* 20", "+ 20"), ("helper(data))", "data)")]
    assert (
        len(
            {compute_script_digest(SCRIPT), *(compute_script_digest(SCRIPT.replace(*edit)) for edit in edits)}
        )
        == 4
    )
    assert compute_script_digest(SCRIPT) == compute_script_digest("# A comment." + SCRIPT)


def test_added_settings_and_changed_defaults_still_match():
    @dataclass
    class OldSettings:
        depth: int = 1

    @dataclass
    class NewSettings:
        depth: int = 2
        width: int = 0

    def settings_match(stored, current, strict=False):
        return parameters_match(
            serialize_parameters(stored) | {"class": ""},
            serialize_parameters(current) | {"class": ""},
            strict,
        )

    assert (
        settings_match(OldSettings(), NewSettings())
        and settings_match(OldSettings(), NewSettings(1), True)
        and settings_match(OldSettings(2), NewSettings(), True)
    )
    assert not (
        settings_match(OldSettings(), NewSettings(), True)
        or settings_match(OldSettings(3), NewSettings())
        or settings_match(OldSettings(), NewSettings(width=1))
    )
    assert not parameters_match(serialize_parameters(SVMLearner(C=2)), serialize_parameters(SVMLearner()))


def test_resumed_search_keeps_its_stored_defaults(tmp_path):
    experiment = make_experiment()
    file = SearchFile(experiment, tmp_path / "search.json")
    forward_options = replace(experiment.wrapper.options, direction="forward")
    updates = []
    uninterrupted = experiment.run(
        replace(experiment.create_empty_curves(), options=forward_options), updates.append
    )
    file.save(updates[1])
    assert (
        experiment.run(file.load()).trials == uninterrupted.trials and uninterrupted.first_trial.path.forward
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda trial: trial["test_scores"].update({"2": [7, 6, 8]}),
        lambda trial: trial["test_scores"].update({"9": [1, 1, 1]}),
        lambda trial: trial["path"].update(moved_groups=[0, 0, 1]),
        lambda trial: trial["path"].update(moved_groups=[0, 1, 99]),
        lambda trial: trial["path"].update(scores={}),
        lambda trial: trial["path"].update(group_count="4"),
        lambda trial: trial["path"].update(swap_subsets={"2": [1]}),
    ],
)
def test_inconsistent_search_is_refused_even_with_a_valid_digest(saved_file, edit):
    record = json.loads(saved_file.path.read_text())
    edit(record["trials"][0])
    saved_file.path.write_text(json.dumps(record | {"check": compute_digest(record["trials"])}))
    with pytest.raises(InputError, match="damaged"):
        saved_file.load()


def test_consistent_edit_fails_the_digest(saved_file):
    record = json.loads(saved_file.path.read_text())
    record["trials"][0]["test_scores"]["2"] = [0.5, 0.4, 0.6]
    saved_file.path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="edited"):
        saved_file.load()


def test_concurrent_runs_share_a_file_only_if_they_are_the_same_search(tmp_path):
    first, duplicate, other = (
        SearchFile(make_experiment(random_state=s), tmp_path / "s.json") for s in (0, 0, 1)
    )
    curves = make_experiment().run()
    other_curves = make_experiment(random_state=1).run(other.load())
    for file in (first, duplicate, first):
        file.save(curves)
    with pytest.raises(InputError, match="other settings"):
        other.save(other_curves)
    assert first.load().trials == curves.trials and len(list(tmp_path.iterdir())) == 1
