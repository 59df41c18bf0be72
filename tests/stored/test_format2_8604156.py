"""What commit 8604156 stored must open, whole, and give the same results.

Never rewrite these files, or the simulated inputs from which they were made.
"""

import json
import pickle
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from Orange.base import Model
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.modelling import KNNLearner, SVMLearner
from sklearn.datasets import load_wine

from orangecontrib.ischemia import Experiment, SearchFile, WrapperLearner
from orangecontrib.ischemia.experiments import experiment as experiment_module
from orangecontrib.ischemia.validation import cross_validation
from orangecontrib.ischemia.widgets.headless import loading
from orangecontrib.ischemia.widgets.headless.running import run_workflow

DIRECTORY = Path(__file__).parent / "2"
EXPECTED = json.loads((DIRECTORY / "expected_8604156.json").read_text())
EXAMPLES = sorted(DIRECTORY.glob("examples/*.ows"))
LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")


def make_st_table():
    """Three ECGs: normal, with anterior ST elevation, and with inferior ST elevation."""
    target = DiscreteVariable("DIAGNOSIS", ("normal", "anterior", "inferior"))
    normal_values = {
        "st80": 30,
        "t_amp": 300,
        "q_amp": 0,
        "q_width": 0,
        "r_amp": 800,
        "r_width": 36,
        "s_amp": -200,
    }
    names = [f"{lead}__{measure}" for lead in LEADS for measure in ("st_j", *normal_values)]
    domain = Domain([ContinuousVariable(name) for name in names], target)
    elevated_leads = [(), ("V2", "V3", "V4"), ("II", "III", "aVF")]
    X = [
        [[400.0 if lead in elevated else 10.0, *normal_values.values()] for lead in LEADS]
        for elevated in elevated_leads
    ]
    return Table.from_numpy(domain, np.reshape(X, (3, -1)), np.arange(3.0))


def make_shifted_table(row_count, column_count, positive_count, shift):
    """Uniform noise, with the first five columns of the positive rows moved by ``shift``."""
    X = np.random.RandomState(0).randint(0, 100, (row_count, column_count)).astype(float)
    y = (np.arange(row_count) < positive_count).astype(float)
    X[:positive_count, :5] += shift
    features = [ContinuousVariable(f"x{index}") for index in range(column_count)]
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("no", "yes"))), X, y)


def make_experiments():
    few_rows = make_shifted_table(50, 30, 25, 25)
    return {
        "soft_labels": Experiment(WrapperLearner(KNNLearner()), make_shifted_table(60, 8, 30, 20)),
        "nested_folds": Experiment(WrapperLearner(SVMLearner()), few_rows),
        "class_weighted_filter_ranking": Experiment(
            WrapperLearner(SVMLearner()), make_shifted_table(300, 10, 20, 15)
        ),
        "stopped_in_nested_folds": Experiment(WrapperLearner(SVMLearner()), few_rows),
    }


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_model_predicts_as_it_did(name):
    model = pickle.loads((DIRECTORY / f"{name}.pkcls").read_bytes())
    data = make_st_table() if name == "guideline" else Table("iris")[1::16]
    assert model(data, Model.Probs) == pytest.approx(np.array(EXPECTED["models"][name]), abs=1e-6)


def test_pickled_selector_selects_as_it_did():
    selector = pickle.loads((DIRECTORY / "selector.pkl").read_bytes())
    expected = EXPECTED["selector"]
    X, _ = load_wine(return_X_y=True)
    np.testing.assert_array_equal(selector.transform(X), X[:, expected["support"]])
    assert np.asarray(selector.subset(3)).tolist() == expected["subset"]
    assert selector.elimination_order_.tolist() == expected["elimination_order"]
    assert selector.method_ == expected["method"]


@pytest.mark.parametrize("name", EXPECTED["searches"])
def test_finished_search_opens_as_it_was_made(name):
    curves = SearchFile(make_experiments()[name], DIRECTORY / "searches" / f"{name}.json").load()
    size = curves.selection.chosen_size
    assert curves.finished
    assert EXPECTED["searches"][name] == {
        "size": size,
        "subsets": [curves.names(subset_size) for subset_size in curves.selection.sizes],
        "test": round(curves.test_score(size).value, 9),
    }


def test_search_stopped_in_nested_folds_finishes():
    experiment = make_experiments()["stopped_in_nested_folds"]
    curves = SearchFile(experiment, DIRECTORY / "searches" / "stopped_in_nested_folds.json").load()
    assert curves.has_started and not curves.finished
    assert experiment.run(curves).finished


@pytest.fixture
def all_settings(monkeypatch):
    """Load workflows with every setting, as the canvas does."""
    monkeypatch.setattr(loading, "_DROPPED_SETTINGS", ())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example_workflow_keeps_its_links_and_settings(path, all_settings, assert_settings_are_kept):
    scheme = loading.load_workflow(path)
    scheme.signal_manager.pause()
    assert len(scheme.links) == path.read_text(encoding="utf-8").count("<link ")
    nodes = [node for node in scheme.nodes if node.description.qualified_name.startswith("orangecontrib")]
    assert nodes
    for node in nodes:
        stored = dict(node.properties)
        assert_settings_are_kept(scheme.widget_for_node(node), stored)
    scheme.clear()


def test_first_example_opens_with_its_stored_results(all_settings):
    scheme = loading.load_workflow(EXAMPLES[0])
    [slow_node] = [node for node in scheme.nodes if node.title == "Test and Score"]  # It stores nothing.
    for node in {slow_node, *scheme.downstream_nodes(slow_node)}:
        scheme.remove_node(node)
    with (
        patch.object(experiment_module, "iterate_search", side_effect=AssertionError("searched again")),
        patch.object(cross_validation, "fit_learner", side_effect=AssertionError("fitted again")),
        run_workflow(scheme) as runs,
    ):
        assert runs and not any(run.errors for run in runs)
