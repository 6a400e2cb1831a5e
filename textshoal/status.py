"""A store's health at a glance."""

from contextlib import suppress
from typing import Any

from textshoal_core.errors import TextshoalError
from textshoal_core.settings import ConnectionSettings
from textshoal_core.store import journal
from textshoal_core.store.layout import Store
from textshoal_core.store.lease import current_holder
from textshoal_core.store.pulse import Pulse


def store_status(store: Store, kafka: ConnectionSettings | None = None) -> dict[str, Any]:
    """A running stream knows its lag. With `kafka`, the brokers are asked for a stopped one's."""
    (entry, state), pulse, holder = (
        journal.committed(store),
        Pulse.read(store),
        current_holder(store),
    )
    is_running = holder is not None and holder.role == "stream"
    lag = pulse.lag if is_running else kafka and _lag_now(entry, pulse, kafka)
    problems = pulse.problems(is_running)
    return {
        "healthy": not problems,
        "stream": "running" if is_running else "stopped",
        "topics": pulse.topics,
        "lag": lag,
        "records_per_second": pulse.rate if is_running else 0.0,
        "batch_seconds": pulse.batch_seconds,
        "batch_number": entry.number,
        "model_version": entry.model_version,
        "clusters": len(set(state.centres.ids)) if state else 0,
        "assigned": pulse.assigned,
        "rejected": pulse.rejected,
        "clusters_born": pulse.born,
        "reject_share": pulse.rejects.value,
        "outlier_share": pulse.outliers.value,
        "problems": problems,
        "advice": pulse.advice() if pulse.model_version == entry.model_version else None,
    }


def _lag_now(entry: journal.Entry, pulse: Pulse, kafka: ConnectionSettings) -> int | None:
    from kafka.errors import KafkaError

    from textshoal_streaming.connection import admin_client
    from textshoal_streaming.topics import lag

    positions = {name: entry.positions[name] for name in pulse.topics if name in entry.positions}
    if "bootstrap_servers" not in kafka.model_fields_set:
        kafka = kafka.model_copy(update={"bootstrap_servers": pulse.bootstrap_servers})
    if positions:
        with suppress(KafkaError, TextshoalError), admin_client(kafka) as admin:
            return lag(admin, positions)
    return None
