"""Runtime-sized arrays: a whole binding, or the tail of a struct."""

from __future__ import annotations

import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np

from .base import Codec
from .bulk import fill
from .ndarrays import Bytes, NDArray, Shape, opaque, round_up


class RuntimeArrayCodec(Codec):
    def __init__(self, element: Codec, stride: int) -> None:
        self.name = f"array<{element.name}>"
        self.element, self.stride = element, stride
        self.leaf = element.leaf
        self.size, self.depth = None, element.depth + 1

    @cached_property
    def signature(self) -> str:
        return f"array<{self.element.signature}>"

    def zero(self) -> object:
        return self.leaf.wrap(np.zeros((0, *self.element.shape), self.leaf.dtype))

    def gather(self, value: object, where: str) -> NDArray:
        """Any number of elements."""
        column, shape = self.element.gather(value, where), self.element.shape
        if column.shape == (0,):
            return column.reshape(0, *shape)
        if not column.ndim or column.shape[1:] != shape:
            wanted = ", ".join(["n", *map(str, shape)]) if shape else "n,"
            raise ValueError(
                f"{where}: expected shape ({wanted}) ({self.name}), got {column.shape}"
            )
        return column

    def gather_grid(self, value: object, where: str) -> tuple[NDArray, Shape]:
        """The elements in one dimension, and the shape that they had.

        Only numbers may come in more dimensions.
        """
        column = self.element.gather(value, where)
        element_shape = self.element.shape
        leading = column.ndim - len(element_shape)
        if (
            leading > 1
            and column.shape[leading:] == element_shape
            and not column.dtype.names
        ):
            shape = column.shape[:leading]
            return column.reshape(math.prod(shape), *element_shape), shape
        column = self.gather(column, where)
        return column, column.shape[:1]

    def over(self, data: Bytes, count: int) -> NDArray:
        """The memory of the first `count` elements in `data`."""
        return np.ndarray((count,), self.element.dtype, data, 0, (self.stride,))

    def own_bytes(self, column: NDArray) -> NDArray | None:
        """The bytes of `column`, if it already lies as this array does."""
        element = self.element
        if (
            column.dtype == element.dtype.base
            and column.strides == (self.stride, *element.strides)
            and column.flags.c_contiguous
            and element.size == self.stride
        ):
            return (opaque(column) if column.dtype.names else column).ravel().view("u1")
        return None

    def encode(self, column: NDArray, where: str) -> NDArray:
        """The bytes of a gathered column, copied only if need be."""
        data, count = self.own_bytes(column), len(column)
        if data is None:
            data = np.zeros(count * self.stride, np.uint8)
            fill(count, [(self.element, self.over(data, count), column, where)])
        return data

    def pack_elements(self, value: object, where: str) -> bytes:
        """Whole strides with zero padding, whatever their number."""
        column = self.gather(value, where)
        data = self.encode(column, where)
        if self.element.padded and np.may_share_memory(data, column):
            data = data.copy()
            self.element.clear_padding(self.over(data, len(column)))
        return data.tobytes()

    def pack(self, value: object, where: str) -> bytes:
        data = self.pack_elements(value, where)
        count = len(data) // self.stride
        return data.ljust(self.binding_size(count, where), b"\0")

    def unpack(self, data: object, offset: int = 0, where: str = "") -> Any:
        block = self.bytes_of(data, offset, self.stride, where or self.name)
        return self.read(block, 0)

    def read(self, data: Bytes, offset: int) -> Any:
        block = np.frombuffer(data, np.uint8)[offset:]
        elements = self.over(block, len(block) // self.stride)
        return self.leaf.detach(self.element.logical(elements))

    def binding_size(
        self, count: int, where: str, offset: int = 0, minimum: int = 0
    ) -> int:
        """The size for which `arrayLength` is `count`, with the array at `offset`.

        Every whole stride of slack would be a phantom element to the shader.
        https://www.w3.org/TR/WGSL/#buffer-binding-determines-runtime-sized-array-element-count
        """

        def size(count: int) -> int:
            return round_up(4, max(minimum, offset + max(count, 1) * self.stride))

        def length(count: int) -> int:
            return (size(count) - offset) // self.stride

        if length(count) == count:
            return size(count)
        usable = (n for n in itertools.count(length(0)) if length(n) == n)
        first = ", ".join(map(str, itertools.islice(usable, 3)))
        cause = (
            f"with {count}, the shader's arrayLength would be {length(count)}"
            if count
            else "an empty array cannot be bound"
        )
        raise ValueError(
            f"{where}: expected a length of {first}, ..., got {count} ({cause}). Add "
            "elements, and keep the true count in a member of its own"
        )
