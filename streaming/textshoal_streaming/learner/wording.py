"""Keywords, labels, exemplars and examples follow a cluster's documents."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from textshoal_core.arrays import Ints
from textshoal_core.naming.examples import examples_among
from textshoal_core.naming.names import name_clusters
from textshoal_core.naming.terms import terms
from textshoal_core.state.columns import SETTLED, Pool, Shapes
from textshoal_core.state.draft import TERMS_KEPT, Draft, commonest_terms
from textshoal_core.state.records import Profile, Sample
from textshoal_core.state.trained import TEXTS_REMEMBERED, exemplar_allowance
from textshoal_core.text.words import Tokeniser

# A cluster reads about this many texts while its weight turns over once.
TEXTS_READ = 32
# Reading is slow, so settled clusters share a budget in each step.
ALWAYS_READ = 3
SHARE_READ = 0.04
# Keywords are compared across all clusters, which is too slow for every batch.
RECORDS_BETWEEN_NAMINGS = 5000


class Reader:
    """Collects a sample of each shape's new documents, and words the clusters once a batch."""

    def __init__(self) -> None:
        self.samples: dict[int, list[Sample]] = defaultdict(list)

    def offer(self, shapes: Shapes, rows: Ints, documents: Pool) -> None:
        lots = (documents.fingerprints >> 16) % 2**24 / 2**24 * shapes.weights[rows]
        drawn, settled = lots < TEXTS_READ, shapes.support[rows] >= SETTLED
        unluckiest = np.flatnonzero(settled)[np.argsort(lots[settled], kind="stable")]
        drawn[unluckiest[ALWAYS_READ + int(SHARE_READ * len(rows)) :]] = False
        for topic, sample in zip(shapes.ids[rows[drawn]], documents.samples[drawn], strict=True):
            self.samples[int(topic)].append(sample.shortened())

    def read(self, draft: Draft, tokeniser: Tokeniser) -> None:
        allowance = exemplar_allowance(len(draft.shapes))
        shaped = set(draft.shapes.ids.tolist())
        for shape_id, samples in self.samples.items():
            owner = int(draft.final_ids[shape_id])
            holder = shape_id if shape_id in shaped else owner
            if holder in shaped:
                exemplars = [*draft.profiles[holder].exemplars, *samples][-allowance:]
                draft.revise(holder, exemplars=exemplars)
            latest = samples[-TEXTS_REMEMBERED:]
            draft.profiles[owner] = _read(draft.profiles[owner], latest, tokeniser)

    def is_naming_due(self, draft: Draft, batch_start: int) -> bool:
        """On a slow beat, or when most of what some cluster has read is new."""
        touched = (draft.profiles[draft.final_ids[i]] for i in self.samples)
        due = batch_start // RECORDS_BETWEEN_NAMINGS < draft.records_seen // RECORDS_BETWEEN_NAMINGS
        return due or any(2 * p.texts_unnamed > p.texts_read for p in touched)


def _read(profile: Profile, samples: list[Sample], tokeniser: Tokeniser) -> Profile:
    counts: Counter[str] = Counter(profile.term_counts)
    for sample in samples:
        counts.update(sorted(terms(sample.text, tokeniser)))
    kept: dict[str, float] = dict(counts)
    read = profile.texts_read + len(samples)
    if len(kept) > 2 * TERMS_KEPT:
        kept = commonest_terms(kept)
    if read > 1.25 * TEXTS_REMEMBERED:
        kept = {term: round(count * TEXTS_REMEMBERED / read, 2) for term, count in kept.items()}
        read = TEXTS_REMEMBERED
    unnamed = profile.texts_unnamed + len(samples)
    return replace(profile, term_counts=kept, texts_read=read, texts_unnamed=unnamed)


def stale_ids(draft: Draft) -> set[int]:
    profiles = ((i, draft.profiles[i]) for i in draft.owners.tolist())
    return {i for i, profile in profiles if 4 * profile.texts_unnamed > profile.texts_read}


def name_stale(draft: Draft) -> None:
    standing = {i: draft.profiles[i] for i in np.unique(draft.owners).tolist()}
    names = name_clusters(
        {i: profile.term_counts for i, profile in standing.items()},
        {i: profile.texts_read for i, profile in standing.items()},
        only=stale_ids(draft),
        taken=[profile.label for profile in standing.values()],
    )
    for cluster_id, name in names.items():
        profile = standing[cluster_id]
        texts = [sample.text for sample in profile.exemplars]
        still_fits = all(word in name.keywords for word in profile.label.split(", "))
        draft.revise(
            cluster_id,
            keywords=list(name.keywords),
            label=profile.label if profile.named_by_user or still_fits else name.label,
            examples=examples_among(texts, name.keywords) or profile.examples,
            texts_unnamed=0,
        )
