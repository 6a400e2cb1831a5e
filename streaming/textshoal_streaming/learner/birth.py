"""Find the groups in the pool that deserve a cluster."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.linalg import eigh

from textshoal_core.arrays import Floats, Ints
from textshoal_core.state.columns import Pool
from textshoal_core.state.draft import Draft
from textshoal_core.state.scale import Scale
from textshoal_core.text.words import Tokeniser
from textshoal_streaming.learner.geometry import (
    doubtful_misfit,
    gaps,
    squared_distances,
    usual_radius,
)

# Beside a model's clusters a new one needs more proof than where there is nothing yet.
FOUNDERS = 10
UNTRAINED_FOUNDERS = 3
UNTRAINED_TIGHT = 0.66
TIGHT = 0.33
# The least gap between a new centre and a live one.
APART = 0.6
UNTRAINED_APART = 0.44
SHIFTS = 3
# By this much, in squared radii, pairs across two topics are further apart than pairs within.
TWO_TOPICS = 0.2
# A group is new if it comes this many times as often as it did in training.
SURGE = 4
# Below this usual misfit a space has so few dimensions that scattered points have close company.
FEW_DIMENSIONS = 0.45
TEXTS_COMPARED = 30


def dense_groups(draft: Draft, arrivals: int, dismissed: set[int]) -> Iterator[Pool]:
    """Groups around the pool's latest arrivals. The pool may shrink between one and the next.

    `dismissed` records start no group unless at least as many others join them.
    """
    tried: set[int] = set()
    # A loose topic shows only in a larger group, whose centre is better known.
    sizes = sorted({_founders(draft.scale), FOUNDERS})
    seeds = [draft.pool.records[_tight_neighbourhoods(draft, arrivals, size)] for size in sizes]
    for seed in chain.from_iterable(each.tolist() for each in seeds):
        if max(len(tried.intersection(seed)), len(dismissed.intersection(seed))) > len(seed) / 2:
            continue
        places = np.searchsorted(draft.pool.records, seed)
        if places.max() == len(draft.pool) or (draft.pool.records[places] != seed).any():
            continue
        group, misfits = _gather(draft, places)
        tried.update(seed, group.records.tolist())
        if _is_topic(draft, group, misfits):
            yield group


def was_in_training(draft: Draft, group: Pool) -> bool:
    """Then the model saw this group, and chose to give it no cluster of its own."""
    scale, fringe = draft.scale, draft.fringe
    misfits = _misfits_to(scale, group.features, fringe.vectors.astype(np.float32))
    # Nearly a full radius, because a few members place the centre only roughly.
    found = (misfits < (doubtful_misfit(scale) + 1) / 2).sum()
    middle = np.median(group.records)
    of_stream = len(group) / 2 / (draft.records_seen - middle)
    # A model fits its own training documents too well, so their fringe may be the thinner.
    of_pool = len(group) / 2 / (draft.pool.records >= middle).sum()
    expected = min(of_stream * fringe.documents, of_pool * len(fringe.vectors))
    return bool(found >= max(expected / SURGE, 2))


def _founders(scale: Scale) -> int:
    return FOUNDERS if scale.trained else UNTRAINED_FOUNDERS


def _tight_misfit(scale: Scale) -> float:
    return (
        scale.usual_misfit + TIGHT * (1 - scale.usual_misfit) if scale.trained else UNTRAINED_TIGHT
    )


def _tight_neighbourhoods(draft: Draft, arrivals: int, size: int) -> Ints:
    """Each arrival with its nearest neighbours, where they fit one another well; best first."""
    features = draft.pool.features
    if not arrivals or len(features) < size:
        return np.zeros((0, size), dtype=np.int64)
    distances = squared_distances(features[-arrivals:], features, draft.scale.spherical)
    groups = np.argpartition(distances, size - 1, axis=1)[:, :size]
    misfits = _held_out_misfits(draft.scale, features[groups]).mean(axis=1)
    order = np.argsort(misfits, kind="stable")
    return groups[order[misfits[order] <= _tight_misfit(draft.scale)]]


def _held_out_misfits(scale: Scale, members: Floats) -> Floats:
    """To the centre of the others: in many dimensions, any few points lie near their own mean."""
    others = (members.sum(axis=-2, keepdims=True) - members) / (members.shape[-2] - 1)
    if scale.spherical:
        others /= np.maximum(np.linalg.norm(others, axis=-1, keepdims=True), 1e-9)
    return np.square(members - others).sum(axis=-1) / usual_radius(scale) ** 2


def _misfits_to(scale: Scale, members: Floats, features: Floats) -> Floats:
    centre = scale.directions(members.mean(axis=0, keepdims=True))
    return squared_distances(features, centre, scale.spherical)[:, 0] / usual_radius(scale) ** 2


def _gather(draft: Draft, members: Ints) -> tuple[Pool, Floats]:
    """Shift to the heart of the group. Gives it, and the whole pool's misfits to it."""
    pool = draft.pool
    bar = np.minimum(pool.misfits, doubtful_misfit(draft.scale))
    for _ in range(SHIFTS):
        misfits = _misfits_to(draft.scale, pool.features[members], pool.features)
        before, members = members, np.flatnonzero(misfits < bar)
        if len(members) < _founders(draft.scale) or np.array_equal(np.sort(before), members):
            break
    return _one_topic(draft.scale, pool.take(members)), misfits


