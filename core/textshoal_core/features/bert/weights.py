"""A plain BERT's settings and weights, by the names that its checkpoint uses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from textshoal_core.arrays import Floats
from textshoal_core.errors import TextshoalError

# Each activation that we can run, with ONNX Runtime's operator for it.
ACTIVATIONS = {"gelu": "BiasGelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("hidden_act", "gelu") in ACTIVATIONS
    )


class BertWeights:
    def __init__(self, config: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
        self.width: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        if self.width % self.heads:
            raise TextshoalError(
                f"The model's config.json has {self.heads} attention heads, which do not divide "
                f"its hidden_size of {self.width}."
            )
        self.epsilon: float = config.get("layer_norm_eps", 1e-12)
        self.activation: str = config.get("hidden_act", "gelu")
        self.layers = [f"encoder.layer.{layer}" for layer in range(config["num_hidden_layers"])]
        # Checkpoints with a task head prefix the encoder; the oldest say gamma and beta.
        self._arrays = {
            name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for name, value in arrays.items()
        }

    def words(self) -> Floats:
        return self._array("embeddings.word_embeddings.weight")

    def positions(self) -> Floats:
        """With the first token type added, which is the only one that a lone text has."""
        first_type = self._array("embeddings.token_type_embeddings.weight")[0]
        return self._array("embeddings.position_embeddings.weight") + first_type

    def dense(self, name: str) -> tuple[Floats, Floats]:
        """The matrix, as inputs by outputs, and the bias."""
        return self._array(f"{name}.weight").T, self._array(f"{name}.bias")

    def query_key_value(self, layer: str) -> list[tuple[Floats, Floats]]:
        return [self.dense(f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]

    def norm(self, name: str) -> tuple[Floats, Floats]:
        return self._array(f"{name}.LayerNorm.weight"), self._array(f"{name}.LayerNorm.bias")

    def _array(self, name: str) -> Floats:
        if name not in self._arrays:
            raise TextshoalError(f"The model's weights lack {name}, which every BERT has.")
        return self._arrays[name].astype(np.float32, copy=False)
