"""Bytes of a buffer that lie at regular distances, such as a column of an array."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from ...codecs.ndarrays import NDArray, Shape

Axes: TypeAlias = tuple[tuple[int, int], ...]
"""The count and the stride of each dimension, outermost first."""


class ByteRegion(NamedTuple):
    """Rows of `size` bytes each. With no axes there is one row."""

    offset: int
    size: int
    axes: Axes = ()

    @classmethod
    def dense(cls, offset: int, size: int, shape: Shape) -> ByteRegion:
        strides = (size * math.prod(shape[i + 1 :]) for i in range(len(shape)))
        return cls(offset, size, tuple(zip(shape, strides, strict=True)))

    @property
    def shape(self) -> Shape:
        return tuple(count for count, _ in self.axes)

    @property
    def nbytes(self) -> int:
        return self.size * math.prod(self.shape)

    @property
    def span(self) -> tuple[int, int]:
        start, end = self.offset, self.offset + self.size
        for count, stride in self.axes:
            reach = (count - 1) * stride
            start, end = start + min(reach, 0), end + max(reach, 0)
        return start, end

    @property
    def is_dense(self) -> bool:
        """Whether the rows follow each other with no gap."""
        expected = self.size
        for count, stride in reversed(self.axes):
            if count > 1 and stride != expected:
                return False
            expected *= count
        return True

    @property
    def unit(self) -> int:
        """The largest of 4, 2 and 1 bytes that all rows are made of."""
        strides = (stride for count, stride in self.axes if count > 1)
        return math.gcd(4, self.offset, self.size, *strides)

    @property
    def is_words(self) -> bool:
        """Whether a copy command can move it."""
        return self.is_dense and not (self.offset | self.nbytes) % 4

    @property
    def packed(self) -> ByteRegion:
        """As many rows, side by side at the start of a buffer."""
        return self.dense(0, self.size, self.shape)

    def starts(self) -> NDArray:
        """The offset of each row, in order."""
        starts: NDArray = np.array([self.offset])
        for count, stride in self.axes:
            starts = np.add.outer(starts, np.arange(count) * stride).ravel()
        return starts

    def overlaps(self, other: ByteRegion) -> bool:
        """numpy solves this for arrays. These have no memory, which it never reads."""
        (start, end), (other_start, other_end) = self.span, other.span
        if end <= other_start or other_end <= start:
            return False
        nowhere = np.zeros(1, np.uint8)
        first, second = (
            np.lib.stride_tricks.as_strided(
                nowhere, (2, *shape, size), (offset, *(stride for _, stride in axes), 1)
            )[1]
            for (offset, size, axes), shape in (
                (self, self.shape),
                (other, other.shape),
            )
        )
        return np.shares_memory(first, second)

    def halves(self) -> tuple[ByteRegion, ByteRegion]:
        """Split along the outermost axis that can be. Equal shapes split alike."""
        offset, size, axes = self
        while axes and axes[0][0] == 1:
            axes = axes[1:]
        if not axes:
            first = size // 8 * 4
            return ByteRegion(offset, first), ByteRegion(offset + first, size - first)
        (count, stride), inner = axes[0], axes[1:]
        first = count // 2
        return (
            ByteRegion(offset, size, ((first, stride), *inner)),
            ByteRegion(
                offset + first * stride, size, ((count - first, stride), *inner)
            ),
        )
