"""What a release has stored must open, whole, and give the same results. Never rewrite these files."""

import json
import pickle
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from Orange.base import Model
from Orange.data import Table
from Orange.modelling import SVMLearner

from orangecontrib.ischemia import Experiment, InputError, SearchFile, WrapperLearner
from orangecontrib.ischemia.experiments import experiment
from orangecontrib.ischemia.migrations import model_versioning
from orangecontrib.ischemia.widgets.headless import loading
from orangecontrib.ischemia.widgets.headless.running import get_outputs, run_workflow

DIRECTORY = Path(__file__).parent / "1"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text())


@pytest.fixture
def no_search():
    with patch.object(experiment, "iterate_search", side_effect=AssertionError("searched again")):
        yield


def test_search_opens_without_searching_again(no_search):
    stored_experiment = Experiment(WrapperLearner(SVMLearner()), Table("heart_disease"), repeats=2)
    curves = stored_experiment.run(SearchFile(stored_experiment, DIRECTORY / "search.json").load())
    size = curves.selection.chosen_size
    assert {"size": size, "subset": curves.names(size), "test": curves.test_score(size).value} == EXPECTED[
        "search"
    ]


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_model_predicts_as_it_did(name):
    model = pickle.loads((DIRECTORY / f"{name}.pkcls").read_bytes())
    assert model(Table("iris")[1::16], Model.Probs) == pytest.approx(
        np.array(EXPECTED["models"][name]), abs=1e-6
    )


def test_a_model_from_a_later_release_is_refused(monkeypatch):
    monkeypatch.setattr(model_versioning, "MODEL_FORMAT", 0)
    with pytest.raises(InputError, match="newer"):
        pickle.loads((DIRECTORY / "lad.pkcls").read_bytes())


def test_workflow_runs_with_its_settings_and_stored_search(no_search, monkeypatch, assert_settings_are_kept):
    monkeypatch.setattr(loading, "_DROPPED_SETTINGS", ())  # as the canvas opens it
    scheme = loading.load_workflow(DIRECTORY / "workflow.ows")
    stored = {node: dict(node.properties) for node in scheme.nodes}
    with run_workflow(scheme) as runs:
        assert len(runs) == 16 and not any(run.errors for run in runs)
        for run in runs:
            assert_settings_are_kept(run.widget, stored[run.node])
        wrapper = next(node for node in scheme.nodes if node.title.startswith("Wrapper"))
        assert [var.name for var in get_outputs(scheme, wrapper)["Features"]] == EXPECTED["workflow"]
