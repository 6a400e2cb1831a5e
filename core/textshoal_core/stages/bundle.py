"""A stage's files: shipped to executors once, and loaded once a worker."""

import tarfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pyspark import SparkContext, SparkFiles, TaskContext

from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.location import Location
from textshoal_core.settings import is_local_master

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Bundle:
    folder: Path
    key: str
    shipped: bool = False

    @classmethod
    def of(cls, folder: Path | str) -> "Bundle":
        location = Location.of(folder)
        return cls(Path(location.text), fingerprint(location.files()))

    def for_executors(self, context: SparkContext) -> "Bundle":
        if is_local_master(context.master or ""):
            return self
        if not any(self.key in archive for archive in context.listArchives):
            archive = cached_folder("archives", self.key, self._pack) / f"{self.key}.tar"
            context.addArchive(f"{archive.as_uri()}#{self.key}")
        return replace(self, shipped=True)

    def load(self, loader: Callable[[Path], Loaded]) -> Loaded:
        return _load(self, loader)

    def _pack(self, into: Path) -> None:
        with tarfile.open(into / f"{self.key}.tar", "w", dereference=True) as archive:
            for file in self.folder.iterdir():
                archive.add(file, file.name)


# Room for one model's stages: swapping models lets go of the one before.
@lru_cache(maxsize=3)
def _load(bundle: Bundle, loader: Callable[[Path], Any]) -> Any:
    on_executor = bundle.shipped and TaskContext.get() is not None
    return loader(Path(SparkFiles.get(bundle.key)) if on_executor else bundle.folder)
