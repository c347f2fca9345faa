"""Small values that travel to the GPU together, once for each submit."""

from __future__ import annotations

import weakref
from typing import Protocol

from ..device.native import COPYABLE, MIB, USAGE, Device, wgpu

_FIRST_SIZE = MIB // 4


class _BindsArena(Protocol):
    def forget_arena(self) -> None: ...


class Arena:
    """`data` gathers the values on the host, and `upload` sends them to `raw`.

    The queue keeps its order, so each submit can use the same GPU memory.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._queue = device.queue
        self.alignment: int = max(
            device.limits["min-uniform-buffer-offset-alignment"],
            device.limits["min-storage-buffer-offset-alignment"],
        )
        """Each value starts at a multiple of this, and so takes a slot of its own."""
        self.data = bytearray()
        self.raw = self._allocate(_FIRST_SIZE)
        self.capacity = _FIRST_SIZE
        """The size of `raw`."""
        self.bind_groups: weakref.WeakSet[_BindsArena] = weakref.WeakSet()
        """Those that must be made anew when the arena grows."""

    def _allocate(self, size: int) -> wgpu.GPUBuffer:
        usage = USAGE["UNIFORM"] | USAGE["STORAGE"] | COPYABLE
        return self._device.create_buffer(size=size, usage=usage)

    def grow(self, size: int) -> None:
        """Replace the buffer with one that holds twice `size` bytes."""
        for bind_group in list(self.bind_groups):
            bind_group.forget_arena()
        self.raw = self._allocate(2 * size)
        self.capacity = 2 * size

    def place(self, value: bytes) -> int:
        """Gives the offset of the value's slot."""
        offset = len(self.data)
        self.data += value + bytes(-len(value) % self.alignment)
        return offset

    def upload(self) -> None:
        """Write `data`, which must not be empty, to the device's buffer."""
        if len(self.data) > self.capacity:
            self.grow(len(self.data))
        self._queue.write_buffer(self.raw, 0, self.data)
