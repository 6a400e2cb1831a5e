"""The register of feature families.

A family is a module with `build(texts, settings) -> Features` and `load_encoder(folder)`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from pyspark.ml import Transformer
from pyspark.sql import DataFrame, SparkSession

from textshoal_core.errors import TextshoalError
from textshoal_core.features.encoder import Encoder, read_manifest

FAMILIES = {
    "bert": "textshoal_core.features.bert.family",
    "lda": "textshoal_core.features.lda.family",
    "vectors": "textshoal_core.features.vectors.family",
}


@dataclass(frozen=True)
class Texts:
    """What a family may learn from. A stream that starts from nothing has only a sample.

    `frame` has `_row` and `clean_text`, and `key` changes whenever they do.
    """

    spark: SparkSession
    sample: Sequence[str]
    user_dict: Sequence[str]
    frame: DataFrame | None = None
    key: str = ""
    seed: int = 0


@dataclass(frozen=True)
class Features:
    """Stages from `clean_text` to `embedding`, and what training should record about them.

    `tables` takes the embedded corpus, and gives rows for tables of the store.
    """

    stages: Sequence[Transformer]
    width: int
    unit_length: bool = True
    chosen: Mapping[str, Any] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    tables: Callable[[DataFrame], Mapping[str, DataFrame]] = lambda embedded: {}


def family(name: str) -> Any:
    if name not in FAMILIES:
        raise TextshoalError(f"--features is {name!r}; expected one of {', '.join(FAMILIES)}.")
    return import_module(FAMILIES[name])


def load_encoder(folder: Path) -> Encoder:
    return family(read_manifest(folder)["family"]).load_encoder(folder)
