"""Cluster quality beside plain k-means, UMAP plus k-means and BERTopic, on the same embeddings.

python -m benchmarks.quality --data FOLDER

Each method is fitted to 70% of a set and scored on the rest. Labels serve only to score.
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.metrics.pairwise import cosine_similarity

from benchmarks.harness import print_table
from benchmarks.quality_methods import Peers, load_documents, plain_kmeans, textshoal
from textshoal_core.clustering.fit import Fitter
from textshoal_core.clustering.metrics import agreement
from textshoal_core.naming.names import name_clusters
from textshoal_core.naming.terms import terms
from textshoal_core.text.words import Tokeniser

MAIN_SETS = ["20ng-test", "agnews-test", "stackoverflow", "banking77-train"]
OTHER_SETS = ["thucnews-dev", "ru-intents-train"]
KNOWN_TAGS = 15


def score_split(documents, seed, peers):
    """Each figure of one split, by its measure and its method."""
    train, test = documents.split(seed)
    k = len(set(documents.labels))
    given, _ = textshoal(train, test, k, seed)
    chosen, chosen_k = textshoal(train, test, None, seed)
    at_k = {"textshoal": given.nearest}
    at_k["plain k-means"] = plain_kmeans(train, k, seed).predict(test.embeddings)
    without_k = {"textshoal": chosen.nearest}
    if peers:
        theirs = peers.labels(train, test, k, seed)
        at_k["UMAP plus k-means"] = theirs["umap_kmeans"]
        without_k["BERTopic, outliers as one cluster"] = theirs["bertopic"]
        without_k["BERTopic, outliers to the nearest topic"] = theirs["bertopic_nearest"]
    for title, measure, methods in (
        ("NMI at the true k", "nmi", at_k),
        ("Matched accuracy at the true k", "accuracy", at_k),
        ("NMI without k", "nmi", without_k),
    ):
        for method, labels in methods.items():
            yield (title, method), agreement(contingency_matrix(test.labels, labels))[measure]
    yield ("Clusters", "true"), k
    yield ("Clusters", "textshoal"), chosen_k
    yield ("Held-out outlier share", "textshoal, true k"), given.is_outlier.mean()
    yield ("Held-out outlier share", "textshoal, k auto"), chosen.is_outlier.mean()


def print_agreement(data, names, seeds, peers):
    figures = defaultdict(lambda: defaultdict(list))
    for name in names:
        print(f"Scoring {name}", file=sys.stderr)
        for seed in seeds:
            for row, figure in score_split(load_documents(data, name), seed, peers):
                figures[row][name].append(figure)
    rows = []
    for (measure, method), by_set in figures.items():
        means = [np.mean(by_set[name]) for name in names]
        digits = 0 if measure == "Clusters" else 3
        rows.append([measure, method, *(f"{x:.{digits}f}" for x in [*means, np.mean(means)])])
    print_table(["Measure", "Method", *names, "Mean"], rows)


def print_outliers(data, seeds):
    documents = load_documents(data, "stackoverflow")
    areas = defaultdict(list)
    for seed in seeds:
        known = np.random.default_rng(seed).permutation(np.unique(documents.labels))[:KNOWN_TAGS]
        train, test = documents.split(seed)
        train = train[np.isin(train.labels, known)]
        centres = plain_kmeans(train, KNOWN_TAGS, seed).cluster_centers_
        for method, score in {
            "textshoal, k=15": textshoal(train, test, KNOWN_TAGS, seed)[0].score,
            "textshoal, k auto": textshoal(train, test, None, seed)[0].score,
            "plain embeddings, k=15": cosine_similarity(test.embeddings, centres).max(axis=1),
        }.items():
            areas[method].append(roc_auc_score(np.isin(test.labels, known), score))
    rows = [[method, f"{np.mean(values):.3f}"] for method, values in areas.items()]
    print_table(["Trained on 15 stackoverflow tags", "Outlier AUROC against the other 5"], rows)


def fit_and_name(documents):
    """As much as BERTopic's fit does: words, clusters, assignments and keywords."""
    inputs, tokeniser = documents.inputs(), Tokeniser()
    fit = Fitter(*inputs, 0).fit(None)
    nearest = fit.centres.assign(fit.feature_map.apply(*inputs)).nearest.tolist()
    counts = defaultdict(Counter)
    for cluster, text in zip(nearest, documents.texts, strict=True):
        counts[cluster].update(terms(text, tokeniser))
    name_clusters(counts, Counter(nearest))


def print_fit_time(data, peers):
    documents = load_documents(data, "stackoverflow").usable
    seconds = {}
    for run in ("first", "again"):
        start = time.perf_counter()
        fit_and_name(documents)
        seconds[run] = time.perf_counter() - start
    rows = [["textshoal, k auto", *(f"{each:.1f} s" for each in seconds.values())]]
    if peers:
        theirs = peers.run("bertopic_time", documents, documents[:0])
        rows.append(["BERTopic", *(f"{theirs[run]:.1f} s" for run in seconds)])
        rows.append(["Ratio", *(f"{seconds[run] / theirs[run]:.2f}" for run in seconds)])
    title = f"Fit after embedding, {len(documents.labels):,} documents"
    print_table([title, "First fit", "Second fit in the same process"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--peers-python", type=Path, default=Path(".venv-peers/bin/python"))
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", choices=["agreement", "outliers", "fit-time"])
    parser.add_argument("--sets", nargs="+", help="score these sets instead of the usual six")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if not options.no_peers and not options.peers_python.exists():
        parser.error(f"{options.peers_python} does not exist; pass --peers-python or --no-peers")
    peers = None if options.no_peers else Peers(options.peers_python)
    if options.only in (None, "fit-time"):
        print_fit_time(options.data, peers)
    if options.only in (None, "agreement"):
        for names in [options.sets] if options.sets else [MAIN_SETS, OTHER_SETS]:
            print_agreement(options.data, names, range(options.seeds), peers)
    if options.only in (None, "outliers"):
        print_outliers(options.data, range(options.seeds))


if __name__ == "__main__":
    main()
