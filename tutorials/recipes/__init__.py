"""The sources of the example workflows: a module's ``build_workflow()`` returns one.

``python -m orangecontrib.ischemia.tutorials.recipes`` writes them to their .ows files.
"""

import importlib
from collections.abc import Callable

from .builder import Workflow

_RECIPE_MODULES = ("study", "filters", "layout", "real_ecgs", "interpretable", "interpret")


def find_recipes() -> dict[str, Callable[[], Workflow]]:
    """Return each recipe's ``build_workflow``, by its module's name."""
    return {name: importlib.import_module(f"{__name__}.{name}").build_workflow for name in _RECIPE_MODULES}
