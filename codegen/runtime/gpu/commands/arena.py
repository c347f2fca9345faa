"""Small values for the commands of one submit, and the uniforms that change in it."""

from __future__ import annotations

import struct
from array import array
from typing import Any

from ..device.native import COPYABLE, MIB, USAGE, Device
from ..device.resources import Pieces, Resource
from .data import Arguments, Setting

_MAX_STREAM = 4 * MIB
_USUAL_SIZE = MIB // 4
_HEADER = struct.Struct("<2I")


class Retry(Exception):
    """Encoding has found what it should have known at its start."""


class Arena:
    """The queue keeps its order, so each submit uses the same memory."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self.start: int = max(
            device.limits["min-uniform-buffer-offset-alignment"],
            device.limits["min-storage-buffer-offset-alignment"],
        )
        """Values lie at multiples of this. Before the first is the fill's header."""
        self.used: int = self.start
        self._allocate(_USUAL_SIZE)

    def _allocate(self, size: int) -> None:
        usage = USAGE["UNIFORM"] | USAGE["STORAGE"] | COPYABLE
        raw = self._device.create_buffer(size=size, usage=usage)
        self.raw, self.data = raw, memoryview(bytearray(size))

    def place(self, value: bytes | bytearray | memoryview) -> int:
        offset = self.used
        end = offset + len(value)
        self.used = end + -end % self.start
        if end > len(self.data):
            self._allocate(4 * self.used)
            raise Retry
        self.data[offset:end] = value
        return offset

    def upload(self) -> None:
        if self.used > self.start:
            self._device.queue.write_buffer(self.raw, 0, self.data[: self.used])
        if len(self.data) > max(4 * MIB, 16 * self.used):
            self._allocate(_USUAL_SIZE)


class _Stream:
    """The writes that one buffer has yet to get. `mask` is 255 for their bytes."""

    def __init__(self, size: int) -> None:
        self.data, self.mask = memoryview(bytearray(size)), bytearray(size + 1)
        self.version = self.mask_version = 0


class _Window:
    """A bound range of a stream, and the slot that has its present value."""

    version = mask_version = slot = -1
    fill: tuple[int, ...] = ()
    """How the fill shader finds the bytes that no write gave."""

    def __init__(self, stream: _Stream, raw: Any, start: int, size: int) -> None:
        self.stream, self.data = stream, stream.data[start : start + size]
        self.raw, self.start = raw, start


class _Redirection:
    """A bind group with its streamed uniforms in the arena."""

    def __init__(self, offsets: tuple[int, ...]) -> None:
        self.offsets = [*offsets]
        self.windows: list[tuple[_Window, int, int]] = []
        """Each with its binding number, and its place among `offsets` if it has one."""
        self.moved: dict[int, int] = {}
        self.raw: Any = None


class Streams:
    """Uniforms that change between the commands of one pass, where no copy can stand.

    Each value takes a slot of the arena, and the buffer itself gets only the last. The
    bytes that no write gave are copied into the slots on the GPU, before all commands.
    """

    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self.open: dict[Resource, _Stream] = {}
        self._changed: set[Resource] = set()
        """Those that no longer hold what they did before all commands."""
        self._windows: dict[tuple[_Stream, int, int], _Window] = {}
        self._redirections: dict[Setting, _Redirection] = {}
        self._fills: list[int] = []
        self.copies: list[Arguments] = []
        """Those that bring the buffers' first bytes into the arena."""

    def take(self, resource: Resource, pieces: Pieces) -> bool:
        """Says whether the write can wait."""
        stream = self.open.get(resource)
        if stream is None:
            size = resource.raw.size
            if resource.is_direct or resource in self._changed or size > _MAX_STREAM:
                self._changed.add(resource)
                return False
            stream = self.open[resource] = _Stream(size)
            self._redirections = {}
        for offset, data in pieces:
            end = offset + len(data)
            stream.data[offset:end] = data
            if stream.mask.find(0, offset, end) >= 0:
                stream.mask[offset:end] = b"\xff" * len(data)
                stream.mask_version += 1
        stream.version += 1
        return True

    def close(self, resource: Resource) -> Pieces:
        """What the buffer must get before a copy reads or changes it."""
        self._changed.add(resource)
        stream = self.open.pop(resource, None)
        if stream is None:
            return ()
        self._redirections = {}
        pieces, end, mask = [], 0, stream.mask
        while (start := mask.find(255, end)) >= 0:
            end = mask.find(0, start)
            pieces.append((start, bytes(stream.data[start:end])))
        return pieces

    def redirect(self, setting: Setting) -> tuple[Any, tuple[int, ...]]:
        """The GPUBindGroup and offsets by which a command sees the present values."""
        found = self._redirections.get(setting) or self._redirection(setting)
        for window, number, at in found.windows:
            if window.version != window.stream.version:
                window.version = window.stream.version
                window.slot = self._arena.place(window.data)
                if window.mask_version != window.stream.mask_version:
                    self._find_gaps(window)
                if window.fill:
                    self._fills += (window.slot, *window.fill)
            if at >= 0:
                found.offsets[at] = window.slot
            elif found.moved[number] != window.slot:  # it takes a new bind group
                found.moved[number], found.raw = window.slot, None
        if found.raw is None:
            found.raw = setting[0].moved_to(self._arena.raw, {**found.moved})
        return found.raw, tuple(found.offsets)

    def _redirection(self, setting: Setting) -> _Redirection:
        bind_group, offsets = setting
        found = self._redirections[setting] = _Redirection(offsets)
        for resource, start, size, number in bind_group.uniforms:
            if stream := self.open.get(resource):
                dynamic = bind_group.dynamic
                at = dynamic.index(number) if number in dynamic else -1
                span = start if at < 0 else start + offsets[at], size
                window = _Window(stream, resource.raw, *span)
                window = self._windows.setdefault((stream, *span), window)
                found.windows.append((window, number, at))
                found.moved[number] = 0
        found.raw = None if found.windows else bind_group.raw
        return found

    def _find_gaps(self, window: _Window) -> None:
        arena, stream, size = self._arena, window.stream, len(window.data)
        mask = stream.mask[window.start : window.start + size]
        window.mask_version, window.fill = stream.mask_version, ()
        if 0 in mask:
            base = arena.place(mask)  # room for the copy
            self.copies.append((window.raw, window.start, arena.raw, base, size))
            window.fill = base, arena.place(mask), size

    def table(self) -> int:
        """Tell the fill shader of the slots that need it, and give their number."""
        count = len(self._fills) // 4
        table = self._arena.place(array("I", self._fills).tobytes())
        _HEADER.pack_into(self._arena.data, 0, table, count)
        return count
