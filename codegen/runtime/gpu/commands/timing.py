"""How long the GPU takes over each part of a list of commands, and what to call it."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ..device import quirks
from ..device.native import USAGE, Device, wgpu
from ..device.staging import Readback, Staging
from .records import (
    BeginPass,
    Clear,
    Command,
    Copy,
    EncoderMethod,
    EndPass,
    Work,
    Write,
    pass_of,
)
from .targets import ListedPass

Send: TypeAlias = "Callable[[Sequence[wgpu.GPUCommandBuffer]], None]"
_MAX_UNTIMED = 64 << 10  # bytes; a wait would take far longer than such a write
_CALIBRATION = 0.02  # seconds; the clock and a timestamp agree to about 0.1 ms


class Label(NamedTuple):
    """A row of a profile."""

    name: str
    """A transfer's name is in brackets, which no entry point's name can be."""
    module: str = ""


class Measurement(NamedTuple):
    """A part is timed in `seconds` by the clock, or in `ticks` between timestamps."""

    calls: int = 1
    seconds: float = 0
    ticks: int = 0
    seconds_around_ticks: float = 0
    """By the clock, in case the timestamps prove useless."""


class _Moment(NamedTuple):
    """One moment on the GPU's clock and on the host's."""

    ticks: int
    seconds: float


_UPLOAD = Label("(upload)")


def _render_pass_of(command: Command) -> ListedPass | None:
    listed_pass = pass_of(command)
    return listed_pass if listed_pass and listed_pass.target.formats else None


def timed_parts(commands: Sequence[Command]) -> list[list[Command]]:
    """Each command alone. A render pass stays whole, with the writes within it."""
    parts: list[list[Command]] = []
    current = None
    for command in commands:
        render_pass = (
            current if isinstance(command, Write) else _render_pass_of(command)
        )
        if render_pass is None or render_pass is not current:
            parts.append([])
        parts[-1].append(command)
        current = None if isinstance(command, EndPass) else render_pass
    return parts


def _label(command: Command) -> Label | None:
    """The row for a part that starts with `command`. None if the GPU has no work."""
    if render_pass := _render_pass_of(command):
        formats = render_pass.target.formats
        assert formats
        names = ", ".join(filter(None, [*formats.colors, formats.depth]))
        return Label(render_pass.descriptor.get("label") or f"(render pass: {names})")
    if isinstance(command, Work):
        return Label(command.call.where, command.call.module)
    if isinstance(command, Write):
        return _UPLOAD
    if isinstance(command, Copy):
        return _UPLOAD if isinstance(command.source, bytes) else Label("(copy)")
    if isinstance(command, Clear):
        return Label("(clear)")
    if isinstance(command, EncoderMethod):
        return _label_of_method(command)
    return None


def _label_of_method(command: EncoderMethod) -> Label | None:
    verb = command.method.partition("_")[0]
    if verb not in ("copy", "clear"):
        return None
    for argument in command.arguments:
        buffer = argument.get("buffer") if isinstance(argument, Mapping) else argument
        if isinstance(buffer, wgpu.GPUBuffer):
            if buffer.usage & USAGE["MAP_READ"]:
                return Label("(download)")
            if buffer.usage & USAGE["MAP_WRITE"]:
                return _UPLOAD
    return Label(f"({verb})")


class Timer:
    """It waits for each part, and tells each of its `listeners` what it measured."""

    def __init__(self, device: Device, staging: Staging, send: Send) -> None:
        self._device = device
        self._staging = staging
        self._send = send
        self._fence = quirks.Fence(device)
        self.listeners: list[Callable[[Label, Measurement], None]] = []
        self.has_timestamps = quirks.has_timestamps(device)
        if self.has_timestamps:
            self._queries = device.create_query_set(type="timestamp", count=4)
            self._ticks = device.create_buffer(size=32, usage="QUERY_RESOLVE|COPY_SRC")
            self._start = self._now()

    def send(
        self, part: Sequence[Command], encoded: wgpu.GPUCommandBuffer, send: Send
    ) -> None:
        """Submit the `encoded` part through `send`, and time it."""
        first = part[0]
        label = _label(first)
        # A render pass that was split counts once, for the part that begins it.
        is_resumed = _render_pass_of(first) and not isinstance(first, BeginPass)
        calls = 0 if is_resumed else 1
        if label is None:
            send([encoded])
        elif isinstance(first, Write):
            send([encoded])
            self.count_small_upload()
        elif self.has_timestamps:
            self._by_clock([], self._send)  # other work may still be running
            before = time.perf_counter()
            start, end = self._by_timestamps([encoded], send)
            around = time.perf_counter() - before
            if not self._start.ticks <= start <= end:
                self.has_timestamps = False
            measured = Measurement(
                calls, ticks=end - start, seconds_around_ticks=around
            )
            self._tell(label, measured)
        else:
            self._by_clock([], self._send)
            seconds = self._by_clock([encoded], send)
            self._tell(label, Measurement(calls, seconds=seconds))

    def count_small_upload(self) -> None:
        self._tell(_UPLOAD, Measurement())

    def before_queue_write(self, size: int) -> None:
        if size > _MAX_UNTIMED:
            self._by_clock([], self._send)  # other work may still be running

    def after_queue_write(self, size: int) -> None:
        """The write comes before all commands of the next submit, even a timestamp."""
        if size > _MAX_UNTIMED:
            self._tell(_UPLOAD, Measurement(seconds=self._by_clock([], self._send)))
        else:
            self.count_small_upload()

    def _tell(self, label: Label, measurement: Measurement) -> None:
        for listener in self.listeners:
            listener(label, measurement)

    def period(self) -> float:
        """The seconds of one tick, which wgpu-py does not give. 0 if it is unknown."""
        if not self.has_timestamps:
            return 0.0
        time.sleep(max(0.0, self._start.seconds + _CALIBRATION - time.perf_counter()))
        now = self._now()
        if now.ticks <= self._start.ticks:
            return 0.0
        return (now.seconds - self._start.seconds) / (now.ticks - self._start.ticks)

    def _now(self) -> _Moment:
        """The quickest of a few tries leaves the least doubt."""
        moments_by_delay = {}
        for _ in range(5):
            before = time.perf_counter()
            _, ticks = self._by_timestamps([], self._send)
            after = time.perf_counter()
            moments_by_delay[after - before] = _Moment(ticks, after)
        return moments_by_delay[min(moments_by_delay)]

    def _by_clock(self, buffers: Sequence[wgpu.GPUCommandBuffer], send: Send) -> float:
        self._fence.start()
        start = time.perf_counter()
        send(buffers)
        self._fence.wait()
        return time.perf_counter() - start

    def _stamp(self, index: int) -> wgpu.GPUCommandEncoder:
        """Only a pass can write a timestamp without a further feature. Mesa's software
        driver takes one only when the next comes, so each has a spare behind it."""
        encoder = self._device.create_command_encoder()
        writes = {
            "query_set": self._queries,
            "beginning_of_pass_write_index": index,
            "end_of_pass_write_index": index + 1,
        }
        encoder.begin_compute_pass(timestamp_writes=writes).end()
        return encoder

    def _by_timestamps(
        self, buffers: Sequence[wgpu.GPUCommandBuffer], send: Send
    ) -> tuple[int, int]:
        """The ticks before and after the work."""
        before = self._stamp(0)
        after = self._stamp(2)
        readback = Readback(self._staging, 32)
        after.resolve_query_set(self._queries, 0, 4, self._ticks, 0)
        after.copy_buffer_to_buffer(self._ticks, 0, readback.raw, 0, 32)
        send([before.finish(), *buffers, after.finish()])
        ticks = readback.wait(lambda data: data.cast("Q").tolist())
        return ticks[0], ticks[2]
