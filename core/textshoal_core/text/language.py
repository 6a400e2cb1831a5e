"""How much of a corpus an English model could not read."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

import regex

from textshoal_core.text.cleaning import clean
from textshoal_core.text.words import without_links

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_SAMPLE_SIZE = 5000
_RAW_CHARACTERS = 20_000
_READ_CHARACTERS = 300
# A short title full of names fits some language or other by chance, so English gets the doubt.
_ODDS_AGAINST_ENGLISH = 20
# An ideograph or syllable says as much as several letters of a product name beside it.
_OTHER_SCRIPT_SHARE = 0.25
_NO_LANGUAGE = "zxx"

_LETTER = regex.compile(r"\p{L}")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.V1)


def non_english_share(texts: Sequence[str]) -> float:
    """The share, of a seeded sample of the texts that have letters, in other languages."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    chosen = random.Random(0).sample(range(len(texts)), min(len(texts), _SAMPLE_SIZE))
    openings = [text for index in chosen if _LETTER.search(text := _opening(texts[index]))]
    if not openings:
        return 0.0
    # Not kept: it takes 100 MB, and training asks once.
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    return sum(_is_foreign(text, identifier) for text in openings) / len(openings)


def _opening(text: str) -> str:
    return without_links(clean(text[:_RAW_CHARACTERS]))[:_READ_CHARACTERS].lower()


def _is_foreign(text: str, identifier: "LanguageIdentifier") -> bool:
    if len(_OTHER_SCRIPT.findall(text)) >= _OTHER_SCRIPT_SHARE * len(_LETTER.findall(text)):
        return True
    ranking = identifier.rank(text)
    language, chance = ranking[0]
    return language != _NO_LANGUAGE and bool(chance > _ODDS_AGAINST_ENGLISH * dict(ranking)["en"])
