"""The ONNX graph of a BERT, written straight from its safetensors weights, without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from textshoal_core.errors import TextshoalError

RUNTIME_DOMAIN = "com.microsoft"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
OUTPUT = "last_hidden_state"
# Spark NLP brings its own, older ONNX Runtime.
_IR_VERSION = 9
_ACTIVATIONS = {"gelu": "BiasGelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}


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


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("hidden_act", "gelu") in _ACTIVATIONS
    )


def bert_graph(config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> ModelProto:
    """A graph for texts of equal length. It ignores the mask, so a batch must hold no padding."""
    bert = _BertWriter(config, weights)
    hidden = bert.embeddings()
    for layer in range(config["num_hidden_layers"]):
        hidden = bert.feed_forward(bert.attention(hidden, layer), layer)
    bert.node("Identity", hidden, output=OUTPUT)
    shape = ["texts", "tokens"]
    graph = helper.make_graph(
        bert.nodes,
        "bert",
        [helper.make_tensor_value_info(name, TensorProto.INT64, shape) for name in INPUTS],
        [helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [*shape, config["hidden_size"]])],
        bert.constants,
    )
    operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
    return helper.make_model(graph, opset_imports=operator_sets, ir_version=_IR_VERSION)


class _BertWriter(GraphWriter):
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        super().__init__("bert")
        self.config = config
        # Checkpoints with a task head prefix the encoder; the oldest say gamma and beta.
        self.weights = {
            name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for name, value in weights.items()
        }

    def weight(self, name: str) -> np.ndarray:
        if name not in self.weights:
            raise TextshoalError(f"The model's weights lack {name}, which every BERT has.")
        return self.weights[name].astype(np.float32, copy=False)

    def embeddings(self) -> str:
        words = self.constant(self.weight("embeddings.word_embeddings.weight"))
        positions = self.constant(
            self.weight("embeddings.position_embeddings.weight")
            + self.weight("embeddings.token_type_embeddings.weight")[0]
        )
        length = self.node("Shape", "input_ids", start=1)
        used_positions = self.node("Slice", positions, self.constant([0]), length)
        summed = self.node("Add", self.node("Gather", words, "input_ids"), used_positions)
        return self.normalise(summed, "embeddings")

    def attention(self, hidden: str, layer: int) -> str:
        name = f"encoder.layer.{layer}.attention"
        parts = [f"{name}.self.{part}" for part in ("query", "key", "value")]
        biases = np.concatenate([self.weight(f"{part}.bias") for part in parts])
        attended = self.node(
            "MultiHeadAttention",
            *(self.product(hidden, part) for part in parts),
            self.constant(biases),
            domain=RUNTIME_DOMAIN,
            num_heads=self.config["num_attention_heads"],
        )
        return self.residual(attended, hidden, f"{name}.output")

    def feed_forward(self, hidden: str, layer: int) -> str:
        name = f"encoder.layer.{layer}"
        activated = self.node(
            _ACTIVATIONS[self.config.get("hidden_act", "gelu")],
            self.product(hidden, f"{name}.intermediate.dense"),
            self.constant(self.weight(f"{name}.intermediate.dense.bias")),
            domain=RUNTIME_DOMAIN,
        )
        return self.residual(activated, hidden, f"{name}.output")

    def residual(self, update: str, hidden: str, name: str) -> str:
        bias = self.constant(self.weight(f"{name}.dense.bias"))
        projected = self.node("Add", self.product(update, f"{name}.dense"), bias)
        return self.normalise(self.node("Add", projected, hidden), name)

    def product(self, hidden: str, name: str) -> str:
        return self.node("MatMul", hidden, self.constant(self.weight(f"{name}.weight").T))

    def normalise(self, hidden: str, name: str) -> str:
        return self.node(
            "LayerNormalization",
            hidden,
            self.constant(self.weight(f"{name}.LayerNorm.weight")),
            self.constant(self.weight(f"{name}.LayerNorm.bias")),
            epsilon=self.config.get("layer_norm_eps", 1e-12),
        )
