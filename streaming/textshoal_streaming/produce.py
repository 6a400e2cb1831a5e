"""Publish documents to a topic, in order."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import orjson
from kafka import KafkaProducer
from kafka.errors import KafkaError

from textshoal_core.errors import TextshoalError
from textshoal_core.progress import progress
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.documents import read_documents, read_records
from textshoal_core.reading.rows import ABSENT, find
from textshoal_core.settings import ProduceSettings
from textshoal_streaming.connection import admin_client, client_options
from textshoal_streaming.topics import create_topic

Message = tuple[bytes | None, bytes | None]

# The producer's own queue has no bound.
_FLUSH_EVERY_BYTES = 16 * 2**20
_FLUSH_EVERY_RECORDS = 20_000
_DELIVERY_MS = 30_000


def messages(paths: list[str], columns: Columns, encoding: str, form: str) -> Iterator[Message]:
    """The id is the key, so that a document's edits stay in order in one partition."""
    if form == "text":
        for batch in read_documents(paths, columns, encoding):
            for doc_id, text in zip(
                batch["_doc_id"].to_pylist(), batch["_text"].to_pylist(), strict=True
            ):
                yield doc_id.encode(), (text or "").encode()
        return
    for record in read_records(paths, encoding, columns):
        doc_id = find(record, columns.id or "id")
        yield None if doc_id in (ABSENT, None) else str(doc_id).encode(), orjson.dumps(record)


def produce(
    outgoing: Iterable[Message], settings: ProduceSettings, total: int | None = None
) -> int:
    """The count sent. Every one has been acknowledged, or this raises."""
    outgoing = iter(outgoing)
    # A bad input should fail before it creates a topic.
    first = list(islice(outgoing, 1))
    with admin_client(settings) as admin:
        create_topic(admin, settings.topic, settings.partitions)
    producer = KafkaProducer(
        **client_options(settings),
        enable_idempotence=True,
        linger_ms=5,
        batch_size=2**17,
        request_timeout_ms=_DELIVERY_MS // 3,
        delivery_timeout_ms=_DELIVERY_MS,
        max_block_ms=_DELIVERY_MS,
    )
    failures: list[tuple[int, Exception]] = []
    number = unflushed = 0
    started = time.monotonic()
    try:
        with progress("Publishing", total) as advance:
            for number, (key, value) in enumerate(chain(first, outgoing), 1):
                if settings.rate:
                    time.sleep(max(0, started + (number - 1) / settings.rate - time.monotonic()))
                sent = producer.send(settings.topic, value, key)
                sent.add_errback(lambda number, error: failures.append((number, error)), number)
                unflushed += len(value or b"")
                if unflushed > _FLUSH_EVERY_BYTES or number % _FLUSH_EVERY_RECORDS == 0:
                    producer.flush()
                    unflushed = 0
                if failures:
                    break
                advance(number)
    except KafkaError as error:
        failures.append((number, error))
    finally:
        producer.flush()
        producer.close()
    if failures:
        number, cause = min(failures, key=lambda failure: failure[0])
        raise TextshoalError(
            f"Kafka did not take document {number:,}, so publishing stopped: {cause}. "
            f"The {number - 1:,} before it were published."
        )
    return number
