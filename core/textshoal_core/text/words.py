"""The one tokeniser, for LDA, word vectors, word features and keywords."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import regex
from pyarrow import compute

from textshoal_core.text.counting import CodedWords
from textshoal_core.text.dictionary import ALL_HAN, HAN, fold, load_dictionary
from textshoal_core.text.stop_words import FEWEST_FOREIGN, FOREIGN, stop_words_for

_LONGEST_WORD = 40
_ONE_LETTER_TOPICS = frozenset("cr")
_KANA = "\u3041-\u309f", "\u30a1-\u30fa\u30fc"


def _word_pattern(letter: str) -> str:
    """Splits as GloVe does ("u.s.", "3.5", "john" "'s"), but keeps technical names whole."""
    end = f"(?!{letter})"
    return rf"""
        (?:[a-z]\.){{2,6}}+{end}
      | (?:[etx]-(?=[a-z]{{3}}))? {letter}++
        (?: (?=[_.,'+\#&])
            (?: _{letter}++ | (?<=[0-9])[.,][0-9]{letter}*+ | \.(?:js|net|io|com|org){end}
              | (?<=n)'t{end} | &[a-z]{end} )*+
            (?: (?<=[a-z])\+\+(?![a-z+]) | (?<=[cfj])\#(?![a-z]) )?
        )?
      | (?<=[a-z])'(?:s|re|ve|ll|d|m){end}
      | (?<!\.)\.net{end}
    """


_ASCII_WORD = re.compile(_word_pattern("[a-z0-9]"), re.VERBOSE)
# What mostly stands between two runs of Chinese, once it is folded.
_LONE_MARKS = frozenset(["", *",.:;!?()。、“”《》"])
_CHINESE_RUN = re.compile(f"([{HAN}]+)")
_ANY_WORD = regex.compile(
    rf"[{_KANA[0]}]+ | [{_KANA[1]}]+ |"
    + _word_pattern(rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{HAN}{''.join(_KANA)}\ufe00-\ufe0f\u20e3]]"),
    regex.VERBOSE | regex.V1,
)
# Marks that the pattern above never makes part of a word, before it and after it.
_OPENERS, _CLOSERS = '"([<{*_-$`', ".,;:!?\")]>}*_-'"
_NUMBER = re.compile(r"[\d.,_]+(?:st|nd|rd|th|am|pm)?")
_LINK = re.compile(r"(?:https?://|ftp://|www\.)[!-~]+")


def without_links(text: str, filler: str = " ") -> str:
    return _LINK.sub(filler, text) if "://" in text or "www." in text else text


def content(words: Sequence[str]) -> list[str]:
    """Those of one text's words that can tell topics apart."""
    return _telling(words, stop_words_for(words))


def _content_of(words: CodedWords) -> CodedWords:
    """`content` for many texts."""
    kept = words.among(set(_telling(words.spelled, stop_words_for(()))))
    foreign = words.where(words.among(FOREIGN)).counts()
    for text in np.flatnonzero(np.diff(foreign.indptr) >= FEWEST_FOREIGN).tolist():
        stop_words = stop_words_for(own := words[text])
        kept[words.span(text)] &= [word not in stop_words for word in own]
    return words.where(kept)


def _telling(words: Sequence[str], stop_words: frozenset[str]) -> list[str]:
    return [
        word
        for word in words
        if word not in stop_words
        and (1 < len(word) <= _LONGEST_WORD or _is_meaningful_character(word))
        and not (word[0].isdigit() and _NUMBER.fullmatch(word))
    ]


def _is_meaningful_character(word: str) -> bool:
    return word in _ONE_LETTER_TOPICS or (len(word) == 1 and bool(ALL_HAN.match(word)))


class Tokeniser:
    """`user_dict` holds the lines of a jieba user dictionary."""

    def __init__(self, user_dict: Sequence[str] = ()) -> None:
        self.user_dict = tuple(user_dict)
        self._dictionary = load_dictionary(self.user_dict)
        self._last_batch: tuple[Sequence[str], CodedWords] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the lines travel; each process builds its segmenter once.
        return type(self), (self.user_dict,)

    def words(self, text: str) -> list[str]:
        """Every word, in lower case and in order."""
        text = fold(text)
        if not self._dictionary.literals:
            return self._split(text)
        words, position = [], 0
        for start, end in self._dictionary.literal_spans(text):
            words += [*self._split(text[position:start]), text[start:end]]
            position = end
        return words + self._split(text[position:])

    def content_words(self, text: str) -> list[str]:
        """The words that can tell topics apart: no stop words, links or bare numbers."""
        return content(self.words(without_links(text)))

    def words_of(self, texts: Sequence[str]) -> CodedWords:
        """`words` for many texts. No word spans a space, so each distinct chunk is split once."""
        if self._dictionary.literals:
            return CodedWords.of(list(map(self.words, texts)))
        folded = pa.array(map(fold, texts), pa.string(), size=len(texts))
        chunks = CodedWords.of(compute.ascii_split_whitespace(folded))
        bare = compute.ascii_rtrim(compute.ascii_ltrim(chunks.distinct, _OPENERS), _CLOSERS)
        is_one_word = compute.ascii_is_alnum(bare).to_numpy(zero_copy_only=False)
        others = list(map(self._split, chunks.distinct.filter(~is_one_word).to_pylist()))
        parts = pa.concat_arrays(
            [bare.filter(is_one_word), pa.array(others, pa.list_(pa.string())).values]
        )
        lengths = np.append(np.ones(is_one_word.sum(), int), np.fromiter(map(len, others), int))
        in_order = np.argsort(np.argsort(~is_one_word, kind="stable"))
        return chunks.replaced(CodedWords.of_runs(parts, lengths).take(in_order))

    def content_words_of(self, texts: Sequence[str]) -> CodedWords:
        """The last batch is remembered, because an encoder and then the assembler read it."""
        last = self._last_batch
        if last is None or last[0] != texts:
            words = _content_of(self.words_of(list(map(without_links, texts))))
            last = self._last_batch = list(texts), words
        return last[1]

    def _split(self, text: str) -> list[str]:
        if text.isascii():
            return _ASCII_WORD.findall(text)
        words: list[str] = []
        *pairs, rest = _CHINESE_RUN.split(text)
        for between, chinese in zip(pairs[::2], pairs[1::2], strict=True):
            words += _outside_chinese(between)
            words += self._dictionary.segment(chinese)
        return words + _outside_chinese(rest)


def _outside_chinese(text: str) -> list[str]:
    return (
        [] if text in _LONE_MARKS else (_ASCII_WORD if text.isascii() else _ANY_WORD).findall(text)
    )


@lru_cache(maxsize=2)
def shared_tokeniser(*user_dict: str) -> Tokeniser:
    """The one that a model's stages all use."""
    return Tokeniser(user_dict)
