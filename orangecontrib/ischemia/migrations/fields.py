"""Translates the field names of stored objects, by the table in ``renamed``."""

from collections.abc import Mapping
from typing import Any

from .renamed import PACKAGE, RENAMED

_FIELDS = {f"{PACKAGE}.{entry.path}": entry.fields for entry in RENAMED.values()}
_OLD_PATHS = {f"{PACKAGE}.{entry.path}": f"{PACKAGE}.{old_path}" for old_path, entry in RENAMED.items()}


class MigratesFields:
    """Mixin for a pickled class that has renamed fields."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(migrate_fields(type(self), state))


def migrate_fields(cls: type, stored_fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored fields of an instance of ``cls`` under their current names."""
    current_names = _get_field_names(cls)
    return {
        current_name: value
        for name, value in stored_fields.items()
        if (current_name := current_names.get(name, name)) is not None
    }


def restore_old_fields(cls: type, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of an instance of ``cls`` under the names that formats 1 and 2 used."""
    old_names = {current_name: name for name, current_name in _get_field_names(cls).items()}
    return {old_names.get(name, name): value for name, value in fields.items()}


def get_old_path(cls: type) -> tuple[str, str]:
    """Return the module and name that ``cls`` had in formats 1 and 2."""
    module_name, _, class_name = _OLD_PATHS.get(_get_path(cls), _get_path(cls)).partition(":")
    return module_name, class_name


def _get_path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _get_field_names(cls: type) -> Mapping[str, str | None]:
    return _FIELDS.get(_get_path(cls), {})
