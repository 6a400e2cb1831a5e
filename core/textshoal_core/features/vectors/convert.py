"""A word-vector file becomes an encoder's folder, once."""

import logging
import shutil
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from textshoal_core.arrays import Floats
from textshoal_core.cache import cached_folder, file_identity, fingerprint
from textshoal_core.errors import TextshoalError
from textshoal_core.features.encoder import MANIFEST, read_manifest, write_manifest
from textshoal_core.features.pooling import Pooling
from textshoal_core.features.vectors.encoder import MATRIX, NUMBER_TYPE
from textshoal_core.features.vectors.formats import read_blocks
from textshoal_core.features.vectors.index import UNKNOWN, WordIndex, word_hashes, write_index
from textshoal_core.features.vectors.whitening import Whitening
from textshoal_core.text.dictionary import fold

Oov = Literal["skip", "unk"]
# Raise this when the converted files or the manifest change, so that the cache is not reused.
_RECIPE = 1
_BLOCK_ROWS = 4096
_UNKNOWN_WORD_NAMES = ("<unk>", "[unk]", "unk")

log = logging.getLogger(__name__)


def vectors_folder(
    path: Path, *, pooling: Pooling = "mean", oov: Oov = "skip", user_dict: Sequence[str] = ()
) -> Path:
    if pooling == "cls":
        raise TextshoalError(
            "--pooling cls reads a BERT model's first token, which word vectors do not have. "
            "Use mean, max or attention."
        )
    if not path.is_file():
        raise TextshoalError(
            f"--vectors {path} is not a file. "
            "Give a word2vec, GloVe, fastText .vec or Tencent file."
        )
    source = fingerprint(_RECIPE, file_identity(path))

    def build(folder: Path) -> None:
        converted = cached_folder("vectors", source, lambda target: _convert(path, target))
        for file in converted.iterdir():
            if file.name != MANIFEST:
                _share(file, folder / file.name)
        facts = read_manifest(converted)
        write_manifest(folder, **facts, pooling=pooling, oov=oov, user_dict=list(user_dict))

    return cached_folder("encoders", fingerprint(source, pooling, oov, tuple(user_dict)), build)


def _convert(path: Path, folder: Path) -> None:
    """Holds one block at a time. The matrix ends with a spare row, the typical rare word."""
    log.info("Converting %s, once", path.name)
    blocks = read_blocks(path)
    first = next(blocks, None)
    if first is None:
        raise TextshoalError(f"{path} has a header but no word vectors. Fetch the file again.")
    width = first[1].shape[1]
    whitening, hashes, total = Whitening(width), [], np.zeros(width)
    with (folder / MATRIX).open("wb") as matrix:
        for words, vectors in chain([first], blocks):
            # word2vec cuts long words at a byte count, even inside a character.
            hashes.append(word_hashes(fold(word.decode(errors="replace")) for word in words))
            whitening.add(vectors)
            total += vectors.sum(axis=0, dtype=np.float64)
            matrix.write(vectors.astype(NUMBER_TYPE).tobytes())
        matrix.write((total / whitening.words).astype(NUMBER_TYPE).tobytes())
    if transform := whitening.centre_and_matrix():
        _whiten_in_place(folder / MATRIX, *transform)
    write_index(folder, np.concatenate(hashes))
    own_rows = [row for row in WordIndex(folder).rows(_UNKNOWN_WORD_NAMES) if row != UNKNOWN]
    unknown_row = int(own_rows[0]) if own_rows else whitening.words
    write_manifest(
        folder, family="vectors", width=width, words=whitening.words, unknown_row=unknown_row
    )


def _whiten_in_place(path: Path, centre: Floats, transform: Floats) -> None:
    with path.open("r+b") as matrix:
        while block := matrix.read(_BLOCK_ROWS * len(centre) * NUMBER_TYPE.itemsize):
            vectors = np.frombuffer(block, NUMBER_TYPE).reshape(-1, len(centre))
            matrix.seek(-len(block), 1)
            matrix.write(((vectors - centre) @ transform).astype(NUMBER_TYPE).tobytes())


def _share(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        # Some network and Windows file systems have no hard links.
        shutil.copyfile(source, target)
