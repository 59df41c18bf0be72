"""Keeps records' measures on disk, keyed by the content of their files, the options and the code.

A second key, made of the files' paths and status, leads to the digest of their content, so that unchanged
files need not be read again. The cache is an optimization: if it cannot be used, records are measured again.
"""

import hashlib
import pickle
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

import diskcache

from ..io.cache import get_cache_root
from .discovery import list_record_files
from .measurement import MeasurementOptions, RecordMeasurement

MAX_CACHE_BYTES = 4 * 2**30

# A file that changes twice within the resolution of its timestamps, 2 s on FAT, may keep its status.
_MIN_FILE_AGE_SECONDS = 2
_LOCK_TIMEOUT_SECONDS = 1
_SOURCE_PACKAGES = ("ecg", "anatomy", "io", "study")
_LIBRARIES = ("numpy", "scipy", "wfdb", "edfio", "pydicom", "ecgdatakit")
_CACHE_ERRORS = (OSError, EOFError, sqlite3.Error, pickle.PickleError, diskcache.Timeout)


def compute_status_key(path: Path) -> str | None:
    """Return a digest of the paths and status of a record's files, or None if it cannot be relied on."""
    try:
        statuses = [(file, file.stat()) for file in list_record_files(path)]
    except OSError:
        return None
    if not statuses or any(time.time() - status.st_mtime < _MIN_FILE_AGE_SECONDS for _, status in statuses):
        return None
    return _hash_repr(
        [
            (str(file.absolute()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            for file, status in statuses
        ]
    )


def compute_content_key(path: Path) -> str | None:
    """Return a digest of the formats and content of a record's files, or None if they cannot be read."""
    digests = []
    try:
        for file in list_record_files(path):
            with file.open("rb") as stream:
                digests.append((file.suffix, hashlib.file_digest(stream, "sha256").hexdigest()))
    except OSError:
        return None
    return _hash_repr(digests) if digests else None


@dataclass(frozen=True)
class MeasurementCache:
    """A cache in ``directory``, which several processes may use at once. A key of None matches nothing."""

    directory: Path

    @classmethod
    def open_default(cls) -> "MeasurementCache":
        return cls(get_cache_root() / "ecg-measures")

    def get_content_key(self, status_key: str | None) -> str | None:
        return self._get(status_key, str) if status_key else None

    def set_content_key(self, status_key: str | None, content_key: str | None) -> None:
        if status_key and content_key:
            self._set(status_key, content_key)

    def get_measurement(
        self, content_key: str | None, options: MeasurementOptions
    ) -> RecordMeasurement | None:
        return self._get(_make_key(content_key, options), RecordMeasurement) if content_key else None

    def set_measurement(
        self, content_key: str | None, options: MeasurementOptions, measurement: RecordMeasurement
    ) -> None:
        if content_key:
            self._set(_make_key(content_key, options), measurement)

    def _get[Value](self, key: str, value_type: type[Value]) -> Value | None:
        with suppress(*_CACHE_ERRORS):
            value = _open_store(self.directory).get(key)
            return value if isinstance(value, value_type) else None
        return None

    def _set(self, key: str, value: object) -> None:
        with suppress(*_CACHE_ERRORS):
            _open_store(self.directory).set(key, value)


@cache
def _open_store(directory: Path) -> diskcache.Cache:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # the measures are patient data
    return diskcache.Cache(directory, timeout=_LOCK_TIMEOUT_SECONDS, size_limit=MAX_CACHE_BYTES)


def _make_key(content_key: str, options: MeasurementOptions) -> str:
    return _hash_repr((_compute_method_digest(), content_key, options))


@cache
def _compute_method_digest() -> str:
    """Return a digest of the code that reads and measures, and of the versions of its libraries."""
    root = Path(__file__).parents[1]
    sources = [file.read_bytes() for name in _SOURCE_PACKAGES for file in sorted((root / name).rglob("*.py"))]
    versions = [package.version for name in _LIBRARIES for package in metadata.distributions(name=name)]
    return _hash_repr((hashlib.sha256(b"".join(sources)).hexdigest(), versions))


def _hash_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
