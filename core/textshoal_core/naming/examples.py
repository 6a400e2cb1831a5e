"""Typical texts to show for a cluster."""

from collections.abc import Sequence

from textshoal_core.text.masking import mask
from textshoal_core.text.words import Tokeniser

_SNIPPET_LENGTH = 200
_MOST_SHARED = 0.6


def snippet(text: str) -> str:
    """One short masked line."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = "".join(filter(str.isprintable, line))
    # Masked before it is cut, or half a number would get through.
    line = mask(line)
    if len(line) <= _SNIPPET_LENGTH:
        return line
    cut = line.rfind(" ", _SNIPPET_LENGTH * 3 // 4, _SNIPPET_LENGTH)
    return line[: cut if cut > 0 else _SNIPPET_LENGTH - 1] + "…"


def pick_examples(texts_best_first: Sequence[str], count: int = 3) -> list[int]:
    """Indexes of the first `count` texts that do not nearly repeat an earlier pick."""
    tokeniser = Tokeniser()
    picked: dict[int, set[str]] = {}
    for index, text in enumerate(texts_best_first):
        if len(picked) >= count:
            break
        shown = text.strip()[:_SNIPPET_LENGTH]
        words = set(tokeniser.content_words(shown) or tokeniser.words(shown) or shown.split())
        if words and not any(_nearly_equal(words, other) for other in picked.values()):
            picked[index] = words
    return list(picked)


def examples_among(texts: Sequence[str], keywords: Sequence[str]) -> list[str]:
    """Snippets of the texts that say most of the keywords."""

    def relevance(text: str) -> int:
        opening = text[:_SNIPPET_LENGTH].lower()
        return sum(keyword in opening for keyword in keywords)

    ranked = sorted(texts, key=relevance, reverse=True)
    return [snippet(ranked[place]) for place in pick_examples(ranked)] if ranked else []


def _nearly_equal(first: set[str], second: set[str]) -> bool:
    return len(first & second) >= _MOST_SHARED * len(first | second)
