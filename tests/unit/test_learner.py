"""The learner and activation, on topics that are directions in a small space."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from textshoal_core.arrays import unit_rows
from textshoal_core.clustering.radii import calibrate
from textshoal_core.errors import TextshoalError
from textshoal_core.state import edits
from textshoal_core.state.activation import activate
from textshoal_core.state.format import dump_state, load_state
from textshoal_core.state.learned import Clock, LearnedState
from textshoal_core.state.records import Sample
from textshoal_core.state.trained import TrainedCluster, trained_state
from textshoal_core.text.words import Tokeniser
from textshoal_streaming.learner.batch import DAY, LearnerSettings, Observations
from textshoal_streaming.learner.clock import advance
from textshoal_streaming.learner.learn import learn

WIDTH, START, NOW = 96, 1.7e9, 1.8e9
AXES = np.eye(WIDTH, dtype=np.float32)
NOISE = -1


@dataclass
class World:
    """Remembers each document's vector, so that it can stand in for a model."""

    state: LearnedState = field(default_factory=lambda: LearnedState.empty(WIDTH, spherical=True))
    settings: LearnerSettings = field(default_factory=LearnerSettings)
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    vectors: dict = field(default_factory=dict)
    events: list = field(default_factory=list)
    day: float = 0

    def documents(self, topics, axes=AXES):
        scatter = unit_rows(self.random.standard_normal((len(topics), WIDTH), dtype=np.float32))
        features = unit_rows(axes[topics] * (np.array(topics) != NOISE)[:, None] + 0.8 * scatter)
        samples = []
        for topic, vector in zip(topics, features, strict=True):
            name = f"doc{len(self.vectors)}"
            samples.append(Sample(name, name if topic == NOISE else f"theme{topic} {name}"))
            self.vectors[name] = vector
        return features, samples

    def featurise(self, samples):
        return np.array([self.vectors[sample.doc_id] for sample in samples])

    def model(self, groups):
        """Trained with one cluster for each group of topics."""
        members = [self.documents(list(group) * (200 // len(group))) for group in groups]
        features = np.vstack([each for each, _ in members])
        centres = calibrate(np.array([each.mean(axis=0) for each, _ in members]), features, True)
        clusters = {
            place: TrainedCluster(f"group{place}", [], {}, len(samples), samples[:32], [])
            for place, (_, samples) in enumerate(members)
        }
        return trained_state(centres, clusters, START, features)

    def learn(self, features, samples, days=0.1, times=None):
        usual = START + DAY * (self.day + np.linspace(0, days, len(samples)))
        self.day += days
        keys = [sample.doc_id for sample in samples]
        batch = Observations(features, usual if times is None else times, samples, keys)
        lesson = learn(self.state, batch, self.settings, Tokeniser(), NOW)
        self.state = lesson.state
        self.events += [(event.event, event.cluster_id) for event in lesson.events]
        return lesson

    def stream(self, topics, days=0.1, axes=AXES):
        return self.learn(*self.documents(topics, axes), days)

    def id_of(self, topic):
        verdicts = self.state.centres.assign(AXES[[topic]])
        return None if verdicts.is_outlier[0] else verdicts.nearest[0]

    def activate(self, groups):
        done = activate(self.state, self.model(groups), self.featurise, self.featurise, NOW)
        self.state = done.state
        return done.summary


@pytest.fixture
def world():
    world = World()
    world.state = world.model([[0], [1], [2]])
    world.stream([0, 1, 2] * 100)
    return world


def test_a_dense_group_is_born_with_its_new_words_and_earlier_members_are_reassigned(world):
    features, earlier = world.documents([5] * 4)
    world.learn(features, earlier)
    lesson = world.stream([5] * 20)

    assert (world.events, world.id_of(5)) == ([("born", 3)], 3)
    assert world.state.profiles[3].keywords[0] == "theme5"
    moves = {(move.doc_id, move.cluster_id) for move in lesson.reassignments}
    inside = ~world.state.centres.assign(features).is_outlier
    assert inside.sum() >= 3
    assert moves == {(sample.doc_id, 3) for sample in np.array(earlier)[inside]}


def test_two_new_topics_that_arrive_together_get_a_cluster_each():
    world, axes = World(), AXES.copy()
    world.state = world.model([[0, 1], [2, 3], [4, 5]])
    axes[[10, 11]] = 0.85 * AXES[[10, 11]] + 0.53 * AXES[12]
    world.stream([*range(6)] * 50)
    world.stream([10, 11] * 7, axes=axes)
    world.stream([10, 11] * 30, axes=axes)

    assert sorted(world.state.centres.assign(axes[[10, 11]]).nearest) == [3, 4]


def test_noise_a_lone_text_and_edits_of_one_document_found_nothing(world):
    world.stream([NOISE] * 3000 + [7])
    for _ in range(3):
        world.learn(world.documents([8] * 20)[0], [Sample("edited", "theme8 again")] * 20)

    assert world.events == []
    assert len(world.state.pool) <= 1600


def test_one_text_repeated_500_times_founds_one_cluster(world):
    world.learn(
        np.repeat(AXES[[9]], 500, axis=0), [Sample(f"c{n}", "same words") for n in range(500)]
    )

    assert world.events == [("born", 3)]


def test_a_silent_cluster_fades_and_gets_its_id_back(world):
    world.stream([0, 1] * 500, days=40)
    assert (world.events, world.id_of(2)) == ([("faded", 2)], None)
    world.stream([2] * 40)

    assert (world.events[1:], world.id_of(2)) == ([("revived", 2)], 2)


@pytest.mark.parametrize("odd", [0, 4.1e9])
def test_one_odd_date_and_a_holiday_fade_nothing(world, odd):
    times = np.full(200, START + DAY * world.day)
    times[100] = odd
    world.learn(*world.documents([0, 1] * 100), times=times)
    assert world.state.clock.time == times[0]
    world.day += 365
    world.stream([0] * 200)

    assert world.events == []


@settings(derandomize=True)
@given(
    strategies.lists(
        strategies.lists(strategies.floats(1, 5e9), min_size=1, max_size=20), max_size=5
    )
)
def test_the_clock_never_runs_backwards_or_past_the_wall_clock(batches):
    clock = Clock()
    for times in batches:
        before, clock = clock, advance(clock, np.array(times), DAY, NOW)
        assert before.time <= clock.time <= NOW
        assert before.age <= clock.age


def test_a_centre_follows_its_topic_but_does_not_creep_into_another(world):
    axes = AXES.copy()
    for angle in np.linspace(0, np.pi / 2, 30):
        axes[0] = axes[20] = np.cos(angle) * AXES[0] + np.sin(angle) * AXES[20]
        world.stream([0 if angle < np.pi / 4 else 20, 1, 2] * 50, days=3, axes=axes)

    centre = world.state.shapes.means[0] / np.linalg.norm(world.state.shapes.means[0])
    assert 0.2 < centre[20] < 0.5
    assert world.id_of(20) not in (0, None)


def test_clusters_that_converge_merge_into_the_older_id():
    world, axes = World(), AXES.copy()
    for angle in np.linspace(0.75, 0, 12):
        axes[0], axes[1] = (
            np.cos(angle) * AXES[0] + side * np.sin(angle) * AXES[1] for side in (1, -1)
        )
        world.stream([0, 1, 2, 3, 4] * 8, days=7, axes=axes)

    [(absorbed, survivor)] = world.state.survivors().items()
    assert survivor == world.id_of(0) < absorbed
    assert ("merged", absorbed) in world.events


def test_births_go_on_at_the_cap(world):
    world.settings = LearnerSettings(max_clusters=4)
    for topic in range(10, 16):
        world.stream([topic] * 30)
        assert world.id_of(topic) == topic - 7

    assert sum(profile.status == "active" for profile in world.state.profiles) == 4


def test_learning_is_pure_and_a_reloaded_state_goes_on_as_the_original(world):
    world.stream([NOISE] * 20 + [5] * 6)
    before, saved, batch = world.state, dump_state(world.state), world.documents([5, 0] * 20)
    first = world.learn(*batch, days=0).state
    world.state = load_state(saved)

    assert dump_state(world.learn(*batch, days=0).state) == dump_state(first)
    assert dump_state(before) == saved


def test_another_model_keeps_ids_and_users_names_and_carries_over_what_it_lacks(world):
    world.state, _ = edits.rename(world.state, 1, "Mine", NOW)
    summary = world.activate([[7], [1], [0]])

    assert [world.id_of(topic) for topic in (0, 1, 2, 7)] == [0, 1, 2, 3]
    assert (sorted(summary.kept), summary.added, summary.carried) == ([0, 1], [3], [2])
    assert world.state.labels[1] == "Mine"


def test_the_largest_part_of_a_split_keeps_the_id_and_an_absorbed_cluster_is_merged():
    world = World()
    world.state = world.model([[0, 0, 1], [2], [3]])
    summary = world.activate([[1], [0]])
    assert (summary.split, world.id_of(0), world.id_of(1)) == ([(0, 3)], 0, 3)
    summary = world.activate([[0, 1], [2], [3]])

    [(absorbed, survivor)] = summary.merged
    assert {absorbed, survivor} == {0, 3}
    assert world.state.survivors() == {absorbed: survivor}


def test_a_users_merge_outlasts_a_model_that_keeps_the_topics_apart(world):
    world.state, _ = edits.merge(world.state, [2, 1], NOW)
    world.activate([[2], [1], [0]])

    assert [world.id_of(topic) for topic in range(3)] == [0, 1, 1]
    with pytest.raises(TextshoalError, match="Cluster 2 was merged into 1"):
        edits.rename(world.state, 2, "Gone", NOW)
