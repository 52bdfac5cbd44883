"""Array types that name their dtype. Docstrings give the shapes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
UInt8Array = NDArray[np.uint8]
UInt16Array = NDArray[np.uint16]
UInt32Array = NDArray[np.uint32]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
Float16Array = NDArray[np.float16]
Float32Array = NDArray[np.float32]
Float64Array = NDArray[np.float64]
FloatArray = NDArray["np.floating[Any]"]  # Of any width. NumPy 1.21 needs the quotes.
RecordArray = NDArray[np.void]  # Of a structured dtype, which the docstring names.
Array = NDArray[Any]  # The dtype varies, as with an image of unknown encoding.

Scalar = Any  # A Python or NumPy number. Kernels pick widths that type checkers cannot follow.
