"""Serialises learners and settings by name, so that a stored search survives changes to the code.

Stored searches and stored Validate records contain this module's output, which therefore must not change.
"""

import builtins
import enum
import hashlib
import inspect
import math
import re
import sys
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner
from Orange.data import Table, Variable

from .fitting import resolve_fitter

# Attributes of a learner that cannot change what it learns.
NON_LEARNING_ATTRIBUTES = {"name", "_Learner__name", "callback", "n_jobs", "scheduler"}
# Attributes that Python adds to a class.
_CLASS_INTERNALS = re.compile("__(module|doc|dict|weakref|slotnames|firstlineno|annotations)__|_abc_impl")
_LIBRARY_PACKAGES = {
    "Orange",
    "orangecontrib",
    "sklearn",
    "xgboost",
    "numpy",
    "scipy",
    *sys.stdlib_module_names,
}
_DIGEST_LENGTH = 32  # hexadecimal digits


def compute_digest(*objects: Any) -> str:
    return hashlib.sha256(repr(serialize_parameters(objects)).encode()).hexdigest()[:_DIGEST_LENGTH]


def serialize_parameters(obj: Any, ancestor_ids: tuple[int, ...] = ()) -> Any:
    """Convert any object to JSON values.

    An instance becomes its class, its parameters, and the names of those that are at their defaults. An array
    becomes its shape and a digest. ``ancestor_ids`` holds the enclosing objects, to detect cycles.
    """
    if isinstance(obj, enum.Enum):
        obj = obj.name
    elif isinstance(obj, np.generic):
        obj = obj.item()
    if obj is None or isinstance(obj, int | str) or (isinstance(obj, float) and math.isfinite(obj)):
        return obj
    if isinstance(obj, np.ndarray) and obj.dtype.kind in "biuf":
        # The digest must not depend on the dtype, the sign of a zero, or the bits of a NaN.
        values = np.where(np.isnan(obj), np.nan, obj + 0.0).astype("<f8")
        return [*obj.shape, hashlib.sha256(values.tobytes()).hexdigest()[:_DIGEST_LENGTH]]
    if id(obj) in ancestor_ids:
        return "itself"
    ancestor_ids += (id(obj),)
    if isinstance(obj, type | types.FunctionType):
        if not _is_user_defined(obj):
            return obj.__qualname__
        return (
            f"{obj.__qualname__} {compute_digest(serialize_parameters(_get_definition(obj), ancestor_ids))}"
        )
    if (items := _decompose(obj)) is not None:
        return [serialize_parameters(item, ancestor_ids) for item in items]
    obj = resolve_fitter(obj)
    parameters = _get_parameters(obj)
    return {
        "class": serialize_parameters(type(obj), ancestor_ids),
        "parameters": {
            name: serialize_parameters(parameters[name], ancestor_ids) for name in sorted(parameters)
        },
        "defaults": find_default_parameters(type(obj), parameters),
    }


def parameters_match(stored: Any, current: Any, strict: bool = False) -> bool:
    """Return whether two results of ``serialize_parameters`` describe the same configuration.

    A parameter that the user set in neither may exist in only one of the two releases. Unless ``strict``, its
    default may also have changed.
    """
    if isinstance(stored, list) and isinstance(current, list) and len(stored) == len(current):
        return all(parameters_match(*pair, strict) for pair in zip(stored, current, strict=True))
    if not (isinstance(stored, dict) and isinstance(current, dict)):
        return bool(stored == current)
    if stored["class"] != current["class"]:
        return False
    stored_values = stored["parameters"]
    current_values = current["parameters"]
    shared_names = stored_values.keys() & current_values.keys()
    explicit_names = _get_explicit_names(stored) | _get_explicit_names(current)
    return explicit_names <= shared_names and all(
        parameters_match(stored_values[name], current_values[name], strict)
        for name in (shared_names if strict else explicit_names)
    )


def find_default_parameters(cls: type, parameters: Mapping[str, Any]) -> list[str]:
    """Return the names of the ``parameters`` that equal their defaults in the constructor of ``cls``."""
    signature = inspect.signature(cls.__init__)  # type: ignore[misc]
    defaults = {name: repr(parameter.default) for name, parameter in signature.parameters.items()}
    return [name for name in sorted(parameters) if defaults.get(name) == repr(parameters[name])]


def _get_explicit_names(serialized: dict[str, Any]) -> set[str]:
    return serialized["parameters"].keys() - set(serialized["defaults"])


def _get_parameters(obj: Any) -> dict[str, Any]:
    if not isinstance(obj, Learner):
        return vars(obj)
    state = {**vars(obj), **vars(obj).get("_params", {}), "preprocessors": list(obj.active_preprocessors)}
    names = state.keys() - NON_LEARNING_ATTRIBUTES - {"_params", "use_default_preprocessors"}
    return {name: state[name] for name in names}


def _decompose(obj: Any) -> Any:
    """Return the items that identify an object without named parameters, and None for any other object."""
    match obj:
        case Mapping():
            return sorted(obj.items(), key=lambda item: repr(item[0]))
        case set() | frozenset():
            return sorted(obj, key=repr)
        case list() | tuple() | np.ndarray():
            return obj
        case Table():
            X = obj.X.toarray() if sp.issparse(obj.X) else obj.X
            return [compute_digest(obj.domain.variables, X, obj.Y, obj.W)]
        case Variable():
            return obj.name, obj.values if obj.is_discrete else None
        case types.CodeType():
            return obj.co_code.hex(), obj.co_consts, obj.co_names
        case types.ModuleType():
            return [obj.__name__]
        case property():
            return [obj.fget]
        case staticmethod() | classmethod():
            return [obj.__func__]
        case float() | bytes():
            return [repr(obj)]
        case Learner():
            return None
        case object(__dict__=state) if state:
            return None
    try:
        reduction = obj.__reduce_ex__(2)
    except TypeError:  # an opaque object; its repr has its address, so the search will run again
        return [repr(obj)]
    return [reduction] if isinstance(reduction, str) else reduction[:3]


def _is_user_defined(obj: type | types.FunctionType) -> bool:
    """Return whether a class or function is the user's own, whose code may change while its name stays."""
    module_name = obj.__module__ or ""
    if module_name == "__main__" or "<locals>" in obj.__qualname__:
        return True
    # What a Python Script widget defines has the module "builtins".
    if module_name == "builtins":
        return obj.__name__ not in vars(builtins)
    if module_name.partition(".")[0] in _LIBRARY_PACKAGES:
        return False
    module_path = vars(sys.modules[module_name]).get("__file__") if module_name in sys.modules else None
    return "site-packages" not in Path(module_path or "").parts


def _get_definition(obj: type | types.FunctionType) -> tuple:
    """Return all that determines the behaviour of a class or function."""
    if isinstance(obj, type):
        members = {name: value for name, value in vars(obj).items() if not _CLASS_INTERNALS.fullmatch(name)}
        return obj.__bases__, members
    names = _find_referenced_names(obj.__code__)
    referenced_globals = {name: obj.__globals__[name] for name in names if name in obj.__globals__}
    closure_values = [cell.cell_contents for cell in obj.__closure__ or ()]
    return obj.__code__, obj.__defaults__, obj.__kwdefaults__, closure_values, referenced_globals


def _find_referenced_names(code: types.CodeType) -> set[str]:
    nested_code = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return set(code.co_names).union(*map(_find_referenced_names, nested_code))
