"""Writing an ONNX graph, with matrix products in float or int8."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from semseg_ros.common.array_types import Array

Shapes = Mapping[str, Sequence[int | str]]

_FUSED_DOMAIN = "com.microsoft"


class OnnxGraph:
    """Operators in the order of their use. A value is known by its name."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """The output of a standard operator. Arrays become constants."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_fused(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """The output of one of onnxruntime's own operators."""
        return self.add(operator, *inputs, domain=_FUSED_DOMAIN, **attributes)

    def product(self, values: str, matrix: Array, bias: Array | None, int8: bool) -> str:
        """`values @ matrix + bias`."""
        if int8:
            optional = () if bias is None else ("", bias)
            return self.add_fused("DynamicQuantizeMatMul", values, *quantize(matrix), *optional)
        result = self.add("MatMul", values, matrix)
        return result if bias is None else self.add("Add", result, bias)

    def serialize(self, inputs: Shapes, outputs: Shapes) -> bytes:
        """The model file of a graph whose inputs and outputs are float32."""
        inward, outward = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ends[name]) for name in ends]
            for ends in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "dinov2", inward, outward, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8).SerializeToString()

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self._constants)}"
        stored = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(stored, name))
        return name


def quantize(matrix: Array) -> tuple[Array, Array]:
    """int8 weights and a scale for each of their columns.

    x86 CPUs without VNNI add the products of rows 2k and 2k + 1 with their uint8 inputs in 16 bits,
    and saturate. That cannot happen while the two weights sum to at most 128, a limit that costs
    less precision than 7-bit weights do.
    """
    pairs = matrix[0::2] + matrix[1::2]
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0))
    scales = np.maximum(largest, 1e-20) / 127
    return np.round(matrix / scales).astype(np.int8), scales
