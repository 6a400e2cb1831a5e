"""ONNX Runtime sessions: one thread each, and exact on every processor."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from textshoal_core.arrays import Floats, Ints


class TokenModel:
    """Token ids to one vector for each token."""

    def __init__(self, graph: Path) -> None:
        options = _one_thread()
        if _int8_saturates():
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def __call__(self, ids: Ints) -> Floats:
        """`ids` holds texts of equal length, so nothing is masked."""
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return self._session.run([self._output], {name: feeds[name] for name in self._inputs})[0]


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
    from onnx import TensorProto, helper, numpy_helper

    size = 64
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "probe",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, [size, size])],
        [helper.make_tensor_value_info("c", TensorProto.INT32, [size, size])],
        [numpy_helper.from_array(np.full((size, size), 127, np.int8), "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), _one_thread())
    [product] = session.run(None, {"a": np.full((size, size), 255, np.uint8)})
    return bool((product != size * 255 * 127).any())
