"""Online text clustering from Kafka into Delta tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textshoal_core.errors import TextshoalError

if TYPE_CHECKING:
    from textshoal.api import Clusterer, load, spark_config, stream, train

__all__ = ["Clusterer", "TextshoalError", "load", "spark_config", "stream", "train"]


def __getattr__(name: str) -> Any:
    # The API imports Spark, which the command line often does not need.
    if name not in __all__:
        raise AttributeError(f"module 'textshoal' has no attribute {name!r}")
    return getattr(import_module("textshoal.api"), name)
