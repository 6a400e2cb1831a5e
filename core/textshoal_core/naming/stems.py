"""One key for a word's inflected forms, so that a name does not say a thing twice."""

from functools import lru_cache

import snowballstemmer

from textshoal_core.text.dictionary import ALL_HAN


@lru_cache(maxsize=2**17)
def stems(term: str) -> frozenset[str]:
    """The stem of each of the term's words, and of "webpart" for "web part"."""
    words = term.replace("_", " ").replace("-", " ").split()
    if len(words) > 1 and term.isascii():
        words.append("".join(words))
    return frozenset(map(_stem, words))


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    if ALL_HAN.match(word):
        return word
    language = "russian" if _is_cyrillic(word) else "english"
    # A stemmer holds state, so threads cannot share one.
    return str(snowballstemmer.stemmer(language).stemWord(word))


def repeats(first: frozenset[str], second: frozenset[str]) -> bool:
    """Whether two terms, given as stems, have a word in common."""
    return not first.isdisjoint(second) or any(
        _are_kin(a, b) for a in first for b in second if a[0] == b[0] or a >= "\u3400"
    )


def _are_kin(first: str, second: str) -> bool:
    """Forms that stemming leaves apart: withdrew and withdraw, овчарки and овчарок."""
    short, long = (first, second) if len(first) <= len(second) else (second, first)
    if ALL_HAN.match(short):
        return len(short) > 1 and short in long
    extra = len(long) - len(short)
    if len(short) < 4 or extra > (2 if len(short) < 6 else 3):
        return False
    if _is_cyrillic(short) and long[:-2] + long[-1] == short:
        return long[-2] in "ое"
    shared = max(4, len(short) - 1) if _is_cyrillic(short) else max(6, len(short) - 2)
    return long.startswith(short[:shared])


def _is_cyrillic(word: str) -> bool:
    return "а" <= word[:1] <= "ё"
