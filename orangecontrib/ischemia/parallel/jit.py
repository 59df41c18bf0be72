"""Numba's JIT compiler, with a disk cache that is invalidated when any of the compiled code changes."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import resolve_name
from typing import Any

from numba import njit


def jit_compile(allocates: bool = True, **options: Any) -> Callable[[Callable], Any]:
    """Return a decorator like ``numba.njit(cache=True, nogil=True, **options)``.

    Numba invalidates its cache only when the function's own file changes, although imported functions are
    compiled into it. The cache file is named after the function, so this appends to that name a digest of
    all modules that relative imports lead to.

    Parameters
    ----------
    allocates : bool
        Pass False for a function that creates no arrays, to turn off Numba's reference counting.
    """
    if not allocates:
        options["_nrt"] = False

    def decorate(function: Callable) -> Any:
        function.__qualname__ += f"_{_compute_source_digest(function.__module__)}"
        return njit(cache=True, nogil=True, **options)(function)

    return decorate


@cache
def _compute_source_digest(module_name: str) -> str:
    """Hash a module's source and, recursively, that of its top-level relative imports."""
    module = sys.modules[module_name]
    source = inspect.getsource(module)
    imported_names = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            origin = resolve_name("." * statement.level + (statement.module or ""), module.__package__)
            if statement.module:
                imported_names.append(origin)
            else:
                imported_names += [f"{origin}.{alias.name}" for alias in statement.names]
    digests = [_compute_source_digest(name) for name in imported_names if name in sys.modules]
    return hashlib.sha256("".join([source, *digests]).encode()).hexdigest()[:8]
