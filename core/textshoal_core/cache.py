"""The cache of downloads and conversions: each entry is built once, whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def cache_root() -> Path:
    return Path(os.environ.get("TEXTSHOAL_CACHE") or user_cache_path("textshoal")).absolute()


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def file_identity(path: Path) -> tuple[str, int, int]:
    """What tells one version of a large file from another without reading it."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def cached_folder(kind: str, key: str, build: Callable[[Path], object]) -> Path:
    """The folder for `key`, which `build` fills the first time that any process asks."""
    folder = cache_root() / kind / key
    # A marker, not a rename, because a Java installation cannot be moved once it is made.
    finished = folder.with_name(f"{key}.done")
    if finished.exists() and folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{key}.lock")):
        if not (finished.exists() and folder.exists()):
            finished.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            finished.touch()
    return folder
