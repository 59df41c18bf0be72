"""Stacking in which the combiner's inputs for a new row are the means over the fold models."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from Orange.base import Learner, Model
from Orange.classification import KNNLearner, LogisticRegressionLearner, RandomForestLearner, SVMLearner
from Orange.data import Domain, Table
from Orange.preprocess import Normalize
from Orange.util import wrap_callback
from sklearn.linear_model import LogisticRegression

from ...errors import InputError, format_error
from ...model_selection.cross_prediction import predict_out_of_fold
from ...model_selection.fitting import fit_learner
from ...model_selection.sampling import subsample_stratified
from ...model_selection.splits import make_inner_folds
from ...parallel.progress import ProgressCallback
from ..base import InterpretableLearner, InterpretableModel, make_description_table

#: Each fit of these default learners uses a sample of about this many rows at most.
MAX_ROWS_BY_LEARNER = {"SVM": 3_000, "Random Forest": 6_000}


class FoldStackModel(InterpretableModel):
    """A logistic regression on the base learners' probabilities.

    Attributes
    ----------
    learner_names : list of str
    fold_models : list of list of Model
        For each base learner, its model from each fold.
    accuracies, brier_scores : ndarray of shape (n_learners,)
        The base learners' out-of-fold scores.
    combiner : LogisticRegression
    """

    def __init__(
        self,
        data: Table,
        y: np.ndarray,
        learner_names: list[str],
        fold_models: list[list[Model]],
        out_of_fold_probabilities: np.ndarray,
    ) -> None:
        """``out_of_fold_probabilities`` has the shape (n_rows, n_learners, n_target_values)."""
        super().__init__(data)
        self.learner_names = learner_names
        self.fold_models = fold_models
        probabilities = out_of_fold_probabilities[:, :, self.classes]
        y_one_hot = np.eye(len(self.classes))[y]
        self.accuracies = (probabilities.argmax(axis=2) == y[:, None]).mean(axis=0)
        self.brier_scores = ((probabilities - y_one_hot[:, None]) ** 2).sum(axis=2).mean(axis=0)
        self.combiner = LogisticRegression(max_iter=1000).fit(self._make_combiner_inputs(probabilities), y)

    @property
    def weights(self) -> np.ndarray:
        """The mean change in the log odds of class i against j when a learner's vote moves from j to i."""
        class_count = len(self.classes)
        if class_count == 2:
            return self.combiner.coef_[0]
        coefficients = self.combiner.coef_.reshape(class_count, len(self.learner_names), class_count)
        diagonal_sums = np.einsum("clc->l", coefficients)
        off_diagonal_sums = coefficients.sum(axis=(0, 2)) - diagonal_sums
        return 2 * (diagonal_sums / class_count - off_diagonal_sums / (class_count * (class_count - 1)))

    @property
    def features_read(self) -> np.ndarray:
        missing_fractions = self.training_record.missing_fractions
        return np.flatnonzero(
            [missing_fractions.get(feature.name, 0) < 1 for feature in self.domain.attributes]
        )

    def describe(self) -> Table:
        columns = {
            "Learner": self.learner_names,
            "Weight": self.weights,
            "CA": self.accuracies,
            "Brier": self.brier_scores,
        }
        return make_description_table("base learners", columns)

    def _make_combiner_inputs(self, probabilities: np.ndarray) -> np.ndarray:
        if len(self.classes) == 2:
            return probabilities[:, :, 1]
        return probabilities.reshape(len(probabilities), -1)

    def _predict_probabilities(self, X: np.ndarray) -> np.ndarray:
        data = Table.from_numpy(Domain(self.domain.attributes), X)
        means = [
            np.mean([model(data, Model.Probs) for model in models], axis=0) for models in self.fold_models
        ]
        probabilities = np.stack(means, axis=1)[:, :, self.classes]
        return self.combiner.predict_proba(self._make_combiner_inputs(probabilities))


class FoldStackLearner(InterpretableLearner):
    """Fits a logistic regression to the base learners' out-of-fold probabilities.

    Parameters
    ----------
    learners : sequence of Orange learners
        The default is logistic regression, a random forest, k nearest neighbours and an SVM. Each fit of
        that SVM uses a sample of at most about 3,000 rows, and each fit of that forest 6,000.
    n_folds : int
        Each base learner is fitted this many times. The folds keep a patient's rows together.
    random_state : int
        Seeds the folds and the base learners.

    Examples
    --------
    >>> iris = Table("iris")
    >>> model = FoldStackLearner(n_folds=2)(iris[::2])
    >>> weights = model.describe()  # a table
    >>> bool((model(iris[1::2]) == iris.Y[1::2]).mean() > 0.85)
    True
    """

    __returns__ = FoldStackModel
    name = "Fold-Averaged Stacking"

    def __init__(
        self,
        learners: Sequence[Learner] = (),
        n_folds: int = 5,
        random_state: int = 0,
        preprocessors: Any = None,
    ) -> None:
        super().__init__(preprocessors)
        self.learners = tuple(learners)
        self.n_folds = n_folds
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._check_integer("n_folds", 2)

    def _fit_model(self, data: Table, y: np.ndarray, progress: ProgressCallback) -> FoldStackModel:
        learners = self.learners or make_default_learners()
        splits = make_inner_folds(data, self.n_folds, self.random_state)
        fold_models = []
        probabilities = []
        for index, learner in enumerate(learners):
            try:
                models, learner_probabilities = predict_out_of_fold(
                    partial(self._fit_base_learner, learner),
                    lambda model, test: model(test, Model.Probs),
                    data,
                    splits,
                    wrap_callback(progress, index / len(learners), (index + 1) / len(learners)),
                )
            except ValueError as error:
                raise InputError(f"{learner.name} failed in a fold: {format_error(error)}") from error
            fold_models.append(models)
            probabilities.append(learner_probabilities)
        learner_names = [learner.name for learner in learners]
        return FoldStackModel(data, y, learner_names, fold_models, np.stack(probabilities, axis=1))

    def _fit_base_learner(self, learner: Learner, training: Table, progress: ProgressCallback) -> Model:
        max_rows = None if self.learners else MAX_ROWS_BY_LEARNER.get(learner.name)
        if max_rows and len(training) > max_rows:
            training = training[subsample_stratified(training.Y, max_rows, self.random_state)]
        return fit_learner(learner, training, self.random_state, progress)


def make_default_learners() -> list[Learner]:
    """Return four fast learners with different inductive biases."""
    scaling = [*KNNLearner.preprocessors, Normalize()]
    learners = {
        "Logistic Regression": LogisticRegressionLearner(max_iter=1000, preprocessors=scaling),
        "Random Forest": RandomForestLearner(n_estimators=50, min_samples_leaf=3),
        "kNN": KNNLearner(n_neighbors=10, preprocessors=scaling),
        "SVM": SVMLearner(probability=True),
    }
    for name, learner in learners.items():
        learner.name = name
    return list(learners.values())
