"""A jieba user dictionary, and the Chinese segmenter that it shapes."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from textshoal_core.errors import TextshoalError

if TYPE_CHECKING:
    from rjieba import Jieba

HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002fa1f"
ALL_HAN = re.compile(f"[{HAN}]+")
_INSIDE_A_WORD = re.compile(rf"(?<=[^\W{HAN}])[^\W{HAN}]")
_FULL_WIDTH = re.compile("[！-～\u3000…]+")
_FREQUENCY = re.compile(r"[0-9]{1,12}")
_NUMBER = re.compile(r"[-+]?[0-9][0-9.,]*")
_TAG = re.compile(r"[a-z]{1,8}")


def fold(text: str) -> str:
    """Lower case, with one form for full-width letters, accents and apostrophes."""
    if text.isascii():
        return text.lower()
    # Chinese is otherwise normal as a rule, and that is far quicker to confirm than to bring about.
    narrowed = _FULL_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFKC", narrowed).lower().replace("’", "'")


class Dictionary:
    """Each line is `word [frequency] [part of speech]`, as in jieba."""

    def __init__(self, lines: Sequence[str]) -> None:
        stripped = (line.lstrip("\ufeff").strip() for line in lines)
        entries = dict(_entry(line, number) for number, line in enumerate(stripped, 1) if line)
        self._chinese = {word: n for word, n in entries.items() if ALL_HAN.fullmatch(word)}
        # jieba breaks at spaces and most alphabets, so these entries are matched before it runs.
        self.literals = frozenset(entries.keys() - self._chinese.keys())
        lengths: dict[str, set[int]] = {}
        for word in self.literals:
            lengths.setdefault(word[0], set()).add(len(word))
        self._lengths = {first: sorted(sizes, reverse=True) for first, sizes in lengths.items()}

    def segment(self, chinese: str) -> list[str]:
        return self._jieba.cut(chinese)

    def literal_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the entries that are not purely Chinese stand, the longest first."""
        end = 0
        for start, character in enumerate(text):
            if start < end or character not in self._lengths or _INSIDE_A_WORD.match(text, start):
                continue
            for length in self._lengths[character]:
                stop = start + length
                if text[start:stop] in self.literals and not _INSIDE_A_WORD.match(text, stop):
                    end = stop
                    yield start, end
                    break

    @cached_property
    def _jieba(self) -> "Jieba":
        from rjieba import Jieba

        # Never the module's shared instance, which anyone can add words to.
        jieba = Jieba()
        for word in sorted(self._chinese, key=len):
            # A frequency below the suggested one would leave the word in pieces.
            jieba.add_word(word, max(self._chinese[word], jieba.suggest_freq(word)), None)
        return jieba


@lru_cache(maxsize=8)
def load_dictionary(lines: tuple[str, ...]) -> Dictionary:
    return Dictionary(lines)


def _entry(line: str, number: int) -> tuple[str, int]:
    fields = line.split()
    if len(fields) > 1 and _TAG.fullmatch(fields[-1]) and _may_precede_a_tag(fields[-2]):
        fields.pop()
    frequency = int(fields.pop()) if len(fields) > 1 and _FREQUENCY.fullmatch(fields[-1]) else 0
    word = fold(" ".join(fields))
    stray_field = len(fields) > 1 and (
        _NUMBER.fullmatch(fields[0 if frequency else -1])
        or (ALL_HAN.fullmatch(fields[0]) and _NUMBER.fullmatch(fields[1]))
    )
    if stray_field or _NUMBER.fullmatch(word) or not any(map(str.isalnum, word)):
        raise TextshoalError(
            f"Line {number} of the user dictionary is {line[:80]!r}. Expected a word, then "
            "optionally a whole-number frequency and a part of speech, such as '云计算 5 n'. "
            "Correct or remove that line."
        )
    return word, frequency


def _may_precede_a_tag(field: str) -> bool:
    """In "machine learning" the last field is part of the word."""
    return not (field.isascii() and field.isalpha())
