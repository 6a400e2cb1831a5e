"""Where everything lies in a store, and the version of its format."""

import json
import uuid
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from filelock import FileLock

from textshoal_core.errors import TextshoalError
from textshoal_core.location import Location
from textshoal_core.settings import TextSettings

FORMAT_VERSION = 1
_IDENTITY = "store.json"
_NO_TEXT = "keeps-no-text"


@dataclass(frozen=True)
class Store:
    root: Location
    id: str

    @classmethod
    def open(cls, given: str) -> "Store":
        root = Location.of(given)
        if not (root / _IDENTITY).exists():
            raise TextshoalError(
                f"There is no store at {root}. Check --store, or make one with `textshoal train`."
            )
        identity = json.loads((root / _IDENTITY).read())
        if identity["format_version"] > FORMAT_VERSION:
            raise TextshoalError(
                f"The store at {root} has format version {identity['format_version']}, and this "
                f"textshoal reads up to {FORMAT_VERSION}. Upgrade textshoal."
            )
        return cls(root, identity["id"])

    @classmethod
    def open_or_create(cls, given: str) -> "Store":
        root = Location.of(given)
        if not (root / _IDENTITY).exists():
            with _exclusive(root):
                if not (root / _IDENTITY).exists():
                    _create(root)
        return cls.open(given)

    def exclusive(self) -> AbstractContextManager[object]:
        """A brief lock between processes. Only a disk can give one."""
        return _exclusive(self.root)

    def no_model(self) -> TextshoalError:
        return TextshoalError(f"The store at {self.root} has no model yet. Run `textshoal train`.")

    @property
    def keeps_text(self) -> bool:
        return not (self.root / _NO_TEXT).exists()

    def set_text_policy(self, settings: TextSettings) -> None:
        """The store remembers, so that one command without the flag does not let text in."""
        if not settings.store_text:
            (self.root / _NO_TEXT).write(b"")
        elif "store_text" in settings.model_fields_set:
            (self.root / _NO_TEXT).delete()

    def table_names(self) -> list[str]:
        return [table.name for table in (self.root / "tables").children()]

    def table(self, name: str) -> Location:
        return self.root / "tables" / name

    def model(self, version: int) -> Location:
        return self.root / "models" / version

    def reserve_version(self) -> int:
        with self.exclusive():
            claims = self.root / "versions"
            version = 1 + max((int(each.name) for each in claims.children()), default=0)
            (claims / version).write(b"")
        return version

    def new_staging(self) -> Location:
        """A folder that executors can reach, for rows on their way to a table."""
        return self.root / "staging" / uuid.uuid4().hex

    def relative(self, location: Location) -> str:
        """Stored paths are relative, so that a store can be moved or copied."""
        return location.text.removeprefix(f"{self.root}/")


def _create(root: Location) -> None:
    ours = {"models", "tables", "journal", "checkpoints", "staging", "embeddings", "requests"}
    if taken := sorted(ours & {each.name for each in root.children()}):
        raise TextshoalError(
            f"{root} is not a store, and already holds {', '.join(taken)}. Choose another --store."
        )
    identity = {"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex}
    (root / _IDENTITY).write(json.dumps(identity).encode())


def _exclusive(root: Location) -> AbstractContextManager[object]:
    return FileLock((root / ".lock").text) if root.is_local else nullcontext()
