"""Writing an ONNX graph, with matrix products in float or int8."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from semseg_ros.common.array_types import Array, Float64Array

Shapes = Mapping[str, Sequence[int | str]]

_FUSED_DOMAIN = "com.microsoft"
_OPSET, _FUSED_OPSET, _IR_VERSION = 17, 1, 8
_INT8_MAX = 127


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
        """The output of one of onnxruntime's own operators, which are a little quicker."""
        return self.add(operator, *inputs, domain=_FUSED_DOMAIN, **attributes)

    def linear(
        self, values: str, matrix: Float64Array, bias: Float64Array | None, int8: bool
    ) -> str:
        """`values @ matrix + bias`."""
        if int8:
            weights, scales = quantize(matrix)
            # The empty name leaves out the zero point, which comes before the bias.
            optional = () if bias is None else ("", bias)
            return self.add_fused("DynamicQuantizeMatMul", values, weights, scales, *optional)
        result = self.add("MatMul", values, matrix)
        return result if bias is None else self.add("Add", result, bias)

    def serialize(self, inputs: Shapes, outputs: Shapes) -> bytes:
        """The model file of a graph whose inputs and outputs are float32."""
        graph = helper.make_graph(
            self._nodes,
            name="dinov2",
            inputs=_float_tensors(inputs),
            outputs=_float_tensors(outputs),
            initializer=self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED_DOMAIN, _FUSED_OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self._constants)}"
        stored = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(stored, name))
        return name


def quantize(matrix: Float64Array) -> tuple[NDArray[np.int8], Float64Array]:
    """int8 weights and a scale for each of their columns.

    x86 CPUs without VNNI add the products of rows 2k and 2k + 1 with their uint8 inputs in 16 bits,
    and saturate. That cannot happen while the two weights sum to at most 128, a limit that costs
    less precision than 7-bit weights do.
    """
    pair_sums = matrix[0::2] + matrix[1::2]
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(pair_sums).max(axis=0))
    scales = np.maximum(largest, 1e-20) / _INT8_MAX
    return np.round(matrix / scales).astype(np.int8), scales


def _float_tensors(shapes: Shapes) -> list[ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in shapes.items()
    ]
