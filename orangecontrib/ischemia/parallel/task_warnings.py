"""Collects the warnings of one thread, and leaves those of all other threads alone.

``warnings.catch_warnings`` cannot do this, because it changes the filters of the whole process. This
module adds one filter and one ``warnings.showwarning`` hook instead. Both stay installed, and neither
has any effect on a thread that is not collecting.
"""

from __future__ import annotations

import re
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

# These categories are about a library's interface, and say nothing about a fit or its result.
DEVELOPER_CATEGORIES = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
)
# Orange emits this for any categorical column with a missing value, which it then handles correctly.
_HARMLESS_ORANGE_MESSAGE = "invalid value encountered in cast"
_NUMBERS = re.compile(r"(\s*\b\d[\d.,e+-]*)+")


def mask_numbers(message: str) -> str:
    """Replace each run of numbers by one sign, so that messages that differ only in them compare equal."""
    return _NUMBERS.sub("#", message)


class WarningRecord(NamedTuple):
    """One warning, with the arguments that ``warnings.warn_explicit`` needs to issue it again."""

    message: str
    category: type[Warning]
    filename: str
    lineno: int
    module: str


class WarningLog:
    """A thread-safe set of warnings. Messages that differ only in their numbers count as one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._records: dict[tuple[str, str], WarningRecord] = {}

    def add_records(self, records: Iterable[WarningRecord]) -> None:
        """Add warnings. The content of the log does not depend on the order in which they arrive."""
        with self._lock:
            for record in records:
                key = (record.category.__name__, mask_numbers(record.message))
                if key not in self._records or record.message < self._records[key].message:
                    self._records[key] = record

    def get_records(self) -> list[WarningRecord]:
        """Return the distinct warnings, sorted by category name and message."""
        with self._lock:
            return [self._records[key] for key in sorted(self._records)]

    def get_messages(self) -> list[str]:
        """Return the first paragraph of each warning as one line, for a user's notes.

        Warnings in ``DEVELOPER_CATEGORIES`` are omitted.
        """
        paragraphs = [
            record.message.strip().split("\n\n")[0]
            for record in self.get_records()
            if not issubclass(record.category, DEVELOPER_CATEGORIES)
            and not (record.module.startswith("Orange.") and record.message == _HARMLESS_ORANGE_MESSAGE)
        ]
        return list(dict.fromkeys(" ".join(paragraph.split()) for paragraph in paragraphs))

    def issue_warnings(self) -> None:
        """Issue each warning once in the calling thread, subject to the usual filters."""
        for record in self.get_records():
            warnings.warn_explicit(*record)


class _ThreadState(threading.local):
    log: WarningLog | None = None


_thread_state = _ThreadState()


class _MatchesWhileCollecting(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _thread_state.log is not None


class _CollectedWarning(Warning, metaclass=_MatchesWhileCollecting):
    """A filter category that matches every warning of a collecting thread, and no other warning."""


@dataclass(frozen=True)
class _ShowWarningHook:
    """Sends a warning to the current thread's log or, if it has none, to the previous hook."""

    previous_hook: Callable[..., None]

    def __call__(
        self, message: Any, category: type[Warning], filename: str, lineno: int, *args: Any, **kwargs: Any
    ) -> None:
        log = _thread_state.log
        if log is None:
            self.previous_hook(message, category, filename, lineno, *args, **kwargs)
        else:
            record = WarningRecord(str(message), category, filename, lineno, _find_module_name(filename))
            log.add_records([record])


def _find_module_name(filename: str) -> str:
    """Return the name of the module on the call stack that has this file, since filters match on it."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_filename == filename:
            return frame.f_globals.get("__name__", filename)
    return filename


def install_warning_hook() -> None:
    """Install the hook if it is missing, and move the filter ahead of all others."""
    warnings.simplefilter("always", _CollectedWarning)
    if not isinstance(warnings.showwarning, _ShowWarningHook):
        warnings.showwarning = _ShowWarningHook(warnings.showwarning)


@contextmanager
def redirect_warnings(log: WarningLog) -> Iterator[WarningLog]:
    """Send the calling thread's warnings to ``log``. ``install_warning_hook`` must have been called."""
    previous_log = _thread_state.log
    _thread_state.log = log
    try:
        yield log
    finally:
        _thread_state.log = previous_log


@contextmanager
def collect_warnings() -> Iterator[WarningLog]:
    """Collect the calling thread's warnings instead of showing them, whatever the process's filters are.

    This includes the warnings of the tasks of any ``Workers`` context that ends inside this one.

    Examples
    --------
    >>> with collect_warnings() as log:
    ...     for iteration_count in (100, 200):
    ...         warnings.warn(f"No convergence in {iteration_count} iterations.")
    >>> log.get_messages()
    ['No convergence in 100 iterations.']
    """
    install_warning_hook()
    with redirect_warnings(WarningLog()) as log:
        yield log
