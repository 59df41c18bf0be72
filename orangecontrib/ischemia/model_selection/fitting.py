"""Fits a user's learner: on a copy, with a seed, to convergence, and on whichever classes have rows."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from Orange.base import Learner, Model, SklLearner, XGBBase
from Orange.classification import LogisticRegressionLearner, NuSVMLearner, SVMLearner
from Orange.data import Domain, Table, Variable
from Orange.modelling import Fitter
from Orange.preprocess import Preprocess
from Orange.regression import NuSVRLearner, SVRLearner
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from ..parallel.progress import ProgressCallback
from ..study.tasks import drop_empty_classes
from .label_encoding import LabelEncodedClassifier, LabelEncodedModel

SVM_WIDGET_MAX_ITER = 100  # Orange's SVM widget sets this limit, unless its user clears a check box
DEFAULT_LOGISTIC_MAX_ITER = 100  # of scikit-learn's estimator and of Orange's learner
RAISED_LOGISTIC_MAX_ITER = 10_000  # the limit that Orange's Logistic Regression widget uses


def fit_learner(learner: Learner, table: Table, seed: int, progress: ProgressCallback | None = None) -> Model:
    """Fit a seeded copy of an Orange learner, and return the model. ``learner`` itself is not modified."""
    is_regression = table.domain.has_continuous_class
    learner = clone_with_seed(learner, seed, is_regression)
    raise_logistic_max_iter(learner)
    training = drop_empty_classes(table) if isinstance(learner, XGBBase) and not is_regression else table
    # Orange's learners pass a text after the fraction, and a user's own learner may take no callback at all.
    model = learner(training, lambda fraction, *_: progress(fraction)) if progress else learner(training)
    if training is table:
        return model
    return LabelEncodedModel(model, table.domain, np.unique(table.Y[~np.isnan(table.Y)]).astype(int))


def fit_estimator(estimator: Any, X: Any, y: np.ndarray, **parameters: Any) -> Any:
    """Return a fitted clone of a scikit-learn estimator, which predicts the labels of ``y``."""
    estimator = clone(estimator)
    if is_xgboost(estimator) and is_classifier(estimator):
        estimator = LabelEncodedClassifier(estimator)
    return estimator.fit(X, y, **parameters)


def get_final_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def is_xgboost(estimator: Any) -> bool:
    return type(get_final_step(estimator)).__module__.startswith("xgboost")


def resolve_fitter(learner: Learner, numeric: bool = False) -> Learner:
    """Return the learner that a Fitter uses for this type of target, or any other learner itself."""
    problem_type = Fitter.REGRESSION if numeric else Fitter.CLASSIFICATION
    return learner.get_learner(problem_type) if isinstance(learner, Fitter) else learner


def get_fitting_notes(learner: Learner) -> list[str]:
    """Return what the user should know about how ``fit_learner`` changes this learner's settings."""
    notes = []
    if any(map(_has_svm_widget_max_iter, iterate_components(learner))):
        notes.append(
            f"{learner.name} was fitted to convergence, not stopped at Orange's "
            f"{SVM_WIDGET_MAX_ITER} iterations."
        )
    if any(map(_has_default_logistic_max_iter, iterate_components(learner))):
        notes.append(
            f"{learner.name} is fitted to convergence, not stopped at the default "
            f"max_iter={DEFAULT_LOGISTIC_MAX_ITER} of logistic regression."
        )
    return notes


def raise_logistic_max_iter(learner: Any) -> None:
    """Let each logistic regression in ``learner`` converge, unless its user has set ``max_iter``.

    This modifies the Orange learner or scikit-learn estimator in place. It is not part of
    ``clone_with_seed``, because stored searches are identified by the parameters of that clone.
    """
    if isinstance(learner, Learner):
        for component in filter(_has_default_logistic_max_iter, iterate_components(learner)):
            component.params = {**component.params, "max_iter": RAISED_LOGISTIC_MAX_ITER}
        return
    for component in [learner, *learner.get_params().values()]:
        if isinstance(component, LogisticRegression) and component.max_iter == DEFAULT_LOGISTIC_MAX_ITER:
            component.max_iter = RAISED_LOGISTIC_MAX_ITER


def iterate_components(obj: Any) -> Iterator[Any]:
    """Yield an Orange learner or model, and all the learners and models that it holds, at any depth."""
    if isinstance(obj, list | tuple):
        for item in obj:
            yield from iterate_components(item)
    elif isinstance(obj, Learner | Model):
        component = resolve_fitter(obj)
        yield component
        yield from iterate_components(list(vars(component).values()))


def clone_with_seed(learner: Any, seed: int, numeric: bool = False) -> Any:
    """Return a copy of an Orange learner or scikit-learn estimator, with ``seed`` wherever it had none."""
    if isinstance(learner, Learner):
        return _clone_learner(learner, seed, numeric)
    estimator = clone(learner)
    unseeded_names = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unseeded_names, seed))


def clone_for_metric(metric: str, learner: Learner, seed: int, numeric: bool) -> Learner:
    """Return a seeded copy that skips work which cannot affect ``metric``."""
    learner = clone_with_seed(learner, seed, numeric)
    if isinstance(learner, SVMLearner | NuSVMLearner) and metric != "roc_auc":
        # Probabilities cost five more fits, and do not change the predicted classes.
        learner.params = {**learner.params, "probability": False}
    return learner


def _has_default_logistic_max_iter(learner: Any) -> bool:
    is_logistic = isinstance(learner, LogisticRegressionLearner)
    return is_logistic and learner.params.get("max_iter") == DEFAULT_LOGISTIC_MAX_ITER


def _has_svm_widget_max_iter(learner: Any) -> bool:
    is_svm = isinstance(learner, SVMLearner | NuSVMLearner | SVRLearner | NuSVRLearner)
    return is_svm and learner.params.get("max_iter") == SVM_WIDGET_MAX_ITER


def _clone_learner(original: Learner, seed: int, numeric: bool) -> Learner:
    """Copy a learner with all its mutable attributes, since some, such as CN2, keep what they have learnt."""
    learner = copy.copy(resolve_fitter(original, numeric))
    vars(learner).update(
        {name: _clone_attribute(value, seed, numeric) for name, value in vars(learner).items()}
    )
    learner.name = original.name
    if isinstance(learner, SklLearner):
        # Orange's setter drops a parameter that the wrapped estimator does not have.
        params = dict(learner.params)
        if params.get("random_state") is None:
            params["random_state"] = seed
        if _has_svm_widget_max_iter(learner):
            params["max_iter"] = -1
        learner.params = params
    elif vars(learner).get("random_state", seed) is None:
        learner.random_state = seed
    return learner


def _clone_attribute(value: Any, seed: int, numeric: bool) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_clone_attribute(item, seed, numeric) for item in value)
    if isinstance(value, Table | Domain | Variable | Model | Preprocess):
        return value
    if isinstance(value, Learner):
        return _clone_learner(value, seed, numeric)
    try:
        return copy.deepcopy(value)
    except TypeError:  # such as a lock or an open file
        return value
