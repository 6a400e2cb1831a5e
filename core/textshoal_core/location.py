"""A folder or file on disk or at a URI, reached without a JVM."""

import os
import shutil
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyarrow import fs

from textshoal_core.cache import cached_folder, fingerprint


def is_remote(text: str) -> bool:
    return "://" in text and not text.startswith("file:")


@dataclass(frozen=True)
class Location:
    """`text` is an absolute path, or a URI as Arrow and deltalake spell it."""

    text: str

    @classmethod
    def of(cls, given: str | Path) -> "Location":
        text = str(given)
        if is_remote(text):
            return cls(text.replace("s3a://", "s3://", 1).rstrip("/"))
        if text.startswith("file:"):
            text = unquote(urlsplit(text).path)
        return cls(str(Path(text).expanduser().resolve()))

    def __truediv__(self, name: object) -> "Location":
        return Location(f"{self.text}/{name}")

    def __str__(self) -> str:
        return self.text

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return not is_remote(self.text)

    @property
    def for_spark(self) -> str:
        """With a scheme, because on a cluster a bare path means the default file system."""
        return f"file:{self.text}" if self.is_local else self.text.replace("s3://", "s3a://", 1)

    @property
    def arrow(self) -> tuple[fs.FileSystem, str]:
        if self.is_local:
            return fs.LocalFileSystem(), self.text
        scheme, host, path, *_ = urlsplit(self.text)
        system, root = _file_system(f"{scheme}://{host}/")
        return system, root.rstrip("/") + path

    def exists(self) -> bool:
        system, path = self.arrow
        return system.get_file_info(path).type != fs.FileType.NotFound

    def children(self) -> list["Location"]:
        system, path = self.arrow
        found = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
        names = sorted(each.base_name for each in found)
        return [self / name for name in names if not name.startswith(".")]

    def read(self) -> bytes:
        system, path = self.arrow
        with system.open_input_stream(path, compression=None) as stream:
            return stream.read()

    def write(self, content: bytes) -> None:
        """Readers see all of the content or none."""
        system, path = self.arrow
        folder = path.rpartition("/")[0]
        # An object store shows an object only once it is whole, and has no folders to make.
        is_object_store = system.type_name in ("s3", "gcs")
        draft = path if is_object_store else f"{folder}/.{uuid.uuid4().hex}"
        if not is_object_store:
            system.create_dir(folder)
        with system.open_output_stream(draft, compression=None) as stream:
            stream.write(content)
        if not is_object_store:
            system.move(draft, path)

    def delete(self) -> None:
        system, path = self.arrow
        with suppress(FileNotFoundError):
            if system.get_file_info(path).type == fs.FileType.Directory:
                system.delete_dir(path)
            else:
                system.delete_file(path)

    def copy_to(self, target: "Location") -> None:
        """Copy this folder's content."""
        if self.is_local and target.is_local:
            shutil.copytree(self.text, target.text, dirs_exist_ok=True)
            return
        (system, path), (target_system, target_path) = self.arrow, target.arrow
        target_system.create_dir(target_path)
        fs.copy_files(
            path, target_path, source_filesystem=system, destination_filesystem=target_system
        )

    def files(self) -> list[tuple[str, int, int]]:
        """The path, size and time of every file below this folder."""
        system, path = self.arrow
        found = system.get_file_info(fs.FileSelector(path, recursive=True))
        return sorted((each.path, each.size, each.mtime_ns) for each in found if each.is_file)

    def on_disk(self) -> Path:
        """This folder, or a copy of it in the cache."""
        if self.is_local:
            return Path(self.text)
        key = fingerprint(self.text, self.files())
        return cached_folder("copies", key, lambda folder: self.copy_to(Location.of(folder)))


@cache
def _file_system(root: str) -> tuple[fs.FileSystem, str]:
    if root.startswith("s3:") and (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
        # From a URI, Arrow would ask Amazon for the bucket's region.
        region = os.environ.get("AWS_REGION", "us-east-1")
        return fs.S3FileSystem(endpoint_override=endpoint, region=region), urlsplit(root).netloc
    return fs.FileSystem.from_uri(root)
