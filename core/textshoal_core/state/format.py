"""The state as bytes: one safetensors file, with all that is not an array as JSON inside it."""

from typing import Any

import numpy as np
import orjson
from safetensors import SafetensorError
from safetensors.numpy import load, save

from textshoal_core.errors import TextshoalError
from textshoal_core.state.columns import Pool, Shapes, Tally, objects
from textshoal_core.state.learned import Clock, LearnedState
from textshoal_core.state.records import Profile, Sample
from textshoal_core.state.scale import Fringe, Scale

FORMAT = 1


def dump_state(state: LearnedState) -> bytes:
    arrays = {"recent_documents": state.recent_documents, "fringe": state.fringe.vectors}
    for table in ("tally", "shapes", "pool"):
        for name, column in vars(getattr(state, table)).items():
            if column.dtype != object:
                arrays[f"{table}.{name}"] = np.ascontiguousarray(column)
    arrays["pool.features"] = state.scale.packed(state.pool.features)
    described = {
        "format": FORMAT,
        "scale": state.scale,
        "fringe_documents": state.fringe.documents,
        "clock": state.clock,
        "profiles": state.profiles,
        "record_keys": state.pool.record_keys.tolist(),
        "samples": state.pool.samples.tolist(),
        "records_seen": state.records_seen,
        "pool_is_checked": state.pool_is_checked,
    }
    text = orjson.dumps(described, option=orjson.OPT_SERIALIZE_NUMPY)
    return save({**arrays, "json": np.frombuffer(text, dtype=np.uint8)})


def load_state(data: bytes) -> LearnedState:
    try:
        arrays = load(data)
        described = orjson.loads(arrays["json"].tobytes())
    except (SafetensorError, KeyError, orjson.JSONDecodeError) as error:
        raise TextshoalError(
            f"The learned state is damaged ({error}). Restore the store from a copy."
        ) from error
    if described["format"] != FORMAT:
        raise TextshoalError(
            f"The learned state has format {described['format']}; expected {FORMAT}. "
            "Use the version of textshoal that wrote it."
        )

    def columns(table: str) -> dict[str, Any]:
        names = (name for name in arrays if name.startswith(f"{table}."))
        return {name.partition(".")[2]: arrays[name] for name in names}

    arrays["pool.features"] = arrays["pool.features"].astype(np.float32)
    pool = Pool(
        **columns("pool"),
        record_keys=objects(described["record_keys"]),
        samples=objects([_sample(row) for row in described["samples"]]),
    )
    return LearnedState(
        scale=Scale(**described["scale"]),
        fringe=Fringe(arrays["fringe"], described["fringe_documents"]),
        profiles=tuple(_profile(row) for row in described["profiles"]),
        tally=Tally(**columns("tally")),
        shapes=Shapes(**columns("shapes")),
        pool=pool,
        recent_documents=arrays["recent_documents"],
        clock=Clock(**described["clock"]),
        records_seen=described["records_seen"],
        pool_is_checked=described["pool_is_checked"],
    )


def _profile(row: dict[str, Any]) -> Profile:
    return Profile(**{**row, "exemplars": [_sample(sample) for sample in row["exemplars"]]})


def _sample(row: dict[str, Any]) -> Sample:
    # JSON has no NaN: a missing number is written as null.
    numbers = {name: np.nan if value is None else value for name, value in row["numbers"].items()}
    return Sample(row["doc_id"], row["text"], numbers)
