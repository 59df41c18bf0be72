"""Searches and wrappers' models of a release must open as they were made. Never rewrite the files."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from Orange.base import Model
from Orange.classification import LogisticRegressionLearner, XGBClassifier
from Orange.data import ContinuousVariable, Domain, StringVariable, Table
from Orange.modelling import KNNLearner, RandomForestLearner, SVMLearner
from Orange.preprocess import Normalize

from orangecontrib.ischemia import (
    Experiment,
    FoldStackLearner,
    HyperplaneLearner,
    SearchFile,
    TwoStageLearner,
    WrapperLearner,
)

DIRECTORY = Path(__file__).parent / "1"
IRIS = Table("iris")
SETOSA = "Iris-setosa"


def make_lead_table():
    names = ["I__st", "I__t", "V1__st", "V2__st"]
    domain = Domain(list(map(ContinuousVariable, names)), IRIS.domain.class_var, [StringVariable("Patient")])
    return Table.from_numpy(domain, IRIS.X, IRIS.Y, np.array([[f"p{i // 3}"] for i in range(150)], object))


def make_experiments():
    leads = make_lead_table()
    heart = Table("heart_disease")
    is_test = np.arange(150) // 3 % 4 == 0
    scaled = LogisticRegressionLearner(C=2, preprocessors=[Normalize()])
    stages = TwoStageLearner(KNNLearner(), KNNLearner(), 0.4, SETOSA)
    return {
        "stopped": Experiment(WrapperLearner(SVMLearner(max_iter=-1)), heart),
        "patients": Experiment(
            WrapperLearner(KNNLearner(), keep=["I"]), leads[~is_test], test=leads[is_test]
        ),
        "classic": Experiment(WrapperLearner(scaled, "exhaustive", "accuracy", random_state=3), IRIS),
        "forward": Experiment(
            WrapperLearner(RandomForestLearner(), metric="roc_auc", direction="forward", cv=3), IRIS
        ),
        "xgboost": Experiment(WrapperLearner(XGBClassifier(n_estimators=3)), IRIS),
        "hyperplane": Experiment(WrapperLearner(HyperplaneLearner()), IRIS),
        "stack": Experiment(WrapperLearner(FoldStackLearner([KNNLearner()], n_folds=2)), IRIS),
        "two_stage": Experiment(WrapperLearner(TwoStageLearner(healthy=SETOSA)), IRIS),
        "two_given_stages": Experiment(WrapperLearner(stages), IRIS),
    }


def summarize_curves(curves):
    sizes = curves.selection.sizes
    return {
        "metric": curves.metric,
        "size": curves.selection.chosen_size,
        "subsets": [curves.names(size) for size in sizes],
        "tests": [round(curves.test_score(size).value, 9) for size in sizes],
    }


def read_expected(section):
    return json.loads((DIRECTORY / "wrappers.json").read_text())[section]


@pytest.mark.parametrize("name", [name for name in make_experiments() if name != "stopped"])
def test_a_finished_search_opens_whole(name):
    curves = SearchFile(make_experiments()[name], DIRECTORY / "searches" / f"{name}.json").load()
    assert curves.finished and summarize_curves(curves) == read_expected("searches")[name]


def test_a_stopped_search_goes_on_as_it_began():
    experiment = make_experiments()["stopped"]
    curves = SearchFile(experiment, DIRECTORY / "searches" / "stopped.json").load()
    assert curves.has_started and not curves.finished
    assert summarize_curves(experiment.run(curves)) == read_expected("searches")["stopped"]


@pytest.mark.parametrize("name", ["wrapper", "wrapper_xgboost", "two_stage_of_wrappers"])
def test_a_wrappers_model(name):
    model, expected_model = (
        pickle.loads((DIRECTORY / f"{name}.pkcls").read_bytes()),
        read_expected("models")[name],
    )
    assert model(IRIS[1::16], Model.Probs) == pytest.approx(
        np.array(expected_model["probabilities"]), abs=1e-6
    )
    selection = getattr(model, "detector", model).selection
    assert [var.name for var in selection.get_features(selection.chosen_size)] == expected_model["features"]
