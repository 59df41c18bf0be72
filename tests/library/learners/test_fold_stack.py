import numpy as np
import pytest
from Orange.classification import KNNLearner, NaiveBayesLearner, RandomForestLearner, XGBClassifier
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from orangecontrib.ischemia import FoldStackLearner
from orangecontrib.ischemia.learners.interpretable import fold_stack
from orangecontrib.ischemia.model_selection.splits import make_folds

DOMAIN = Domain([ContinuousVariable(name) for name in "abc"], DiscreteVariable("y", "01"))


def test_stack_matches_a_scikit_learn_loop():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    X = rng.normal(size=(100, 3)) + y[:, None]
    X_test = rng.normal(size=(30, 3))
    out_of_fold = np.zeros((100, 2))
    means = np.zeros((30, 2))
    for train, test in make_folds(y, None, 5, 0):
        for column, k in enumerate((3, 15)):
            neighbours = KNeighborsClassifier(k).fit(X[train], y[train])
            out_of_fold[test, column] = neighbours.predict_proba(X[test])[:, 1]
            means[:, column] += neighbours.predict_proba(X_test)[:, 1] / 5
    combiner = LogisticRegression().fit(out_of_fold, y)

    model = FoldStackLearner([KNNLearner(3), KNNLearner(15)])(Table.from_numpy(DOMAIN, X, y))
    np.testing.assert_allclose(model(X_test, 1), combiner.predict_proba(means))
    table = model.describe()
    assert table.get_column("Weight") == pytest.approx(combiner.coef_[0])
    assert table.get_column("CA") == pytest.approx(np.mean((out_of_fold > 0.5) == y[:, None], axis=0))
    assert table.get_column("Brier") == pytest.approx(2 * np.mean((out_of_fold - y[:, None]) ** 2, axis=0))


def test_multiclass_weight_is_the_mean_change_in_log_odds():
    model = FoldStackLearner([NaiveBayesLearner(), KNNLearner()])(Table("iris"))
    logits = model.combiner.decision_function(np.eye(6))[:3]  # The first learner votes for each class.
    changes = [logits[i, i] - logits[i, j] - logits[j, i] + logits[j, j] for i, j in ((0, 1), (0, 2), (1, 2))]
    assert model.weights[0] == pytest.approx(np.mean(changes))


def test_inner_folds_keep_each_patients_rows_together():
    patient = np.repeat(np.arange(300), 4)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))[patient] + rng.normal(0, 0.01, size=(1200, 3))
    domain = Domain(DOMAIN.attributes, DOMAIN.class_var, [StringVariable("PATIENT")])
    data = Table.from_numpy(domain, X, patient % 2, patient.astype(str).astype(object)[:, None])
    learner = FoldStackLearner([KNNLearner(1)])
    assert learner(data).accuracies[0] < 0.7 < 0.95 < learner(data.transform(DOMAIN)).accuracies[0]


def test_seed_is_applied_to_a_copy_of_an_unseeded_learner():
    forest = RandomForestLearner(n_estimators=3)
    iris = Table("iris")
    first, repeated, other = (FoldStackLearner([forest], 2, seed)(iris)(iris, 1) for seed in (0, 0, 1))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)
    assert forest.params["random_state"] is None


def test_xgboost_supports_a_target_with_an_unused_value():
    data = Table("iris")[np.r_[:20, 100:120]]
    model = FoldStackLearner([XGBClassifier(n_estimators=3, n_jobs=1)], n_folds=2)(data)
    assert np.mean(model(data) == data.Y) > 0.9


def test_default_svm_is_fitted_to_a_stratified_sample(monkeypatch):
    monkeypatch.setitem(fold_stack.MAX_ROWS_BY_LEARNER, "SVM", 100)
    y = np.arange(400) % 20 == 0
    data = Table.from_numpy(DOMAIN, np.random.default_rng(0).normal(size=(400, 3)) + 3 * y[:, None], y)
    model = FoldStackLearner(n_folds=2)(data)
    assert [svm.skl_model.shape_fit_[0] for svm in model.fold_models[-1]] == [95 + 10] * 2
    assert model(data)[y].mean() > 0.8
    user_model = FoldStackLearner(fold_stack.make_default_learners()[-1:], n_folds=2)(data)
    assert user_model.fold_models[0][0].skl_model.shape_fit_[0] == 200


def test_inner_folds_keep_copies_of_a_row_together():
    originals = np.repeat(np.arange(300), 4)
    X = np.random.default_rng(0).normal(size=(300, 3))[originals]
    assert FoldStackLearner([KNNLearner(1)])(Table.from_numpy(DOMAIN, X, originals % 2)).accuracies[0] < 0.7
