"""Writes a file completely or not at all."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces ``path`` if the block succeeds, and is deleted otherwise."""
    temporary_path = path.with_name(f".{uuid4().hex[:12]}{path.suffix}")
    with attribute_errors_to(path):
        try:
            yield temporary_path
            with suppress(OSError):  # There is no existing file, or the file system has no modes.
                shutil.copymode(path, temporary_path)
            os.replace(temporary_path, path)
        finally:
            temporary_path.unlink(missing_ok=True)


@contextmanager
def attribute_errors_to(path: Path) -> Iterator[None]:
    """Re-raise an ``OSError`` with ``path`` as its file name, in place of none or of a temporary file's."""
    try:
        yield
    except OSError as error:
        # Windows cannot replace a file that another program, such as Excel, has open.
        hint = " (is it open in another program?)" if error.errno == errno.EACCES and path.is_file() else ""
        reason = str(error.strerror or error).removesuffix(hint)
        raise OSError(error.errno, reason + hint, str(path)) from error


def compute_file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
