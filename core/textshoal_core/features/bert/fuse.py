"""Write the files that FusedBert runs from."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from textshoal_core.arrays import Floats
from textshoal_core.features.bert.fused import CONSTANTS, WORDS, product_file
from textshoal_core.features.bert.graph import GraphWriter
from textshoal_core.features.bert.quantise import int8_columns
from textshoal_core.features.bert.weights import BertWeights


def save_fused(weights: BertWeights, folder: Path) -> None:
    products, norms = [], [weights.norm("embeddings")]
    for layer in weights.layers:
        names = ("attention.output", "intermediate", "output")
        products.append(_joined_attention(weights, layer))
        products += [weights.dense(f"{layer}.{name}.dense") for name in names]
        norms += [weights.norm(f"{layer}.attention.output"), weights.norm(f"{layer}.output")]
    columns = [_save_product(*each, product_file(folder, n)) for n, each in enumerate(products)]
    np.save(folder / WORDS, weights.words())
    np.savez(
        folder / CONSTANTS,
        *columns,
        norms=norms,
        positions=weights.positions(),
        heads=weights.heads,
        epsilon=weights.epsilon,
    )


def _joined_attention(weights: BertWeights, layer: str) -> tuple[Floats, Floats]:
    query, key, value = weights.query_key_value(layer)
    scale = float(np.log2(np.e) / np.sqrt(weights.width // weights.heads))
    matrices, biases = zip((query[0] * scale, query[1] * scale), key, value, strict=True)
    return np.hstack(matrices), np.hstack(biases)


def _save_product(matrix: Floats, bias: Floats, file: Path) -> Floats:
    """Gives its `columns`, as kernels.py describes them."""
    codes, steps = int8_columns(matrix)
    graph = GraphWriter("product")
    graph.node("MatMulInteger", "codes", graph.constant(codes), output="sums")
    given = helper.make_tensor_value_info("codes", TensorProto.UINT8, ["tokens", len(matrix)])
    sums = helper.make_tensor_value_info("sums", TensorProto.INT32, ["tokens", len(bias)])
    onnx.save(graph.model([given], sums), file)
    return np.array([steps, codes.sum(axis=0) * steps, bias], dtype=np.float32)
