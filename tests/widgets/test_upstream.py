"""Leaks through Orange's own widgets, which only the workflow's links reveal."""

import pytest

from orangecontrib.ischemia.tutorials.recipes.builder import WIDGET_PACKAGE, Workflow
from orangecontrib.ischemia.widgets.headless.loading import load_workflow
from orangecontrib.ischemia.widgets.headless.running import run_workflow

WIDGETS = {
    "File": "Orange.widgets.data.owfile.OWFile",
    "Rank": "Orange.widgets.data.owrank.OWRank",
    "Sampler": "Orange.widgets.data.owdatasampler.OWDataSampler",
    "kNN": "Orange.widgets.model.owknn.OWKNNLearner",
    "Test": "Orange.widgets.evaluate.owtestandscore.OWTestAndScore",
    "Predictions": "Orange.widgets.evaluate.owpredictions.OWPredictions",
    "Validate": f"{WIDGET_PACKAGE}.owvalidate.OWValidate",
    "Viewer": f"{WIDGET_PACKAGE}.owzoneviewer.OWZoneViewer",
}
SETTINGS = {"Rank": {"nSelected": 2}, "Test training": {"resampling": 4}}


@pytest.fixture
def get_errors(tmp_path, monkeypatch):
    """A function that runs a workflow on iris, and returns the errors of each widget that has any.

    A link is (source, output, sink, input). The first word of a widget's title is its key in ``WIDGETS``.
    """
    monkeypatch.setattr("joblib.effective_n_jobs", lambda n_jobs: 1)

    def run(*links):
        workflow = Workflow("leaks.ows", "", "")
        titles = dict.fromkeys(title for link in links for title in (link[0], link[2]))
        nodes = {
            title: workflow.add(WIDGETS[title.split()[0]], title, (index, 0), **SETTINGS.get(title, {}))
            for index, title in enumerate(titles)
        }
        for source, output_name, sink, input_name in links:
            workflow.link(nodes[source], output_name, nodes[sink], input_name)
        (tmp_path / "leaks.ows").write_bytes(workflow.to_bytes())
        with run_workflow(load_workflow(tmp_path / "leaks.ows")) as runs:
            return {run.node.title: " ".join(run.errors) for run in runs if run.errors}

    return run


def test_features_that_rank_selected_on_the_scored_rows_are_refused(get_errors):
    errors = get_errors(
        ("File", "Data", "Rank", "Data"),
        ("Rank", "Reduced Data", "Validate reduced", "Data"),
        ("kNN", "Learner", "Validate reduced", "Learner"),
        ("File", "Data", "Validate complete", "Data"),
        ("kNN", "Learner", "Validate complete", "Learner"),
        ("Rank", "Reduced Data", "Test", "Data"),
        ("kNN", "Learner", "Test", "Learner"),
        ("Test", "Evaluation Results", "Viewer", "Evaluation Results"),
    )
    assert set(errors) == {"Validate reduced", "Viewer"}
    assert all("Rank selected" in error for error in errors.values())


def test_predictions_for_training_rows_are_refused(get_errors):
    errors = get_errors(
        ("File", "Data", "Sampler", "Data"),
        ("Sampler", "Data Sample", "kNN", "Data"),
        ("File", "Data", "Predictions all", "Data"),
        ("kNN", "Model", "Predictions all", "Predictors"),
        ("Predictions all", "Predictions", "Viewer table", "Data"),
        ("Predictions all", "Evaluation Results", "Viewer results", "Evaluation Results"),
        ("Sampler", "Remaining Data", "Predictions unseen", "Data"),
        ("kNN", "Model", "Predictions unseen", "Predictors"),
        ("Predictions unseen", "Predictions", "Viewer unseen", "Data"),
        ("File", "Data", "Test training", "Data"),
        ("kNN", "Learner", "Test training", "Learner"),
        ("Test training", "Evaluation Results", "Viewer training", "Evaluation Results"),
    )
    assert set(errors) == {"Viewer table", "Viewer results", "Viewer training"}
    assert all("was trained on" in error for error in errors.values())
