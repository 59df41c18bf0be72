"""Standard streams that can always be written to."""

import os
import sys
from io import TextIOWrapper


def open_missing_streams() -> None:
    """Replace a missing ``sys.stdout`` or ``sys.stderr`` with the null device.

    Orange's Windows shortcut runs pythonw, which sets both to None, but joblib and tqdm write to them.
    """
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115


def escape_unencodable_output() -> None:
    """Escape the characters that ``sys.stdout`` cannot encode, as with cp1252 in a Windows pipe."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
