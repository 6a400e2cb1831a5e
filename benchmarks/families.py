"""NMI of each feature family, on the sets that it suits.

python -m benchmarks.families --data FOLDER

Each is trained at the true k on 70% of a set. The rest streams from Kafka to Delta, frozen, and
is scored by `nearest_cluster_id`.
"""

import argparse
from pathlib import Path

from sklearn.metrics import normalized_mutual_info_score as nmi

from benchmarks.harness import bench, print_table
from benchmarks.replay import Replay, shuffled, train
from textshoal_core.runtime.needs import Needs
from textshoal_core.runtime.session import spark_session
from textshoal_core.settings import SparkSettings
from textshoal_core.store.layout import Store
from textshoal_core.store.tables import open_table

ENGLISH, CHINESE, RUSSIAN = ["agnews-test", "20ng-test"], ["thucnews-dev"], ["ru-intents-train"]


def families(data):
    glove = {"features": "vectors", "vectors": data / "vectors/glove.6B.50d.top50k.txt.gz"}
    tencent = {"features": "vectors", "vectors": data / "vectors/tencent-chars.200d.w2v.txt.gz"}
    return {
        "BERT": ({}, ENGLISH + CHINESE + RUSSIAN),
        "BERT on Spark NLP": ({"engine": "spark-nlp"}, ENGLISH[:1]),
        "LDA": ({"features": "lda"}, ENGLISH + CHINESE + RUSSIAN),
        "Word vectors, GloVe": (glove, ENGLISH),
        "Word vectors, Tencent characters": (tencent, CHINESE),
    }


def measure(place, data, name, settings):
    (known, known_labels), (texts, labels) = shuffled(data, name, 0.7)
    trained = train(place, known, k=len(set(known_labels)), **settings)
    replay = Replay(place, texts)
    store, _ = replay.run(trained, batch=10_000, frozen=True)
    rows = open_table(Store.open(str(store)), "assignments").to_pyarrow_dataset().to_table()
    found = rows["nearest_cluster_id"].fill_null(-1).to_numpy()
    return nmi(labels[rows["kafka_offset"].to_numpy()], found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--only", default="", help="the families whose name starts so")
    options, rows = parser.parse_args(), []
    names = ENGLISH + CHINESE + RUSSIAN
    with bench() as place, spark_session(SparkSettings(), Needs(spark_nlp=True)):
        for title, (settings, sets) in families(options.data).items():
            if title.startswith(options.only):
                found = {name: measure(place, options.data, name, settings) for name in sets}
                cells = (f"{found[n]:.3f}" if n in found else "" for n in names)
                rows.append([title, *cells])
    print_table(["NMI", *names], rows)


if __name__ == "__main__":
    main()
