"""Small values for the commands of one submit, uploaded together just before it."""

from __future__ import annotations

from typing import Any

from ..device.native import MIB
from ..device.state import DeviceState

CHUNK_SIZE = MIB
_MAX_IDLE_CHUNKS = 2


class Arena:
    """The queue keeps its order, so the next submit can use the same memory."""

    def __init__(self, state: DeviceState) -> None:
        self._state = state
        limits = state.device.limits
        self._alignment: int = max(
            limits["min-uniform-buffer-offset-alignment"],
            limits["min-storage-buffer-offset-alignment"],
        )
        self._chunks: list[tuple[Any, bytearray]] = []
        self._raw: Any = None
        self._data = bytearray()
        self._room = 0
        self.is_full = False
        """Whether it has outgrown one chunk."""

    def place(self, value: bytes | bytearray | memoryview) -> tuple[Any, int]:
        """The GPUBuffer and the offset at which a command will find these bytes."""
        size = len(value)
        offset = len(self._data)
        if offset + size > self._room:
            self._add_chunk(size)
            offset = 0
        data = self._data
        data += value
        data += bytes(-size % self._alignment)
        return self._raw, offset

    def _add_chunk(self, size: int) -> None:
        self._room = max(CHUNK_SIZE, size + -size % self._alignment)
        try:
            raw = self._state.idle_chunks.pop()
        except IndexError:
            raw = None
        if raw is None or raw.size < self._room:
            raw = self._state.device.create_buffer(
                size=self._room, usage="UNIFORM|STORAGE|COPY_SRC|COPY_DST"
            )
        self._raw, self._data = raw, bytearray()
        self._chunks.append((raw, self._data))
        self.is_full = len(self._chunks) > 1

    def upload(self) -> None:
        for raw, data in self._chunks:
            self._state.unordered("write_buffer")(raw, 0, bytes(data))

    def release(self) -> None:
        idle = self._state.idle_chunks
        idle += (raw for raw, _ in reversed(self._chunks))
        del idle[:-_MAX_IDLE_CHUNKS]
        self._chunks, self._data, self._room = [], bytearray(), 0
        self.is_full = False
