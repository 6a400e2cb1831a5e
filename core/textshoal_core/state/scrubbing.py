"""Take documents' text out of a state. Centres are averages, and stay."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from textshoal_core.naming.examples import examples_among
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Profile, Sample
from textshoal_core.text.dictionary import ALL_HAN


def sample_ids(state: LearnedState) -> set[str]:
    exemplars = (sample for profile in state.profiles for sample in profile.exemplars)
    return {sample.doc_id for sample in (*exemplars, *state.pool.samples)}


def without_documents(
    state: LearnedState, doc_ids: Collection[str], words: Collection[str] = ()
) -> LearnedState:
    """Also without `words`, and the terms that one document alone could have brought."""
    stays = np.array([sample.doc_id not in doc_ids for sample in state.pool.samples], dtype=bool)
    profiles = _scrubbed(state, lambda sample: sample.doc_id not in doc_ids, words)
    return replace(state, profiles=profiles, pool=state.pool.take(stays))


def without_text(state: LearnedState) -> LearnedState:
    """Outliers still wait in the pool, as vectors."""
    samples = state.pool.samples.copy()
    samples[:] = [Sample(each.doc_id, "", each.numbers) for each in samples]
    profiles = _scrubbed(state, lambda sample: not sample.text, ())
    return replace(state, profiles=profiles, pool=replace(state.pool, samples=samples))


def _scrubbed(
    state: LearnedState, stays: Callable[[Sample], bool], words: Collection[str]
) -> tuple[Profile, ...]:
    # The words of a Chinese phrase are written without spaces.
    unspaced = [word for word in words if ALL_HAN.match(word)]

    def is_clear(term: str) -> bool:
        if any(part in words for part in term.replace(",", " ").split()):
            return False
        return term.isascii() or not any(word in term for word in unspaced)

    def scrubbed(cluster_id: int, profile: Profile) -> Profile:
        exemplars = list(filter(stays, profile.exemplars))
        keywords = list(filter(is_clear, profile.keywords))
        label = profile.label
        if not profile.named_by_user and not is_clear(label):
            label = ", ".join(keywords[:3]) or f"cluster {cluster_id}"
        counts = {
            term: count
            for term, count in profile.term_counts.items()
            if (count >= 2 or term in keywords) and is_clear(term)
        }
        examples = examples_among([sample.text for sample in exemplars], keywords)
        return replace(
            profile,
            exemplars=exemplars,
            examples=examples,
            keywords=keywords,
            label=label,
            term_counts=counts,
        )

    return tuple(scrubbed(*pair) for pair in enumerate(state.profiles))
