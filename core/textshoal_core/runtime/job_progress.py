"""A progress bar for the Spark tasks that run inside a block."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from textshoal_core.progress import progress


@contextmanager
def job_progress(spark: SparkSession, description: str, tasks: int) -> Iterator[None]:
    """Follows the stage that has this many tasks."""
    tracker, finished = spark.sparkContext.statusTracker(), threading.Event()
    with progress(description, tasks) as advance:

        def follow() -> None:
            while not finished.wait(0.5):
                for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                    if stage.numTasks == tasks:
                        advance(stage.numCompletedTasks)

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
