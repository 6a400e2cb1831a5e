"""ONNX Runtime sessions: one thread each, because Spark runs a task on every core."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import onnxruntime

from textshoal_core.arrays import Floats, Ints

GRAPH = "model.onnx"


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
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Every text length is a new shape, and a memory plan would be kept for each.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
