"""What every WGSL type can do at run time.

A value has two forms. Its *memory* is an ndarray of the type's `dtype`, with padding.
Its *column* is an ndarray of the type's `leaf` (a scalar or a struct) in the logical
`shape`, padding hidden. Either may have leading dimensions, one value for each item.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .convert import require_complete
from .ndarrays import Bytes, DType, NDArray, Shape, as_bytes, declared_dtype, describe

CType: TypeAlias = (
    "type[ctypes._SimpleCData[Any] | ctypes.Array[Any] | ctypes.Structure]"
)
Packer: TypeAlias = Callable[[object], bytes]
"""Checks a value of one WGSL type, and gives its bytes."""


class Codec:
    """A WGSL type that can live in a buffer."""

    name: str
    size: int | None
    """Bytes of one value; None if the type is runtime-sized."""
    leaf: LeafCodec
    shape: Shape = ()
    strides: Shape = ()
    padded = False
    depth = 0
    """How many structs and arrays nest in it."""

    @property
    def signature(self) -> str:
        """Equal for interchangeable types, whichever shader declares them."""
        return self.name

    @property
    def dtype(self) -> DType:
        raise NotImplementedError

    @property
    def ctype(self) -> CType:
        raise NotImplementedError

    @property
    def used(self) -> int:
        """The bytes that hold values, as opposed to padding."""
        return math.prod(self.shape) * self.leaf.used

    @cached_property
    def packers(self) -> dict[str, Packer]:
        """What `packer` has compiled for this type, by its name in errors."""
        return {}

    def __repr__(self) -> str:
        return self.name

    def logical(self, memory: NDArray) -> NDArray:
        """The column that shares `memory`."""
        return memory

    def clear_padding(self, memory: NDArray) -> None:
        """Zero the bytes of `memory` that belong to no value."""

    def zero(self) -> object:
        return self.leaf.wrap(np.zeros(self.shape, self.leaf.dtype))

    def view(self, memory: NDArray) -> Any:
        """What a user sees of `memory`. Writes to it go through."""
        return self.leaf.wrap(self.logical(memory))

    def gather(self, value: object, where: str) -> NDArray:
        """`value` as an ndarray of integers, floats or records; any shape and range."""
        return self.leaf.gather_leaves(value, where)

    def narrow(self, column: NDArray, where: str) -> NDArray:
        """A gathered `column` in the stored dtype, if every number fits."""
        return self.leaf.narrow_leaves(column, where)

    @cached_property
    def direct_dtypes(self) -> frozenset[DType]:
        """Those that numpy casts as `narrow` would, or else raises for overflow."""
        return frozenset() if self.leaf is self else self.leaf.direct_dtypes

    def require_shape(self, shape: Shape, where: str, lead: Shape = ()) -> None:
        """Accept one value, or one for each of `lead` items. Nothing broadcasts."""
        if shape not in (self.shape, lead + self.shape):
            wanted = f"shape {self.shape}" if self.shape else "one value"
            if lead:
                wanted = f"shape {lead + self.shape}, or {wanted} for all items"
            got = f"shape {shape}" if shape else "a single value"
            raise ValueError(f"{where}: expected {wanted} ({self.name}), got {got}")

    def check(self, value: object, where: str, lead: Shape = ()) -> NDArray:
        """`value` as a column that `store` cannot fail on."""
        column = self.gather(value, where)
        self.require_shape(column.shape, where, lead)
        return self.narrow(column, where)

    def store(self, memory: NDArray, column: NDArray) -> None:
        self.leaf.copy(self.logical(memory), column)

    def pack(self, value: object, where: str) -> bytes:
        memory = np.zeros((), self.dtype)
        self.store(memory, self.check(value, where))
        return memory.tobytes()

    def unpack(self, data: object, offset: int = 0, where: str = "") -> Any:
        """A value that shares nothing with `data`."""
        size = self.dtype.itemsize
        return self.read(self.bytes_of(data, offset, size, where or self.name), 0)

    def bytes_of(self, data: object, offset: int, size: int, where: str) -> NDArray:
        """`as_bytes`, refusing data that declares itself to be of another type."""
        if type(data) is bytes or type(data) is bytearray:
            return as_bytes(data, offset, size, where)
        leaf = self.leaf
        data = leaf.unwrap(data, where)
        require_complete(data, where)
        dtype = declared_dtype(data)
        if not (dtype is None or dtype == leaf.dtype or dtype in leaf.scalar_dtypes):
            raise TypeError(
                f"{where}: expected bytes in the layout of {self.name}, got "
                f"{describe(data)}, whose type it does not hold. If those are the "
                "right bytes, pass them as uint8"
            )
        return as_bytes(data, offset, size, where)

    def read(self, data: Bytes, offset: int) -> Any:
        """`unpack`, for bytes that are known to suffice."""
        leaf = self.leaf
        return leaf.detach(
            np.ndarray(self.shape, leaf.dtype, data, offset, self.strides)
        )


class LeafCodec(Codec):
    """A scalar or a struct: what the elements of a column are."""

    @property
    def scalar_dtypes(self) -> frozenset[DType]:
        """The types of the numbers that it holds, at any depth."""
        return frozenset([self.dtype])

    def gather_leaves(self, value: object, where: str) -> NDArray:
        raise NotImplementedError

    def narrow_leaves(self, column: NDArray, where: str) -> NDArray:
        return column

    def copy(self, target: NDArray, column: NDArray) -> None:
        target[...] = column

    def wrap(self, column: NDArray) -> Any:
        return column if column.ndim else column.item()

    def unwrap(self, data: object, where: str) -> object:
        """The column behind what `wrap` gave. Anything else stays as it is."""
        return data

    def clean_copy(self, column: NDArray) -> NDArray:
        """Contiguous, with padding zeroed."""
        copy = np.empty(column.shape, self.dtype)
        self.copy(copy, column)
        return copy

    def detach(self, column: NDArray) -> Any:
        return self.wrap(self.clean_copy(column))

    def refuse(self, value: object, where: str, wanted: str) -> TypeError:
        return TypeError(f"{where}: expected {wanted}, got {describe(value)}")
