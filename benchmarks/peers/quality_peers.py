"""Run one peer on the embeddings in a folder. It needs the peers' own environment.

Usage: quality_peers.py METHOD FOLDER, where FOLDER holds task.json, train.npy and test.npy.
The answer goes to FOLDER/result.json.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import cosine_similarity
from umap import UMAP


def _reducer(seed):
    """BERTopic's default UMAP, with a seed."""
    return UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)


def umap_kmeans(task, train, test):
    reducer = _reducer(task["seed"])
    model = KMeans(task["k"], n_init=5, random_state=task["seed"]).fit(reducer.fit_transform(train))
    return {"labels": model.predict(reducer.transform(test)).tolist()}


def bertopic(task, train, test):
    from bertopic import BERTopic

    model = BERTopic(umap_model=_reducer(task["seed"]), language=task["language"])
    fitted, _ = model.fit_transform(task["train_texts"], train)
    labels = np.array(model.transform(task["test_texts"], test)[0])
    topics = np.array(sorted(set(fitted) - {-1}) or [-1])
    means = [train[np.array(fitted) == topic].mean(axis=0) for topic in topics]
    nearest = np.where(labels < 0, topics[cosine_similarity(test, means).argmax(axis=1)], labels)
    return {"labels": labels.tolist(), "nearest": nearest.tolist()}


def bertopic_time(task, train, test):
    """Unseeded, because a seed confines UMAP to one core. The first fit also compiles UMAP."""
    from bertopic import BERTopic

    seconds = {}
    for run in ("first", "again"):
        start = time.perf_counter()
        BERTopic().fit(task["train_texts"], train)
        seconds[run] = time.perf_counter() - start
    return seconds


if __name__ == "__main__":
    method = {run.__name__: run for run in (umap_kmeans, bertopic, bertopic_time)}[sys.argv[1]]
    folder = Path(sys.argv[2])
    task = json.loads((folder / "task.json").read_text())
    result = method(task, np.load(folder / "train.npy"), np.load(folder / "test.npy"))
    (folder / "result.json").write_text(json.dumps(result))
