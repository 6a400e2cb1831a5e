"""River's TextClust and BERTopic's `partial_fit` on the stream in a folder, as JSON."""

import json
import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from bertopic.vectorizers import OnlineCountVectorizer
from river import cluster, feature_extraction
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import IncrementalPCA

BATCH = 1000


def text_clust(texts, **options):
    """Each text gets the micro-cluster that is nearest once it has been learned."""
    words, model, ids = feature_extraction.BagOfWords(), cluster.TextClust(**options), []
    for text in texts:
        counts = words.transform_one(text)
        model.learn_one(counts)
        found = model.predict_one(counts)
        ids.append(-1 if found is None else found)
    return ids


def partial_fit(texts, vectors, k):
    """As its manual sets it up for online use. It must be told the true number of topics."""
    model = BERTopic(
        umap_model=IncrementalPCA(n_components=5),
        hdbscan_model=MiniBatchKMeans(n_clusters=k, random_state=0),
        vectorizer_model=OnlineCountVectorizer(stop_words="english", decay=0.01),
    )
    ids = []
    for rows in np.array_split(np.arange(len(texts)), len(texts) // BATCH):
        model.partial_fit([texts[row] for row in rows], vectors[rows].astype(np.float64))
        ids += map(int, model.topics_)
    return ids


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    task, vectors = json.loads((folder / "task.json").read_text()), np.load(folder / "vectors.npy")
    results = {
        "River TextClust": text_clust(task["texts"], real_time_fading=False, auto_r=True),
        "BERTopic partial_fit, given k": partial_fit(task["texts"], vectors, task["k"]),
    }
    print(json.dumps(results))
