"""Clusters that have converged merge into the older id.

Centres that have all but met become one. Clusters that are near and use the same words become one
topic that keeps both centres: a topic is seldom round, and a merge, unlike a split, also mends the
documents that came before it.
"""

import math
from collections import Counter
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.columns import SETTLED
from textshoal_core.state.draft import Draft
from textshoal_core.state.trained import exemplar_allowance
from textshoal_streaming.learner.geometry import gaps

# Gaps are squared distances between centres, in radii.
SAME_CENTRE = 0.3
# Centres that a model set apart must also have closed in to this share of their first gap.
CONVERGED = 0.25
# Clusters with no word in common merge below the first gap, and none merge past the second.
WORDLESS_GAP = 0.55
WIDEST_GAP = 1.1
# How much of a gap is made up for by having all words in common.
WORDS_WORTH = 1.57
TRAINED_GAP = 0.0
NEIGHBOURS_COMPARED = 4
MOST_CENTRES_A_TOPIC = 8


def fuse_centres(draft: Draft, rows: Ints) -> None:
    """Compare these shapes with all the others."""
    while pair := _meeting_centres(draft, rows):
        _unite(draft, *draft.shapes.ids[pair].tolist())
        _fuse(draft, *pair)
        rows = rows[rows != max(pair)]
        rows = rows - (rows > max(pair))


def join_topics(draft: Draft, topics: set[int]) -> bool:
    """Compare these topics, whose words have changed, with the others. Says whether any merged."""
    ids, places = np.unique(draft.shapes.ids, return_inverse=True)
    changed = np.flatnonzero(np.isin(ids, list(topics)))
    if not len(changed):
        return False
    apart = _average_gaps(draft, places, changed)
    apart[np.arange(len(changed)), changed] = np.inf
    trained = np.array([draft.profiles[topic].trained for topic in ids.tolist()])
    apart[np.outer(trained[changed], trained)] = np.inf
    nearest = np.argsort(apart, axis=1, kind="stable")[:, :NEIGHBOURS_COMPARED]
    firsts, ranks = np.nonzero(np.take_along_axis(apart, nearest, axis=1) < WIDEST_GAP)
    seconds = nearest[firsts, ranks]
    pairs = np.column_stack([ids[changed[firsts]], ids[seconds]])
    remaining = apart[firsts, seconds] - WORDS_WORTH * _word_likeness(draft, ids, pairs)
    close = np.flatnonzero(remaining < (TRAINED_GAP if draft.scale.trained else WORDLESS_GAP))
    merged: set[int] = set()
    for first, second in pairs[close[np.argsort(remaining[close], kind="stable")]].tolist():
        if merged.isdisjoint((first, second)) and _may_join(draft, first, second):
            merged.update((first, second))
            _thin_out(draft, _unite(draft, first, second))
    return bool(merged)


def _meeting_centres(draft: Draft, rows: Ints) -> list[int]:
    shapes = draft.shapes
    if not len(rows):
        return []
    apart = gaps(draft.scale, shapes.means[rows], shapes.means)
    apart[np.arange(len(rows)), rows] = np.inf
    for place, other in np.argwhere((apart < SAME_CENTRE) & shapes.open).tolist():
        pair = [int(rows[place]), other]
        anchors = shapes.anchors[pair].astype(np.float32)
        has_moved = apart[place, other] < CONVERGED * gaps(draft.scale, anchors, anchors)[0, 1]
        set_apart = draft.scale.trained and shapes.support[pair].min() >= SETTLED
        if (has_moved or not set_apart) and _may_merge(draft, *shapes.ids[pair]):
            return pair
    return []


def _may_merge(draft: Draft, first: int, second: int) -> bool:
    """Not if a name that a user gave would be lost."""
    one, other = (draft.profiles[owner] for owner in draft.final_ids[[first, second]])
    both_named = one is not other and one.named_by_user and other.named_by_user
    return not both_named and "active" in (one.status, other.status)


def _may_join(draft: Draft, first: int, second: int) -> bool:
    return draft.final_ids[first] != draft.final_ids[second] and _may_merge(draft, first, second)


def _unite(draft: Draft, first: int, second: int) -> int:
    """Make one topic of two, and give its id."""
    survivor, absorbed = sorted(draft.final_ids[[first, second]].tolist())
    older, younger = sorted((first, second))
    if older == younger:
        return older
    if survivor != absorbed:
        if draft.profiles[survivor].status == "faded":
            draft.revive(survivor)
        draft.merge_ids(absorbed, survivor, reason="converged")
        draft.shapes.open[draft.owners == survivor] = True
    draft.shapes.ids[draft.shapes.ids == younger] = older
    allowance = exemplar_allowance(len(draft.shapes))
    both = draft.profiles[younger].exemplars[-allowance // 4 :] + draft.profiles[older].exemplars
    draft.revise(older, exemplars=both[:allowance])
    draft.forget_shapeless(np.array([younger]))
    return older


def _fuse(draft: Draft, row: int, other: int) -> None:
    shapes, (kept, gone) = draft.shapes, sorted((row, other))
    share = shapes.weights[gone] / (shapes.weights[kept] + shapes.weights[gone] or 1)
    shapes.means[kept] += share * (shapes.means[gone] - shapes.means[kept])
    shapes.anchors[kept] = shapes.means[kept]
    shapes.weights[kept] += shapes.weights[gone]
    shapes.support[kept] += shapes.support[gone]
    draft.drop_shapes(np.array([gone]))


def _thin_out(draft: Draft, topic: int) -> None:
    while len(rows := np.flatnonzero(draft.shapes.ids == topic)) > MOST_CENTRES_A_TOPIC:
        apart = gaps(draft.scale, draft.shapes.means[rows], draft.shapes.means[rows])
        np.fill_diagonal(apart, np.inf)
        _fuse(draft, *rows[list(np.unravel_index(apart.argmin(), apart.shape))])


def _average_gaps(draft: Draft, places: Ints, changed: Ints) -> Floats:
    """Over all pairs of centres, so that a topic cannot spread by its edges."""
    means, rows = draft.shapes.means, np.flatnonzero(np.isin(places, changed))
    average = csr_array((1 / np.bincount(places)[places], (places, np.arange(len(places)))))
    to_topics = average @ gaps(draft.scale, means, means[rows])
    return average[changed][:, rows] @ to_topics.T


def _word_likeness(draft: Draft, ids: Ints, pairs: Ints) -> Floats:
    """For each pair of topics, the cosine of their terms' shares, weighed by rarity."""
    if not len(pairs):
        return np.zeros(0)
    holders = Counter(chain.from_iterable(draft.profiles[i].term_counts for i in ids.tolist()))

    def weighed(topic: int) -> dict[str, float]:
        counts = draft.profiles[topic].term_counts.items()
        weights = {term: n * math.log((len(ids) + 1) / holders[term]) for term, n in counts}
        length = math.hypot(*weights.values()) or 1
        return {term: weight / length for term, weight in weights.items()}

    vectors = {topic: weighed(topic) for topic in np.unique(pairs).tolist()}
    sides = ((vectors[first], vectors[second]) for first, second in pairs.tolist())
    return np.array([math.fsum(a[t] * b[t] for t in a.keys() & b.keys()) for a, b in sides])
