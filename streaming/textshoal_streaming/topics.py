"""What Kafka says of a topic, and where a stream must start in it."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kafka import IsolationLevel, KafkaAdminClient, OffsetSpec, TopicPartition
from kafka.errors import KafkaError, TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from textshoal_core.errors import TextshoalError
from textshoal_core.settings import StreamSettings
from textshoal_core.store.journal import Position

_TOPICS_LISTED = 10

log = logging.getLogger(__name__)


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

    def offsets(self, admin: KafkaAdminClient, which: OffsetSpec, **options: Any) -> dict[int, int]:
        asked = {TopicPartition(self.name, partition): which for partition in self.partitions}
        found = admin.list_partition_offsets(asked, **options)
        return {place.partition: answer.offset for place, answer in found.items()}


def subscribed(admin: KafkaAdminClient, settings: StreamSettings) -> list[str]:
    """The named topics and those that match the pattern, but never the stream's own output."""
    names = set(settings.topic)
    if settings.output_topic in names:
        raise TextshoalError("--output-topic must not be a topic that the stream reads.")
    if pattern := settings.topic_pattern:
        public = {name for name in admin.list_topics() if not name.startswith("__")}
        names |= {name for name in public - {settings.output_topic} if re.fullmatch(pattern, name)}
    if not names:
        raise TextshoalError(
            f"No topic matches {pattern}. Check --topic-pattern."
            if pattern
            else "--topic is required."
        )
    return sorted(names)


def start_positions(
    admin: KafkaAdminClient, settings: StreamSettings, stored: Mapping[str, Position]
) -> dict[str, Position]:
    return {
        name: _start_position(admin, name, stored.get(name), settings.accept_data_loss)
        for name in subscribed(admin, settings)
    }


def lag(admin: KafkaAdminClient, positions: Mapping[str, Position]) -> int:
    """How many offsets lie past these positions, short of any transaction that is still open."""
    total = 0
    for name, position in positions.items():
        ends = Topic.describe(admin, name).offsets(
            admin, OffsetSpec.LATEST, isolation_level=IsolationLevel.READ_COMMITTED
        )
        total += sum(max(end - position.offsets.get(p, 0), 0) for p, end in ends.items())
    return total


def create_topic(admin: KafkaAdminClient, name: str, partitions: int = 1) -> None:
    """Unless it exists."""
    if name in admin.list_topics():
        return
    try:
        with suppress(TopicAlreadyExistsError):
            admin.create_topics({name: {"num_partitions": partitions}}, wait_for_metadata=True)
    except KafkaError as error:
        raise TextshoalError(f"Cannot create the topic {name}: {error}") from error


def _start_position(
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
