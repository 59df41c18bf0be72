import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import DiscreteVariable
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score

from orangecontrib.ischemia.study.schema import HEALTHY, ZONE_LABELS
from orangecontrib.ischemia.zones.predictions import Predictions
from orangecontrib.ischemia.zones.scores import ZoneScores


def make_scores(class_pairs, class_names=(HEALTHY, *ZONE_LABELS)):
    """Each of ``class_pairs`` is one case's true and predicted class."""
    actual, predicted = np.array(class_pairs, dtype=float).T
    rows = np.arange(len(actual))
    target = DiscreteVariable("y", class_names)
    return ZoneScores(Predictions("model", target, actual, predicted, None, None, rows, rows))


def get_counts(scores):
    return {score.name: (score.hits, score.cases) for score in scores.stages()}


def test_each_stage_on_a_worked_example():
    healthy = [(0, 0), (0, 0), (0, 0), (0, 4)]
    # Exact; adjacent on the LAD; adjacent on the LCX; distant on the LAD (twice); distant; not detected.
    ischemic = [(7, 7), (7, 1), (7, 12), (1, 17), (2, 13), (7, 4), (7, 0)]
    scores = make_scores([*healthy, *ischemic, (np.nan, 3), (3, np.nan)])
    assert scores.unpredicted_count == 1
    assert get_counts(scores) == {
        "Sensitivity": (6, 7),
        "Specificity": (3, 4),
        "Exact": (1, 6),
        "Exact or neighbouring": (3, 6),
        "Same artery": (4, 6),
        "Detected and exact": (1, 7),
        "Accuracy, all cases": (4, 11),
    }


def test_a_single_stage_gets_only_its_own_scores():
    detection = make_scores([(0, 0), (1, 0)], ("no", "yes"))
    location = make_scores([(0, 0), (9, 9)], ZONE_LABELS)
    assert list(get_counts(detection)) == ["Sensitivity", "Specificity"]
    assert list(get_counts(location)) == ["Exact", "Exact or neighbouring", "Same artery"]


def test_walls_have_neighbours_but_no_single_artery():
    scores = make_scores([(0, 1), (0, 2)], ("anterior", "septal", "inferior"))
    assert get_counts(scores) == {"Exact": (0, 2), "Exact or neighbouring": (1, 2)}


@pytest.mark.parametrize(
    "class_names",
    [
        ("LAD", "RCA", "LCX"),
        ("anterior", "lateral"),
        ("anterior infarction", "inferior infarction", "multiple infarction"),
        ("1 basal anterior", "7 mid anterior"),
    ],
)
def test_a_criterion_that_no_confusion_could_fail_is_omitted(class_names):
    indices = range(len(class_names))
    scores = make_scores([(true, predicted) for true in indices for predicted in indices], class_names)
    assert list(get_counts(scores)) == ["Exact"]


@given(st.lists(st.tuples(st.integers(0, 17), st.integers(0, 17)), min_size=1))
def test_recall_and_precision_agree_with_scikit_learn(class_pairs):
    table = make_scores(class_pairs).to_table()
    y_true, y_pred = zip(*class_pairs, strict=True)
    for column, metric in (("Recall", recall_score), ("Precision", precision_score)):
        expected = metric(y_true, y_pred, labels=range(18), average=None, zero_division=np.nan)
        np.testing.assert_allclose(table.get_column(column), expected)


@pytest.mark.parametrize(("hit_count", "case_count"), [(0, 5), (5, 5), (81, 263)])
def test_independent_cases_have_the_wilson_interval(hit_count, case_count):
    scores = make_scores([(0, 0)] * hit_count + [(0, 1)] * (case_count - hit_count))
    expected = binomtest(hit_count, case_count).proportion_ci(method="wilson")
    assert scores.stages()[0].interval == pytest.approx(tuple(expected))
