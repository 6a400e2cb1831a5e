"""The ONNX graph of a BERT, written straight from its safetensors weights, without torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from textshoal_core.arrays import Floats
from textshoal_core.features.bert.weights import ACTIVATIONS, BertWeights

RUNTIME_DOMAIN = "com.microsoft"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
OUTPUT = "last_hidden_state"
# Spark NLP brings its own, older ONNX Runtime.
_IR_VERSION = 9


class GraphWriter:
    """Collects nodes and constants, and names them."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}_constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{self.prefix}_{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def model(self, inputs: Sequence[ValueInfoProto], output: ValueInfoProto) -> ModelProto:
        graph = helper.make_graph(self.nodes, self.prefix, inputs, [output], self.constants)
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=operator_sets, ir_version=_IR_VERSION)


def bert_graph(weights: BertWeights) -> ModelProto:
    """A graph for texts of equal length. It ignores the mask, so a batch must hold no padding."""
    bert = _BertWriter(weights)
    hidden = bert.embeddings()
    for layer in weights.layers:
        hidden = bert.feed_forward(bert.attention(hidden, layer), layer)
    bert.node("Identity", hidden, output=OUTPUT)
    shape = ["texts", "tokens"]
    return bert.model(
        [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in INPUTS],
        helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [*shape, weights.width]),
    )


class _BertWriter(GraphWriter):
    def __init__(self, weights: BertWeights) -> None:
        super().__init__("bert")
        self.weights = weights

    def embeddings(self) -> str:
        words, positions = map(self.constant, (self.weights.words(), self.weights.positions()))
        length = self.node("Shape", "input_ids", start=1)
        used_positions = self.node("Slice", positions, self.constant([0]), length)
        summed = self.node("Add", self.node("Gather", words, "input_ids"), used_positions)
        return self.normalise(summed, "embeddings")

    def attention(self, hidden: str, layer: str) -> str:
        matrices, biases = zip(*self.weights.query_key_value(layer), strict=True)
        attended = self.node(
            "MultiHeadAttention",
            *(self.product(hidden, matrix) for matrix in matrices),
            self.constant(np.concatenate(biases)),
            domain=RUNTIME_DOMAIN,
            num_heads=self.weights.heads,
        )
        return self.residual(attended, hidden, f"{layer}.attention.output")

    def feed_forward(self, hidden: str, layer: str) -> str:
        matrix, bias = self.weights.dense(f"{layer}.intermediate.dense")
        activated = self.node(
            ACTIVATIONS[self.weights.activation],
            self.product(hidden, matrix),
            self.constant(bias),
            domain=RUNTIME_DOMAIN,
        )
        return self.residual(activated, hidden, f"{layer}.output")

    def residual(self, update: str, hidden: str, name: str) -> str:
        matrix, bias = self.weights.dense(f"{name}.dense")
        projected = self.node("Add", self.product(update, matrix), self.constant(bias))
        return self.normalise(self.node("Add", projected, hidden), name)

    def product(self, hidden: str, matrix: Floats) -> str:
        return self.node("MatMul", hidden, self.constant(matrix))

    def normalise(self, hidden: str, name: str) -> str:
        norm = map(self.constant, self.weights.norm(name))
        return self.node("LayerNormalization", hidden, *norm, epsilon=self.weights.epsilon)
