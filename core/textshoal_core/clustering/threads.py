"""Use every core, yet never let the order of a sum depend on how many there are."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Part = TypeVar("Part")
Result = TypeVar("Result")

_CORES = os.cpu_count() or 1
# Each part holds a few copies of the sample.
_MOST_THREADS = 4


def one_thread() -> AbstractContextManager[object]:
    """For BLAS and OpenMP. Enter it on one thread too: what it sets is global."""
    return _libraries().limit(limits=1)


@contextmanager
def repeatably() -> Iterator[None]:
    with one_thread(), warnings.catch_warnings():
        # Rows that coincide give k-means fewer clusters than asked for, which we allow.
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        yield


def in_parallel(work: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    """Whole parts on threads, within `repeatably`."""
    return list(as_they_come(work, parts, min(_CORES, _MOST_THREADS)))


def as_they_come(
    work: Callable[[Part], Result], parts: Iterable[Part], threads: int = _CORES
) -> Iterator[Result]:
    with ThreadPoolExecutor(threads, initializer=_without_openmp) as pool:
        yield from pool.map(work, parts)


def _without_openmp() -> None:
    """Its limit, unlike that of BLAS, is each thread's own."""
    _libraries().limit(limits=1, user_api="openmp")


def _libraries() -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return _libraries_among(len(sys.modules))


@lru_cache(maxsize=1)
def _libraries_among(modules: int) -> ThreadpoolController:
    return ThreadpoolController()
