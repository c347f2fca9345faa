"""Turn a list of commands into wgpu's calls. Nothing takes effect until the submit."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..device import quirks
from ..device.native import USAGE, Device
from ..device.resources import Pieces, Resource
from ..device.staging import Staging
from .arena import Arena, Retry, Streams
from .data import Arguments, Command, Inputs, Scope, Setup, State
from .kernels import Job, Kernels
from .regions import ByteRegion

_STORAGE = USAGE["STORAGE"]
_CLOSERS = {
    "push_debug_group": "pop_debug_group",
    "begin_occlusion_query": "end_occlusion_query",
}


@functools.lru_cache
def _bytes_at(offset: int, size: int) -> tuple[ByteRegion, ByteRegion]:
    return ByteRegion(0, size), ByteRegion(offset, size)


@functools.lru_cache
def _words_at(offset: int, size: int) -> tuple[ByteRegion, ByteRegion]:
    """One word, as often as the others."""
    return ByteRegion(0, 4, ((size // 4, 0),)), ByteRegion(offset, 4, ((size // 4, 4),))


class Encoder:
    """Dispatches share a pass. A pass that must end for other work is resumed after."""

    def __init__(self, device: Device, staging: Callable[[], Staging]) -> None:
        self._device, self._staging = device, staging
        self.arena, self._kernels = Arena(device), Kernels(device)
        self.runs = Scope("begin_compute_pass", {})
        """The pass of `run`."""
        self.runs.errors = None
        self._max_in_pass = quirks.max_copy_in_pass(device)
        self._reset()

    def _reset(self) -> None:
        self._encoder: Any = None
        self._scope: Scope | None = None
        self._pass: Any = None
        self._streams = Streams(self.arena)
        self._jobs: dict[object, list[tuple[Job, int]]] = {}
        self._values: dict[bytes, int] = {}
        self._state: State | None = None
        self._closers: list[str] = []
        self._unbind()

    def _unbind(self) -> None:
        self._pipeline = None
        self._buffers: object = None
        self._bound: dict[int, tuple[Any, tuple[int, ...]]] = {}

    def encode(self, commands: Sequence[Command]) -> list[Any]:
        """The command buffers, which also need the arena's upload."""
        while True:
            try:
                self.arena.used = self.arena.start
                self._encoder = self._device.create_command_encoder()
                self._play(commands)
                self._settle(*self._streams.open)
                last = self._outside().finish()
                return [self._prologue(), last] if self._streams.copies else [last]
            except Retry:
                continue
            finally:
                self._reset()

    def _prologue(self) -> Any:
        """Before all commands, give the slots of uniforms what no write gave."""
        self._encoder = self._device.create_command_encoder()
        for arguments in self._streams.copies:
            self._encoder.copy_buffer_to_buffer(*arguments)
        slots = self._streams.table()
        self._dispatch(self._kernels.fill(self.arena.raw, slots, self.arena.used), ())
        return self._outside().finish()

    def _play(self, commands: Sequence[Command]) -> None:
        for command in commands:
            match command:
                case ("work", scope, setup, inputs, state, method, arguments):
                    if scope is not self._scope or state is not self._state:
                        self._enter(scope, state)
                    self._bind(setup, inputs)
                    if method in quirks.MULTI_DRAWS:
                        quirks.multi_draw(self._pass, method, *arguments)
                    else:
                        getattr(self._pass, method)(*arguments)
                case ("write", resource, pieces):
                    if not self._streams.take(resource, pieces):
                        self._store(resource, pieces)
                case ("clear", resource, offset, size):
                    self._settle(resource)
                    self._clear(resource.raw, offset, size)
                case ("copy", bytes() as data, read, target, written):
                    self._settle(target)
                    self._upload(data, read, target.raw, written)
                case ("copy", source, read, target, written):
                    self._settle(source, target)
                    self._copy(source.raw, read, target.raw, written)
                case ("begin", scope):
                    self._begin(scope, True, not scope.is_split)
                case ("pass", scope, state, method, arguments):
                    self._call(scope, state, method, arguments)
                case ("end", scope):
                    if scope.is_split:  # only now may its contents be discarded
                        self._begin(scope, False, True)
                    if scope is self._scope:
                        self._end()
                case ("encoder", method, arguments, keywords):
                    self._settle(*self._streams.open)
                    getattr(self._outside(), method)(*arguments, **keywords)

    # Passes

    def _outside(self) -> Any:
        """The command encoder, with no pass open."""
        if scope := self._scope:
            if scope.discards and not scope.is_split:
                scope.is_split = True
                raise Retry
            self._end()
        return self._encoder

    def _begin(self, scope: Scope, is_first: bool, is_last: bool) -> None:
        begin = getattr(self._outside(), scope.method)
        self._pass, self._scope = begin(**scope.part(is_first, is_last)), scope

    def _end(self) -> None:
        while self._closers:
            getattr(self._pass, self._closers.pop())()
        self._pass.end()
        self._scope = self._state = None
        self._unbind()

    def _enter(self, scope: Scope, state: State | None) -> None:
        if scope is not self._scope:
            self._begin(scope, False, False)
        for method, arguments in (state or {}).items():
            if not self._state or self._state.get(method) is not arguments:
                getattr(self._pass, method)(*arguments)
        self._state = state

    def _call(self, scope: Scope, state: State, method: str, given: Arguments) -> None:
        self._enter(scope, state)
        if method in _CLOSERS:
            self._closers.append(_CLOSERS[method])
        elif method in self._closers:
            self._closers.remove(method)
        elif method == "pop_debug_group":  # an earlier part has closed it
            return
        elif method == "end_occlusion_query":
            raise ValueError(
                "no query is open. One cannot span a read, a dispatch or a write to "
                "anything but a private uniform, as those end the pass"
            )
        getattr(self._pass, method)(*given)
        self._unbind()  # as executing bundles does

    def _bind(self, setup: Setup, inputs: Inputs | None) -> None:
        plan, settings, immediates = setup
        encoder, bound, streams = self._pass, self._bound, self._streams
        if plan.raw is not self._pipeline:
            encoder.set_pipeline(plan.raw)
            self._pipeline = plan.raw
        for setting in settings:
            bind_group = setting[0]
            if streams.open and bind_group.uniforms:
                now = streams.redirect(setting)
            else:
                now = bind_group.raw, setting[1]
            if bound.get(bind_group.index) != now:
                bound[bind_group.index] = now
                encoder.set_bind_group(bind_group.index, now[0], now[1])
        if immediates:
            for offset, data in immediates.items():
                encoder.set_immediates(offset, data, 0, len(data))
        if inputs and inputs.buffers is not self._buffers:
            inputs.set_on(encoder)
            self._buffers = inputs.buffers

    # Copies

    def _settle(self, *resources: Resource) -> None:
        for resource in resources:
            self._store(resource, self._streams.close(resource))

    def _store(self, resource: Resource, pieces: Pieces) -> None:
        for offset, data in pieces:
            read, written = _bytes_at(offset, len(data))
            self._upload(data, read, resource.raw, written)

    def _upload(
        self, data: bytes, read: ByteRegion, sink: Any, written: ByteRegion
    ) -> None:
        if data not in self._values:
            self._values[data] = self.arena.place(data)
        self._copy(self.arena.raw, read, sink, written, self._values[data])

    def _stays_in_pass(self, size: int, usage: int) -> bool:
        """Whether the shader is quicker than ending the dispatches' pass for a copy."""
        is_small = size <= self._max_in_pass
        return self._scope is self.runs and is_small and bool(usage & _STORAGE)

    def _clear(self, raw: Any, offset: int, size: int) -> None:
        if self._stays_in_pass(size, raw.usage):
            zeros, words = _words_at(offset, size)
            self._upload(bytes(4), zeros, raw, words)
        else:
            self._outside().clear_buffer(raw, offset, size)

    def _copy(
        self, source: Any, read: ByteRegion, sink: Any, written: ByteRegion, at: int = 0
    ) -> None:
        """The regions have one shape, and may overlap. `at` shifts the first."""
        key = source, read, sink, written
        if key not in self._jobs:
            is_words = source is not sink and read.is_words and written.is_words
            usage, size = source.usage & sink.usage, read.nbytes
            if is_words and not self._stays_in_pass(size, usage):
                copy = self._outside().copy_buffer_to_buffer
                copy(source, read.offset + at, sink, written.offset, size)
                return
            if source is sink or not usage & _STORAGE:
                self._detour(source, read, sink, written, at)
                return
            jobs = self._kernels.copy(self.arena.raw, *key)
            self._jobs[key] = [(job, self.arena.place(data)) for job, data in jobs]
        for job, uniform in self._jobs[key]:
            self._dispatch(job, (uniform, at))

    def _dispatch(self, job: Job, offsets: tuple[int, ...]) -> None:
        if self._scope is not self.runs:
            self._begin(self.runs, True, True)
        self._pipeline, group = job.pipeline, self._kernels.group
        self._pass.set_pipeline(job.pipeline)
        if self._bound.get(group) != (job.bind_group, offsets):
            self._bound[group] = job.bind_group, offsets
            self._pass.set_bind_group(group, job.bind_group, offsets)
        self._pass.dispatch_workgroups(*job.workgroups)

    def _detour(
        self, source: Any, read: ByteRegion, sink: Any, written: ByteRegion, at: int
    ) -> None:
        """Let a copy stand in for a buffer that the shader cannot bind."""
        for_source = source is sink or not source.usage & _STORAGE
        raw, region = (source, read) if for_source else (sink, written)
        start, end = region.span
        start -= start % 4
        size, pool = end + -end % 4 - start, self._staging().scratch
        copy, inside = pool.take(size), region._replace(offset=region.offset - start)
        self._outside().copy_buffer_to_buffer(raw, start, copy, 0, size)
        if for_source:
            self._copy(copy, inside, sink, written)
        else:
            self._copy(source, read, copy, inside, at)
            self._outside().copy_buffer_to_buffer(copy, 0, raw, start, size)
        pool.give_back(copy)
