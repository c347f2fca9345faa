"""Vertex members whose floats are stored as scaled integers (unorm and snorm)."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from .base import Codec
from .composites import VectorCodec
from .convert import faithful
from .ndarrays import NDArray
from .scalars import ScalarCodec, f32, u8


class NormalizedCodec(Codec):
    """Takes and gives the floats that the shader sees.

    An ndarray of exactly the stored dtype, such as uint8 colours, is taken as already
    scaled. Any other number is the shader's value, so (1, 0, 0, 1) is full red.
    """

    size: int
    leaf: ScalarCodec
    direct_dtypes = frozenset[np.dtype[Any]]()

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
    def dtype(self) -> np.dtype[Any]:
        return self._stored.dtype

    @property
    def ctype(self) -> Any:
        return self._stored.ctype

    def zero(self) -> Any:
        return (0.0,) * self.count if self.shape else 0.0

    def logical(self, memory: NDArray) -> NDArray:
        if not self._stored.shape:
            return memory
        return memory[..., : self.count] if self.shape else memory[..., 0]

    def clear_padding(self, memory: NDArray) -> None:
        memory[..., self.count :] = 0

    def gather(self, value: Any, where: str) -> NDArray:
        return f32.gather(faithful(value, where, bytes_fit=self.leaf is u8), where)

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

    def read(self, data: Any, offset: int) -> Any:
        value = self.view(np.ndarray((), self.dtype, data, offset))
        return tuple(value.tolist()) if self.shape else value
