"""Vertex members whose floats are stored as scaled integers (unorm and snorm)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .base import Codec, CType
from .composites import VectorCodec
from .convert import as_array, faithful, plain_lists
from .ndarrays import Bytes, DType, NDArray
from .scalars import ScalarCodec, f32, u8

_PYTHON_NUMBERS: set[type] = {bool, int, float}


class NormalizedCodec(Codec):
    """Takes and gives the floats that the shader sees.

    An ndarray of exactly the stored dtype, such as uint8 colours, is taken as already
    scaled. Any other number is the shader's value, so (1, 0, 0, 1) is full red.
    """

    size: int
    leaf: ScalarCodec
    direct_dtypes: frozenset[DType] = frozenset()

    def __init__(
        self, format: str, scalar: ScalarCodec, stored: int, count: int
    ) -> None:
        self.name, self.leaf, self.stored, self.count = format, scalar, stored, count
        self.shape = (count,) if count > 1 else ()
        self._stored = VectorCodec(scalar, stored) if stored > 1 else scalar
        self.size = self._stored.size
        self.padded = count < stored
        self._low = -1 if format.startswith("snorm") else 0
        self._scale = scalar.integer_range[1]

    @cached_property
    def signature(self) -> str:
        return f"{self.name}/{self.count}"

    @property
    def dtype(self) -> DType:
        return self._stored.dtype

    @property
    def ctype(self) -> CType:
        return self._stored.ctype

    def zero(self) -> float | tuple[float, ...]:
        return (0.0,) * self.count if self.shape else 0.0

    def logical(self, memory: NDArray) -> NDArray:
        if not self._stored.shape:
            return memory
        return memory[..., : self.count] if self.shape else memory[..., 0]

    def clear_padding(self, memory: NDArray) -> None:
        memory[..., self.count :] = 0

    def gather(self, value: object, where: str) -> NDArray:
        numbers: object = None
        if type(value) is tuple or type(value) is list:
            numbers = plain_lists(value, _PYTHON_NUMBERS)
        if numbers is None:
            numbers = faithful(value, where, bytes_fit=self.leaf is u8)
            # numpy would give all parts one dtype, and with it one meaning.
            if isinstance(numbers, list | tuple) and not _is_one_dtype(numbers):
                numbers = self._unscaled(numbers, where)
        return f32.gather(numbers, where)

    def _unscaled(self, part: object, where: str) -> object:
        """`part`, with the shader's values in place of any scaled integers."""
        if isinstance(part, list | tuple):
            return [self._unscaled(each, where) for each in part]
        array = as_array(part, where)
        if array.dtype != self.dtype.base:
            return part
        return np.maximum(array / self._scale, -1)

    def narrow(self, column: NDArray, where: str) -> NDArray:
        if column.dtype == self.dtype.base:
            return column
        for end in (column.min(), column.max()) if column.size else ():
            if not self._low <= end <= 1:
                raise ValueError(
                    f"{where}: expected values from {self._low} to 1 ({self.name}), "
                    f"got {end}. Scaled integers go in a {self.dtype.base} array"
                )
        scaled = np.multiply(column, self._scale, dtype=np.float64)
        return np.asarray(np.rint(scaled), self.dtype.base)

    def view(self, memory: NDArray) -> Any:
        """A decoded copy, read-only because a write to it would be lost."""
        floats = np.array(
            np.maximum(self.logical(memory) / self._scale, -1), np.float32
        )
        floats.flags.writeable = False
        return f32.wrap(floats)

    def read(self, data: Bytes, offset: int) -> float | tuple[float, ...]:
        value = self.view(np.ndarray((), self.dtype, data, offset))
        return tuple(value.tolist()) if self.shape else value


def _is_one_dtype(parts: Sequence[Any]) -> bool:
    """Whether all the numbers in these nested lists are of one type."""
    while (classes := set(map(type, parts))) and classes <= {list, tuple}:
        parts = list(itertools.chain.from_iterable(parts))
    if classes == {np.ndarray}:
        return len({part.dtype for part in parts}) == 1
    return len(classes) < 2
