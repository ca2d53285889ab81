"""Builds an ONNX graph one operation at a time."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Operand: TypeAlias = str | NDArray[Any] | Sequence[int] | float
"""The name of a value in the graph, or a constant."""

_OPSET, _IR_VERSION = 18, 8  # old enough for any onnxruntime that a gateway is likely to have


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def __call__(self, operation: str, *operands: Operand, **attributes: Any) -> str:
        """Add an operation, and return the name of its result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        result = f"{operation}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, names, [result], **attributes))
        return result

    def input(self, name: str, size: int) -> str:
        """Declare one row of values, and return it flat."""
        self._inputs.append(_row(name, size))
        return self("Reshape", name, [size])

    def output(self, name: str, value: str, size: int) -> None:
        self._outputs.append(_row(name, size))
        self._nodes.append(helper.make_node("Reshape", [value, self._constant([1, size])], [name]))

    def serialised(self, notes: Mapping[str, str]) -> bytes:
        graph = helper.make_graph(
            self._nodes, "policy", self._inputs, self._outputs, self._constants
        )
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="steadyhand",
        )
        helper.set_model_props(model, dict(notes))
        onnx.checker.check_model(model, full_check=True)
        data: bytes = model.SerializeToString()
        return data

    def _constant(self, value: Operand) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def _row(name: str, size: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, size])
