"""A version of the model: a PipelineModel, with a card and its clusters' state beside it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.ml import PipelineModel, Transformer
from pyspark.ml.pipeline import PipelineSharedReadWrite
from pyspark.sql import SparkSession

from textshoal_core import stages
from textshoal_core.arrays import Floats, to_matrix
from textshoal_core.clustering.centres import Centres
from textshoal_core.location import Location
from textshoal_core.stages import FeatureAssembler
from textshoal_core.stages.base import save_metadata
from textshoal_core.stages.chain import run_by_way_of_spark, run_on_batch
from textshoal_core.state.format import dump_state, load_state
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Sample
from textshoal_core.store.cards import ModelCard

_STATE = "clusters.state"


@dataclass(frozen=True)
class Model:
    """The last two stages are always the FeatureAssembler and the ClusterAssigner."""

    card: ModelCard
    stages: Sequence[Any]

    @classmethod
    def load(cls, folder: Location) -> "Model":
        """Starts no JVM. A model with Spark NLP's stages needs a session to be running."""
        card = ModelCard.read(folder)
        if card.needs_spark_nlp:
            import sparknlp  # noqa: F401 - registers the names that its stages are saved under

            return cls(card, PipelineModel.load(folder.for_spark).stages)
        return cls(card, [_load_stage(each) for each in _stage_folders(folder)])

    def save(self, spark: SparkSession, folder: Location, state: LearnedState) -> None:
        """As PipelineModel.save lays it out."""
        parameters = {"stageUids": [stage.uid for stage in self.stages], "language": "Python"}
        save_metadata(PipelineModel(list(self.stages)), spark.sparkContext, folder, parameters)
        place = partial(
            PipelineSharedReadWrite.getStagePath, stagesDir=(folder / "stages").for_spark
        )
        for index, stage in enumerate(self.stages):
            stage.write().save(place(stage.uid, index, len(self.stages)))
        save_state(folder, state)
        self.card.write(folder)

    @property
    def assembler(self) -> FeatureAssembler:
        return self.stages[-2]

    @cached_property
    def feature_stages(self) -> list[Transformer]:
        return for_documents(self.stages[:-1])

    def featurise(self, samples: Sequence[Sample], spark: SparkSession) -> Floats:
        numeric = self.card.columns.numeric
        numbers = [[each.numbers.get(name, np.nan) for name in numeric] for each in samples]
        batch = pa.record_batch(
            {
                "_text": pa.array([each.text for each in samples], pa.string()),
                "_numbers": pa.array(numbers, pa.list_(pa.float64())),
            }
        )
        if self.card.needs_spark_nlp:
            batch = run_by_way_of_spark(spark, batch, self.feature_stages, ["features"])
        else:
            batch = run_on_batch(batch, self.feature_stages)
        return to_matrix(batch["features"], self.assembler.feature_map.width)


def for_documents(saved: Sequence[Transformer]) -> list[Transformer]:
    """Saved stages read the user's columns. These read the batches of our own readers."""
    inputs = {stages.TextCleaner: "_text", stages.NumberScaler: "_numbers"}
    return [
        stage.with_parameters(inputCols=[inputs[type(stage)]])
        if isinstance(stage, stages.TextCleaner | stages.NumberScaler)
        else stage
        for stage in saved
    ]


def save_state(folder: Location, state: LearnedState) -> None:
    (folder / _STATE).write(dump_state(state))


def saved_state(folder: Location) -> LearnedState:
    return load_state((folder / _STATE).read())


def has_state(folder: Location) -> bool:
    return (folder / _STATE).exists()


def saved_assembler(folder: Location) -> FeatureAssembler:
    return _load_stage(_stage_folders(folder)[-2])


def replace_centres(folder: Location, centres: Centres) -> None:
    stages.ClusterAssigner(centres).save_files(_stage_folders(folder)[-1])


def _stage_folders(folder: Location) -> list[Location]:
    """Spark numbers them so that they sort in order."""
    return (folder / "stages").children()


def _load_stage(folder: Location) -> Any:
    [part] = [each for each in (folder / "metadata").children() if each.name.startswith("part-")]
    metadata = json.loads(part.read())
    return getattr(stages, metadata["class"].rpartition(".")[2]).restore(metadata, folder)
