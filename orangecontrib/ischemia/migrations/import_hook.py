"""Resolves the class paths in old pickles.

Orange loads models with plain ``pickle.load``, which imports our package and then each class's module. So
an import hook can serve the old paths, and no forwarding files are needed.
"""

import importlib
import sys
from collections.abc import Sequence
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from .renamed import MODULE_ALIASES, PACKAGE, RENAMED

_MOVED_CLASSES = {old_path: entry.path for old_path, entry in RENAMED.items() if entry.path != old_path}
_OLD_MODULES = {old_path.partition(":")[0] for old_path in _MOVED_CLASSES} | MODULE_ALIASES.keys()
_OLD_PACKAGES = {module_name.partition(".")[0] for module_name in _OLD_MODULES}


def install_import_hook() -> None:
    sys.meta_path.insert(0, _OldPathFinder())


class _OldPathFinder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        module_name = fullname.removeprefix(f"{PACKAGE}.")
        if module_name == fullname or module_name not in _OLD_MODULES | _OLD_PACKAGES:
            return None
        spec = PathFinder.find_spec(fullname, path)
        if spec is None or spec.loader is None:
            return ModuleSpec(fullname, _OldPathLoader(None), is_package=module_name in _OLD_PACKAGES)
        if module_name in _OLD_MODULES:
            spec.loader = _OldPathLoader(spec.loader)
        return spec


class _OldPathLoader(Loader):
    """Runs the module's source, if it still has any, and adds a ``__getattr__`` for the moved classes."""

    def __init__(self, source_loader: Loader | None) -> None:
        self.source_loader = source_loader

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_resolve_old_name, module.__name__.removeprefix(f"{PACKAGE}."))
        if self.source_loader:
            self.source_loader.exec_module(module)


def _resolve_old_name(module_name: str, name: str) -> Any:
    if path := _MOVED_CLASSES.get(f"{module_name}:{name}"):
        return resolve_name(f"{PACKAGE}.{path}")
    if module_name in MODULE_ALIASES:
        return getattr(importlib.import_module(f"{PACKAGE}.{MODULE_ALIASES[module_name]}"), name)
    raise AttributeError(f"module '{PACKAGE}.{module_name}' has no attribute {name!r}")
