"""Find out afterwards whether a submit took place.

Ctrl-C can strike inside wgpu-py's `submit`, just before or just after the work has
gone. A signal handler of ours could hold it back, but would remove any handler that C
code has installed. So a submit ends with a command that flips a word on the GPU.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..device.native import Device, wgpu
from ..device.quirks import READ_MODE


class Receipts:
    def __init__(self, device: Device) -> None:
        self._device = device
        zero_and_one = bytes(4) + (1).to_bytes(4, "little")
        self._bits = device.create_buffer_with_data(data=zero_and_one, usage="COPY_SRC")
        self._word = device.create_buffer(size=4, usage="COPY_SRC|COPY_DST")

    def write(self, encoder: wgpu.GPUCommandEncoder, bit: int) -> None:
        """Add the command that sets the word to 0 or 1."""
        encoder.copy_buffer_to_buffer(self._bits, 4 * bit, self._word, 0, 4)

    def read(self, submit: Callable[[Sequence[wgpu.GPUCommandBuffer]], None]) -> int:
        """Wait for the GPU, and give the word."""
        mapped = self._device.create_buffer(size=4, usage="MAP_READ|COPY_DST")
        encoder = self._device.create_command_encoder()
        encoder.copy_buffer_to_buffer(self._word, 0, mapped, 0, 4)
        submit([encoder.finish()])
        mapped.map_sync(READ_MODE)
        return int.from_bytes(mapped.read_mapped(), "little")
