"""Keywords and a label for each cluster, from how many of its documents hold each term."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from textshoal_core.naming.stems import repeats, stems
from textshoal_core.text.dictionary import HAN

_KEYWORDS = 10
_CANDIDATES = 60
_LABEL_TERMS = 3
_LABEL_LENGTH = 40
# A phrase stands for one of its words when it accounts for this share of the word's documents.
_PHRASE_SHARE = 0.5
# Counts with this many terms were probably cut, and the rest lie well under the lowest kept.
_FEWEST_WHEN_CUT = 100
_UNLISTED_SHARE = 0.1
_SMOOTHING = 0.5
_SPACE_IN_CHINESE = re.compile(f"(?<=[{HAN}]) (?=[{HAN}])")


@dataclass(frozen=True)
class Name:
    keywords: tuple[str, ...]
    label: str


def name_clusters(
    counts: Mapping[int, Mapping[str, float]],
    sizes: Mapping[int, float],
    only: Collection[int] | None = None,
    taken: Collection[str] = (),
) -> dict[int, Name]:
    """Names every cluster, or `only` some, with labels that differ from each other and `taken`.

    `counts[c][term]` is how many of the `sizes[c]` documents of cluster `c` hold the term.
    """
    wanted = set(counts.keys() | sizes.keys() if only is None else only)
    totals = _totals(counts, {term for cluster in wanted for term in counts.get(cluster, ())})
    documents = sum(sizes.values())
    used = {_label_key(label) for label in taken}
    names = {}
    # The largest cluster gets the first choice of label.
    for cluster in sorted(wanted, key=lambda cluster: (-sizes.get(cluster, 0), cluster)):
        held = counts.get(cluster, {})
        scores = _scores(held, sizes.get(cluster, 0), totals, documents)
        keywords = tuple(_SPACE_IN_CHINESE.sub("", term) for term in _keywords(scores, held))
        label = next(each for each in _labels(keywords, cluster) if _label_key(each) not in used)
        used.add(_label_key(label))
        names[cluster] = Name(keywords, label)
    return dict(sorted(names.items()))


def _totals(counts: Mapping[int, Mapping[str, float]], terms: set[str]) -> dict[str, float]:
    """About how many documents hold each term, in all clusters.

    A term that was cut from a cluster's counts is rare there, not absent. Taking it as absent
    would make one busy thread's words look more distinctive than the topic's.
    """
    unlisted = {cluster: _unlisted_count(counts[cluster]) for cluster in sorted(counts)}
    totals = dict.fromkeys(terms, sum(unlisted.values()))
    for cluster, assumed in unlisted.items():
        held = counts[cluster]
        for term in held.keys() & terms:
            totals[term] += held[term] - assumed
    return totals


def _unlisted_count(held: Mapping[str, float]) -> float:
    return min(held.values()) * _UNLISTED_SHARE if len(held) >= _FEWEST_WHEN_CUT else 0.0


def _scores(
    held: Mapping[str, float], size: float, totals: Mapping[str, float], documents: float
) -> dict[str, float]:
    """Each term's part in the divergence of the cluster from the other documents."""
    most = max(held.values(), default=0)
    size = max(size, most)
    others = max(documents - size, 0)
    # Where documents agree on some terms, one that a single document holds is an accident.
    least = 1 if most >= 3 else 0
    scores = {}
    for term, inside in held.items():
        if inside > least and _is_cohesive(term, held):
            # Smoothed, so that a lone cluster ranks its terms by count.
            outside = (max(totals[term] - inside, 0) + _SMOOTHING) / (others or size)
            lift = inside / size / outside
            if lift > 1:
                scores[term] = inside * math.log(lift)
    # A cluster that shares all its words with another is still about them.
    return scores or {term: inside for term, inside in held.items() if inside > least}


def _is_cohesive(term: str, held: Mapping[str, float]) -> bool:
    """A phrase whose words all stand more often elsewhere is a chance meeting."""
    if " " not in term:
        return True
    return held[term] >= _PHRASE_SHARE * min(held.get(word, 0) for word in term.split())


def _keywords(scores: Mapping[str, float], held: Mapping[str, float]) -> list[str]:
    ranked = sorted(scores, key=lambda term: (-scores[term], term))[:_CANDIDATES]
    phrases = [term for term in ranked if " " in term]
    chosen: list[str] = []
    said: frozenset[str] = frozenset()
    for term in ranked:
        if repeats(stems(term), said):
            continue
        fullest = _fullest_form(term, phrases, held, said)
        chosen.append(fullest)
        said |= stems(fullest)
        if len(chosen) == _KEYWORDS:
            break
    return chosen


def _fullest_form(
    term: str, phrases: list[str], held: Mapping[str, float], said: frozenset[str]
) -> str:
    """The phrase that the term usually stands in: "visual studio" for "studio"."""
    least = max(_PHRASE_SHARE * held[term], 1)
    for phrase in phrases:
        holds_term = held[phrase] > least and f" {term} " in f" {phrase} "
        if holds_term and not repeats(stems(phrase), said):
            term = phrase
    return term


def _labels(keywords: tuple[str, ...], cluster: int) -> Iterator[str]:
    """Labels from the best down, without end."""
    leading = list(keywords[:_LABEL_TERMS])
    while len(leading) > 1 and len(", ".join(leading)) > _LABEL_LENGTH:
        leading.pop()
    first = ", ".join(leading) or f"cluster {cluster}"
    yield first
    for keyword in keywords[len(leading) :]:
        yield ", ".join([*(leading[:-1] or leading), keyword])
    for number in count(2):
        yield f"{first} ({number})"


def _label_key(label: str) -> frozenset[str]:
    """Labels that differ only in case or order read as the same."""
    return frozenset(label.casefold().split(", "))
