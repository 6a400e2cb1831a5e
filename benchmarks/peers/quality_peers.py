"""Run peers on the embeddings in a folder. It needs the peers' own environment.

Each line of input is `METHOD FOLDER`, where FOLDER holds task.json, train.npy and test.npy. The
answer is a line of JSON. One process serves many tasks, because compiling UMAP takes a while.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import cosine_similarity
from umap import UMAP


def labels(task, train, test):
    """BERTopic at its defaults, with a seed. Its UMAP also serves UMAP plus k-means."""
    reducer = UMAP(15, 5, "cosine", min_dist=0.0, random_state=task["seed"])
    model = BERTopic(umap_model=reducer, language=task["language"])
    fitted = np.array(model.fit_transform(task["train_texts"], train)[0])
    found = np.array(model.transform(task["test_texts"], test)[0])
    topics = np.array(sorted(set(fitted) - {-1}) or [-1])
    means = [train[fitted == topic].mean(axis=0) for topic in topics]
    nearest = np.where(found < 0, topics[cosine_similarity(test, means).argmax(axis=1)], found)
    kmeans = KMeans(task["k"], n_init=5, random_state=task["seed"]).fit(reducer.embedding_)
    return {
        "bertopic": found.tolist(),
        "bertopic_nearest": nearest.tolist(),
        "umap_kmeans": kmeans.predict(reducer.transform(test)).tolist(),
    }


def bertopic_time(task, train, test):
    """Unseeded, because a seed confines UMAP to one core. The first fit also compiles UMAP."""
    seconds = {}
    for run in ("first", "again"):
        start = time.perf_counter()
        BERTopic().fit(task["train_texts"], train)
        seconds[run] = time.perf_counter() - start
    return seconds


if __name__ == "__main__":
    for line in sys.stdin:
        name, _, path = line.strip().partition(" ")
        method, folder = {"labels": labels, "bertopic_time": bertopic_time}[name], Path(path)
        task = json.loads((folder / "task.json").read_text())
        result = method(task, np.load(folder / "train.npy"), np.load(folder / "test.npy"))
        print(json.dumps(result), flush=True)
