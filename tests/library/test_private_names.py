"""The private names of other libraries that ours relies on, each in one module.

Numba's ``_nrt`` is in test_jit.py, and ``_get_designated_report_view`` in widgets/headless/test_run.py.
"""

from queue import Queue

from joblib.externals.loky import ProcessPoolExecutor
from Orange.classification import LogisticRegressionLearner


def test_workers_can_empty_the_pools_queue():
    with ProcessPoolExecutor(1) as pool:
        assert isinstance(pool._work_ids, Queue)


def test_learner_parts_gets_the_estimator_that_orange_would_fit():
    estimator = LogisticRegressionLearner(penalty="l1", C=3)._initialize_wrapped()
    assert (estimator.C, estimator.solver) == (3, "saga")  # the learner's own params say "auto"


def test_description_knows_where_a_learner_keeps_its_name_and_parameters():
    learner = LogisticRegressionLearner()
    learner.name = "Mine"
    assert vars(learner)["_Learner__name"] == "Mine" and vars(learner)["_params"] is learner.params
