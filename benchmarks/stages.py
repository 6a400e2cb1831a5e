"""What a document costs in each of our stages, on one core and without Spark.

python -m benchmarks.stages --data FOLDER
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa

from benchmarks.corpora import distinct_texts
from benchmarks.harness import bench, print_table
from benchmarks.speed import CHINESE_VECTORS, TRAINED_ON, Contest
from textshoal_core.clustering.threads import one_thread
from textshoal_core.model import Model
from textshoal_core.reading.kafka_values import ValueParser
from textshoal_core.stages.chain import run_on_batch
from textshoal_core.store import journal
from textshoal_core.store.layout import Store
from textshoal_streaming.embedded import seen_part
from textshoal_streaming.learner.batch import LearnerSettings
from textshoal_streaming.learner.learn import learn
from textshoal_streaming.observations import observations
from textshoal_streaming.records import RecordParser

STAGES = ("Parse", "Clean", "Encode", "Add word features")


def records_of(texts):
    values = [json.dumps({"id": n, "text": text}).encode() for n, text in enumerate(texts)]
    now = pa.scalar(time.time_ns() // 1000, pa.timestamp("us", "UTC"))
    same = {"key": b"", "topic": "t", "topic_id": "t", "partition": 0, "timestamp": now}
    own = {"value": values, "value_size": list(map(len, values)), "offset": range(len(texts))}
    return pa.record_batch({name: pa.repeat(one, len(texts)) for name, one in same.items()} | own)


def stage_seconds(path, texts, rows_at_once):
    """For each stage, and then for learning."""
    store = Store.open(str(path))
    model, state = Model.load(store.model(1)), journal.committed(store)[1]
    stages = [RecordParser(ValueParser(model.card.columns)), *model.feature_stages]
    records, seconds, seen = records_of(texts), Counter(), []
    with one_thread():
        run_on_batch(records[:10], stages)
        for first in range(0, len(records), rows_at_once):
            batch = records[first : first + rows_at_once]
            for name, stage in zip(STAGES, stages, strict=True):
                started, batch = time.monotonic(), run_on_batch(batch, [stage])
                seconds[name] += time.monotonic() - started
            seen.append(seen_part(batch))
        started, assembler = time.monotonic(), model.assembler
        shown = observations(pa.Table.from_batches(seen), assembler.feature_map.width, ())
        learn(state, shown, LearnerSettings(), assembler.tokeniser, time.time())
    return seconds, time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    data, rows = parser.parse_args().data, []
    vectors = ("--vectors", data / "vectors" / CHINESE_VECTORS)
    with bench() as place:
        for features, name, *flags in (
            ("vectors", "thucnews-dev", *vectors),
            ("lda", "20ng-train"),
        ):
            contest = Contest(place, distinct_texts(data, name), ("--features", features, *flags))
            texts = contest.texts[TRAINED_ON:]
            stages, learning = stage_seconds(contest.store, texts, 2048)
            each = [round(seconds / len(texts) * 1e6) for seconds in (*stages.values(), learning)]
            rows.append([f"{features}, {name}", *each])
    print_table(["Microseconds a document", *STAGES, "Learn"], rows)


if __name__ == "__main__":
    main()
