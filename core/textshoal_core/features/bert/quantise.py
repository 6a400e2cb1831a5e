"""int8 matrix products whose result for a token does not depend on the other tokens.

ONNX Runtime's own dynamic quantisation takes one scale for a whole batch, so a text's vector
would change with its neighbours. Here each token has its own scale.
"""

import numpy as np
from onnx import ModelProto, helper, numpy_helper

from textshoal_core.arrays import Floats, Ints
from textshoal_core.features.bert.graph import RUNTIME_DOMAIN, GraphWriter


def int8_columns(matrix: Floats) -> tuple[Ints, Floats]:
    """The codes, and each column's step.

    x86 without VNNI adds the products of rows two by two, and clips the sum to 16 bits. With each
    such pair of codes adding up to 128 at most, every processor is exact at its full speed.
    """
    pairs = np.add.reduceat(matrix, np.arange(0, len(matrix), 2))
    reach = np.abs(np.vstack([matrix, pairs])).max(axis=0)
    steps = np.maximum(reach, 1e-12) / np.float32(127)
    return np.rint(matrix / steps).astype(np.int8), steps


def quantise(model: ModelProto) -> None:
    """Rewrite, in place, every product with a constant float matrix."""
    graph = model.graph
    matrices = {
        constant.name: constant
        for constant in graph.initializer
        if len(constant.dims) == 2 and constant.data_type == constant.FLOAT
    }
    writer = _Int8Writer(next(each.version for each in model.opset_import if not each.domain))
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            matrix = numpy_helper.to_array(matrices[node.input[1]])
            writer.product(node.input[0], matrix, node.output[0])
        else:
            writer.nodes.append(node)
    used = {name for node in writer.nodes for name in node.input}
    kept = [each for each in graph.initializer if each.name in used or each.name not in matrices]
    rewritten = helper.make_graph(
        writer.nodes, graph.name, graph.input, graph.output, kept + writer.constants
    )
    graph.CopyFrom(rewritten)
    if all(each.domain != RUNTIME_DOMAIN for each in model.opset_import):
        model.opset_import.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))


class _Int8Writer(GraphWriter):
    def __init__(self, operator_set: int) -> None:
        super().__init__("int8")
        self.operator_set = operator_set
        self.step = self.constant(np.float32(1 / 127))
        self.zero = self.constant(np.uint8(128))
        self.quantised: dict[str, tuple[str, str]] = {}

    def product(self, activations: str, matrix: np.ndarray, output: str) -> None:
        if activations not in self.quantised:
            self.quantised[activations] = self.quantise_tokens(activations)
        tokens, token_ranges = self.quantised[activations]
        codes, column_steps = int8_columns(matrix)
        product = self.node(
            "MatMulIntegerToFloat",
            tokens,
            self.constant(codes),
            self.step,
            self.constant(column_steps),
            self.zero,
            domain=RUNTIME_DOMAIN,
        )
        self.node("Mul", product, token_ranges, output=output)

    def quantise_tokens(self, activations: str) -> tuple[str, str]:
        sizes = self.node("Abs", activations)
        if self.operator_set >= 18:
            ranges = self.node("ReduceMax", sizes, self.constant([-1]))
        else:
            ranges = self.node("ReduceMax", sizes, axes=[-1])
        scaled = self.node("Div", activations, ranges)
        return self.node("QuantizeLinear", scaled, self.step, self.zero), ranges
