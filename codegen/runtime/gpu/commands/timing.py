"""How long the GPU takes over each part of a list of commands, and what to call it."""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..device import quirks
from ..device.native import USAGE, Device, api
from ..device.staging import Readback, Staging
from .data import Command, Scope, describe

Send: TypeAlias = Callable[[Sequence[Any]], None]
_MAX_UNTIMED = 64 << 10  # bytes; a wait would take far longer than such a write
_CALIBRATION = 0.02  # seconds; the clock and a timestamp agree to about 0.1 ms


class Label(NamedTuple):
    name: str
    """A transfer's is in brackets, which no entry point's can be."""
    module: str = ""
    calls: int = 1


_UPLOAD = Label("(upload)")


def _render_pass(command: Command) -> Scope | None:
    scope = describe(command)[1]
    return scope if scope and scope.formats else None


def timed_parts(commands: Sequence[Command]) -> list[list[Command]]:
    """Each command alone. A render pass stays whole, with the writes within it."""
    parts: list[list[Command]] = []
    current = None
    for command in commands:
        scope = current if command[0] == "write" else _render_pass(command)
        if scope is None or scope is not current:
            parts.append([])
        parts[-1].append(command)
        current = None if command[0] == "end" else scope
    return parts


def _label(part: Sequence[Command]) -> Label | None:
    """None for what gives the GPU no work."""
    command = part[0]
    if scope := _render_pass(command):
        assert scope.formats
        targets = filter(None, [*scope.formats.colors, scope.formats.depth])
        name = scope.descriptor.get("label") or f"(render pass: {', '.join(targets)})"
        return Label(name, calls=int(command[0] == "begin"))
    match command:
        case ("work", _, (plan, _, _), *_):
            return Label(plan.where, plan.module)
        case ("write", *_) | ("copy", bytes(), *_):
            return _UPLOAD
        case ("copy" | "clear" as name, *_):
            return Label(f"({name})")
        case ("encoder", method, arguments, _) if method.startswith(("copy", "clear")):
            for each in arguments:
                raw: Any = each.get("buffer") if isinstance(each, Mapping) else each
                if not isinstance(raw, api().GPUBuffer):
                    continue
                if raw.usage & USAGE["MAP_READ"]:
                    return Label("(download)")
                if raw.usage & USAGE["MAP_WRITE"]:
                    return _UPLOAD
            return Label(f"({method.partition('_')[0]})")
    return None


class Timer:
    """It waits for each part, and tells its `listeners` the label, and then the ticks
    between two timestamps or the seconds by the clock."""

    def __init__(self, device: Device, staging: Staging, send: Send) -> None:
        self._device, self._staging, self._send = device, staging, send
        self._fence = quirks.SubmitProbe(device)
        self.listeners: list[Callable[[Label, int, float], None]] = []
        self.has_timestamps = "timestamp-query" in device.features
        if self.has_timestamps:
            self._queries = device.create_query_set(type="timestamp", count=4)
            self._ticks = device.create_buffer(size=32, usage="QUERY_RESOLVE|COPY_SRC")
            self._first = self._both_clocks()

    def send(self, part: Sequence[Command], buffers: Sequence[Any], send: Send) -> None:
        """`buffers` are the encoded `part`."""
        label = _label(part)
        if label is None or part[0][0] == "write":
            send(buffers)
            self._tell(label)
        elif self.has_timestamps:
            start, end = self._by_timestamps(buffers, send)
            self._tell(label, ticks=max(0, end - start))
        else:
            self._by_clock([], self._send)  # other work may still be running
            self._tell(label, seconds=self._by_clock(buffers, send))

    def before_queue_write(self, size: int) -> None:
        if size > _MAX_UNTIMED:
            self._by_clock([], self._send)  # other work may still be running

    def after_queue_write(self, size: int) -> None:
        """That comes before all commands of the next submit, even a timestamp."""
        seconds = self._by_clock([], self._send) if size > _MAX_UNTIMED else 0.0
        self._tell(_UPLOAD, seconds=seconds)

    def _tell(self, label: Label | None, ticks: int = 0, seconds: float = 0) -> None:
        if label:
            for listener in self.listeners:
                listener(label, ticks, seconds)

    def period(self) -> float:
        """The seconds of one tick, which wgpu-py does not give."""
        if not self.has_timestamps:
            return 0.0
        ticks, seconds = self._first
        time.sleep(max(0.0, seconds + _CALIBRATION - time.perf_counter()))
        later_ticks, later = self._both_clocks()
        return (later - seconds) / (later_ticks - ticks)

    def _both_clocks(self) -> tuple[int, float]:
        """The quickest of a few tries leaves the least doubt."""
        tries = []
        for _ in range(5):
            before = time.perf_counter()
            ticks = self._by_timestamps([], self._send)[1]
            now = time.perf_counter()
            tries.append((now - before, ticks, now))
        return min(tries)[1:]

    def _by_clock(self, buffers: Sequence[Any], send: Send) -> float:
        self._fence.start()
        start = time.perf_counter()
        send(buffers)
        self._fence.has_landed()
        return time.perf_counter() - start

    def _stamp(self, index: int) -> Any:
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

    def _by_timestamps(self, buffers: Sequence[Any], send: Send) -> tuple[int, int]:
        before, after = self._stamp(0), self._stamp(2)
        readback, ticks = Readback(self._staging, 32), array("Q")
        after.resolve_query_set(self._queries, 0, 4, self._ticks, 0)
        after.copy_buffer_to_buffer(self._ticks, 0, readback.raw, 0, 32)
        send([before.finish(), *buffers, after.finish()])
        readback.wait(ticks.frombytes)
        return ticks[0], ticks[2]
