"""The location of the add-on's disk caches."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_root() -> Path:
    """Return ``$ISCHEMIA_CACHE``, or the add-on's directory in the user's cache."""
    return Path(os.environ.get("ISCHEMIA_CACHE") or user_cache_path("orange3-ischemia"))
