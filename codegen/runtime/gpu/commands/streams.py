"""Uniforms that change between the commands of one pass.

No copy can stand between those commands. So each value takes a place in the arena, the
commands are bound to that place, and the buffer itself gets only the last value.
"""

from __future__ import annotations

from typing import Any

from .arena import Arena
from .regions import Axes


class Stream:
    def __init__(self, raw: Any, data: memoryview, arena: Arena) -> None:
        self.raw, self.data, self._arena = raw, data, arena
        self.written: set[tuple[int, int, Axes]] = set()
        """The regions that the buffer itself has yet to get."""
        self.places: dict[tuple[int, int], tuple[Any, int]] = {}
        """Where the present value of each bound range is. A write clears this."""

    def place(self, start: int, end: int) -> tuple[Any, int]:
        found = self.places.get((start, end))
        if found is None:
            found = self.places[start, end] = self._arena.place(self.data[start:end])
        return found
