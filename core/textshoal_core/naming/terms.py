"""A document's candidate keywords and phrases."""

import re

from textshoal_core.text.stop_words import word_set
from textshoal_core.text.words import Tokeniser, content, without_links

# A document says what it is about early, and a long one should not outvote the rest.
_MOST_CHARACTERS = 2000
_MOST_WORDS = 200
_LONGEST_PHRASE = 3

# A bare number is no content word, so one put in place of punctuation ends a phrase.
_PHRASE_END = " 0 "
_PUNCTUATION = re.compile(
    r"[.,](?!\w)|[;:!?()\[\]{}<>\"|*=\n\t，。；：！？、（）《》【】“”«»—]| -+ |  "
)
_NEVER_NAMES = word_set("re fw fwd cc inc corp co ltd llc com edu org www ооо")
_PARTICLES = word_set("up out off")


def terms(text: str, tokeniser: Tokeniser) -> set[str]:
    """Content words and runs of two or three of them, joined by spaces. `text` is cleaned."""
    opening = without_links(text[:_MOST_CHARACTERS], _PHRASE_END)
    words = tokeniser.words(_PUNCTUATION.sub(_PHRASE_END, opening))
    if len(text) > _MOST_CHARACTERS:
        words = words[:-1]  # It may have been cut in two.
    words = words[:_MOST_WORDS]
    found: set[str] = set()
    run: list[str] = []
    telling = set(content(words)) - _NEVER_NAMES
    for previous, word in zip(["", *words], words, strict=False):
        if word not in telling or _is_a_unit(word, previous):
            if run and word in _PARTICLES:
                found.add(f"{run[-1]} {word}")
            run = []
            continue
        run = [*run[1 - _LONGEST_PHRASE :], word] if word not in run else [word]
        found.update(" ".join(run[start:]) for start in range(len(run)))
    return {term for term in found if len(term) > 1}


def _is_a_unit(word: str, previous: str) -> bool:
    """A measure word makes no sense without its number: the 寸 of 22寸液晶."""
    return len(word) == 1 and not word.isascii() and previous[-1:].isdigit()
