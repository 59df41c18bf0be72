"""Recognises searches of format 1, which stored only a hash of the objects that made them.

This module serialises today's objects as format 1 did: with their old paths, field names and defaults.
The serialisation must never change.
"""

import copy
import copyreg
import enum
import hashlib
import inspect
import types
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner
from Orange.classification import RandomForestLearner, SVMLearner
from Orange.data import Domain, Table, Variable
from Orange.modelling import Fitter

from .fields import get_old_path, migrate_fields, restore_old_fields
from .renamed import PACKAGE

# All names in these constants are those of formats 1 and 2.
_UNHASHED_FIELDS = {"name", "_Learner__name", "callback", "n_jobs", "scheduler"}
# Parameters that format 1 lacked. They are omitted at their defaults; any other value was never stored.
_ADDED_PARAMETERS: dict[str, tuple[str, ...]] = {
    "Options": ("swaps", "pure", "min_size", "max_size"),
    "TwoStageLearner": ("sensitivity", "specificity"),
    "Units": ("cost",),
    "WrapperLearner": ("include", "cost"),
}
# Parameters whose defaults have changed, with the defaults of format 1.
_OLD_DEFAULTS: dict[str, dict[str, Any]] = {
    "LADLearner": {"diverse": True},
    "Options": {"metric": "accuracy"},
    "TwoStageLearner": {
        "detector": RandomForestLearner(n_estimators=100),
        "locator": SVMLearner(C=10, probability=True),
        "threshold": 0.5,
    },
}
# The hash includes the bytecode of copyreg.__newobj__: first this Python's, then that of 3.11 to 3.14.
_NEWOBJ_BYTECODES = (
    copyreg.__newobj__.__code__.co_code,  # type: ignore[attr-defined]
    bytes.fromhex("970002007c006a0000000000000000007c0067017c01a20152008e005300"),
    bytes.fromhex("970002007c006a000000000000000000000000000000000000007c0067017c01a201ad068e005300"),
    bytes.fromhex("950055005200000000000000000000000000000000000000220055002f0155015101370636002400"),
    bytes.fromhex("800056005000000000000000000000000000000000000000210056002e0156014f013506210004002300"),
)


def matches_fingerprint(fingerprint: Any, inputs: tuple[Any, ...]) -> bool:
    """Whether a format 1 search with this ``fingerprint`` was made from ``inputs``.

    ``inputs`` are the learner, the options, the feature groups, the repeat count and the rows.
    """
    text = repr(_serialize(_convert_to_format1(inputs), ()))
    texts = (text.replace(repr(_NEWOBJ_BYTECODES[0]), repr(bytecode)) for bytecode in _NEWOBJ_BYTECODES)
    return fingerprint in (hashlib.sha256(variant.encode()).hexdigest()[:32] for variant in texts)


def restore_old_defaults[T](obj: T) -> T:
    """Return a copy of ``obj`` in which parameters left at their defaults have those of format 1."""
    old_defaults = migrate_fields(type(obj), _OLD_DEFAULTS.get(get_old_path(type(obj))[1], {}))
    restored = copy.copy(obj)
    vars(restored).update(
        {name: old_defaults[name] for name in _find_default_parameters(obj) & {*old_defaults}}
    )
    return restored


def _find_default_parameters(obj: Any) -> set[str]:
    parameters = inspect.signature(type(obj).__init__).parameters
    return {
        name
        for name, value in vars(obj).items()
        if name in parameters and repr(parameters[name].default) == repr(value)
    }


def _convert_to_format1(obj: Any) -> Any:
    """Return a copy with the fields of format 1, if ``obj`` is an instance of one of our classes."""
    if type(obj) in (list, tuple):
        return type(obj)(map(_convert_to_format1, obj))
    if not type(obj).__module__.startswith(PACKAGE) or not hasattr(obj, "__dict__"):
        return obj
    converted = restore_old_defaults(obj)
    added_parameters = _ADDED_PARAMETERS.get(get_old_path(type(obj))[1], ())
    omitted = migrate_fields(type(obj), dict.fromkeys(added_parameters)).keys() & _find_default_parameters(
        obj
    )
    fields = {
        name: _convert_to_format1(value) for name, value in vars(converted).items() if name not in omitted
    }
    vars(converted).clear()
    vars(converted).update(restore_old_fields(type(obj), fields))
    return converted


def _serialize(obj: Any, ancestor_ids: tuple[int, ...]) -> Any:
    """Return nested lists of literals. A pickle would vary with caches and with shared references."""
    if isinstance(obj, np.generic):
        return obj.item()
    if isinstance(obj, enum.Enum):
        return obj.name
    if obj is None or isinstance(obj, bool | int | float | str | bytes):
        return obj
    if isinstance(obj, type):
        return get_old_path(obj)
    if isinstance(obj, np.ndarray) and obj.dtype != object:
        # The default integer width varies by platform.
        values = obj.astype(np.int64) if obj.dtype.kind == "i" else obj
        return obj.shape, hashlib.sha256(values.tobytes()).hexdigest()
    if id(obj) in ancestor_ids:
        return "itself"
    components = [_serialize(component, (*ancestor_ids, id(obj))) for component in _get_components(obj)]
    return [get_old_path(type(obj)), *components]


def _get_components(obj: Any) -> Any:
    if isinstance(obj, Mapping):
        return sorted(obj.items(), key=lambda item: repr(item[0]))
    if isinstance(obj, set | frozenset):
        return sorted(obj, key=repr)
    if isinstance(obj, list | tuple | np.ndarray):
        return obj
    if sp.issparse(obj):
        return [obj.toarray()]
    if isinstance(obj, Table):
        return obj.domain, obj.X, obj.Y, obj.W
    if isinstance(obj, Domain):
        return obj.attributes, obj.class_vars
    if isinstance(obj, Variable):
        return obj.name, getattr(obj, "values", None)
    if isinstance(obj, Learner):
        # Format 1 had no numeric targets.
        learner = obj.get_learner(Fitter.CLASSIFICATION) if isinstance(obj, Fitter) else obj
        state = {name: value for name, value in vars(learner).items() if name not in _UNHASHED_FIELDS}
        return type(learner), state, list(learner.active_preprocessors)
    if isinstance(obj, types.FunctionType):
        cells = [cell.cell_contents for cell in obj.__closure__ or ()]
        return obj.__module__, obj.__qualname__, obj.__code__, obj.__defaults__, cells
    if isinstance(obj, types.CodeType):
        return obj.co_code, obj.co_consts, obj.co_names
    if isinstance(obj, types.ModuleType):
        return [obj.__name__]
    try:
        reduction = obj.__reduce_ex__(2)
    except TypeError:  # Not picklable. Its repr holds an address, so no fingerprint matches.
        return [repr(obj)]
    return [reduction] if isinstance(reduction, str) else reduction[:3]
