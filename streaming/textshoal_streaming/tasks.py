"""How a batch's records are shared among the cores."""

import math
from collections.abc import Mapping

from pyspark.sql import DataFrame

from textshoal_core.store.journal import Position

# From this size, evening out the tasks saves more than its shuffle costs, unless they are even.
_SHUFFLE_FROM = 1000
_NEARLY_EVEN = 1.05


def partition_sizes(start: Mapping[str, Position], end: Mapping[str, Position]) -> list[int]:
    """How many offsets the batch takes from each partition that has any."""
    sizes = (
        offset - start[name].offsets.get(partition, 0)
        for name, position in end.items()
        for partition, offset in position.offsets.items()
    )
    return [size for size in sizes if size]


def one_task_a_core(records: DataFrame, sizes: list[int]) -> DataFrame:
    cores = records.sparkSession.sparkContext.defaultParallelism
    if sum(sizes) < _SHUFFLE_FROM or _is_even(sizes, cores):
        return records.coalesce(cores)
    return records.repartition(cores, "offset")


def _is_even(sizes: list[int], cores: int) -> bool:
    """At worst. Spark cuts a lone partition evenly, and deals out several whole."""
    slowest = sum(sorted(sizes)[-math.ceil(len(sizes) / cores) :])
    return len(sizes) == 1 or slowest <= _NEARLY_EVEN * sum(sizes) / cores
