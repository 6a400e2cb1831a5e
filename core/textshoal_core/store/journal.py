"""The journal: what each batch is about to do, written before its commit."""

import uuid
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from textshoal_core.errors import TextshoalError
from textshoal_core.location import Location
from textshoal_core.state.format import dump_state, load_state
from textshoal_core.state.learned import LearnedState
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

# A reader may be loading an entry while the writer moves on.
_ENTRIES_KEPT = 3
_READ_ATTEMPTS = 5


class Position(BaseModel):
    """The next offset to read in each partition of one life of a topic."""

    topic_id: str
    offsets: dict[int, int]


class Entry(BaseModel):
    """`attempt` tells the entry that was committed from others that tried the same number.

    `due` maps a table to the Parquet rows that it is owed, and `answers` a request to its result.
    """

    number: int = -1
    attempt: str = ""
    model_version: int | None = None
    models: list[int] = []
    models_changed_in: int = -1
    erased_in: int = -1
    positions: dict[str, Position] = {}
    due: dict[str, str] = {}
    answers: dict[str, dict[str, Any]] = {}

    def following(self) -> "Entry":
        fresh = {"number": self.number + 1, "attempt": uuid.uuid4().hex, "due": {}, "answers": {}}
        return self.model_copy(update=fresh, deep=True)

    def folder(self, store: Store) -> Location:
        return store.root / "journal" / f"{self.number:012}-{self.attempt}"


def write_entry(store: Store, entry: Entry, state: LearnedState | None) -> None:
    if state:
        (entry.folder(store) / "state").write(dump_state(state))
    (entry.folder(store) / "entry.json").write(entry.model_dump_json().encode())


def committed(store: Store) -> tuple[Entry, LearnedState | None]:
    """The entry that the marker on `assignments` names, and its state if there is a model."""
    for _ in range(_READ_ATTEMPTS):
        with suppress(FileNotFoundError):
            return _read_committed(store)
    raise TextshoalError(
        f"The journal of the store at {store.root} lacks the last committed batch. "
        "Restore its journal folder together with its tables."
    )


def _read_committed(store: Store) -> tuple[Entry, LearnedState | None]:
    assignments = open_table(store, "assignments")
    number = assignments.transaction_version(store.id) if assignments else None
    if assignments is None or number is None:
        return Entry(), None
    folders = [each for each in _folders(store) if _number(each) == number]
    if len(folders) > 1:
        notes = {commit.get("userMetadata") for commit in assignments.history()}
        folders = [each for each in folders if each.name.partition("-")[2] in notes]
    if not folders:
        raise FileNotFoundError
    entry = Entry.model_validate_json((folders[0] / "entry.json").read())
    return entry, load_state((folders[0] / "state").read()) if entry.model_version else None


def newest_number(store: Store) -> int:
    """Cheap to ask. That batch may not have been committed yet."""
    return max(map(_number, _folders(store)), default=-1)


def prune(store: Store, entry: Entry, keep: int = _ENTRIES_KEPT) -> None:
    """Drop old entries, and attempts that lost to `entry`, which is committed."""
    for folder in _folders(store):
        lost = _number(folder) == entry.number and folder != entry.folder(store)
        if lost or _number(folder) <= entry.number - keep:
            folder.delete()


def _folders(store: Store) -> list[Location]:
    return (store.root / "journal").children()


def _number(folder: Location) -> int:
    return int(folder.name.partition("-")[0])
