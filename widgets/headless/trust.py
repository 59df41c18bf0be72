"""What a workflow may do only once the user trusts it: run code, go online, and save files anywhere.

These checks stop a workflow from doing so unnoticed. They are not a sandbox.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from Orange.widgets.utils.save.owsavebase import OWSaveBase
from orangewidget.widget import OWBaseWidget

from orangecontrib.ischemia.io.cache import get_cache_root
from orangecontrib.ischemia.io.output_directory import MANIFEST_NAME, REPORT_NAME, OutputDirectory

NEEDS_TRUST = "If you trust this workflow, run it with --trust."

SCRIPT_WIDGETS = ("Orange.widgets.data.owpythonscript.OWPythonScript",)

# Orange's own widgets pickle descriptions of columns and of recent files, which are plain data. A computed
# column also needs the class of its computation, and so is still refused.
SAFE_SETTINGS = (
    "Orange.data.variable:make_variable",
    *(f"Orange.data.variable:{kind}Variable" for kind in ("Continuous", "Discrete", "String", "Time")),
    "orangewidget.utils.filedialogs:RecentPath",
)

_PICKLE_FILE = re.compile(r"\.(pkl|pickle|pkcls)(\.(gz|bz2|xz))?$", re.IGNORECASE)


@contextmanager
def restrict_untrusted_workflow() -> Iterator[list[str]]:
    """Refuse to read pickle files and to go online. Yields the refusals, since a widget may hide them."""
    refusals: list[str] = []

    def audit_event(event: str, args: tuple) -> None:
        if event == "open" and "r" in (args[1] or "") and _PICKLE_FILE.search(str(args[0])):
            if Path(str(args[0])).resolve().is_relative_to(get_cache_root().resolve()):
                return  # Our own cached results.
            action = f"reads the pickle {args[0]}, which can run code"
        elif event == "socket.getaddrinfo":
            action = f"connects to {args[0]}"
        elif event == "socket.connect" and isinstance(args[1], tuple):
            action = f"connects to {args[1][0]}"
        else:
            return
        refusals.append(f"The workflow {action}. {NEEDS_TRUST}")
        raise PermissionError(refusals[-1])

    with _install_audit_hook(audit_event):
        yield refusals


@contextmanager
def protect_opened_files(directory: OutputDirectory) -> Iterator[None]:
    """Keep the files in ``directory`` that the workflow opens, even if an earlier run wrote them."""

    def audit_event(event: str, args: tuple) -> None:
        if event == "open" and not isinstance(args[0], int):
            directory.protect(Path(os.fsdecode(args[0])))

    with _install_audit_hook(audit_event):
        yield


@contextmanager
def _install_audit_hook(hook: Callable[[str, tuple], None]) -> Iterator[None]:
    is_active = True
    sys.addaudithook(lambda event, args: hook(event, args) if is_active else None)
    try:
        yield
    finally:
        is_active = False  # Python cannot remove an audit hook.


def redirect_saving(widget: OWBaseWidget, directory: OutputDirectory, is_trusted: bool) -> None:
    """Stage what a saving widget writes into ``directory``. Saving anywhere else needs trust."""
    if not isinstance(widget, OWSaveBase):
        return
    save = widget.do_save

    def save_staged() -> None:
        requested_name = widget.filename
        path = Path(requested_name).resolve()
        is_inside = path.is_relative_to(directory.path) and path.name not in (REPORT_NAME, MANIFEST_NAME)
        if not (is_inside and directory.is_available(path)):
            if is_trusted:
                return save()
            action = f"replaces your file {path}" if is_inside else f"saves {path}, outside --out"
            raise PermissionError(f"The workflow {action}. {NEEDS_TRUST}")
        staged_path = directory.stage(path)
        widget.filename = str(staged_path)
        try:
            save()
        except BaseException:
            staged_path.unlink(missing_ok=True)
            raise
        finally:
            widget.filename = requested_name

    widget.do_save = save_staged
