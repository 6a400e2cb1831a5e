"""Progress bars for what Spark runs inside a block."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from pyspark.sql import SparkSession

from textshoal_core.progress import console, progress


def task_progress(
    spark: SparkSession, description: str, tasks: int
) -> AbstractContextManager[None]:
    """Follows the stage that has this many tasks."""
    tracker = spark.sparkContext.statusTracker()

    def done() -> int:
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return max((each.numCompletedTasks for each in stages if each.numTasks == tasks), default=0)

    return _following(description, tasks, done)


def job_progress(spark: SparkSession, description: str, jobs: int) -> AbstractContextManager[None]:
    """For an estimator that runs one job an iteration."""
    tracker = spark.sparkContext.statusTracker()
    first = max(tracker.getJobIdsForGroup(), default=0)
    return _following(
        description, jobs, lambda: max(tracker.getJobIdsForGroup(), default=0) - first
    )


@contextmanager
def _following(description: str, total: int, done: Callable[[], int]) -> Iterator[None]:
    finished = threading.Event()
    with progress(description, total) as advance:

        def follow() -> None:
            most = 0
            while console.is_terminal and not finished.wait(0.5):
                advance(most := min(max(most, done()), total))

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            finished.set()
            follower.join()
