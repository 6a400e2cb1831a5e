"""The Python API. Keyword arguments are the settings, named as in docs/settings.md."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.streaming import StreamingQuery

from textshoal.results import assigned_rows
from textshoal.supervised_query import SupervisedQuery
from textshoal_batch.assign import Assigner
from textshoal_batch.corpus import read_frame
from textshoal_batch.train import Training
from textshoal_core.errors import TextshoalError
from textshoal_core.reading.choice import chosen_columns, columns_for_model, columns_for_training
from textshoal_core.reading.columns import Columns
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.configuration import configuration, prepare_environment
from textshoal_core.runtime.needs import Needs
from textshoal_core.setting_values import Settings
from textshoal_core.settings import (
    ActivationSettings,
    ColumnSettings,
    FeatureSettings,
    SparkSettings,
    StoreSettings,
    StreamSettings,
    TrainSettings,
)
from textshoal_core.stages import ClusterAssigner
from textshoal_core.store.columns import VERDICTS
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import cluster_rows
from textshoal_streaming.job import StreamJob

# A Spark, pandas or Polars frame, an Arrow table, or texts.
Data = Any
_NULLABLE_IDS = {pa.int64(): pd.Int64Dtype()}.get


class Clusterer:
    """A store's clusters, as they were when it was trained or loaded."""

    def __init__(self, store: Store) -> None:
        self._assigner = Assigner.latest(store)

    @property
    def version(self) -> int:
        return self._assigner.version

    def clusters(self) -> pd.DataFrame:
        """The `clusters` table as it is now, largest first."""
        return pd.DataFrame(cluster_rows(self._assigner.store))

    def pipeline(self) -> PipelineModel:
        """The saved stages, with the centres that the stream has learned."""
        *features, _ = self._assigner.model.stages
        return PipelineModel([*features, ClusterAssigner(self._assigner.state.centres)])

    def assign(self, data: Data) -> Data:
        """The frame with `cluster_id`, `nearest_cluster_id`, `score`, `is_outlier` and `label`.

        Texts give a pandas frame. A column of yours with one of those names gets `kept_` before it.
        """
        if isinstance(data, DataFrame):
            return self._assign_on_spark(data)
        columns = columns_for_model(
            ColumnSettings.model_construct(), self._assigner.card.columns, optional=True
        ).model_copy(update={"id": None})
        table = _as_table(data, columns)
        verdicts = pa.schema([*VERDICTS, ("label", pa.string())]).empty_table()
        if table.num_rows:
            assigned = self._assigner.on_table(table, columns).to_batches()
            rows = assigned_rows(assigned, self._assigner.state.labels, (), with_vector=False)
            verdicts = pa.Table.from_batches(rows).drop_columns("doc_id")
        return _joined(data, table, verdicts)

    def _assign_on_spark(self, data: DataFrame) -> DataFrame:
        data = data.withColumnsRenamed(_stepping_aside(data.columns))
        labels = {i: functions.lit(label) for i, label in self._assigner.state.labels.items()}
        label = functions.array(*labels.values()).cast("array<string>")
        assigned = self.pipeline().transform(data)
        own = [f"`{name}`" for name in (*data.columns, *VERDICTS.names)]
        return assigned.select(*own, label[assigned["cluster_id"].cast("int")].alias("label"))


def train(data: Data, store: str | Path | None = None, **settings: Any) -> Clusterer:
    """Fit a model and activate it. `data` may also be a `Path` or a URI, as for the command."""
    groups = ColumnSettings, FeatureSettings, TrainSettings, SparkSettings, ActivationSettings
    columns, features, fitting, spark, activation = _grouped(settings, groups)
    with TemporaryDirectory() as scratch:
        chosen = chosen_columns(columns, Columns())
        if not isinstance(data, DataFrame | str | Path):
            parquet.write_table(_as_table(data, chosen), path := Path(scratch, "data.parquet"))
            data = path
        if not isinstance(data, DataFrame):
            chosen = columns_for_training(columns, [str(data)], "utf-8")
        recipe, target = Recipe(chosen, features), Store.open_or_create(_store_path(store))
        training = Training(target, recipe, fitting, spark, activation.reassign)
        if isinstance(data, DataFrame):
            training.run(lambda session: read_frame(session, target, data, chosen))
        else:
            training.on_inputs([str(data)])
    return Clusterer(target)


def load(store: str | Path | None = None) -> Clusterer:
    """The latest learned state of a store. Starts no JVM."""
    return Clusterer(Store.open(_store_path(store)))


def stream(spark: SparkSession, store: str | Path | None = None, **settings: Any) -> StreamingQuery:
    """Start the service on your session. Its `stop` finishes the batch and refreshes the tables."""
    groups = StreamSettings, ColumnSettings, FeatureSettings
    streaming, columns, features = _grouped(settings, groups)
    return SupervisedQuery(
        StreamJob(_store_path(store), streaming, columns, features, SparkSettings()), spark
    )


def spark_config(s3: bool = False, spark_nlp: bool = False, **settings: Any) -> dict[str, str]:
    """For `SparkSession.builder.config(map=...)`. Also points pyspark at Java 17."""
    [spark] = _grouped(settings, [SparkSettings])
    conf = configuration(spark, Needs(("s3:",) if s3 else (), spark_nlp, arithmetic=True))
    prepare_environment(conf)
    return conf


def _store_path(store: str | Path | None) -> str:
    return str(store or StoreSettings.given().store)


def _grouped(settings: Mapping[str, Any], groups: Sequence[type[Settings]]) -> list[Any]:
    known = {name for group in groups for name in group.model_fields}
    if unknown := sorted(settings.keys() - known):
        raise TextshoalError(f"Unknown setting {unknown[0]}. Expected: {', '.join(sorted(known))}.")
    plain = {name: str(v) if isinstance(v, Path) else v for name, v in settings.items()}
    return [
        group.given(**{name: plain[name] for name in plain.keys() & group.model_fields})
        for group in groups
    ]


def _is_frame(data: Data) -> bool:
    return hasattr(data, "columns")


def _as_table(data: Data, columns: Columns) -> pa.Table:
    if isinstance(data, str):
        raise TextshoalError("Got one string; expected a list of texts, or a frame.")
    try:
        if isinstance(data, pd.DataFrame):
            return pa.Table.from_pandas(data, preserve_index=False)
        if _is_frame(data):
            return pa.table(data)
        first, *others = columns.text or ("text",)
        texts = pa.array(list(data), pa.string(), from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise TextshoalError(f"Each column must hold values of one type: {error}") from None
    absent = {name: pa.nulls(len(texts), pa.string()) for name in (*others, *columns.numeric)}
    return pa.table({first: texts, **absent})


def _stepping_aside(names: Iterable[str]) -> dict[str, str]:
    return {name: f"kept_{name}" for name in names if name in (*VERDICTS.names, "label")}


def _joined(data: Data, table: pa.Table, verdicts: pa.Table) -> Data:
    if isinstance(data, pd.DataFrame):
        added = verdicts.to_pandas(types_mapper=_NULLABLE_IDS).set_axis(data.index)
        return pd.concat([data.rename(columns=_stepping_aside(data.columns)), added], axis=1)
    table = table.rename_columns(_stepping_aside(table.column_names))
    joined = pa.table(
        [*table.columns, *verdicts.columns], table.column_names + verdicts.column_names
    )
    if isinstance(data, pa.Table):
        return joined
    return type(data)(joined) if _is_frame(data) else joined.to_pandas(types_mapper=_NULLABLE_IDS)
