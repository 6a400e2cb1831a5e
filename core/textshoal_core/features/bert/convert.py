"""A published model becomes an encoder's folder, once."""

import logging
import shutil
from pathlib import Path
from typing import Any

from textshoal_core.cache import cached_folder, file_identity, fingerprint
from textshoal_core.features.bert.encoder import load_model
from textshoal_core.features.bert.scripts import readable_scripts
from textshoal_core.features.bert.source import ModelSource, Precision, find_model
from textshoal_core.features.bert.windows import TOKENIZER, load_tokenizer
from textshoal_core.features.encoder import write_manifest
from textshoal_core.features.pooling import Pooling

# Raise this when the graph or the manifest changes, so that the cache is not reused.
RECIPE = 3

log = logging.getLogger(__name__)


def bert_folder(
    model: str, precision: Precision = "int8", pooling: Pooling | None = None, max_tokens: int = 512
) -> Path:
    source = find_model(model)
    key = fingerprint(RECIPE, file_identity(source.weights), precision, pooling, max_tokens)

    def build(folder: Path) -> None:
        # onnx takes half a second to import.
        from textshoal_core.features.bert.export import save_weights

        log.info("Preparing %s in %s, once", source.name, precision)
        save_weights(source, precision, folder)
        width = load_model(folder)([[1, 1]]).shape[1]
        describe(folder, source, max_tokens, width=width, pooling=pooling or source.pooling)

    return cached_folder("encoders", key, build)


def describe(folder: Path, source: ModelSource, max_tokens: int, **details: Any) -> None:
    """Write what a Windower needs: the tokenizer and the manifest."""
    shutil.copyfile(source.folder / TOKENIZER, folder / TOKENIZER)
    tokenizer = load_tokenizer(folder / TOKENIZER)
    scripts = readable_scripts(tokenizer.decode([id_]) for id_ in tokenizer.get_vocab().values())
    limits = {"window": source.window, "max_tokens": max_tokens}
    write_manifest(folder, family="bert", scripts=scripts, **limits, **details)
