"""The stages of a saved PipelineModel. They also work in your own Pipelines."""

from textshoal_core.stages.assembler import FeatureAssembler
from textshoal_core.stages.assigner import ClusterAssigner
from textshoal_core.stages.cleaner import TextCleaner
from textshoal_core.stages.encoder import TextEncoder, TextWindows
from textshoal_core.stages.numbers import NumberScaler
from textshoal_core.stages.pooler import VectorPooler

__all__ = [
    "ClusterAssigner",
    "FeatureAssembler",
    "NumberScaler",
    "TextCleaner",
    "TextEncoder",
    "TextWindows",
    "VectorPooler",
]

# Saved models name their stages by this module, which leaves the files free to move.
for _name in __all__:
    globals()[_name].__module__ = __name__
