"""The service as a StreamingQuery."""

import threading
from concurrent.futures import Future, wait

from pyspark.sql import SparkSession
from pyspark.sql.streaming import StreamingQuery

from textshoal_streaming.job import StreamJob


class SupervisedQuery(StreamingQuery):
    """Stands for whichever query is running: after a fault, the service starts another."""

    def __init__(self, job: StreamJob, session: SparkSession) -> None:
        self._stopping, self._started = threading.Event(), threading.Event()
        self._outcome: Future[None] = Future()
        threading.Thread(target=self._run, args=(job, session), name="stream", daemon=True).start()
        self._started.wait()
        if self._outcome.done():
            self._outcome.result()

    def _run(self, job: StreamJob, session: SparkSession) -> None:
        try:
            job.run(self._stopping, session, self._take_up)
            self._outcome.set_result(None)
        except BaseException as error:
            self._outcome.set_exception(error)
        self._started.set()

    def _take_up(self, query: StreamingQuery) -> None:
        self._jsq = query._jsq
        self._started.set()

    @property
    def isActive(self) -> bool:
        return not self._outcome.done()

    def awaitTermination(self, timeout: int | None = None) -> bool:
        if is_done := bool(wait([self._outcome], timeout).done):
            self._outcome.result()
        return is_done

    def exception(self) -> BaseException | None:  # type: ignore[override]
        return None if self.isActive else self._outcome.exception()

    def stop(self) -> None:
        self._stopping.set()
        self.awaitTermination()
