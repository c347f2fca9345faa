"""The WGSL type of a plain ndarray, for a buffer that no variable describes."""

from __future__ import annotations

from .base import Codec
from .composites import MatrixCodec, VectorCodec
from .convert import require_complete
from .ndarrays import NDArray
from .scalars import BY_DTYPE
from .tails import RuntimeArrayCodec

# No shader prints the stride of these arrays, so it is stated here, by the size of the
# scalar and the number of components. A test holds the numbers to the generator's.
_VECTOR_STRIDES = {
    1: {2: 2, 3: 4, 4: 4},
    2: {2: 4, 3: 8, 4: 8},
    4: {2: 8, 3: 16, 4: 16},
}


def plain_array_codec(array: NDArray, where: str) -> RuntimeArrayCodec | None:
    """An array of scalars, vectors or matrices; None if `array` is none of these.

    64-bit numbers give None: they are numpy's default, and seldom what a shader reads.
    """
    require_complete(array, where)
    scalar = BY_DTYPE.get(array.dtype.newbyteorder("="))
    if scalar is None or scalar.size not in _VECTOR_STRIDES:
        return None
    strides = _VECTOR_STRIDES[scalar.size]
    element: Codec
    match array.shape:
        case (_,):
            element, stride = scalar, scalar.size
        case (_, count) if count in strides:
            element, stride = VectorCodec(scalar, count), strides[count]
        case (_, rows, columns) if scalar.is_float and {rows, columns} <= {*strides}:
            element = MatrixCodec(scalar, columns, rows, stride=strides[rows])
            stride = element.size
        case _:
            return None
    return RuntimeArrayCodec(element, stride)
