"""What a BERT reads of a text: windows of tokens, or nothing if it does not know the script."""

from pathlib import Path

import tokenizers

from textshoal_core.features.bert.scripts import is_readable
from textshoal_core.features.encoder import read_manifest

TOKENIZER = "tokenizer.json"
# Generous, so that trimming a huge text before it is tokenised drops no token that we read.
_CHARACTERS_A_TOKEN = 24


class Windower:
    def __init__(self, folder: Path) -> None:
        manifest = read_manifest(folder)
        self._scripts = frozenset(manifest["scripts"])
        self._max_tokens: int = manifest["max_tokens"]
        self._window: int = min(manifest["window"], self._max_tokens)
        self._tokenizer = load_tokenizer(folder / TOKENIZER)
        bare = self._tokenizer.encode("a", add_special_tokens=False).ids
        wrapped = self._tokenizer.encode("a").ids
        start = wrapped.index(bare[0])
        self._opening, self._closing = wrapped[:start], wrapped[start + len(bare) :]

    def token_ids(self, text: str) -> list[list[int]]:
        return [self._opening + span + self._closing for span in self._spans(text)]

    def texts(self, text: str) -> list[str]:
        """The same windows, for an engine that does its own tokenising."""
        return [self._tokenizer.decode(span) for span in self._spans(text)]

    def _spans(self, text: str) -> list[list[int]]:
        reach = self._max_tokens * _CHARACTERS_A_TOKEN
        if len(text) > 2 * reach:
            text = f"{text[:reach]} {text[-reach:]}"
        if not is_readable(text, self._scripts):
            return []
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        specials = len(self._opening) + len(self._closing)
        return split_windows(ids, self._window - specials, self._max_tokens - specials)


def split_windows(ids: list[int], window: int, limit: int) -> list[list[int]]:
    """Windows over at most `limit` tokens. If several are allowed, the last reads the end."""
    if len(ids) > limit > window:
        last = limit % window or window
        ids = ids[: limit - last] + ids[-last:]
    ids = ids[:limit]
    return [ids[start : start + window] for start in range(0, len(ids), window)]


def load_tokenizer(path: Path) -> tokenizers.CompiledTokenizer:
    tokenizers.set_max_threads(1)
    tokenizer = tokenizers.Tokenizer.from_file(path)
    tokenizer.padding = None
    tokenizer.truncation = None
    return tokenizer.compile()
