"""Describes a learner and its software for the methods text, from the settings that it actually has."""

import inspect
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from importlib import import_module
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from Orange import preprocess
from Orange.base import Learner, Model, SklLearner, XGBBase
from Orange.data import Variable
from Orange.data.filter import HasClass
from Orange.preprocess.preprocess import PreprocessorList

from ..interpretation.orange_model import MODEL_DESCRIPTION, PretrainedInfarctionModel
from ..learners.guideline.criteria import CRITERIA
from ..learners.guideline.learner import GuidelineLearner
from ..learners.two_stage.learner import TwoStageLearner
from ..model_selection.fingerprint import NON_LEARNING_ATTRIBUTES
from ..model_selection.fitting import iterate_components, resolve_fitter
from ..selection.wrapper import WrapperLearner, WrapperModel
from ..study.provenance import get_provenance
from ..study.roles import get_feature_group

_STEP_NAMES = {
    preprocess.Normalize: "scaling",
    preprocess.Scale: "scaling",
    preprocess.AdaptiveNormalize: "scaling",
    preprocess.Continuize: "numeric coding of categories",
    preprocess.Discretize: "discretisation",
}
_UNREPORTED_STEPS = (HasClass, preprocess.RemoveNaNColumns)  # they only drop what cannot be learned from
_UNREPORTED_SETTINGS = NON_LEARNING_ATTRIBUTES | {
    "preprocessors",
    "use_default_preprocessors",
    "verbose",
    "verbosity",
}


class SelectedSubset(NamedTuple):
    """What a wrapper selected in one fold."""

    names: Sequence[str]
    remark: str  # how the search departed from a plain elimination; empty if it did not


def describe_selected_subset(model: WrapperModel) -> SelectedSubset:
    candidate_names = set(model.selection.candidates.names)
    names = dict.fromkeys(
        variable.name if variable.name in candidate_names else get_feature_group(variable)
        for variable in model.domain.attributes
    )
    path = model.selection.path
    remark = ""
    if path.winning_ranker:
        remark = f"ranking the features by {path.winning_ranker} scored better than the search, and was used"
    elif path.prefilter_size:
        remark = f"filter rankings first reduced the candidates to {path.prefilter_size}"
    return SelectedSubset(list(names), remark)


def get_feature_group_noun(features: Sequence[Variable]) -> str:
    """Return the word for what a wrapper keeps or drops as a whole: "feature", "lead" or "group"."""
    if len({get_feature_group(variable) for variable in features}) == len(features):
        return "feature"
    return "lead" if any("__" in variable.name for variable in features) else "group"


def describe_learner(learner: Learner, group_noun: str) -> str:
    """Return a phrase with the learner's algorithm, settings and preprocessing."""
    learner = resolve_fitter(learner)
    if isinstance(learner, WrapperLearner):
        return _describe_wrapper(learner, group_noun)
    if isinstance(learner, GuidelineLearner):
        criteria = ", ".join(CRITERIA[name].name for name in learner.criteria)
        exclusions = "with" if learner.exclusions else "without"
        return (
            f"the Fourth Universal Definition's ECG criteria ({criteria}), {exclusions} its exclusions for "
            "pacing, bundle branch block and hypertrophy; nothing was fitted"
        )

    if isinstance(learner, SklLearner):
        algorithm = learner.__wraps__
        settings = _omit_defaults(learner.params, algorithm)
    else:
        algorithm = type(learner)
        # Orange's own learners repeat their attributes in ``params``.
        settings = {name: value for name, value in vars(learner).items() if name != "params"}
    if isinstance(learner, TwoStageLearner):
        automatic_stages = [name for name in ("detector", "locator") if settings[name] is None]
        settings |= dict.fromkeys(automatic_stages, "chosen on the training rows")
    description = algorithm.__name__ + _format_settings(settings, group_noun)
    steps = dict.fromkeys(_describe_steps(learner.active_preprocessors))
    return f"{description} after {', '.join(steps)}" if steps else description


def describe_model(model: Model) -> str:
    """Return a phrase on a model that was fitted before the validation."""
    if isinstance(model, PretrainedInfarctionModel):
        return MODEL_DESCRIPTION
    training = model.original_data
    source = "" if training is None else f" on {len(training):,} rows"
    if training is not None and get_provenance(training).is_simulated:
        source += " of simulated data"
    return (
        f"a model of type {type(model).__name__} that had been fitted earlier{source}, and was not refitted"
    )


