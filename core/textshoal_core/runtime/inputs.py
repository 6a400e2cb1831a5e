"""Inputs at a URI, made local for the one reader."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from textshoal_core.location import Location, is_remote
from textshoal_core.runtime.needs import Needs
from textshoal_core.settings import SparkSettings


@contextmanager
def local_inputs(inputs: Sequence[str], settings: SparkSettings) -> Iterator[list[str]]:
    """Starts Spark only if there is something to fetch."""
    paths = [Location.of(given).text if given.startswith("file:") else given for given in inputs]
    if not any(map(is_remote, paths)):
        yield paths
        return
    from textshoal_core.runtime.hadoop import download
    from textshoal_core.runtime.session import spark_session

    with TemporaryDirectory() as scratch:
        with spark_session(settings, Needs(tuple(paths))) as spark:
            for index, path in enumerate(paths):
                if is_remote(path):
                    paths[index] = str(download(spark, path, Path(scratch, str(index))))
        yield paths
