"""Where the time of a small micro-batch goes, at 100 documents a second.

python -m benchmarks.small_batch --data FOLDER

The stream runs with marks at the ends of its steps, and Spark's event log times its tasks.
"""

import argparse
import json
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.harness import bench, print_table, running_stream
from benchmarks.speed import RATE, Contest
from textshoal.cli.main import main as command
from textshoal_core.store import journal
from textshoal_streaming import micro_batch

STEPS = (
    "Spark finds the offsets, writes its two logs and calls us",
    "Plan the embedding, and start its tasks",
    "Tasks: read Kafka, parse, clean and embed",
    "The vectors reach the driver",
    "Learn, plan the assignment and write the journal",
    "Delta plans the write, and starts its tasks",
    "Tasks: unpack the plan and Hadoop's settings",
    "Tasks: assign in Python, write Parquet and its statistics",
    "Delta commits",
)


def mark(owner, name, before=False):
    function = getattr(owner, name)

    def marked(*arguments):
        started, result = time.time(), function(*arguments)
        print("MARK", name, started if before else time.time(), file=sys.stderr, flush=True)
        return result

    setattr(owner, name, marked)


def marked_stream():
    mark(micro_batch.MicroBatch, "_embed", before=True)
    mark(micro_batch, "collect")
    mark(journal, "write_entry")
    mark(micro_batch.MicroBatch, "run")
    command()


def tasks_in(events):
    """When each was launched, had been unpacked, and finished."""
    lines = (line for file in events.iterdir() for line in file.read_text().splitlines()[:-1])
    ends = [json.loads(line) for line in lines if '"SparkListenerTaskEnd"' in line]
    rows = [(end["Task Info"], end["Task Metrics"]["Executor Deserialize Time"]) for end in ends]
    times = [(t["Launch Time"], t["Launch Time"] + wait, t["Finish Time"]) for t, wait in rows]
    return np.array(times) / 1000


def step_times(log, tasks):
    marks = [float(line.split()[2]) for line in log.splitlines() if line.startswith("MARK")]
    batches = np.reshape(marks[: len(marks) // 4 * 4], (-1, 4))
    for before, (start, collected, journalled, end) in pairwise(batches[-36:-5]):
        first = tasks[(start < tasks[:, 0]) & (tasks[:, 0] < collected)]
        second = tasks[(journalled < tasks[:, 0]) & (tasks[:, 0] < end)]
        embedding = (start, first[:, 0].min(), first[:, 2].max(), collected)
        writing = (journalled, second[:, 0].min(), second[:, 1].max(), second[:, 2].max(), end)
        yield np.diff([before[-1], *embedding, *writing])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    with bench() as place:
        contest, events = (
            Contest(place, parser.parse_args().data, "agnews-test"),
            place.new_folder(),
        )
        logged = ("--conf", "spark.eventLog.enabled=true", "--conf", f"spark.eventLog.dir={events}")
        program = (sys.executable, "-m", "benchmarks.small_batch")
        with running_stream(place, contest.store, *logged, program=program) as job:
            job.live(contest.texts[: 35 * RATE], RATE)
        medians = np.median(list(step_times(job.log.read_text(), tasks_in(events))), axis=0) * 1000
    rows = zip((*STEPS, "In all"), (*medians, medians.sum()), strict=True)
    print_table(["Step of a small batch", "Median, ms"], [(step, round(ms)) for step, ms in rows])


if __name__ == "__main__":
    marked_stream() if sys.argv[1:2] == ["stream"] else main()
