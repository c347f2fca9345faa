"""Staging buffers, which are kept for the next transfer."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

from ...codecs.ndarrays import NDArray, round_up
from .native import MIB, Device, wgpu
from .quirks import READ_MODE, anchor_memory

_Result = TypeVar("_Result")
Consumer: TypeAlias = Callable[[memoryview], _Result]
"""Takes the bytes of a mapped buffer. It must keep no view of them."""
READ_CHUNK = 16 * MIB
_MAX_IDLE_BYTES = 64 * MIB
_MAX_IDLE_BUFFERS = 16


class Pool:
    """Buffers of one usage."""

    def __init__(self, device: Device, usage: str) -> None:
        self._device = device
        self._usage = usage
        self._idle: list[wgpu.GPUBuffer] = []
        self._lock = threading.Lock()
        """Held to remove an idle buffer. Appending to a list needs no lock."""

    def take(self, size: int) -> wgpu.GPUBuffer:
        with self._lock:
            for buffer in self._idle:
                if size <= buffer.size <= 4 * size + 4096:
                    self._idle.remove(buffer)
                    return buffer
        return self._device.create_buffer(size=round_up(4, size), usage=self._usage)

    def give_back(self, buffer: wgpu.GPUBuffer) -> None:
        if buffer.size > _MAX_IDLE_BYTES:
            return
        self._idle.append(buffer)
        if len(self._idle) > 1:
            with self._lock:
                while self._is_overfull():
                    del self._idle[0]

    def _is_overfull(self) -> bool:
        size = sum(buffer.size for buffer in self._idle)
        return len(self._idle) > _MAX_IDLE_BUFFERS or size > _MAX_IDLE_BYTES


class Staging:
    """One device's staging memory. It lives as long as a buffer or texture needs it."""

    def __init__(self, device: Device) -> None:
        self._anchors = anchor_memory(device)
        self.writable = Pool(device, "MAP_WRITE|COPY_SRC")
        self.readable = Pool(device, "MAP_READ|COPY_DST")
        self.scratch = Pool(device, "STORAGE|COPY_SRC|COPY_DST")

    def ring(self, size: int, chunks: Iterable[NDArray]) -> Iterator[wgpu.GPUBuffer]:
        """A buffer with each chunk in turn. Submit its copy before taking the next."""
        sources = deque([self.writable.take(size), self.writable.take(size)])
        for chunk in chunks:
            sources[0].map_sync("WRITE")
            sources[0].write_mapped(chunk.data)
            sources[0].unmap()
            yield sources[0]
            sources.rotate()  # the device copies one chunk while we fill another
        for source in sources:
            self.writable.give_back(source)


class Readback:
    """`size` bytes on their way into `raw`, a buffer that the host can map.

    Submit the copy into `raw`, and then wait. A copy moves only whole words, so the
    bytes may come after a `lead` of others.
    """

    def __init__(self, staging: Staging, size: int, lead: int = 0) -> None:
        self._pool = staging.readable
        self._start = lead
        self._end = lead + size
        self.copy_size = self._end + -self._end % 4
        self.raw = self._pool.take(self.copy_size)

    def wait(self, consume: Consumer[_Result]) -> _Result:
        self.raw.map_async(READ_MODE, 0, self.copy_size).sync_wait()
        return self._finish(consume)

    async def wait_async(self, consume: Consumer[_Result]) -> _Result:
        promise = self.raw.map_async(READ_MODE, 0, self.copy_size)
        try:
            await promise
        except BaseException:  # cancelled: wgpu still calls back, so stay until it has
            promise.sync_wait()
            self._finish(lambda _: None)
            raise
        promise.sync_wait()
        return self._finish(consume)

    def _finish(self, consume: Consumer[_Result]) -> _Result:
        try:
            words = self.raw.read_mapped(0, self.copy_size, copy=False)
            return consume(words[self._start : self._end])
        finally:
            self.raw.unmap()
            self._pool.give_back(self.raw)


class Arrived:
    """In place of a `Readback`, for bytes that are on the host already."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)

    def wait(self, consume: Consumer[_Result]) -> _Result:
        return consume(self._data)

    async def wait_async(self, consume: Consumer[_Result]) -> _Result:
        return consume(self._data)
