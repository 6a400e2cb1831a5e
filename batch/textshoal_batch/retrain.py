"""Refit on what was streamed, or go back to an earlier version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions

from textshoal_batch.history import stage_reassignments, stored_documents
from textshoal_batch.train import Trained, Training
from textshoal_core.errors import TextshoalError
from textshoal_core.model import Model
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import FeatureSettings, RetrainSettings, SparkSettings, TrainSettings
from textshoal_core.store import journal
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.changes import Activate
from textshoal_core.store.layout import Store
from textshoal_core.store.requests import job_session, submit

_FOR_EVERY_FAMILY = ("clean", "user_dict", "fill")


def retrain(
    store: Store,
    features: FeatureSettings,
    fitting: TrainSettings,
    window: RetrainSettings,
    spark_settings: SparkSettings,
    reassign: bool = False,
) -> Trained:
    """Features that the user does not set stay as in the active model."""
    version = journal.committed(store)[0].model_version
    if version is None:
        raise store.no_model()
    card = ModelCard.read(store.model(version))
    recipe = Recipe(card.columns.model_copy(update={"keep": ()}), _inherited(card, features))
    training = Training(store, recipe, fitting, spark_settings, reassign, made_by="retrain")

    @contextmanager
    def streamed(spark: SparkSession) -> Iterator[DataFrame]:
        stored = stored_documents(spark, store, card.columns)
        documents = _newest(stored.where("source = 'stream'"), window).persist()
        try:
            if documents.isEmpty():
                raise TextshoalError("The store holds no streamed text to retrain on.")
            yield documents
        finally:
            documents.unpersist()

    return training.run(streamed)


def _inherited(card: ModelCard, given: FeatureSettings) -> FeatureSettings:
    changes = given.model_dump(exclude_unset=True)
    same_family = changes.get("features") in (None, card.settings["features"])
    names = FeatureSettings.model_fields if same_family else _FOR_EVERY_FAMILY
    return FeatureSettings(**{name: card.settings[name] for name in names} | changes)


def _newest(streamed: DataFrame, window: RetrainSettings) -> DataFrame:
    """Cut at a time, so that executors do the work. A date in the future counts as now."""
    time = functions.least(streamed["_event_time"], functions.current_timestamp()).cast("double")
    [(count, newest)] = streamed.select(functions.count("*"), functions.max(time)).collect()
    if count and window.window:
        streamed = streamed.where(time >= newest - window.window)
    if count > window.max_documents:
        oldest = functions.percentile_approx(time, 1 - window.max_documents / count)
        streamed = streamed.where(time >= functions.lit(streamed.select(oldest).collect()[0][0]))
    return streamed.select("_doc_id", "_event_time", "_text", "_numbers", "_row")


def activate_version(
    store: Store, version: int, spark_settings: SparkSettings, reassign: bool = False
) -> dict[str, Any]:
    if not reassign or version not in journal.committed(store)[0].models:
        return submit(store, Activate(version=version), spark_settings)
    folder, staging = store.model(version), store.new_staging()
    spark_nlp = ModelCard.read(folder).needs_spark_nlp
    with job_session(store, spark_settings, Needs(spark_nlp=spark_nlp)) as spark:
        stage_reassignments(spark, store, Model.load(folder), staging)
        due = {"reassignments": store.relative(staging / "reassignments")}
        answer = submit(store, Activate(version=version, rows=due), spark_settings)
    staging.delete()
    return answer
