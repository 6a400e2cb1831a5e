"""`train` beside BERTopic, and `tune` beside a plain loop of Spark fits: each a whole process.

python -m benchmarks.training --data FOLDER
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import distinct_texts
from benchmarks.harness import print_table, textshoal, timed, write_documents
from benchmarks.speed_peers import MAX_TOKENS, spark_conf
from textshoal_core.features.bert.source import ENGLISH_MODEL, find_model
from textshoal_core.features.lda.trial import Schedule
from textshoal_core.settings import FeatureSettings

PEERS = Path(__file__).parent / "peers"
TOPICS, FOLDS, KS = (18, 20, 22), 3, (4, 8, 12, 16, 20)


def script(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def train_beside_bertopic(folder, texts, python):
    """After a run of each on a few texts, which fills whatever they cache on disk."""
    for part in (texts[:300], texts):
        file = write_documents(folder / "texts.jsonl", part)
        store, model = folder / f"store-{len(part)}", find_model(ENGLISH_MODEL).folder
        ours = timed(textshoal, "train", file, "--store", store, "--max-tokens", MAX_TOKENS)
        theirs = timed(script, python, PEERS / "bertopic_script.py", file, model, MAX_TOKENS)
    return f"`train`, {len(texts):,} documents", ours, theirs


def tune_beside_a_loop(folder, texts):
    """Both take the same steps of LDA. Unique ids keep our cache of fitted topics out of it."""
    file, settings = (
        write_documents(folder / "posts.jsonl", texts, prefix=folder.name),
        FeatureSettings(),
    )
    schedule = Schedule.of(settings, len(texts))
    lda = {"maxIter": settings.lda_iterations, "subsamplingRate": schedule.share}
    lda |= {"learningOffset": schedule.offset, "learningDecay": schedule.decay}
    task = {"documents": str(file), "topics": TOPICS, "folds": FOLDS, "ks": KS, "lda": lda}
    ranges = ("--topics", ",".join(map(str, TOPICS)), "--k", ",".join(map(str, KS)))
    places = ("--store", folder / "tuned", "--plot", folder / "curves.png")
    ours = timed(textshoal, "tune", file, "--features", "lda", "--folds", FOLDS, *ranges, *places)
    task = json.dumps(task | {"conf": spark_conf()})
    theirs = timed(script, sys.executable, PEERS / "tune_loop.py", task)
    return f"`tune`, {len(texts):,} documents", ours, theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--peers-python", type=Path, default=Path(".venv-peers/bin/python"))
    parser.add_argument("--only", choices=["train", "tune"])
    options, results = parser.parse_args(), []
    with TemporaryDirectory() as name:
        if options.only != "tune":
            titles = distinct_texts(options.data, "stackoverflow")
            results.append(train_beside_bertopic(Path(name), titles, options.peers_python))
        if options.only != "train":
            results.append(
                tune_beside_a_loop(Path(name), distinct_texts(options.data, "20ng-test"))
            )
    rows = [[what, f"{a:.1f} s", f"{b:.1f} s", f"{b / a:.1f}x"] for what, a, b in results]
    print_table(["Whole process", "textshoal", "Peer", "Ratio"], rows)


if __name__ == "__main__":
    main()
