"""A simulated year for the learner alone: is a rare topic born, and does the count level off?

The vectors are synthetic. Forty lasting topics follow Zipf's law, a story breaks every week and
dies down within days, and 3% of the documents belong to nothing. The rare topic begins on day 120.

    python -m benchmarks.learner_year [--start trained|nothing] [--days 365]
"""

import argparse
import json

import numpy as np

from textshoal_core.arrays import unit_rows
from textshoal_core.clustering.radii import calibrate
from textshoal_core.state.format import dump_state
from textshoal_core.state.learned import LearnedState
from textshoal_core.state.records import Sample
from textshoal_core.state.trained import EXEMPLARS, TrainedCluster, trained_state
from textshoal_core.text.words import Tokeniser
from textshoal_streaming.learner.batch import DAY, LearnerSettings, Observations
from textshoal_streaming.learner.learn import learn

WIDTH = 384
LASTING = 40
RARE, NOISE, FIRST_STORY = LASTING, LASTING + 1, LASTING + 2
A_DAY, RARE_A_DAY, RARE_FROM = 5000, 5, 120
NEW_YEAR = 1_767_225_600


class World:
    """Cosines are about .6 to a document's own topic and .1 between unrelated documents."""

    def __init__(self, days, seed):
        self.random = np.random.default_rng(seed)
        self.common = self.directions(1)
        self.topics = self.directions(FIRST_STORY + days // 7 + 1)
        self.topics[NOISE] = 0
        self.written = 0

    def directions(self, count):
        return unit_rows(self.random.standard_normal((count, WIDTH), dtype=np.float32))

    def topics_of(self, day, stories=True):
        shares = np.zeros(len(self.topics))
        shares[:LASTING] = 1 / np.arange(1, LASTING + 1)
        shares *= 0.97 / shares.sum()
        shares[NOISE] = 0.03
        if stories:
            days_old = day - 7 * np.arange(day // 7 + 1)
            shares[FIRST_STORY : FIRST_STORY + len(days_old)] = 0.05 * 0.5**days_old
        topics = self.random.choice(len(shares), A_DAY, p=shares / shares.sum())
        if day >= RARE_FROM:
            topics[self.random.choice(A_DAY, RARE_A_DAY, replace=False)] = RARE
        return topics

    def documents(self, topics):
        scatter = self.random.uniform(0.6, 1.1, (len(topics), 1)).astype(np.float32)
        own = 0.55 * self.topics[topics] + scatter * self.directions(len(topics))
        words = self.random.integers(8, size=(len(topics), 3)).tolist()
        samples = [
            Sample(str(self.written + place), " ".join(f"t{topic}w{w}" for w in words[place]), {})
            for place, topic in enumerate(topics.tolist())
        ]
        self.written += len(topics)
        return unit_rows(own + 0.3 * self.common), samples


def train(world):
    topics = world.topics_of(0, stories=False)
    features, samples = world.documents(topics)
    means = np.array([features[topics == topic].mean(axis=0) for topic in range(LASTING)])
    centres = calibrate(means, world.documents(topics)[0], spherical=True)
    clusters = {}
    for topic in range(LASTING):
        members = np.flatnonzero(topics == topic)
        exemplars = [samples[member] for member in members[:EXEMPLARS]]
        clusters[topic] = TrainedCluster(f"t{topic}", [], {}, len(members), exemplars, [])
    return trained_state(centres, clusters, NEW_YEAR, features)


def simulate(start, days, seed):
    world = World(days, seed)
    state = train(world) if start == "trained" else LearnedState.empty(WIDTH, spherical=True)
    live, born_after, tokeniser = [], None, Tokeniser()
    for day in range(days):
        features, samples = world.documents(world.topics_of(day))
        times = NEW_YEAR + DAY * (day + np.arange(A_DAY) / A_DAY)
        batch = Observations(features, times, samples, [sample.doc_id for sample in samples])
        state = learn(state, batch, LearnerSettings(), tokeniser, now=times[-1]).state
        live.append(len(set(state.centres.ids.tolist())))
        if born_after is None and day >= RARE_FROM and has_own_cluster(world, state):
            born_after = day + 1 - RARE_FROM
    return {
        "rare_topic_born_after_days": born_after,
        "rare_topic_has_cluster_at_end": has_own_cluster(world, state),
        "live_clusters_every_30_days": live[29::30],
        "ids_used": len(state.profiles),
        "state_bytes": len(dump_state(state)),
    }


def has_own_cluster(world, state):
    """Whether one cluster takes most fresh documents of the rare topic, and few others."""
    topics = np.concatenate([np.full(200, RARE), np.arange(len(world.topics)).repeat(10)])
    verdicts = state.centres.assign(world.documents(topics)[0])
    ids = np.where(verdicts.is_outlier, -1, verdicts.nearest)
    best = np.bincount(ids[topics == RARE] + 1).argmax() - 1
    taken = ids == best
    return bool(
        best >= 0 and taken[topics == RARE].mean() > 0.7 and taken[topics != RARE].sum() < 5
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", choices=["trained", "nothing"], default="trained")
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=0)
    print(json.dumps(simulate(**vars(parser.parse_args()))))
