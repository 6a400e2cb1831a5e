"""Learning on the stream, through real Kafka, scored on `export`, beside River and BERTopic.

python -m benchmarks.online --data FOLDER

Timestamps span four half-lives. The remaining outliers are scored as one group.
"""

import argparse
import json
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score as nmi

import textshoal
from benchmarks import learner_year
from benchmarks.corpora import ENGLISH_MODEL, embeddings, load_corpus
from benchmarks.harness import bench, print_table
from benchmarks.replay import BATCH, OUTLIER, Replay, shuffled, train
from textshoal_batch.retrain import retrain
from textshoal_core.runtime.needs import Needs
from textshoal_core.runtime.session import spark_session
from textshoal_core.settings import (
    FeatureSettings,
    RetrainSettings,
    SparkSettings,
    TrainSettings,
)
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import cluster_rows

PEER_SCRIPT = Path(__file__).parent / "peers" / "online_peers.py"


def scores(labels, ids):
    return f"{nmi(labels, ids):.3f}", len(set(ids) - {OUTLIER}), f"{np.mean(ids == OUTLIER):.1%}"


def from_nothing(place, options):
    rows = []
    for name in ("stream-news-t", "stream-news"):
        corpus = load_corpus(options.data, name)
        replay = Replay(place, corpus.texts)
        for batch in (BATCH, 50, 5000) if name == "stream-news-t" else (BATCH,):
            ids = replay.clusters(replay.run(batch=batch)[0])
            rows.append([name, f"textshoal, batches of {batch:,}", *scores(corpus.labels, ids)])
        for peer, ids in _peers(place, options.peers_python, corpus).items():
            rows.append([name, peer, *scores(corpus.labels, np.array(ids))])
    print_table(["From nothing", "Method", "NMI", "Clusters", "Outliers"], rows)


def _peers(place, python, corpus):
    folder = place.new_folder()
    np.save(folder / "vectors.npy", embeddings(corpus.texts, ENGLISH_MODEL))
    (folder / "task.json").write_text(
        json.dumps({"texts": corpus.texts, "k": len(set(corpus.labels))})
    )
    return json.loads(subprocess.check_output([python, "-W", "ignore", PEER_SCRIPT, folder]))


def new_tags(place, options):
    (known, known_labels), (texts, labels) = shuffled(options.data, "stackoverflow", 0.3)
    unseen = np.random.default_rng(0).permutation(np.unique(labels))[15:]
    trained, replay = train(place, known[~np.isin(known_labels, unseen)]), Replay(place, texts)
    store, _ = replay.run(trained, batch=500)
    ids, old = replay.clusters(store), len(cluster_rows(Store.open(str(trained))))
    born = {
        row["cluster_id"]: row["born_at"].timestamp()
        for row in cluster_rows(Store.open(str(store)))
    }
    rows = []
    for tag in unseen:
        holders = Counter(ids[(labels == tag) & (ids >= old)].tolist()).most_common(1)
        for cluster_id, size in holders or [(None, 0)]:
            waited = ((labels == tag) & (replay.times <= born.get(cluster_id, 0))).sum()
            purity = size / max((ids == cluster_id).sum(), 1)
            rows.append([tag, f"{purity:.0%}", f"{size / (labels == tag).sum():.0%}", waited])
    print_table(
        ["New stackoverflow tag", "Purity", "Share of the tag", "Its documents before the birth"],
        rows,
    )
    print_table(["All 20 tags: NMI", "Clusters", "Outliers"], [scores(labels, ids)])


def no_new_topic(place, options):
    """Train on one part of a set, stream a second, retrain on that, and assign a third."""
    steady, retrained = [], []
    for name in options.sets:
        (first, _), (texts, labels), (probes, truth) = shuffled(options.data, name, 0.42, 0.84)
        trained, replay = train(place, first), Replay(place, texts)
        old = len(cluster_rows(Store.open(str(trained))))
        store, _ = replay.run(trained)
        ids = replay.clusters(store)
        frozen = replay.clusters(replay.run(trained, batch=10_000, frozen=True)[0])
        figures = nmi(labels, ids), nmi(labels, frozen)
        shares = np.mean(ids >= old), np.mean(ids == OUTLIER)
        steady.append([name, *(f"{x:.3f}" for x in figures), *(f"{x:.1%}" for x in shares)])

        before = _nearest(store, probes)
        retrain(
            Store.open(str(store)),
            FeatureSettings(),
            TrainSettings(),
            RetrainSettings(),
            SparkSettings(),
        )
        after, fresh = _nearest(store, probes), _nearest(train(place, texts), probes)
        figures = nmi(truth, after), nmi(truth, fresh)
        retrained.append([name, f"{np.mean(before == after):.1%}", *(f"{x:.3f}" for x in figures)])
    print_table(["No new topic", "NMI", "NMI, frozen", "In newborn clusters", "Outliers"], steady)
    print_table(
        ["Retrained on a fresh sample", "Keep their id", "NMI", "NMI, fresh train"], retrained
    )


def _nearest(store, texts):
    return (
        textshoal.load(store)
        .assign(list(texts))["nearest_cluster_id"]
        .fillna(OUTLIER)
        .to_numpy(int)
    )


def throughput(place, options):
    (first, _), (texts, _) = shuffled(options.data, "stackoverflow", 0.3)
    trained, replay = train(place, first, k=500), Replay(place, texts)
    seconds = {False: [], True: []}
    for frozen in (False, True, True, False, False, True):
        seconds[frozen].append(replay.run(trained, batch=10_000, frozen=frozen)[1])
    learning, frozen = (len(texts) / np.median(each) for each in seconds.values())
    row = [f"{learning:,.0f}", f"{frozen:,.0f}", f"{learning / frozen:.0%}"]
    print_table(["500 clusters: documents a second", "Frozen", "Share"], [row])


def year(place, options):
    rows = []
    for start in ("trained", "nothing"):
        found = learner_year.simulate(start, days=365, seed=0)
        live = ", ".join(map(str, found["live_clusters_every_30_days"]))
        rows.append([start, found["rare_topic_born_after_days"], live])
    print_table(
        ["A simulated year, from", "Days to the rare topic's birth", "Live clusters, each 30 days"],
        rows,
    )


def main():
    parts = {
        part.__name__: part for part in (from_nothing, new_tags, no_new_topic, throughput, year)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--peers-python", type=Path, default=Path(".venv-peers/bin/python"))
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    sets = ["stackoverflow", "agnews-test", "banking77-train"]
    parser.add_argument("--sets", nargs="+", default=sets, help="those for no_new_topic")
    options = parser.parse_args()
    with bench() as place, spark_session(SparkSettings(), Needs()):
        for name in options.parts:
            parts[name](place, options)


if __name__ == "__main__":
    main()
