"""Predictions for rows that took no part in the fit."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from Orange.base import Learner, Model
from Orange.data import Table, Variable
from Orange.util import wrap_callback

from ..parallel.progress import ProgressCallback, ignore_progress
from ..study.tasks import select_features
from .fitting import fit_learner
from .splits import Split


class Prediction(NamedTuple):
    model: Model
    predicted: np.ndarray
    probabilities: Any  # None for a numeric target


def fit_predict(
    learner: Learner, train: Table, test: Table, features: Sequence[Variable], seed: int
) -> Prediction:
    """Fit ``learner`` on these features of ``train``, and predict ``test``."""
    model = fit_learner(learner, select_features(train, features), seed)
    test = select_features(test, features)
    if train.domain.has_continuous_class:
        return Prediction(model, model(test), None)
    return Prediction(model, *model(test, Model.ValueProbs))


def predict_out_of_fold[Fitted](
    fit: Callable[[Table, ProgressCallback], Fitted],
    predict: Callable[[Fitted, Table], np.ndarray],
    data: Table,
    splits: Sequence[Split],
    progress: ProgressCallback = ignore_progress,
) -> tuple[list[Fitted], np.ndarray]:
    """Return each split's model, and each row's prediction by the model that was not fitted on it.

    A row that no split tests gets NaN.
    """
    models = []
    fold_predictions = []
    for index, (train, test) in enumerate(splits):
        fold_progress = wrap_callback(progress, index / len(splits), (index + 1) / len(splits))
        fold_progress(0)
        model = fit(data[train], fold_progress)
        models.append(model)
        fold_predictions.append(predict(model, data[test]))
    predictions = np.full((len(data), *fold_predictions[0].shape[1:]), np.nan)
    predictions[np.concatenate([test for _, test in splits])] = np.concatenate(fold_predictions)
    return models, predictions
