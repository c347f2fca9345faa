"""Turn a list of commands into wgpu's calls. Nothing takes effect until the submit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..device.native import Device, wgpu
from ..device.staging import Staging
from .copier import Copier
from .open_encoder import OpenEncoder, StartAgain
from .records import (
    Clear,
    Command,
    Copy,
    EncoderMethod,
    PassMethod,
    PassState,
    Write,
)


class Encoder:
    """`runs` is the compute pass that all calls of `run` share."""

    def __init__(
        self, device: Device, runs: PassState, staging: Callable[[], Staging]
    ) -> None:
        self._device = device
        self._copier = Copier(device, runs, staging)

    def encode(self, commands: Sequence[Command]) -> wgpu.GPUCommandBuffer:
        """Submit the result before you encode again, since the values arena has the
        bytes of only this buffer's writes."""
        while True:
            encoder = OpenEncoder(self._device)
            try:
                encoder.encode(commands, self._encode_other)
                command_buffer = encoder.outside_pass().finish()
                self._copier.values.upload()
                return command_buffer
            except StartAgain:
                continue
            finally:
                self._copier.reset()

    def _encode_other(self, encoder: OpenEncoder, command: Command) -> None:
        if type(command) is Clear:
            self._copier.clear(encoder, command)
        elif type(command) is EncoderMethod:
            getattr(encoder.outside_pass(), command.method)(*command.arguments)
        elif type(command) is Write:
            self._copier.write(encoder, command)
        elif type(command) is PassMethod:
            encoder.pass_method(command)
        elif type(command) is Copy:
            self._copier.copy(encoder, command)
