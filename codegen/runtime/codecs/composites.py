"""Vectors, matrices and fixed-size arrays."""

from __future__ import annotations

import ctypes
from functools import cached_property

import numpy as np

from .base import Codec, CType
from .ndarrays import DType, NDArray
from .scalars import ScalarCodec, f16, f32, i32, u32


def _spell(stem: str, scalar: ScalarCodec) -> str:
    """WGSL's short name, such as `vec3f`, where there is one."""
    suffixes = {f32: "f", f16: "h", i32: "i", u32: "u"}
    return stem + suffixes.get(scalar, f"<{scalar.name}>")


class VectorCodec(Codec):
    size: int
    leaf: ScalarCodec

    def __init__(self, scalar: ScalarCodec, count: int) -> None:
        self.name = _spell(f"vec{count}", scalar)
        self.leaf = scalar
        self.count = count
        self.shape, self.strides = (count,), (scalar.size,)
        self.size = count * scalar.size

    @cached_property
    def dtype(self) -> DType:
        return np.dtype((self.leaf.dtype, self.shape))

    @cached_property
    def ctype(self) -> CType:
        return self.leaf.ctype * self.count

    def zero(self) -> tuple[float, ...]:
        return (self.leaf.zero(),) * self.count

    def logical(self, memory: NDArray) -> NDArray:
        # In an array, a vec3 has a fourth component of padding.
        return memory if memory.shape[-1] == self.count else memory[..., : self.count]

    def clear_padding(self, memory: NDArray) -> None:
        memory[..., self.count :] = 0


class FixedArrayCodec(Codec):
    size: int

    def __init__(self, element: Codec, count: int, stride: int) -> None:
        self.name = f"array<{element.name}, {count}>"
        self.element, self.count, self.stride = element, count, stride
        self.leaf = element.leaf
        self.shape = (count, *element.shape)
        self.strides = (stride, *element.strides)
        self.size, self.depth = count * stride, element.depth + 1
        self.padded = element.padded or stride != element.size

    @cached_property
    def signature(self) -> str:
        return f"array<{self.element.signature},{self.count}>"

    @cached_property
    def _slot(self) -> Codec:
        """The element, widened to the stride."""
        element = self.element
        if isinstance(element, VectorCodec) and element.size != self.stride:
            return VectorCodec(element.leaf, self.stride // element.leaf.size)
        return element

    @cached_property
    def dtype(self) -> DType:
        slot = self._slot.dtype
        return np.dtype((slot.base, (self.count, *slot.shape)))

    @cached_property
    def ctype(self) -> CType:
        return self._slot.ctype * self.count

    def logical(self, memory: NDArray) -> NDArray:
        return self.element.logical(memory)

    def clear_padding(self, memory: NDArray) -> None:
        self.element.clear_padding(memory)


class MatrixCodec(Codec):
    """Stored as an array of columns; seen as (rows, columns), as in mathematics.

    In `dtype` and `ctype` it is a record with the one field `cols`, so that assigning
    a mathematical matrix there fails instead of transposing it.
    """

    size: int
    leaf: ScalarCodec

    def __init__(
        self, scalar: ScalarCodec, columns: int, rows: int, *, stride: int
    ) -> None:
        """`stride` is the distance between columns."""
        self.cols = FixedArrayCodec(VectorCodec(scalar, rows), columns, stride)
        self.name = _spell(f"mat{columns}x{rows}", scalar)
        self.leaf = scalar
        self.shape, self.strides = self.cols.shape[::-1], self.cols.strides[::-1]
        self.size, self.padded = self.cols.size, self.cols.padded

    @cached_property
    def dtype(self) -> DType:
        return np.dtype([("cols", self.cols.dtype)])

    @cached_property
    def ctype(self) -> CType:
        body = {"__slots__": (), "_fields_": [("cols", self.cols.ctype)]}
        return type(self.name, (ctypes.Structure,), body)

    def logical(self, memory: NDArray) -> NDArray:
        return self.cols.logical(memory["cols"]).swapaxes(-1, -2)

    def clear_padding(self, memory: NDArray) -> None:
        self.cols.clear_padding(memory["cols"])


vec2f, vec3f, vec4f = (VectorCodec(f32, count) for count in (2, 3, 4))
vec2h, vec3h, vec4h = (VectorCodec(f16, count) for count in (2, 3, 4))
vec2i, vec3i, vec4i = (VectorCodec(i32, count) for count in (2, 3, 4))
vec2u, vec3u, vec4u = (VectorCodec(u32, count) for count in (2, 3, 4))
