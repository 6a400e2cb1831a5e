"""A model for a stream that starts from nothing: an encoder, and no clusters yet."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import DataFrame

from textshoal_core.clustering.feature_map import FeatureMap
from textshoal_core.errors import TextshoalError
from textshoal_core.features.families import Texts, family
from textshoal_core.model import Model, for_documents
from textshoal_core.reading.kafka_values import ValueParser
from textshoal_core.recipe import Recipe
from textshoal_core.runtime.frames import collect
from textshoal_core.settings import StreamSettings
from textshoal_core.stages import ClusterAssigner, FeatureAssembler
from textshoal_core.stages.chain import run_on_frame
from textshoal_core.state.learned import LearnedState
from textshoal_core.store.cards import ModelCard
from textshoal_core.store.changes import Activate
from textshoal_core.store.writer import Writer
from textshoal_streaming.records import RecordParser

# The language is judged again as texts come, until this many have been seen.
TEXTS_TO_SETTLE = 2000
_CHARACTERS_JUDGED = 1000


class FirstModel:
    def __init__(self, recipe: Recipe, settings: StreamSettings) -> None:
        if recipe.columns.numeric or recipe.features.features == "lda":
            raise TextshoalError(
                "The store has no model, and LDA and numeric columns need a corpus to learn from. "
                "Run `textshoal train` first."
            )
        self._recipe, self._texts, self._judged = recipe, [], -1  # type: ignore[var-annotated]
        self._parser = RecordParser(
            ValueParser(recipe.columns, settings.format, settings.id_from_key)
        )
        self._version: int | None = None

    def provide(self, writer: Writer, records: DataFrame) -> None:
        """Activate a model that suits the texts so far, unless one is active already."""
        if writer.entry.model_version != self._version or self._judged >= TEXTS_TO_SETTLE:
            return
        stages = [self._parser, *for_documents([self._recipe.cleaner])]
        cleaned = run_on_frame(records, stages, ["clean_text"]).where("clean_text != ''")
        texts = collect(cleaned.selectExpr(f"substring(clean_text, 1, {_CHARACTERS_JUDGED})"))
        self._texts += texts[0].to_pylist()
        # Judging takes seconds, so it waits until the evidence has grown severalfold.
        if len(self._texts) > self._judged and len(self._texts) >= min(
            4 * self._judged, TEXTS_TO_SETTLE
        ):
            self._judged = len(self._texts)
            self._activate_if_new(writer)

    def _activate_if_new(self, writer: Writer) -> None:
        store, recipe = writer.store, self._recipe
        texts = Texts(writer.spark, self._texts, recipe.user_dict(writer.spark))
        features = family(recipe.features.features).build(texts, recipe.features)
        if self._version and ModelCard.read(store.model(self._version)).chosen == features.chosen:
            return
        state, version = LearnedState.empty(features.width, spherical=True), store.reserve_version()
        card = ModelCard(
            made_by="stream",
            columns=recipe.columns,
            settings=recipe.recorded(),
            chosen=dict(features.chosen),
        )
        with TemporaryDirectory() as scratch:
            feature_map = FeatureMap.identity(features.width, 0)
            assembler = FeatureAssembler.of(feature_map, texts.user_dict, Path(scratch))
            stages = [recipe.cleaner, *features.stages, assembler, ClusterAssigner(state.centres)]
            Model(card, stages).save(writer.spark, store.model(version), state)
        entry = writer.entry.following()
        activated, events, _ = Activate(version=version, is_new=True).apply(writer, entry)
        writer.commit(entry, activated, events)
        self._version = version