def _omit_defaults(settings: Mapping[str, Any], cls: type) -> dict[str, Any]:
    """Remove the settings that equal the default of the same parameter of ``cls``."""
    parameters = inspect.signature(cls).parameters
    return {
        name: value
        for name, value in settings.items()
        if not (name in parameters and repr(value) == repr(parameters[name].default))
    }


def _format_settings(settings: Mapping[str, Any], group_noun: str = "feature") -> str:
    """Return the settings in parentheses after a space, or an empty string if there are none to report."""
    texts = {
        name: _format_value(value, group_noun)
        for name, value in settings.items()
        if name not in _UNREPORTED_SETTINGS and not name.startswith("_")
    }
    assignments = ", ".join(f"{name}={text}" for name, text in texts.items() if text)
    return f" ({assignments})" if assignments else ""


def _format_value(value: Any, group_noun: str) -> str:
    match value:
        case None:
            return ""
        case Learner():
            return f"[{describe_learner(value, group_noun)}]"
        case Enum():
            return value.name
        case str() | Integral():
            return str(value)
        case Real():
            return f"{float(value):g}"
        case Mapping():
            items = ", ".join(f"{key}: {_format_value(item, group_noun)}" for key, item in value.items())
            return f"{{{items}}}" if items else ""
        case list() | tuple() | np.ndarray():
            return " ".join(_format_value(item, group_noun) for item in value).strip()
        case _ if inspect.isroutine(value) or inspect.isclass(value):
            return value.__name__
        case _:
            # The repr of many objects contains their memory address.
            return type(value).__name__ if " at 0x" in repr(value) else " ".join(repr(value).split())


def _describe_steps(preprocessors: Iterable[Any]) -> Iterator[str]:
    for step in preprocessors:
        if isinstance(step, PreprocessorList):
            yield from _describe_steps(step.preprocessors)
        elif isinstance(step, preprocess.SklImpute):
            yield f"{step.strategy.replace('_', ' ')} imputation"
        elif isinstance(step, preprocess.Impute):
            yield f"imputation ({step.method.name or type(step.method).__name__})"
        elif isinstance(step, preprocess.AdaptiveNormalize):
            yield _STEP_NAMES[preprocess.AdaptiveNormalize]
        elif isinstance(step, preprocess.Preprocess) and not isinstance(step, _UNREPORTED_STEPS):
            name = _STEP_NAMES.get(type(step), type(step).__name__)
            yield name + _format_settings(_omit_defaults(vars(step), type(step)))
        elif not isinstance(step, _UNREPORTED_STEPS):
            yield _format_value(step, "feature")


def _describe_wrapper(wrapper: WrapperLearner, group_noun: str) -> str:
    options = wrapper.options
    noun = group_noun if wrapper.grouped else "feature"
    if not wrapper.size:
        size = f"as many {noun}s as the search found to be needed"
    else:
        size = f"{wrapper.size} {noun}{'' if wrapper.size == 1 else 's'}"
    details = [f"seed {options.random_state}"]
    if wrapper.keep:
        details.append(f"always keeping {', '.join(wrapper.keep)}")
    if options.min_size:
        details.append(f"at least {options.min_size}")
    if options.max_size:
        details.append(f"at most {options.max_size}")
    article = "an" if options.search == "exhaustive" else "a"
    score = "a surrogate loss" if options.smooth else str(options.scoring).replace("_", " ")
    return (
        f"{describe_learner(wrapper.learner, group_noun)}, on {size}, chosen within the training rows by "
        f"{article} {options.search} {options.direction} wrapper search that ranks subsets by {score} "
        f"({', '.join(details)})"
    )


def describe_software(learner: Learner | Model) -> str:
    """Return the releases of the packages that run ``learner``, separated by commas."""
    releases = list(_get_core_releases())
    if any(isinstance(part, XGBBase) for part in iterate_components(learner)):
        # The module is distributed under several names, such as xgboost-cpu.
        releases.append(f"xgboost {import_module('xgboost').__version__}")
    return ", ".join([*releases, f"Python {platform.python_version()}"])


@cache
def _get_core_releases() -> tuple[str, ...]:
    return tuple(f"{name} {version(name)}" for name in ("Orange3-Ischemia", "Orange3", "scikit-learn"))
