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
        self._start()

    def _start(self) -> None:
        self._full: list[tuple[Any, memoryview]] = []
        self._raw: Any = None
        self._data = memoryview(b"")
        self._used = self._room = 0
        self.is_full = False
        """Whether it has outgrown one chunk."""

    def place(self, value: bytes | bytearray | memoryview) -> tuple[Any, int]:
        """The GPUBuffer and the offset at which a command will find these bytes."""
        offset, size = self._used, len(value)
        if offset + size > self._room:
            self._add_chunk(size)
            offset = 0
        self._data[offset : offset + size] = value
        self._used = offset + size + -size % self._alignment
        return self._raw, offset

    def _add_chunk(self, size: int) -> None:
        if self._raw is not None:
            self._full.append((self._raw, self._data[: self._used]))
            self.is_full = True
        try:
            self._raw, self._data = self._state.idle_chunks.pop()
        except IndexError:
            self._data = memoryview(b"")
        if len(self._data) < size:
            self._data = memoryview(bytearray(max(CHUNK_SIZE, size + -size % 4)))
            self._raw = self._state.device.create_buffer(
                size=len(self._data), usage="UNIFORM|STORAGE|COPY_SRC|COPY_DST"
            )
        self._room = len(self._data)

    def upload(self) -> None:
        for raw, data in [*self._full, (self._raw, self._data[: self._used])]:
            if data:
                self._state.unordered("write_buffer")(raw, 0, data)

    def release(self) -> None:
        if self._raw is not None:
            self._state.idle_chunks.append((self._raw, self._data))
            del self._state.idle_chunks[:-_MAX_IDLE_CHUNKS]
        self._start()
