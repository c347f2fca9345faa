"""Tell whether an assignment has replaced a view's items since the view was taken.

In `a[:2], a[2:] = a[2:], a[:2]`, the first store overwrites what the second is about to
read. Only the user knows whether the old or the new items are meant, so that raises.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.array_utils import byte_bounds

from .ndarrays import Key, NDArray

_NONE = np.zeros(0, np.int64)


def stale(where: str) -> ValueError:
    return ValueError(
        f"{where}: the value is a view, and an assignment has replaced its items since "
        "it was taken. For the old items, take a .copy() before that assignment; for "
        "the new ones, take the view again"
    )


class Stamps:
    """When each part of one block of memory was last replaced.

    Only views hold it, so it costs nothing while there are none.
    """

    def __init__(self) -> None:
        self.clock = 0
        self._start = self._unit = 0
        """How many bytes share a stamp: an item's, until a smaller part needs one."""
        self._stamps = _NONE

    def _cells(self, memory: NDArray) -> NDArray:
        """The stamps of `memory`, in its shape and with one more dimension."""
        address, (low, high) = memory.ctypes.data, byte_bounds(memory)
        self._start = self._start if self._unit else low
        offset = address - self._start
        unit = math.gcd(self._unit, offset, memory.itemsize, *memory.strides)
        if unit < self._unit:
            self._stamps = np.repeat(self._stamps, self._unit // unit)
        self._unit = unit
        self._reach((low - self._start) // unit, (high - self._start) // unit)
        shape = *memory.shape, memory.itemsize // unit
        strides = *(stride // unit * 8 for stride in memory.strides), 8
        first = (address - self._start) // unit * 8
        return np.ndarray(shape, np.int64, self._stamps, first, strides)

    def _reach(self, low: int, high: int) -> None:
        """They cover only what has been touched, and at least double when they grow."""
        old, count = self._stamps, len(self._stamps)
        before = max(-low, count) if low < 0 else 0
        after = max(high - count, count) if high > count else 0
        if before or after:
            self._stamps = np.zeros(before + count + after, np.int64)
            self._stamps[before : before + count] = old
            self._start -= before * self._unit

    def replace(self, memory: NDArray, key: Key) -> None:
        self.clock += 1
        parts = key if isinstance(key, tuple) else (key,)
        self._cells(memory)[(*parts, slice(None))] = self.clock

    def is_replaced(self, memory: NDArray, since: int) -> bool:
        if since == self.clock or not memory.size:
            return False
        return bool(self._cells(memory).max() > since)
