import json
from dataclasses import replace

from Orange.classification import LogisticRegressionLearner

from orangecontrib.ischemia.validation.cross_validation import make_empty_results
from orangecontrib.ischemia.validation.split_plan import make_split_plan
from orangecontrib.ischemia.validation.storage import ResultSerializer


def test_a_record_is_restored_only_for_its_own_data_folds_and_learner(make_cohort, run_validation):
    learner = LogisticRegressionLearner(max_iter=1)  # it warns in every fit
    data = make_cohort()
    report = run_validation(data, [learner], folds=3)
    record = json.loads(
        json.dumps(ResultSerializer(report.plan).serialize(learner, report.learner_results[0]))
    )

    def restore(data=data, learner=learner, record=record, folds=3):
        plan = make_split_plan(data, folds=folds)
        return ResultSerializer(plan).restore(learner, make_empty_results([learner], plan)[0], [None, record])

    restored = replace(report, learner_results=[restore()])
    assert restored.scores.equals(report.scores)
    assert restored.notes == report.notes != []
    assert not restore(data=make_cohort(seed=1)).folds
    assert not restore(folds=4).folds
    assert not restore(learner=LogisticRegressionLearner(C=2)).folds
    damaged = record["predictions"][:400] + "AAAA" + record["predictions"][404:]
    assert not restore(record=record | {"predictions": damaged}).folds
