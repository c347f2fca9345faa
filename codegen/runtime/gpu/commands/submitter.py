"""Send each command to the GPU just once, whatever wgpu refuses or Ctrl-C stops."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from ..device import native, quirks
from ..device.native import MIB, Device, wgpu
from .encoder import Encoder
from .guard import Guard
from .receipts import Receipts
from .records import Command, name_of, pass_of
from .timing import Timer, timed_parts

_MAX_STAGED = 32 * MIB
_MAX_IN_FLIGHT = 128 * MIB


class Submitter:
    """The caller of each method holds the command list's lock."""

    def __init__(
        self, device: Device, waiting: list[Command], encoder: Encoder, guard: Guard
    ) -> None:
        self._device = device
        self._waiting = waiting
        self._encoder = encoder
        self._guard = guard
        self._receipts = Receipts(device)
        self._receipt = 0
        """The word on the GPU after the latest submit that is known to have gone."""
        self._in_doubt = 0
        """How many of the waiting commands an interrupted submit may have sent."""
        self.timer: Timer | None = None
        """Set while a profile is taken."""
        self._staged = 0
        """Bytes of wgpu's staging memory that only a submit can free."""
        self.in_flight = 0
        """About how many bytes the commands since the latest fence hold."""
        self._latest_fence: quirks.Fence | None = None

    def drain(self, own: Sequence[Command]) -> list[Exception]:
        """Send all waiting commands, and then `own`. Gives wgpu's refusals."""
        if self._in_doubt:
            if self._receipts.read(self.send) == self._receipt:
                self._in_doubt = 0
            else:
                self._confirm()
        errors: list[Exception] = []
        if self._waiting or own:
            self._drain([*self._waiting, *own], errors)
        return errors

    def _drain(self, commands: Sequence[Command], errors: list[Exception]) -> None:
        """If wgpu refuses the commands together, they go one at a time."""
        if self.timer and len(parts := timed_parts(commands)) > 1:
            for part in parts:
                self._drain(part, errors)
            return
        # The first `count` commands have waited. The rest are the present call's own.
        count = min(len(commands), len(self._waiting))
        try:
            encoder = self._encoder.encode(commands)
            if count:
                self._receipts.write(encoder, 1 - self._receipt)
            command_buffer = encoder.finish()
        except native.refusals() as error:
            if len(commands) > 1:
                for part in _smallest_parts(commands):
                    self._drain(part, errors)
            else:
                _report(commands[0], error, errors)
                del self._waiting[:count]
            return
        if self.timer:
            send = functools.partial(self.send, count=count)
            self.timer.send(commands, command_buffer, send)
        else:
            self.send([command_buffer], count)

    def send(
        self, command_buffers: Sequence[wgpu.GPUCommandBuffer], count: int = 0
    ) -> None:
        """The one place that submits. The buffers have `count` waiting commands."""
        self.in_flight += self._staged + quirks.WRITE_COST
        self._staged = 0
        if count:
            self._in_doubt = count
        self._guard.submit(command_buffers)
        if count:
            self._confirm()

    def _confirm(self) -> None:
        """Python raises for Ctrl-C only at calls and loops, and this has neither."""
        del self._waiting[: self._in_doubt]
        self._receipt = 1 - self._receipt
        self._in_doubt = 0

    def note_queue_write(self, size: int) -> None:
        """Call this after each write through the queue, which takes staging memory."""
        self._staged += size + quirks.WRITE_COST
        if self._staged > _MAX_STAGED:
            self.send([])
            self.throttle()

    def throttle(self) -> None:
        """Keep from running ahead of the GPU without bound."""
        if self.in_flight > _MAX_IN_FLIGHT:
            earlier = self._latest_fence
            self._latest_fence = self.fence()
            if earlier:
                earlier.wait()

    def fence(self) -> quirks.Fence:
        """Its `wait` returns when the GPU has done all that was submitted so far."""
        fence = quirks.Fence(self._device)
        fence.start()
        self.send([])
        self.in_flight = 0
        return fence


def _smallest_parts(commands: Sequence[Command]) -> list[list[Command]]:
    """Each command alone. A query holds only within one submit, so it stays whole,
    unless the commands are nothing but that query."""
    parts: list[list[Command]] = []
    is_querying = False
    for command in commands:
        if not is_querying:
            parts.append([])
        parts[-1].append(command)
        if name_of(command) == "begin_occlusion_query":
            is_querying = True
        elif name_of(command) == "end_occlusion_query":
            is_querying = False
    return parts if len(parts) > 1 else [[command] for command in commands]


def _report(command: Command, error: Exception, errors: list[Exception]) -> None:
    """The error for a command of an open pass comes at the end of that pass."""
    listed_pass = pass_of(command)
    refusal = native.refused(name_of(command), error)
    if listed_pass and listed_pass.is_open:
        listed_pass.errors += (refusal,)
    else:
        errors.append(refusal)
