"""Measure a sweep's points, saving each result as it comes, so that an interrupted run resumes."""

import json
import logging
from collections.abc import Callable

from textshoal_batch.sweep import Point
from textshoal_core.cache import fingerprint
from textshoal_core.clustering.threads import as_they_come
from textshoal_core.location import Location
from textshoal_core.progress import progress

Measure = Callable[[Point], dict[str, float]]

log = logging.getLogger(__name__)


def measured(
    points: list[Point], measure: Measure, saved: Location, in_parallel: bool = False
) -> list[Point]:
    files = [saved / fingerprint(point) for point in points]
    waiting = {file: point for file, point in zip(files, points, strict=True) if not file.exists()}
    if done := len(points) - len(waiting):
        log.info("Resuming: %s of %s fits are done already", done, len(points))
    results = (as_they_come if in_parallel else map)(measure, waiting.values())
    with progress(f"Trying {points[0]['parameter']}", len(points)) as advance:
        for (file, point), result in zip(waiting.items(), results, strict=True):
            file.write(json.dumps(point | result).encode())
            advance(done := done + 1)
            log.info("Fit %s of %s: %s=%s", done, len(points), point["parameter"], point["value"])
    return [json.loads(file.read()) for file in files]
