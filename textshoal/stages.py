"""The stages of a saved model, for use in your own Pipelines."""

from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.vectors.convert import vectors_folder
from textshoal_core.stages import (
    ClusterAssigner,
    FeatureAssembler,
    NumberScaler,
    TextCleaner,
    TextEncoder,
    VectorPooler,
)

__all__ = [
    "ClusterAssigner",
    "FeatureAssembler",
    "NumberScaler",
    "TextCleaner",
    "TextEncoder",
    "VectorPooler",
    "bert_folder",
    "vectors_folder",
]
