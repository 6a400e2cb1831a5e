"""Commands queue their changes. A running stream applies them, or else the command itself."""

import json
import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from pyspark.sql import SparkSession

from textshoal_core.errors import TextshoalError
from textshoal_core.location import Location
from textshoal_core.runtime.needs import Needs
from textshoal_core.runtime.session import spark_session
from textshoal_core.settings import SparkSettings
from textshoal_core.store import journal
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.changes import CHANGE, Activate, Change, Erase, Merge, Publish, Rename
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import Lease, current_holder, running_jobs
from textshoal_core.store.refresh import refresh
from textshoal_core.store.writer import Writer

_POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


def submit(store: Store, change: Change, settings: SparkSettings) -> dict[str, Any]:
    """The answer, once the change is in every table."""
    if isinstance(change, Rename | Merge) and (state := journal.committed(store)[1]):
        # A mistake should not wait for a JVM to start.
        change.edited(state)
    if isinstance(change, Erase) and (jobs := running_jobs(store)):
        log.info("Waiting for a job (%s) to finish", jobs[0])
        while running_jobs(store):
            time.sleep(_POLL_SECONDS)
    name = f"{time.time_ns()}-{uuid.uuid4().hex}"
    request, answer = store.root / "requests" / name, store.root / "answers" / name
    request.write(change.model_dump_json().encode())
    if holder := current_holder(store):
        log.info("Waiting for the %s (%s) to take this up", holder.role, holder)
    try:
        while not answer.exists():
            if lease := Lease.take(store, "command"):
                with lease, store_session(store, settings, Needs()) as spark:
                    serve(Writer(spark, store, lease))
            else:
                time.sleep(_POLL_SECONDS)
        result = json.loads(answer.read())
    finally:
        request.delete()
        answer.delete()
    if "error" in result:
        raise TextshoalError(result["error"])
    return result


def store_session(
    store: Store, settings: SparkSettings, needs: Needs
) -> AbstractContextManager[SparkSession]:
    """A session that can run the store's active model, and any that is waiting to be."""
    versions = [journal.committed(store)[0].model_version]
    versions += [each.version for each in _pending(store).values() if isinstance(each, Activate)]
    for version in filter(None, versions):
        with suppress(FileNotFoundError):
            needs |= Needs(spark_nlp=ModelCard.read(store.model(version)).needs_spark_nlp)
    return spark_session(settings, needs | Needs((store.root.text,)))


@contextmanager
def job_session(store: Store, settings: SparkSettings, needs: Needs) -> Iterator[SparkSession]:
    """For a batch job, which keeps working files in the store."""
    with Lease.for_job(store), store_session(store, settings, needs) as spark:
        yield spark


def has_requests(store: Store) -> bool:
    return bool((store.root / "requests").children())


def serve(writer: Writer) -> None:
    """Apply every queued change, each as a batch of its own, and leave the tables fresh."""
    writer.keeps_text = writer.store.keeps_text
    _answer(writer, writer.entry.answers)
    for request, change in _pending(writer.store).items():
        if isinstance(change, Erase):
            if not must_wait_to_erase(writer.store):
                _answer(writer, {request.name: change.carry_out(writer)})
            continue
        entry = writer.entry.following()
        try:
            state, events, answer = change.apply(writer, entry)
        except TextshoalError as error:
            _answer(writer, {request.name: {"error": str(error)}})
            continue
        # Committed with the change, so that after a crash it is not applied again.
        entry.answers[request.name] = answer
        writer.commit(entry, state, events)
        _answer(writer, entry.answers)


def must_wait_to_erase(store: Store) -> bool:
    """A job has copies of the texts, and would bring them back with its model."""
    return bool(running_jobs(store)) or any(
        isinstance(change, Activate | Publish) for change in _pending(store).values()
    )


def _answer(writer: Writer, answers: dict[str, dict[str, Any]]) -> None:
    root = writer.store.root
    for name, answer in answers.items():
        if (root / "requests" / name).exists():
            refresh(writer.spark, writer)
            (root / "answers" / name).write(json.dumps(answer).encode())
            (root / "requests" / name).delete()


def _pending(store: Store) -> dict[Location, Change]:
    changes = {}
    for request in (store.root / "requests").children():
        with suppress(FileNotFoundError):
            changes[request] = CHANGE.validate_json(request.read())
    return changes
