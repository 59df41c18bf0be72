import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.ischemia import LesionSubspaceLearner, WrapperLearner, zone_task
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.evaluators.subspace import LesionSubspaceEvaluator
from orangecontrib.ischemia.simulation.bundled import bundled_study


@pytest.mark.parametrize("zones_only", [False, True])
def test_scores_match_the_learner_with_missing_values(zones_only):
    study = bundled_study()
    rng = np.random.default_rng(0)
    X = np.where(rng.random(study.X.shape) < 0.01, np.nan, study.X)
    study = Table.from_numpy(study.domain, X, study.Y, study.metas)
    data = zone_task(study) if zones_only else study
    learner = LesionSubspaceLearner(reference=study[study.Y == 0] if zones_only else None)
    wrapper = WrapperLearner(learner, metric="accuracy")
    fast_evaluator = wrapper.make_problem(
        data, wrapper.get_candidates(data), wrapper.options
    ).get_evaluators()[0]
    assert isinstance(fast_evaluator, LesionSubspaceEvaluator)
    subsets = rng.permutation(100) < np.array([[3], [8], [40]])
    base = np.ones(100, dtype=bool)
    actual, expected = (
        evaluator.refit(base, subsets)
        for evaluator in (
            fast_evaluator,
            RefitEvaluator(fast_evaluator.fold, fast_evaluator.learner, fast_evaluator.options),
        )
    )
    np.testing.assert_allclose(actual.score, expected.score, atol=0.05)
    assert (np.diff(actual.objective) > 0).all()
