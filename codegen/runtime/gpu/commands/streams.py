"""Uniforms that change between the commands of one pass.

No copy can stand between those commands. So each value takes a place in the arena, the
commands are bound to that place, and the buffer itself gets only the last value.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..device.trackers import Tracker
from .arena import Arena
from .bind_groups import Setting
from .regions import Axes


class Stream:
    """`data` is the buffer's present value."""

    def __init__(self, raw: Any, data: memoryview) -> None:
        self.raw, self.data = raw, data
        self.written: set[tuple[int, int, Axes]] = set()
        """The regions that the buffer itself has yet to get."""
        self.version = 0


class _StreamedUniform:
    """One streamed uniform of a bind group."""

    version = -1
    chunk: Any = None

    def __init__(
        self, stream: Stream, data: memoryview, position: int, binding: int
    ) -> None:
        self.stream, self.data = stream, data
        self.position, self.binding = position, binding


class Redirection:
    """A bind group whose streamed uniforms are bound to the arena."""

    raw: Any = None

    def __init__(
        self, setting: Setting, streams: Mapping[Tracker, Stream], arena: Arena
    ) -> None:
        self._bind_group, offsets = setting
        self._arena, self.offsets = arena, list(offsets)
        self.index = self._bind_group.index
        self._moved: dict[int, tuple[Any, int]] = {}
        self._uniforms = []
        for binding, (tracker, (start, end), *_, position) in self._bind_group.uniforms:
            if stream := streams.get(tracker):
                shift = offsets[position] if position >= 0 else 0
                data = stream.data[start + shift : end + shift]
                self._uniforms.append(_StreamedUniform(stream, data, position, binding))

    def refresh(self) -> bool:
        """Give each new value a place. Says whether there was any."""
        changed = False
        for uniform in self._uniforms:
            if uniform.version == uniform.stream.version:
                continue
            uniform.version, changed = uniform.stream.version, True
            chunk, offset = self._arena.place(uniform.data)
            if (
                uniform.position < 0
            ):  # with no dynamic offset, it takes a new bind group
                self._moved[uniform.binding], self.raw = (chunk, offset), None
                continue
            self.offsets[uniform.position] = offset
            if chunk is not uniform.chunk:
                uniform.chunk, self._moved[uniform.binding], self.raw = (
                    chunk,
                    (chunk, 0),
                    None,
                )
        if self.raw is None:
            self.raw = self._bind_group.redirected(self._moved)
        return changed