def _one_topic(scale: Scale, group: Pool) -> Pool:
    """Two new topics look alike to a model that knows neither. The larger goes first."""
    if not scale.trained or len(group) < FOUNDERS:
        return group
    centred = group.features - group.features.mean(axis=0)
    side = _along_main_axis(centred) > 0
    distances = squared_distances(group.features, group.features, scale.spherical)
    across, pairs = side[:, None] != side, ~np.eye(len(group), dtype=bool)
    if not across.any():
        return group
    gap = distances[across].mean() - distances[~across & pairs].mean()
    if gap < TWO_TOPICS * usual_radius(scale) ** 2:
        return group
    return group.take(side if side.mean() >= 0.5 else ~side)


def _along_main_axis(centred: Floats) -> Floats:
    """Each row's place, up to a factor. A whole SVD costs several times as much."""
    if len(centred) > centred.shape[1]:
        return centred @ _along_main_axis(centred.T)
    last = len(centred) - 1
    return eigh(centred @ centred.T, subset_by_index=[last, last], check_finite=False)[1][:, 0]


def _is_topic(draft: Draft, group: Pool, pool_misfits: Floats) -> bool:
    """As tight as the clusters that there are, and apart from them."""
    scale = draft.scale
    needed = _founders(scale) + _expected_by_chance(scale, pool_misfits)
    if len(group) < needed:
        return False
    is_tight = _held_out_misfits(scale, group.features) <= _tight_misfit(scale)
    if is_tight.sum() < max(_founders(scale), len(group) / 2):
        return False
    mean, shapes = group.features.mean(axis=0, keepdims=True), draft.shapes
    gap = gaps(scale, shapes.means, mean)[shapes.open].min(initial=np.inf)
    return bool(gap >= (APART if scale.trained else UNTRAINED_APART))


def _expected_by_chance(scale: Scale, pool_misfits: Floats) -> float:
    """Scattered noise is as dense in the ring out to twice the radius as it is within."""
    if scale.usual_misfit > FEW_DIMENSIONS or np.median(pool_misfits) <= 4:
        return 0
    return float(((pool_misfits > 1) & (pool_misfits <= 4)).sum()) / 2


def shares_words(group: Pool, tokeniser: Tokeniser) -> bool:
    """To an encoder all gibberish looks alike, but no two pieces of it have a word in common."""
    samples = group.samples[-TEXTS_COMPARED:]
    texts = [set(tokeniser.content_words(sample.text)) for sample in samples]
    counts = Counter(chain.from_iterable(texts))
    lonely = sum(bool(words) and all(counts[word] == 1 for word in words) for words in texts)
    return lonely <= len(texts) / 2
