"""Small ONNX models, as a stranger's exporter might write them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def linear_model(path, weights, *, declared=None, q_weights=None):
    """Write action = observation @ weights. `declared` is the width that its output claims."""
    matrices = {"action": weights} | ({} if q_weights is None else {"q": q_weights})
    matrices = {name: np.array(matrix, np.float32) for name, matrix in matrices.items()}
    widths = {name: declared or matrix.shape[1] for name, matrix in matrices.items()}
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", f"{name} weights"], [name]) for name in matrices],
        "linear",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", len(weights)])],
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, ["batch", widths[n]]) for n in widths],
        [numpy_helper.from_array(matrix, f"{name} weights") for name, matrix in matrices.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    onnx.save(model, path)
    return path
