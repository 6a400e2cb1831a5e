"""`--output-topic`: publish what the tables have gained, at least once."""

from functools import reduce

from pyspark.sql import DataFrame, functions

from textshoal_core.runtime.configuration import side_session
from textshoal_core.settings import StreamSettings
from textshoal_core.store import delta
from textshoal_core.store.columns import NUMBERS
from textshoal_core.store.writer import Writer
from textshoal_streaming.connection import spark_options

# For each table, its messages' type, and the SQL of what makes a row's key unique.
_MESSAGES = {
    "assignments": ("assignment", "kafka_topic, kafka_topic_id, kafka_partition, kafka_offset"),
    "reassignments": ("reassignment", "batch_number, doc_id"),
    "cluster_events": ("cluster_event", "batch_number, cluster_id, event, unix_micros(at)"),
}


class Output:
    """The store keeps the last batch that Kafka took, so a crash can only repeat messages."""

    def __init__(self, writer: Writer, settings: StreamSettings) -> None:
        self._writer, self._settings = writer, settings
        self._spark = side_session(writer.spark)
        self._mark = writer.store.root / "output" / f"topic-{settings.output_topic}"
        if not self._mark.exists():
            self._mark.write(str(writer.entry.number).encode())
        self._published = int(self._mark.read())

    @property
    def is_due(self) -> bool:
        return self._published < self._writer.settled[0].number

    def run(self) -> None:
        if not self.is_due:
            return
        latest = self._writer.settled[0].number
        messages = reduce(DataFrame.union, (self._messages(name, latest) for name in _MESSAGES))
        options = spark_options(self._settings) | {"kafka.acks": "all"}
        messages.write.format("kafka").options(topic=self._settings.output_topic, **options).save()
        self._mark.write(str(latest).encode())
        self._published = latest

    def _messages(self, table: str, latest: int) -> DataFrame:
        kind, unique = _MESSAGES[table]
        rows = delta.read_since(self._spark, self._writer.store, table, self._published)
        rows = rows.where(rows["batch_number"] <= latest).drop("text", NUMBERS)
        value = functions.struct(functions.lit(kind).alias("type"), *rows.columns)
        return rows.select(
            functions.expr(f"concat_ws('/', '{kind}', {unique})").alias("key"),
            functions.to_json(value, {"ignoreNullFields": "false"}).alias("value"),
        )
