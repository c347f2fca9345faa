"""Turn a list of commands into wgpu's calls. Nothing takes effect until the submit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..device.native import Device, wgpu
from ..device.staging import Staging
from .copier import Copier
from .open_encoder import OpenEncoder, StartAgain
from .records import Command, PassState


class Encoder:
    """`runs` is the compute pass that all calls of `run` share."""

    def __init__(
        self, device: Device, runs: PassState, staging: Callable[[], Staging]
    ) -> None:
        self._device = device
        self._copier = Copier(device, runs, staging)

    def encode(self, commands: Sequence[Command]) -> wgpu.GPUCommandEncoder:
        """Finish and submit the result before you encode again, since the values
        arena has the bytes of only these commands."""
        copier = self._copier
        while True:
            encoder = OpenEncoder(self._device)
            try:
                encoder.encode(commands, copier.encode)
                raw = encoder.outside_pass()
                if copier.values.data:
                    copier.values.upload()
                return raw
            except StartAgain:
                continue
            finally:
                if copier.values.data:  # each job has its parameters there
                    copier.reset()
