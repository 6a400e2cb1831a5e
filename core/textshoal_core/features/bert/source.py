"""A BERT-family model as its makers publish it, on the Hugging Face hub or in a folder."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from safetensors.numpy import load_file

from textshoal_core.cache import cached_folder, fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.features.bert.weights import BertWeights, is_plain_bert
from textshoal_core.features.pooling import Pooling

Precision = Literal["int8", "fp32"]

ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_DESCRIPTIONS = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
]
_SAFETENSORS = "model.safetensors"
_ONNX_FILES = ("onnx/model.onnx", "model.onnx")
_LONGEST_WINDOW = 512

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelSource:
    name: str
    folder: Path

    def description(self, file: str) -> Any:
        path = self.folder / file
        return json.loads(path.read_bytes()) if path.exists() else {}

    @property
    def config(self) -> dict[str, Any]:
        return self.description("config.json")

    @property
    def weights(self) -> Path:
        """Safetensors if we can write the graph ourselves, else the makers' ONNX file."""
        own_graph = (_SAFETENSORS,) if is_plain_bert(self.config) else ()
        for file in (*own_graph, *_ONNX_FILES):
            if (self.folder / file).exists():
                return self.folder / file
        raise TextshoalError(
            f"Cannot run {self.name} (architecture: {self.config.get('model_type', 'unknown')}). "
            f"A model needs either the BERT architecture with {_SAFETENSORS}, or an ONNX file "
            f"at {' or '.join(_ONNX_FILES)}."
        )

    def plain_bert(self) -> BertWeights | None:
        is_ours = self.weights.name == _SAFETENSORS
        return BertWeights(self.config, load_file(self.weights)) if is_ours else None

    @property
    def window(self) -> int:
        """The most tokens that the model reads at once."""
        limits = (
            self.description("sentence_bert_config.json").get("max_seq_length"),
            self.description("tokenizer_config.json").get("model_max_length"),
            self.config.get("max_position_embeddings"),
        )
        return int(limits[0] or min(_LONGEST_WINDOW, *(limit or 1e9 for limit in limits)))

    @property
    def pooling(self) -> Pooling:
        declared = self.description("1_Pooling/config.json")
        if declared.get("pooling_mode_cls_token") or declared.get("pooling_mode") == "cls":
            return "cls"
        if declared.get("pooling_mode_max_tokens") or declared.get("pooling_mode") == "max":
            return "max"
        return "mean"


def find_model(name: str) -> ModelSource:
    """The model in the folder `name`, or else the hub's, downloaded once."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        name = _hub_name(name)
        folder = cached_folder("hub", fingerprint(name), lambda into: _download(name, into))
    source = ModelSource(name, folder)
    if not (folder / "tokenizer.json").exists():
        raise TextshoalError(f"The model {name} has no tokenizer.json, which textshoal needs.")
    for module in source.description("modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind not in ("Transformer", "Pooling", "Normalize"):
            raise TextshoalError(f"The model {name} has a {kind} layer, which we cannot run.")
    return source


def _hub_name(name: str) -> str:
    """A bare name means what it means to sentence-transformers."""
    if "/" in name:
        return name
    return f"google-bert/{name}" if name.startswith("bert-") else f"sentence-transformers/{name}"


def _download(name: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    log.info("Downloading the model %s, once", name)
    try:
        snapshot_download(name, local_dir=folder, allow_patterns=_DESCRIPTIONS)
        if is_plain_bert(ModelSource(name, folder).config):
            snapshot_download(name, local_dir=folder, allow_patterns=[_SAFETENSORS])
        if not (folder / _SAFETENSORS).exists():
            with_external_data = [f"{file}*" for file in _ONNX_FILES]
            snapshot_download(name, local_dir=folder, allow_patterns=with_external_data)
    except (OSError, ValueError) as error:
        raise TextshoalError(
            f"{name} is not a folder, and downloading it from the Hugging Face hub failed: "
            f"{str(error).strip().splitlines()[0]}"
        ) from error
