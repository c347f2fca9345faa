"""Bytes of a buffer that lie at regular distances, such as a column of an array."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from ...codecs.ndarrays import NDArray, Shape, round_up


class Axis(NamedTuple):
    length: int
    stride: int


Axes: TypeAlias = tuple[Axis, ...]
"""The outermost comes first."""


class ByteRegion(NamedTuple):
    """Rows of `size` bytes each. With no axes there is one row."""

    offset: int
    size: int
    axes: Axes = ()

    @classmethod
    def dense(cls, offset: int, size: int, shape: Shape) -> ByteRegion:
        strides = (size * math.prod(shape[i + 1 :]) for i in range(len(shape)))
        return cls(offset, size, tuple(map(Axis, shape, strides)))

    @property
    def shape(self) -> Shape:
        return tuple(axis.length for axis in self.axes)

    @property
    def strides(self) -> Shape:
        return tuple(axis.stride for axis in self.axes)

    @property
    def nbytes(self) -> int:
        return self.size * math.prod(self.shape)

    @property
    def span(self) -> tuple[int, int]:
        """The offset of its first byte, and the offset after its last."""
        start = self.offset
        end = self.offset + self.size
        for length, stride in self.axes:
            reach = (length - 1) * stride
            start += min(reach, 0)
            end += max(reach, 0)
        return start, end

    @property
    def word_span(self) -> tuple[int, int]:
        """`span`, widened to whole words."""
        start, end = self.span
        return start - start % 4, round_up(4, end)

    @property
    def is_dense(self) -> bool:
        """Whether the rows follow each other with no gap."""
        expected = self.size
        for length, stride in reversed(self.axes):
            if length > 1 and stride != expected:
                return False
            expected *= length
        return True

    @property
    def unit(self) -> int:
        """The largest of 4, 2 and 1 bytes that all rows are made of."""
        strides = (axis.stride for axis in self.axes if axis.length > 1)
        return math.gcd(4, self.offset, self.size, *strides)

    @property
    def is_words(self) -> bool:
        """Whether a copy command can move it."""
        return self.is_dense and self.offset % 4 == 0 and self.nbytes % 4 == 0

    @property
    def packed(self) -> ByteRegion:
        """As many rows, side by side at the start of a buffer."""
        return self.dense(0, self.size, self.shape)

    def starts(self) -> NDArray:
        """The offset of each row, in order."""
        starts: NDArray = np.array([self.offset])
        for length, stride in self.axes:
            starts = np.add.outer(starts, np.arange(length) * stride).ravel()
        return starts

    def rows_in(self, data: memoryview) -> NDArray:
        """A view of these bytes in `data`. Its last axis has the bytes of a row."""
        shape = *self.shape, self.size
        return np.ndarray(shape, np.uint8, data, self.offset, (*self.strides, 1))

    def halves(self) -> tuple[ByteRegion, ByteRegion]:
        """Split along the outermost axis that can be. Equal shapes split alike."""
        offset, size, axes = self
        while axes and axes[0].length == 1:
            axes = axes[1:]
        if not axes:
            first = size // 8 * 4
            return ByteRegion(offset, first), ByteRegion(offset + first, size - first)
        length, stride = axes[0]
        first = length // 2
        front = Axis(first, stride), *axes[1:]
        back = Axis(length - first, stride), *axes[1:]
        return (
            ByteRegion(offset, size, front),
            ByteRegion(offset + first * stride, size, back),
        )
