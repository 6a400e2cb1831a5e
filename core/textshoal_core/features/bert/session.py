"""ONNX Runtime sessions: one thread each, and exact on every processor."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime

from textshoal_core.arrays import Floats, Ints

GRAPH = "model.onnx"
# An ONNX model of c = MatMulInteger(a, b). Importing onnx to write it would take half a second.
_PROBE = bytes.fromhex(
    "08093a3e0a180a01610a0162120163220d4d61744d756c496e74656765721201705a090a016112040a020802"
    "5a090a016212040a02080362090a016312040a02080642040a001011"
)


class GraphBert:
    """Any BERT-family model, as one ONNX graph."""

    def __init__(self, folder: Path) -> None:
        self._session = open_session(folder / GRAPH)
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def __call__(self, windows: Sequence[list[int]]) -> Floats:
        """One vector for each token, window after window."""
        # Padding would cost time and change a vector's last bits, so only equals share a run.
        runs = (np.array(list(equals), dtype=np.int64) for _, equals in groupby(windows, len))
        return np.concatenate([self._run(ids).reshape(ids.size, -1) for ids in runs])

    def _run(self, ids: Ints) -> Floats:
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return self._session.run([self._output], {name: feeds[name] for name in self._inputs})[0]


def open_session(graph: Path) -> onnxruntime.InferenceSession:
    options = _one_thread()
    if _int8_saturates():
        options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _one_thread() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Every text length is a new shape, and a memory plan would be kept for each.
    options.enable_mem_pattern = False
    return options


@cache
def _int8_saturates() -> bool:
    """x86 without VNNI clips sums of int8 products. The cure halves speed, so look first."""
    session = onnxruntime.InferenceSession(_PROBE, _one_thread())
    feeds = {"a": np.full((64, 64), 255, np.uint8), "b": np.full((64, 64), 127, np.int8)}
    return bool((session.run(None, feeds)[0] != 64 * 255 * 127).any())
