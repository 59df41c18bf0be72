"""The format version of pickled models."""

from typing import Any

from Orange.base import Model

from ..errors import InputError
from .fields import migrate_fields

MODEL_FORMAT = 3


class VersionedModel(Model):
    """A model whose pickle records its format, and whose renamed fields are migrated on loading."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "format_version": MODEL_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state["format_version"]) > MODEL_FORMAT:
            raise InputError(
                f"This model has format {version}, and was saved by a newer Orange3-Ischemia. "
                "Upgrade the add-on to open it."
            )
        self.__dict__.update(migrate_fields(type(self), state))
