"""How much of a corpus an English model could not read."""

from collections.abc import Sequence


def non_english_share(texts: Sequence[str]) -> float:
    return sum(sum(c.isalpha() and c > "\u024f" for c in t[:300]) > 3 for t in texts) / max(
        len(texts), 1
    )
