"""A directory of results, in which only unmodified output of an earlier run is replaced."""

import json
import os
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Self
from uuid import uuid4

from ..errors import InputError
from .atomic_write import attribute_errors_to, compute_file_digest
from .readers import HEADER_SUFFIX

REPORT_NAME = "report.html"
MANIFEST_NAME = ".orange-ischemia.json"
# A table and its sidecar files are kept or replaced together. Orange writes the second kind.
_SIDECAR_SUFFIXES = (HEADER_SUFFIX, ".metadata")


class OutputDirectory:
    """Collects files in a staging directory, and moves all of them into ``path`` or none.

    A manifest in ``path`` lists each published file with its digest. The next run replaces or deletes
    only the files that still match it. Enter the context before the work starts: that fails if ``path``
    is not writable, or holds a ``report.html`` that is not replaceable.

    Parameters
    ----------
    path : Path
    inputs : iterable of paths
        Files that the work reads. They are kept even if an earlier run wrote them.

    Examples
    --------
    >>> with OutputDirectory(Path("results")) as directory:
    ...     _ = directory.stage("notes.txt").write_text("done")
    ...     directory.publish()
    """

    def __init__(self, path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
        self.path = path.expanduser().resolve()
        # Not from mkdtemp: on Windows, files keep its private permissions when they are moved out.
        self.staging_path = self.path / f".staging-{uuid4().hex[:8]}"
        self._replaceable = self._find_unmodified_files()
        for input_path in filter(None, inputs):
            self.protect(Path(input_path))

    def __enter__(self) -> Self:
        self._check_available(self.path / REPORT_NAME)
        with attribute_errors_to(self.path):
            self.staging_path.mkdir(parents=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.staging_path, ignore_errors=True)

    def protect(self, path: Path) -> None:
        """Treat ``path`` as the user's file from now on."""
        self._replaceable.pop(path.expanduser().resolve(), None)

    def is_available(self, path: Path) -> bool:
        """Whether ``path`` and its sidecar files are absent or replaceable."""
        main_name = str(path)
        for suffix in _SIDECAR_SUFFIXES:
            main_name = main_name.removesuffix(suffix)
        files = (Path(main_name + suffix) for suffix in ("", *_SIDECAR_SUFFIXES))
        return all(
            not os.path.lexists(file) or self._replaceable.get(file) == _get_signature(file) for file in files
        )

    def stage(self, name: str | Path) -> Path:
        """Return the path at which to write the file ``name``.

        If the user has a file of that name, the new one gets a number: ``scores-2.csv``.
        """
        requested = self.path / name
        candidates = (
            requested.with_stem(f"{requested.stem}-{number}") if number > 1 else requested
            for number in count(1)
        )
        staged_path = self.staging_path / next(filter(self.is_available, candidates)).relative_to(self.path)
        staged_path.parent.mkdir(parents=True, exist_ok=True)
        return staged_path

    def publish(self) -> None:
        """Replace the earlier run's files with the staged ones.

        The earlier files are deleted first, so an interruption never leaves files of two runs.
        """
        names = [
            path.relative_to(self.staging_path) for path in self.staging_path.rglob("*") if path.is_file()
        ]
        manifest = {name.as_posix(): compute_file_digest(self.staging_path / name) for name in names}
        with attribute_errors_to(self.path / MANIFEST_NAME):
            (self.staging_path / MANIFEST_NAME).write_text(json.dumps(manifest, indent=0), encoding="utf-8")
        for name in names:
            self._check_available(self.path / name)
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        for path in list(filter(self.is_available, self._replaceable)):
            with attribute_errors_to(path):
                path.unlink(missing_ok=True)
        for name in [Path(MANIFEST_NAME), *names]:
            shutil.move(self.staging_path / name, self.path / name)

    def _check_available(self, path: Path) -> None:
        if not self.is_available(path):
            raise InputError(
                f"{path} would be lost: it was edited, or not written by this add-on. "
                "Move it, or choose another output directory."
            )

    def _find_unmodified_files(self) -> dict[Path, tuple[int, int]]:
        """Return the signatures of the files that match the manifest."""
        try:
            manifest = dict(json.loads((self.path / MANIFEST_NAME).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return {}
        digests = {self.path / str(name): digest for name, digest in manifest.items()}
        return {
            path: _get_signature(path)
            for path, digest in digests.items()
            if path.is_file()
            and path.resolve().is_relative_to(self.path)
            and compute_file_digest(path) == digest
        }


def _get_signature(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns
