"""What can be asked of a store's writer: activate, rename, merge, snapshot, publish, erase."""

import time
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from textshoal_core.erasure.erase import drop_old_text, forget
from textshoal_core.erasure.scopes import EVERY_VERSION
from textshoal_core.errors import TextshoalError
from textshoal_core.model import Model, replace_centres, save_state, saved_state
from textshoal_core.runtime.session import has_spark_nlp
from textshoal_core.state import edits
from textshoal_core.state.activation import activate
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Event
from textshoal_core.state.scrubbing import without_text
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.journal import Entry
from textshoal_core.store.writer import Writer, as_time

# The next state, its events, and the answer for whoever asked.
Outcome = tuple[LearnedState | None, list[Event], dict[str, Any]]


class Publish(BaseModel):
    """`rows` maps a table to a staged folder of Parquet, relative to the store."""

    kind: Literal["publish"] = "publish"
    rows: dict[str, str]

    def apply(self, writer: Writer, entry: Entry) -> Outcome:
        entry.due |= self.rows
        return writer.state, [], {}


class Activate(BaseModel):
    """`is_new` is set by the job that has just saved the version. `rows` is as for Publish."""

    kind: Literal["activate"] = "activate"
    version: int
    is_new: bool = False
    rows: dict[str, str] = {}

    def apply(self, writer: Writer, entry: Entry) -> Outcome:
        store, folder = writer.store, writer.store.model(self.version)
        if not self.is_new and self.version not in entry.models:
            known = ", ".join(map(str, entry.models)) or "none"
            raise TextshoalError(f"There is no version {self.version}. The versions are: {known}.")
        entry.due |= self.rows
        if self.version == entry.model_version:
            return writer.state, [], {"version": self.version, "summary": None}
        if ModelCard.read(folder).needs_spark_nlp and not has_spark_nlp(writer.spark):
            raise TextshoalError(
                "The running stream was started without Spark NLP, so it cannot take up this "
                "model. Stop the stream, run this command again, then start the stream."
            )
        incoming = Model.load(folder)
        outgoing = Model.load(store.model(entry.model_version)) if entry.model_version else incoming
        activation = activate(
            writer.state,
            saved_state(folder),
            partial(incoming.featurise, spark=writer.spark),
            partial(outgoing.featurise, spark=writer.spark),
            time.time(),
        )
        if self.is_new:
            # So that the PipelineModel, used on its own, gives the store's ids.
            replace_centres(folder, activation.state.centres)
            entry.models.append(self.version)
        entry.model_version, entry.models_changed_in = self.version, entry.number
        summary = asdict(activation.summary) if writer.state else None
        return activation.state, activation.events, {"version": self.version, "summary": summary}


class Snapshot(BaseModel):
    kind: Literal["snapshot"] = "snapshot"

    def apply(self, writer: Writer, entry: Entry) -> Outcome:
        state, version = _state(writer), writer.store.reserve_version()
        active, folder = writer.store.model(entry.model_version or 0), writer.store.model(version)
        active.copy_to(folder)
        replace_centres(folder, state.centres)
        save_state(folder, state if writer.keeps_text else without_text(state))
        origin = ModelCard.read(active).model_dump(include={"columns", "settings", "chosen"})
        clusters = len(set(state.centres.ids))
        ModelCard(
            made_by="snapshot", clusters=clusters, documents=state.records_seen, **origin
        ).write(folder)
        entry.models.append(version)
        entry.models_changed_in = entry.number
        return state, [], {"version": version, "path": folder.text}


class Rename(BaseModel):
    kind: Literal["rename"] = "rename"
    cluster_id: int
    name: str

    def edited(self, state: LearnedState) -> tuple[LearnedState, list[Event]]:
        return edits.rename(state, self.cluster_id, self.name, time.time())

    def apply(self, writer: Writer, entry: Entry) -> Outcome:
        return *self.edited(_state(writer)), {}


class Merge(BaseModel):
    kind: Literal["merge"] = "merge"
    cluster_ids: list[int]

    def edited(self, state: LearnedState) -> tuple[LearnedState, list[Event]]:
        return edits.merge(state, self.cluster_ids, time.time())

    def apply(self, writer: Writer, entry: Entry) -> Outcome:
        state, events = self.edited(_state(writer))
        return state, events, {"survivor": state.survivors()[max(self.cluster_ids)]}


class Erase(BaseModel):
    """Forget these documents, or with none, drop every text. It makes its own commit."""

    kind: Literal["erase"] = "erase"
    doc_ids: list[str] = []

    def carry_out(self, writer: Writer) -> dict[str, Any]:
        if self.doc_ids:
            return {"found": forget(writer, dict.fromkeys(self.doc_ids, EVERY_VERSION))}
        drop_old_text(writer, as_time(time.time()))
        return {}


Change = Publish | Activate | Snapshot | Rename | Merge | Erase
CHANGE: TypeAdapter[Change] = TypeAdapter(Annotated[Change, Field(discriminator="kind")])


def _state(writer: Writer) -> LearnedState:
    if writer.state is None:
        raise writer.store.no_model()
    return writer.state
