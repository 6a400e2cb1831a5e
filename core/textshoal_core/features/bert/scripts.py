"""Which writing systems a model can read, judged by its vocabulary."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache

# English vocabularies hold a few hundred stray Chinese characters and single Cyrillic letters.
# They spell such text without an unknown token, yet the model has learned nothing about it.
_FEWEST_WORDS = 200
_FEWEST_IDEOGRAPHS = 1500
_SYLLABIC = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")
# One ideograph says about as much as this many letters.
_IDEOGRAPH_WEIGHT = 3


@cache
def _script(letter: str) -> str:
    script = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "?").split()[0]
    return "CJK" if script.startswith(_SYLLABIC) else script


def readable_scripts(vocabulary: Iterable[str]) -> list[str]:
    words = {word.strip().removeprefix("##") for word in vocabulary}
    counts = Counter(
        _script(word[0])
        for word in words
        if word[:1].isalpha() and (len(word) > 1 or _script(word) == "CJK")
    )
    largest = max(counts.values(), default=0)
    return sorted(
        script
        for script, count in counts.items()
        if count >= min(largest, _FEWEST_IDEOGRAPHS if script == "CJK" else _FEWEST_WORDS)
    )


def is_readable(text: str, scripts: Collection[str]) -> bool:
    """Whether the text has letters, and at least half of them are in the model's scripts."""
    if text.isascii():
        return "LATIN" in scripts and text.lower().islower()
    known = unknown = 0
    for letter, count in Counter(text).items():
        if letter.isalpha():
            script = _script(letter)
            weight = count * (_IDEOGRAPH_WEIGHT if script == "CJK" else 1)
            if script in scripts:
                known += weight
            else:
                unknown += weight
    return known > 0 and known >= unknown
