"""Tell whether an assignment has replaced a view's items since the view was taken.

In `a[:2], a[2:] = a[2:], a[:2]`, the first store overwrites what the second is about to
read. Only the user knows whether the old or the new items are meant, so that raises.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .ndarrays import NDArray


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

    def __init__(self, start: int, end: int) -> None:
        self.clock = 0
        self._start, self._end = start, end
        self._unit = 0
        """How many bytes share a stamp: an item's, until a smaller part needs one."""

    def _cells(self, memory: NDArray) -> NDArray:
        """The stamps of `memory`, in its shape and with one more dimension."""
        address = memory.ctypes.data
        if not self._unit:
            self._start -= (self._start - address) % memory.itemsize
        offset = address - self._start
        unit = math.gcd(self._unit, offset, memory.itemsize, *memory.strides)
        if not self._unit:
            self._stamps = np.zeros(-((self._start - self._end) // unit), np.int64)
        elif unit < self._unit:
            self._stamps = np.repeat(self._stamps, self._unit // unit)
        self._unit = unit
        shape = *memory.shape, memory.itemsize // unit
        strides = *(stride // unit * 8 for stride in memory.strides), 8
        return np.ndarray(shape, np.int64, self._stamps, offset // unit * 8, strides)

    def replace(self, memory: NDArray, key: Any) -> None:
        self.clock += 1
        parts = key if isinstance(key, tuple) else (key,)
        self._cells(memory)[(*parts, slice(None))] = self.clock

    def is_replaced(self, memory: NDArray, since: int) -> bool:
        if since == self.clock or not memory.size:
            return False
        return bool(self._cells(memory).max() > since)
