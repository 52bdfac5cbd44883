"""Eight floats in one SIMD register, for use inside kernels.

numba vectorises long loops only. The lattice works on short rows at scattered addresses, which it
would handle one float at a time. Each function here is a numba intrinsic: it returns its signature
and its code generator, and kernels call it without the first argument.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8

_FLOAT_BYTES = 4
_MACHINE_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ROWS = types.Array(types.float32, 2, "C")
_intrinsic: Callable[[Any], Any] = intrinsic  # Typed, for mypy.


class _Vector(types.Type):
    pass


_VECTOR = _Vector("semseg_ros.lanes")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _MACHINE_VECTOR))


@_intrinsic
def zeros(typing: Any) -> Any:
    """A vector of zeros."""
    return _VECTOR(), lambda *_: _MACHINE_VECTOR(None)


@_intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """`array[row]` of a float32 Nx8 array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=_FLOAT_BYTES)

    return _VECTOR(_ROWS, types.intp), generate


@_intrinsic
def store(typing: Any, array: Any, row: Any, vector: Any) -> Any:
    """`array[row] = vector`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array, row, vector = arguments
        builder.store(vector, _address(context, builder, array, row), align=_FLOAT_BYTES)

    return types.void(_ROWS, types.intp, _VECTOR), generate


@_intrinsic
def get_lane(typing: Any, vector: Any, lane: Any) -> Any:
    """`vector[lane]`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(_VECTOR, types.intp), generate


@_intrinsic
def with_lane(typing: Any, vector: Any, value: Any, lane: Any) -> Any:
    """The vector with `value` in one of its lanes."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.insert_element(*arguments)

    return _VECTOR(_VECTOR, types.float32, types.intp), generate


@_intrinsic
def add_scaled(typing: Any, base: Any, factor: Any, vector: Any) -> Any:
    """`base + factor * vector`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        base, factor, vector = arguments
        factors = _MACHINE_VECTOR(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
        product = builder.fmul(factors, vector, flags=["contract"])
        return builder.fadd(base, product, flags=["contract"])

    return _VECTOR(_VECTOR, types.float32, _VECTOR), generate


def _address(context: Any, builder: Any, array: Any, row: Any) -> Any:
    """A pointer to `array[row]` as a vector."""
    fields = context.make_array(_ROWS)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(fields.shape, 0), 0)
    return builder.gep(builder.bitcast(fields.data, _MACHINE_VECTOR.as_pointer()), [row])
