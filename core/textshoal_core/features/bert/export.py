"""A published model's weights, written as one ONNX graph or as the files of a FusedBert."""

from pathlib import Path

import onnx

from textshoal_core.features.bert.fuse import save_fused
from textshoal_core.features.bert.graph import bert_graph
from textshoal_core.features.bert.quantise import quantise
from textshoal_core.features.bert.session import GRAPH
from textshoal_core.features.bert.source import ModelSource, Precision


def save_weights(source: ModelSource, precision: Precision, folder: Path) -> None:
    if precision == "int8" and (weights := source.plain_bert()):
        save_fused(weights, folder)
        return
    # Workers memory-map external weights, so they share one copy of the embedding table.
    graph = onnx_graph(source, precision)
    onnx.save(graph, folder / GRAPH, save_as_external_data=True, location="weights.bin")
    (folder / "weights.bin").touch()
    (folder / "weights.bin").chmod((folder / GRAPH).stat().st_mode)


def onnx_graph(source: ModelSource, precision: Precision) -> onnx.ModelProto:
    weights = source.plain_bert()
    graph = bert_graph(weights) if weights else onnx.load(source.weights)
    if precision == "int8":
        quantise(graph)
    return graph
