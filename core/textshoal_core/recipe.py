"""What a model is to be made of, as the user asked for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from textshoal_core.errors import TextshoalError
from textshoal_core.features.families import family
from textshoal_core.location import Location
from textshoal_core.reading.columns import Columns
from textshoal_core.runtime.hadoop import local_file
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import FeatureSettings, FitSettings
from textshoal_core.stages import TextCleaner
from textshoal_core.store.cards import runs_spark_nlp
from textshoal_core.store.columns import kept_columns
from textshoal_core.text.words import Tokeniser


@dataclass(frozen=True)
class Recipe:
    columns: Columns
    features: FeatureSettings

    def __post_init__(self) -> None:
        family(self.features.features)
        kept_columns(self.columns.keep)
        if self.features.vectors and self.features.features != "vectors":
            raise TextshoalError("--vectors goes with --features vectors.")

    def needs(self, inputs: Sequence[str] = (), fitting: FitSettings | None = None) -> Needs:
        features = self.features
        files = filter(None, (*inputs, features.vectors, features.user_dict))
        fits_in_jvm = fitting and (
            features.features == "lda" or fitting.clusterer == "spark-kmeans"
        )
        return Needs(tuple(files), runs_spark_nlp(features.model_dump()), bool(fits_in_jvm))

    @property
    def cleaner(self) -> TextCleaner:
        return TextCleaner(inputCols=list(self.columns.text), clean=self.features.clean)

    def user_dict(self, spark: SparkSession) -> list[str]:
        if not self.features.user_dict:
            return []
        from textshoal_core.reading.files import File

        path = local_file(spark, self.features.user_dict)
        lines = [line.rstrip("\r\n") for line in File(path, str(path), "utf-8").lines()]
        # A bad line should stop us here, not on an executor.
        Tokeniser(lines).words("")
        return lines

    def recorded(self) -> dict[str, Any]:
        """The settings with absolute paths, so that `retrain` finds the files from anywhere."""
        settings = self.features.model_dump()
        for name in ("vectors", "user_dict", "model"):
            if settings[name] and Path(settings[name]).exists():
                settings[name] = Location.of(settings[name]).text
        return settings
