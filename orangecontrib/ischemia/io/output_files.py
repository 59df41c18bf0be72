"""Single output files of a command, which replace only unmodified output of an earlier command.

The record of what was written is kept in the cache, so that no manifest appears beside the user's files.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from ..errors import InputError
from .atomic_write import attribute_errors_to, compute_file_digest
from .cache import get_cache_root
from .table_writer import check_table_path


@contextmanager
def guard_output_tables(
    paths: Iterable[Path | None], inputs: Iterable[str | Path | None] = ()
) -> Iterator[None]:
    """Check ``paths`` before the block does its work and writes them, and record them afterwards.

    Parameters
    ----------
    paths : iterable of Path or None
        The tables that the block writes. None is skipped.
    inputs : iterable of paths
        Files that the block reads. They are kept even if an earlier command wrote them.

    Raises
    ------
    InputError
        If a path is an input, is given twice, or holds a file that the user made or edited.
    OSError
        If a path's directory is not writable.
    """
    output_paths = [path.expanduser() for path in paths if path]
    input_paths = [Path(name).expanduser() for name in inputs if name]
    if len({path.resolve() for path in output_paths}) < len(output_paths):
        raise InputError(f"Two outputs name the same file, {output_paths[-1]}. Give each its own name.")
    for path in output_paths:
        check_table_path(path)
        _check_replaceable(path, input_paths)
        with attribute_errors_to(path), TemporaryFile(dir=path.parent):
            pass
    yield
    for path in output_paths:
        with suppress(OSError):  # With a read-only cache, the next command keeps this file.
            record_path = _get_record_path(path)
            record_path.parent.mkdir(parents=True, exist_ok=True)
            record_path.write_text(compute_file_digest(path))


def _check_replaceable(path: Path, input_paths: list[Path]) -> None:
    if not path.exists():
        return
    if any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
        raise InputError(f"{path} is an input. Write the table under another name.")
    record_path = _get_record_path(path)
    if not record_path.is_file() or record_path.read_text() != compute_file_digest(path):
        raise InputError(
            f"{path} would be lost: it was edited, or not written by this command. "
            "Delete it, or write the table under another name."
        )


def _get_record_path(path: Path) -> Path:
    return get_cache_root() / "output-digests" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
