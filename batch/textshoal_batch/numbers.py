"""The training statistics of numeric columns."""

import math
from collections.abc import Sequence

from pyspark.sql import DataFrame, functions

from textshoal_core.errors import TextshoalError
from textshoal_core.stages import NumberScaler


def fit_scaler(documents: DataFrame, names: Sequence[str], fill: str) -> NumberScaler:
    missing = functions.lit(None)
    values = [functions.nanvl(documents["_numbers"][i], missing) for i in range(len(names))]
    statistics = [
        functions.array(
            functions.mean(value),
            functions.stddev_pop(value),
            functions.percentile_approx(value, 0.5),
        )
        for value in values
    ]
    [row] = documents.select(*statistics).collect()
    for name, (mean, deviation, _) in zip(names, row, strict=True):
        if mean is None:
            raise TextshoalError(f"The numeric column {name} has no values. Leave it out.")
        if not math.isfinite(mean + deviation):
            raise TextshoalError(f"The numbers in column {name} are too large to scale.")
    means, deviations, medians = map(list, zip(*row, strict=True))
    named_fills = {"mean": means, "median": medians, "drop": []}
    return NumberScaler(
        inputCols=list(names),
        fills=named_fills[fill] if fill in named_fills else [float(fill)] * len(names),
        means=means,
        # Rounding leaves a constant column a tiny spread, which scaling would blow up.
        deviations=[
            deviation if deviation > 1e-12 * abs(mean) else 1.0
            for mean, deviation in zip(means, deviations, strict=True)
        ],
    )
