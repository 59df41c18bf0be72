import numpy as np
import pytest
from Orange.classification import KNNLearner
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table

from orangecontrib.ischemia import subset_curves
from orangecontrib.ischemia.study.lead_sets import LEAD_SETS, find_lead_sets

FEATURES = [
    ContinuousVariable(f"{lead.lower()}__{measure}") for lead in LEAD_SETS["12-lead"] for measure in "ab"
]


def test_lead_set_must_be_a_proper_subset_of_the_leads():
    feature_counts = {name: len(features) for name, features in find_lead_sets(FEATURES).items()}
    assert feature_counts == {"Eight independent leads": 16, "Limb leads": 12, "I, II, V2": 6}
    assert "12-lead" in find_lead_sets([*FEATURES, ContinuousVariable("V7__a")])
    assert find_lead_sets(FEATURES[2:]) == {}


def test_subset_curves_score_lead_sets_and_small_sizes_by_default():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 24))
    X[:, 14] += 30 * y  # only V2 separates the classes
    table = Table.from_numpy(Domain(FEATURES, DiscreteVariable("class", ("no", "yes"))), X, y)
    result = subset_curves(table, [KNNLearner()], n_folds=2, random_draws=1, n_jobs=1)
    three_leads = result.curve("knn", "I, II, V2")
    assert three_leads.sizes.tolist() == [3, 12]
    assert three_leads.scores.mean() == pytest.approx(1)
    assert result.curve("knn", "Limb leads").scores[:, 0].mean() < 0.7
    assert result.compute_difference(three_leads)[0][0] >= 0
    assert result.curves[0].sizes.tolist() == [1, 2, 3, 4, 5, 6, 8, 10, 12]
    assert len(result.needed_table(2)) == 1
