"""One key for a word's inflected forms, so that a name does not say a thing twice."""

from functools import lru_cache

import snowballstemmer

from textshoal_core.text.dictionary import ALL_HAN


@lru_cache(maxsize=2**17)
def stems(term: str) -> frozenset[str]:
    """The stem of each of the term's words."""
    return frozenset(map(_stem, term.split()))


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    if ALL_HAN.match(word):
        return word
    language = "russian" if "а" <= word[0] <= "ё" else "english"
    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer(language).stemWord(word))


def repeats(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether two terms, given as stems, have a word in common."""
    return not first.isdisjoint(second) or any(_are_kin(a, b) for a in first for b in second)


def _are_kin(first: str, second: str) -> bool:
    """Derived words that stemming leaves apart: israel and israeli, 基金 and 基金公司."""
    short, long = (first, second) if len(first) <= len(second) else (second, first)
    if short >= "\u3400":
        return len(short) > 1 and short in long
    return len(short) >= 4 and len(long) - len(short) <= 2 and long.startswith(short)
