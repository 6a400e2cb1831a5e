"""Assign files or tables with the latest learned state, without learning."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import pyarrow as pa
from pyarrow import parquet
from pyspark import SparkContext
from pyspark.ml import Transformer
from threadpoolctl import threadpool_limits

from textshoal_core.location import Location
from textshoal_core.model import Model
from textshoal_core.progress import progress, worth_counting
from textshoal_core.reading.columns import Columns
from textshoal_core.reading.documents import documents_from_arrow, read_documents
from textshoal_core.runtime.inputs import local_inputs
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import SparkSettings
from textshoal_core.stages import ClusterAssigner
from textshoal_core.stages.chain import run_by_way_of_spark, run_on_batch, run_on_frame
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Sample
from textshoal_core.store import journal
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.columns import VERDICTS
from textshoal_core.store.journal import Entry
from textshoal_core.store.layout import Store

_MOST_ROWS_A_THREAD = 512
_FEWEST_FOR_THREADS = 16


@dataclass(frozen=True)
class Assigner:
    store: Store
    version: int
    state: LearnedState
    entry: Entry

    @classmethod
    def latest(cls, store: Store) -> "Assigner":
        entry, state = journal.committed(store)
        if entry.model_version is None or state is None:
            raise store.no_model()
        return cls(store, entry.model_version, state, entry)

    @cached_property
    def card(self) -> ModelCard:
        return ModelCard.read(self.store.model(self.version))

    @property
    def model(self) -> Model:
        # Spark NLP's stages live in a JVM, and an erasure may rewrite a model's files.
        context = SparkContext._active_spark_context if self.card.needs_spark_nlp else None
        edition = context, self.card.created_at, self.entry.erased_in
        return _loaded(self.store.model(self.version), edition)

    def load_stages(self) -> list[Transformer]:
        return [*self.model.feature_stages, ClusterAssigner(self.state.centres)]

    def on_samples(self, samples: Sequence[Sample]) -> pa.Table:
        names = {f"n{place}": name for place, name in enumerate(self.card.columns.numeric)}
        numbers = {
            own: pa.array([sample.numbers.get(name) for sample in samples], pa.float64())
            for own, name in names.items()
        }
        table = pa.table({"text": [sample.text for sample in samples], **numbers})
        return self.on_table(table, Columns(numeric=tuple(names)))

    def on_table(self, table: pa.Table, columns: Columns) -> pa.Table:
        """The reader's columns, `features` and the verdicts, for rows that are in memory."""
        rows = pa.concat_batches(table.to_batches())
        documents = documents_from_arrow(rows, columns, "data", 1)
        if not self.card.needs_spark_nlp:
            stages = self.load_stages()
            if table.num_rows < _FEWEST_FOR_THREADS:
                return pa.table(run_on_batch(documents, stages))
            return pa.Table.from_batches(_on_threads([documents], stages))
        from textshoal_core.store.requests import store_session

        with store_session(self.store, SparkSettings(), Needs()) as spark:
            keep = ["features", *VERDICTS.names]
            return pa.table(run_by_way_of_spark(spark, documents, self.load_stages(), keep))

    def on_inputs(
        self,
        inputs: Sequence[str],
        columns: Columns,
        spark_settings: SparkSettings,
        encoding: str = "utf-8",
    ) -> Iterator[pa.RecordBatch]:
        """Batches in the input's order, with the reader's columns, `features` and the verdicts.

        On one machine, threads do the work and no JVM starts.
        """
        if self.card.needs_spark_nlp or not spark_settings.is_local:
            yield from self._on_spark(inputs, columns, spark_settings, encoding)
            return
        with local_inputs(inputs, spark_settings) as paths:
            read = partial(read_documents, paths, columns, encoding)
            total, done = sum(map(len, read())) if worth_counting(paths) else None, 0
            with progress("Assigning", total) as advance:
                for batch in _on_threads(read(), self.load_stages()):
                    yield batch
                    advance(done := done + len(batch))

    def _on_spark(
        self, inputs: Sequence[str], columns: Columns, settings: SparkSettings, encoding: str
    ) -> Iterator[pa.RecordBatch]:
        from textshoal_batch.corpus import read_corpus, spread
        from textshoal_core.store.requests import job_session

        results = self.store.new_staging()
        keep = ["_row", "_doc_id", "_label", "_kept", "features", *VERDICTS.names]
        try:
            with (
                job_session(self.store, settings, Needs(tuple(inputs))) as spark,
                read_corpus(spark, self.store, inputs, columns, encoding) as documents,
            ):
                documents, tasks = spread(documents, documents.count())
                in_order = documents.repartitionByRange(tasks, "_row").sortWithinPartitions("_row")
                run_on_frame(in_order, self.load_stages(), keep).write.parquet(results.for_spark)
            for part in results.children():
                if part.name.endswith(".parquet"):
                    system, path = part.arrow
                    yield from parquet.ParquetFile(path, filesystem=system).iter_batches(4096)
        finally:
            results.delete()


@lru_cache(maxsize=2)
def _loaded(folder: Location, edition: object) -> Model:
    return Model.load(folder)


def _on_threads(
    batches: Iterable[pa.RecordBatch], stages: Sequence[Transformer]
) -> Iterator[pa.RecordBatch]:
    threads = os.cpu_count() or 1
    running: deque[Future[pa.RecordBatch]] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for index, batch in enumerate(batches):
            if index == 0:
                # Loads the stages' files, which the threads would each do at once.
                run_on_batch(batch.slice(0, 1), stages)
            size = min(_MOST_ROWS_A_THREAD, -(-batch.num_rows // threads))
            for start in range(0, batch.num_rows, size):
                running.append(pool.submit(run_on_batch, batch.slice(start, size), stages))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
        yield from (future.result() for future in running)
