import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid

from orangecontrib.ischemia.selection.evaluators.base import Fold
from orangecontrib.ischemia.selection.evaluators.refit import RefitEvaluator
from orangecontrib.ischemia.selection.options import Options
from orangecontrib.ischemia.selection.pipeline_decomposition import DecomposedLearner


class LeastProbableClassNB(GaussianNB):
    """Predicts its least probable class, although it claims to come from scikit-learn's module."""

    __module__ = GaussianNB.__module__

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmin(axis=1)]


@pytest.mark.parametrize("estimator", [NearestCentroid(), LeastProbableClassNB()], ids=repr)
@pytest.mark.parametrize("method", ["refit", "estimate"])
def test_the_score_comes_from_predict_and_not_from_the_most_probable_class(estimator, method):
    X, y = load_wine(return_X_y=True)
    fold = Fold(X[::2], y[::2], X[1::2], y[1::2], np.arange(13), np.arange(3))
    evaluator = RefitEvaluator(fold, DecomposedLearner(estimator), Options(metric="accuracy"))
    base = np.ones(13, bool)
    result = getattr(evaluator, method)(base, np.vstack([base, ~np.eye(13, dtype=bool)]))

    model = estimator.fit(fold.X, fold.y)
    expected = model.score(fold.X_test, fold.y_test)
    assert expected != np.mean(model.predict_proba(fold.X_test).argmax(axis=1) == fold.y_test)
    assert result.score[0] == pytest.approx(expected)
