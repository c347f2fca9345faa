"""Move bytes between the host and a device through staging buffers that are reused."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ...codecs.ndarrays import NDArray, round_up
from .native import MIB, Device, RawBuffer
from .quirks import POOL_THRESHOLD, RING_THRESHOLD, anchor_memory

_RING_LENGTH = 2
_RING_CHUNK = 32 * MIB  # each chunk costs a submit and a wait for its mapping
_READ_CHUNK = 16 * MIB
_MAX_IDLE_BYTES = 64 * MIB
_MAX_IDLE_BUFFERS = 16


class Pool:
    """Buffers of one usage, kept for the next use."""

    def __init__(self, device: Device, usage: str) -> None:
        self._device, self._usage = device, usage
        self._idle: deque[RawBuffer] = deque()
        self._lock = threading.Lock()

    def take(self, size: int) -> RawBuffer:
        with self._lock:
            for buffer in self._idle:
                if size <= buffer.size <= max(4 * size, 4096):
                    self._idle.remove(buffer)
                    return buffer
        return self._device.create_buffer(size=round_up(4, size), usage=self._usage)

    def give_back(self, buffer: RawBuffer) -> None:
        if buffer.size > _MAX_IDLE_BYTES:
            return
        with self._lock:
            idle = self._idle
            idle.append(buffer)
            while (
                len(idle) > _MAX_IDLE_BUFFERS
                or sum(kept.size for kept in idle) > _MAX_IDLE_BYTES
            ):
                idle.popleft()


class Staging:
    """One device's staging memory. It lives as long as a `Buffer` on that device."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._ring: deque[RawBuffer] = deque()
        self._anchors = anchor_memory(device)
        self.readable = Pool(device, "MAP_READ|COPY_DST")
        self.scratch = Pool(device, "STORAGE|COPY_SRC|COPY_DST")

    def upload(self, target: RawBuffer, offset: int, data: NDArray) -> None:
        """Queue a write. `offset` and the length are multiples of 4."""
        for start in range(0, len(data), _RING_CHUNK):
            chunk = data[start : start + _RING_CHUNK]
            if len(self._ring) < _RING_LENGTH:
                source = self._device.create_buffer(
                    size=_RING_CHUNK,
                    usage="MAP_WRITE|COPY_SRC",
                    mapped_at_creation=True,
                )
            else:
                source = self._ring.popleft()
                source.map_sync("WRITE")
            source.write_mapped(chunk)
            source.unmap()
            encoder = self._device.create_command_encoder()
            encoder.copy_buffer_to_buffer(source, 0, target, offset + start, len(chunk))
            self._device.queue.submit([encoder.finish()])
            self._ring.append(source)

    def request(self, size: int, record: Callable[[Any, RawBuffer], None]) -> Readback:
        """Submit a copy that `record(encoder, staging buffer)` describes."""
        size = round_up(4, size)
        target = self.readable.take(size)
        encoder = self._device.create_command_encoder()
        record(encoder, target)
        self._device.queue.submit([encoder.finish()])
        return Readback(self, target, size)

    def request_range(self, source: RawBuffer, offset: int, size: int) -> Readback:
        return self.request(
            size,
            lambda encoder, target: encoder.copy_buffer_to_buffer(
                source, offset, target, 0, round_up(4, size)
            ),
        )

    def fetch(self, source: RawBuffer, offset: int, size: int) -> NDArray:
        """New bytes from `offset`, a multiple of 4. It waits for them."""
        if 0 < size < RING_THRESHOLD:
            read = self._device.queue.read_buffer(source, offset, size + -size % 4)
            return np.frombuffer(read, np.uint8, size)
        data = np.empty(size, np.uint8)
        if size:
            self.download(source, offset, [data])
        return data

    def download(self, source: RawBuffer, offset: int, parts: list[NDArray]) -> None:
        """Fill `parts` in turn from `offset`, a multiple of 4, and wait for it."""
        total = sum(map(len, parts))
        if total < POOL_THRESHOLD:
            scatter(self.fetch(source, offset, total).data, 0, parts)
            return
        pending: deque[tuple[Readback, int]] = deque()
        for start in range(0, total, _READ_CHUNK):
            size = min(_READ_CHUNK, total - start)
            pending.append((self.request_range(source, offset + start, size), start))
            if len(pending) > 1:  # the device copies one chunk while we copy another
                _drain(*pending.popleft(), parts)
        _drain(*pending.popleft(), parts)


class Readback:
    """A submitted copy. `consume` sees the mapped bytes, and must not keep a view."""

    def __init__(self, staging: Staging, buffer: RawBuffer, size: int) -> None:
        self._staging, self._buffer, self._size = staging, buffer, size

    def wait(self, consume: Callable[[memoryview], None]) -> None:
        self._finish(self._buffer.map_async("READ", 0, self._size), consume)

    async def wait_async(self, consume: Callable[[memoryview], None]) -> None:
        promise = self._buffer.map_async("READ", 0, self._size)
        try:
            await promise
        except BaseException:  # cancelled: wgpu still calls back, so stay until it has
            self._finish(promise, lambda _: None)
            raise
        self._finish(promise, consume)

    def _finish(self, promise: Any, consume: Callable[[memoryview], None]) -> None:
        promise.sync_wait()
        try:
            consume(self._buffer.read_mapped(0, self._size, copy=False))
        finally:
            self._buffer.unmap()
            self._staging.readable.give_back(self._buffer)


def scatter(data: memoryview, position: int, parts: list[NDArray]) -> None:
    """Copy `data` to `position` in the concatenation of `parts`."""
    for part in parts:
        start, end = max(position, 0), min(position + len(data), len(part))
        if start < end:
            part.data[start:end] = data[start - position : end - position]
        position -= len(part)


def _drain(readback: Readback, position: int, parts: list[NDArray]) -> None:
    readback.wait(lambda data: scatter(data, position, parts))


_BY_DEVICE: weakref.WeakValueDictionary[int, Staging] = weakref.WeakValueDictionary()


def staging_for(device: Device) -> Staging:
    known = _BY_DEVICE.get(id(device))
    return known or _BY_DEVICE.setdefault(id(device), Staging(device))
