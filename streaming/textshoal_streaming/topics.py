"""What Kafka says of a topic, and where a stream must start in it."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.errors import KafkaError, UnknownTopicOrPartitionError, for_code

from textshoal_core.errors import TextshoalError
from textshoal_core.settings import KafkaSettings
from textshoal_core.store.journal import Position

_TIMEOUT_MS = 5000
_TOPICS_LISTED = 10

log = logging.getLogger(__name__)


class BrokerUnreachable(TextshoalError):
    pass


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    servers = [server.strip() for server in settings.bootstrap_servers.split(",")]
    if not all(re.fullmatch(r"\S+:\d{1,5}", server) and "/" not in server for server in servers):
        raise TextshoalError(
            f"--bootstrap-servers is {settings.bootstrap_servers!r}; expected HOST:PORT."
        )
    return {"bootstrap_servers": servers, "bootstrap_timeout_ms": _TIMEOUT_MS}


@contextmanager
def admin_client(settings: KafkaSettings) -> Iterator[KafkaAdminClient]:
    try:
        client = KafkaAdminClient(**client_options(settings), request_timeout_ms=2 * _TIMEOUT_MS)
    except KafkaError as error:
        raise BrokerUnreachable(
            f"No Kafka broker answers at {settings.bootstrap_servers}. "
            "Check --bootstrap-servers, or start one with `textshoal broker`."
        ) from error
    with closing(client):
        yield client


@dataclass(frozen=True)
class Topic:
    name: str
    id: str
    partitions: list[int]

    @classmethod
    def describe(cls, admin: KafkaAdminClient, name: str) -> "Topic":
        [found] = admin.describe_topics([name])
        if found["error_code"] == UnknownTopicOrPartitionError.errno:
            others = sorted(each for each in admin.list_topics() if not each.startswith("__"))
            raise TextshoalError(
                f"The topic {name} does not exist. Check --topic, or create it with `textshoal "
                f"produce`. The topics are: {', '.join(others[:_TOPICS_LISTED]) or 'none'}."
            )
        if found["error_code"]:
            problem = for_code(found["error_code"]).__name__
            raise TextshoalError(f"Kafka refuses to describe the topic {name}: {problem}.")
        partitions = sorted(each["partition_index"] for each in found["partitions"])
        return cls(name, str(found.get("topic_id") or ""), partitions)

    def offsets(self, admin: KafkaAdminClient, which: OffsetSpec) -> dict[int, int]:
        asked = {TopicPartition(self.name, partition): which for partition in self.partitions}
        found = admin.list_partition_offsets(asked)
        return {place.partition: answer.offset for place, answer in found.items()}


def start_position(
    admin: KafkaAdminClient, name: str, stored: Position | None, accept_loss: bool
) -> Position:
    """After the stored offsets. Partitions with none start from their beginning."""
    topic = Topic.describe(admin, name)
    earliest, ends = (topic.offsets(admin, end) for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST))
    offsets, losses = dict(earliest), []
    if stored and stored.topic_id != topic.id:
        losses.append(
            "it was deleted and created again, so whatever the old one held after offsets "
            f"{stored.offsets} was never read"
        )
    elif stored:
        for partition in topic.partitions:
            next_offset, first, end = (
                stored.offsets.get(partition, 0),
                earliest[partition],
                ends[partition],
            )
            offsets[partition] = min(max(next_offset, first), end)
            if next_offset < first:
                losses.append(
                    f"offsets {next_offset} to {first - 1} of partition {partition} expired unread"
                )
            elif next_offset > end:
                losses.append(f"partition {partition} was cut back from {next_offset} to {end}")
    if losses and not accept_loss:
        raise TextshoalError(
            f"Records of the topic {name} were missed: {'; '.join(losses)}. "
            "To go on from what Kafka still has, add --accept-data-loss."
        )
    if losses:
        log.warning("Going on past missed records of %s: %s", name, "; ".join(losses))
    return Position(topic_id=topic.id, offsets=offsets)
