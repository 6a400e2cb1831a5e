"""Where the time of a small micro-batch goes, at 100 documents a second.

python -m benchmarks.small_batch --data FOLDER

The stream runs with marks at the ends of its steps, and Spark's event log times its tasks. The
stages within a task are timed apart, on as many texts.
"""

import argparse
import json
import os
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.corpora import distinct_texts
from benchmarks.harness import bench, print_table, running_stream
from benchmarks.speed import RATE, Contest
from benchmarks.stages import stage_seconds
from textshoal.cli.main import main as command
from textshoal_core.store import delta, journal
from textshoal_streaming import embedded
from textshoal_streaming.micro_batch import MicroBatch

STEPS = (
    "Spark finds the offsets, writes its two logs and calls us",
    "Plan the job, and start its tasks",
    "Tasks: unpack, read Kafka, pass through Python, and wait for the slowest",
    "Tasks: parse, clean and embed",
    "The parcels reach the driver",
    "Learn, assign and write the journal",
    "Write the Parquet file",
    "Delta commits",
)
MARKS = ("embed", "collect", "write_entry", "add_file", "store")


def mark(owner, name, before=False):
    function = getattr(owner, name)

    def marked(*arguments):
        started, result = time.time(), function(*arguments)
        print("MARK", name, started if before else time.time(), file=sys.stderr, flush=True)
        return result

    setattr(owner, name, marked)


def marked_stream():
    mark(MicroBatch, "embed", before=True)
    mark(embedded, "collect")
    mark(journal, "write_entry")
    mark(delta, "add_file")
    mark(MicroBatch, "store")
    command()


def tasks_in(events):
    """When each was launched and finished."""
    lines = (line for file in events.iterdir() for line in file.read_text().splitlines()[:-1])
    ends = [json.loads(line)["Task Info"] for line in lines if '"SparkListenerTaskEnd"' in line]
    return np.array([(task["Launch Time"], task["Finish Time"]) for task in ends]) / 1000


def batch_marks(log):
    """Each batch's first of each mark. Marks are printed as steps end, so `collect` comes first."""
    batches = []
    for _, name, at in (line.split() for line in log.splitlines() if line.startswith("MARK")):
        if name == "collect":
            batches.append({})
        if batches:
            batches[-1].setdefault(name, float(at))
    return [[batch[name] for name in MARKS] for batch in batches[-65:-5]]


def step_times(batches, tasks, in_stages):
    for before, (start, *later) in pairwise(batches):
        own = tasks[(start < tasks[:, 0]) & (tasks[:, 0] < later[0])]
        finished = own[:, 1].max()
        yield np.diff([before[-1], start, own[:, 0].min(), finished - in_stages, finished, *later])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    with bench() as place:
        contest = Contest(place, distinct_texts(parser.parse_args().data, "agnews-test"))
        events = place.new_folder()
        logged = ("--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={events}")
        program = (sys.executable, "-m", "benchmarks.small_batch")
        with running_stream(place, contest.store, *logged, program=program) as job:
            job.live(contest.texts[: 35 * RATE], RATE)
        batches = batch_marks(job.log.read_text())
        size = round(RATE * np.median(np.diff([marks[0] for marks in batches])))
        share = size // os.cpu_count()
        in_stages = sum(
            stage_seconds(contest.store, contest.texts[: 50 * share], share)[0].values()
        )
        medians = np.median(list(step_times(batches, tasks_in(events), in_stages / 50)), axis=0)
    rows = zip((*STEPS, "In all"), (*medians, medians.sum()), strict=True)
    header = [f"Step of a batch of {size}", "Median, ms"]
    print_table(header, [(step, round(1000 * seconds)) for step, seconds in rows])


if __name__ == "__main__":
    marked_stream() if sys.argv[1:2] == ["stream"] else main()
