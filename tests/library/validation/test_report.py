import warnings

import numpy as np
import pytest
from Orange.base import Learner, Model
from Orange.classification import KNNLearner, LogisticRegressionLearner, MajorityLearner
from Orange.evaluation import CA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from orangecontrib.ischemia import InputError


class FailingLearner(Learner):
    def fit_storage(self, data):
        raise ValueError("no fit")


class NoisyLearner(MajorityLearner):
    def fit_storage(self, data):
        warnings.warn(f"No convergence on {len(data)} rows.", stacklevel=1)
        return super().fit_storage(data)


class AbstainingModel(Model):
    def predict(self, X):
        return np.where(X[:, 1] > 1, np.nan, 0), np.tile([0.6, 0.4], (len(X), 1))


class AbstainingLearner(Learner):
    def fit(self, X, Y, W=None):
        return AbstainingModel()


def get_score(report, metric="accuracy", learner_index=0):
    return report.scores[report.scores.measure == metric].iloc[learner_index]


def test_predictions_agree_with_scikit_learn_and_with_orange_scoring(make_cohort, run_validation):
    data = make_cohort()
    report = run_validation(data, folds=4)
    expected = cross_val_predict(
        LogisticRegression(), data.X, data.Y, cv=report.plan.splits, method="predict_proba"
    )
    results = report.results
    assert results.probabilities[0] == pytest.approx(expected[results.row_indices], abs=1e-3)
    assert CA(results)[0] == pytest.approx(get_score(report).value)
    # The positive class, "ill", has the index 0.
    assert get_score(report, "sensitivity").value == np.mean(expected[data.Y == 0, 0] > 0.5)
    assert list(report.scores) == ["learner", "measure", "value", "low", "high"]
    assert list(report.differences) == ["first", "second", "measure", "value", "low", "high"]


def test_noise_scores_at_chance_only_if_patients_stay_together(make_cohort, run_validation):
    noise = make_cohort(signal=0)
    assert get_score(run_validation(noise, [KNNLearner(1)], folds=3)).low < 0.5
    assert get_score(run_validation(noise, [KNNLearner(1)], patient="")).low > 0.85


def test_auc_is_not_biased_by_the_prevalence_of_a_left_out_site(make_cohort, run_validation):
    def assign_sites(patients):
        """The prevalences are 10% and 90%."""
        return (patients % 2) ^ (patients % 20 < 2)

    data = make_cohort(200, 1, signal=0.75, SITE=assign_sites)
    report = run_validation(data, leave_out="SITE")
    results = report.results
    assert roc_auc_score(results.actual, results.probabilities[0, :, 1]) < 0.3
    expected = roc_auc_score(data.Y == 0, data.X[:, 0])
    assert get_score(report, "auc").value == pytest.approx(expected, abs=0.15)


def test_test_rows_of_training_patients_are_excluded(make_cohort, run_validation):
    report = run_validation(make_cohort(), test=make_cohort(seed=1, first_id=50))
    assert len(report.results.actual) == 150
    assert "of training patients: 30" in report.methods
    assert "fitted once" in report.methods
    assert "fold" not in report.methods


def test_repeats_do_not_narrow_the_interval_as_more_patients_would(make_cohort, run_validation):
    single, repeated = (get_score(run_validation(make_cohort(), folds=3, repeats=count)) for count in (1, 4))
    assert repeated.high - repeated.low > 0.85 * (single.high - single.low)


def test_verdicts_follow_the_intervals(make_cohort, run_validation):
    learners = [LogisticRegressionLearner(), LogisticRegressionLearner(C=0.9), MajorityLearner()]
    report = run_validation(make_cohort(200, 1), learners, folds=3)

    def get_verdicts(reference, margin=None, metric="accuracy"):
        return report.against(reference, margin).query("measure == @metric").verdict.tolist()

    assert get_verdicts("logistic regression (1)", 0.05) == ["non-inferior", "inferior"]
    assert get_verdicts("logistic regression (1)", 0.001) == ["inconclusive", "inferior"]
    assert get_verdicts("logistic regression (1)") == ["no clear difference", "worse"]
    assert get_verdicts("majority", 0.05, "brier") == ["better", "better"]
    difference = report.differences.query("measure == 'accuracy' and second == 'majority'").value.iloc[0]
    assert difference == pytest.approx(get_score(report).value - get_score(report, learner_index=2).value)


def test_subgroups_are_tertiles_and_count_patients(make_cohort, run_validation):
    data = make_cohort(SEX=lambda patients: 1 * (patients < 4))
    report = run_validation(data, folds=3)
    accuracies = report.subgroups("AGE").query("measure == 'accuracy'")
    assert accuracies.group.tolist() == ["under 50", "50 to under 70", "70 and over"]
    assert set(accuracies.patients) == {20}
    results = report.results
    is_young = data.get_column("AGE")[results.row_indices] < 50
    assert accuracies.value.iloc[0] == pytest.approx(
        (results.predicted[0] == results.actual)[is_young].mean()
    )
    assert report.subgroups("SEX").query("group == '1'").low.isna().all()


def test_a_failing_learner_is_noted_and_the_others_are_scored(make_cohort, run_validation):
    report = run_validation(make_cohort(), [FailingLearner(), MajorityLearner()], folds=2)
    assert report.notes == ["failing failed: no fit"]
    assert report.results.learner_names == ["majority"]


def test_a_warning_is_noted_once_with_its_learner(make_cohort, run_validation, recwarn):
    (note,) = run_validation(make_cohort(), [NoisyLearner(), MajorityLearner()], folds=7).notes
    assert note.startswith("noisy warned in 7 of 7 fits: No convergence on 1")
    assert not [warning for warning in recwarn if "convergence" in str(warning.message)]


def test_rows_without_a_prediction_are_counted_and_left_out_for_every_learner(make_cohort, run_validation):
    data = make_cohort()
    report = run_validation(data, [AbstainingLearner(), MajorityLearner()], folds=3)
    is_skipped = data.X[:, 1] > 1
    results = report.results
    assert sorted(results.row_indices) == list(np.flatnonzero(~is_skipped))
    assert f"no prediction: {is_skipped.sum()}." in report.notes[0]
    for fold, (_, test_rows) in zip(results.folds, report.plan.splits, strict=True):
        assert list(results.row_indices[fold]) == list(test_rows[~is_skipped[test_rows]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": [FailingLearner()]}, "failing failed"),
        ({"learners": [LogisticRegression()]}, "learners must be one or more Orange learners"),
        ({"folds": 1}, "folds must be an integer from 2 to 100, not 1"),
        ({"random_state": -1}, "random_state must be .*, not -1"),
        ({"prevalence": 5}, "prevalence must be .*such as 0.05.*, not 5"),
        ({"positive": "dead"}, r"positive must be .*\(ill, normal\), not 'dead'"),
        ({"leave_out": "ward"}, "leave_out: there is no column 'ward'"),
        ({"leave_out": "AGE", "repeats": 2}, "repeats must be 1 .*scored once, not 2"),
    ],
)
def test_an_invalid_parameter_is_named_with_its_value(options, message, make_cohort, run_validation):
    with pytest.raises(InputError, match=message):
        run_validation(make_cohort(), **options)
