"""Tell edits from new documents, in bounded memory."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from textshoal_core.arrays import Bools, Ints
from textshoal_core.state.draft import Draft
from textshoal_core.state.records import Sample

DOCUMENTS_REMEMBERED = 30_000


def fingerprints_of(samples: Sequence[Sample]) -> Ints:
    digests = (blake2b(sample.doc_id.encode(), digest_size=8).digest() for sample in samples)
    return np.frombuffer(b"".join(digests), dtype="<i8")


def first_sightings(draft: Draft, fingerprints: Ints) -> Bools:
    """Which documents are new. They are remembered from now on."""
    recent = draft.recent_documents
    distinct, firsts = np.unique(fingerprints, return_index=True)
    # Sieving by the low bits first spares a small batch the sorting of all recent documents.
    sieve = np.zeros(1 << 16, dtype=bool)
    sieve[distinct.astype(np.uint16)] = True
    known = np.isin(distinct, recent[sieve[recent.astype(np.uint16)]])
    is_first = np.zeros(len(fingerprints), dtype=bool)
    is_first[firsts[~known]] = True
    draft.recent_documents = np.append(recent, fingerprints[is_first])[-DOCUMENTS_REMEMBERED:]
    return is_first


def last_sightings(fingerprints: Ints) -> Bools:
    is_last = np.zeros(len(fingerprints), dtype=bool)
    is_last[np.unique(fingerprints[::-1], return_index=True)[1]] = True
    return is_last[::-1]
