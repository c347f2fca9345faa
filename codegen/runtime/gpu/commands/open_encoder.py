"""One command encoder of wgpu's, with the pass that is open on it and what is set."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..device import quirks
from ..device.native import Device, RawPipeline, wgpu
from .calls import Binding
from .kernels import Job
from .records import (
    Action,
    BeginPass,
    Command,
    EncoderMethod,
    EndPass,
    Inputs,
    PassMethod,
    PassState,
    Work,
)
from .targets import ListedPass

_CLOSERS = {
    "push_debug_group": "pop_debug_group",
    "begin_occlusion_query": "end_occlusion_query",
}


class StartAgain(Exception):
    """Encoding has found something that it should have known at its start."""


class OpenEncoder:
    """It makes only those of wgpu's calls that change something.

    Where other work needs a pass to end, the pass is resumed for its next command.
    """

    _raw_pass: Any
    """A compute pass or a render pass. Each command knows which it needs."""
    _issue: Callable[..., None]
    """The pass's method of the name `_method`."""

    def __init__(self, device: Device) -> None:
        self._encoder = device.create_command_encoder()
        self.listed_pass: ListedPass | None = None
        """The pass of which `_raw_pass` is a part. None if no pass is open."""
        self._state: PassState | None = None
        self._closers: list[str] = []
        """The methods that close the pass's open debug groups and its query."""

    def _forget_bindings(self) -> None:
        """A new pass has nothing bound."""
        self._pipeline: RawPipeline | None = None
        self._previous: Work | None = None
        """The latest dispatch or draw, if its bind groups are still bound."""
        self._job: Job | None = None
        """Likewise the latest job of our kernel."""
        self._inputs: Inputs | None = None
        self._method = ""

    def encode(
        self,
        commands: Iterable[Command],
        encode_change: Callable[[OpenEncoder, Command], None],
    ) -> None:
        """`encode_change` takes the writes, clears and copies of buffers."""
        for command in commands:
            if type(command) is not Work:
                if type(command) is BeginPass:
                    begun = command.listed_pass
                    self._begin(begun, is_first=True, is_last=not begun.is_split)
                elif type(command) is EndPass:
                    ended = command.listed_pass
                    if ended.is_split:  # only now may its contents be discarded
                        self._begin(ended, is_first=False, is_last=True)
                    if ended is self.listed_pass:
                        self._end()
                elif type(command) is EncoderMethod:
                    getattr(self.outside_pass(), command.method)(*command.arguments)
                elif type(command) is PassMethod:
                    self._pass_method(command)
                else:
                    encode_change(self, command)
                continue
            if command.state is not self._state:
                self._enter(command.state)
            call = command.call
            if call.pipeline is not self._pipeline:
                self._raw_pass.set_pipeline(call.pipeline)
                self._pipeline = call.pipeline

            previous = self._previous
            if previous is None or (
                previous.call is not call
                and previous.call.bind_groups != call.bind_groups
            ):
                self._bind_changed(call.bindings, command)
                self._job = None
            elif previous.offsets != command.offsets:
                only = call.only_windowed
                if only and only.raw:
                    self._raw_pass.set_bind_group(only.index, only.raw, command.offsets)
                else:
                    self._bind_changed(call.windowed_bindings, command)
            self._previous = command

            action = command.action
            if action.sets_more:
                self._set_more(action)
            if action.method is not self._method:
                self._issue = quirks.method_of(self._raw_pass, action.method)
                self._method = action.method
            self._issue(*action.arguments)

    def _bind_changed(self, bindings: Sequence[Binding], work: Work) -> None:
        previous = self._previous
        for binding in bindings:
            group = binding.group
            offsets = work.offsets[binding.span]
            if previous:
                span = previous.call.spans.get(group)
                if span and previous.offsets[span] == offsets:
                    continue
            if group.raw:
                self._raw_pass.set_bind_group(group.index, group.raw, offsets)
            else:
                self._raw_pass.set_bind_group(group.index, *group.remade(offsets))

    def _set_more(self, action: Action) -> None:
        for group in action.foreign:
            self._raw_pass.set_bind_group(group.number, group.raw, group.offsets)
            self._job = None
        if action.immediates:
            for offset, data in action.immediates.items():
                self._raw_pass.set_immediates(offset, data, 0, len(data))
        if action.inputs and action.inputs is not self._inputs:
            action.inputs.set_on(self._raw_pass)
            self._inputs = action.inputs

    def run_job(self, runs: PassState, job: Job) -> None:
        """Dispatch our kernel, in the pass that all calls of `run` share."""
        if runs is not self._state:
            self._enter(runs)
        if job.pipeline is not self._pipeline:
            self._raw_pass.set_pipeline(job.pipeline)
            self._pipeline = job.pipeline
        if job is not self._job:
            self._raw_pass.set_bind_group(job.group, job.bind_group, job.offsets)
            self._job = job
            if self._previous and job.group in self._previous.call.group_numbers:
                self._previous = None
        self._raw_pass.dispatch_workgroups(*job.workgroups)

    # Passes

    def outside_pass(self) -> wgpu.GPUCommandEncoder:
        """The command encoder, with no pass open."""
        if interrupted := self.listed_pass:
            if interrupted.discards and not interrupted.is_split:
                interrupted.is_split = True  # so its first part must store instead
                raise StartAgain
            self._end()
        return self._encoder

    def _begin(self, listed_pass: ListedPass, is_first: bool, is_last: bool) -> None:
        descriptor = listed_pass.descriptor
        if descriptor and not (is_first and is_last):
            descriptor = listed_pass.part(is_first, is_last)
        encoder = self.outside_pass() if self.listed_pass else self._encoder
        if listed_pass.target.formats:
            self._raw_pass = encoder.begin_render_pass(**descriptor)
        else:
            self._raw_pass = encoder.begin_compute_pass(**descriptor)
        self.listed_pass = listed_pass
        self._forget_bindings()

    def _end(self) -> None:
        while self._closers:
            getattr(self._raw_pass, self._closers.pop())()
        self._raw_pass.end()
        self.listed_pass = None
        self._state = None

    def _enter(self, state: PassState) -> None:
        """Resume the state's pass if need be, and make the state's settings."""
        if state.listed_pass is not self.listed_pass:
            self._begin(state.listed_pass, is_first=False, is_last=False)
        for method, arguments in state.settings.items():
            if not self._state or self._state.settings.get(method) is not arguments:
                getattr(self._raw_pass, method)(*arguments)
        self._state = state

    def _pass_method(self, command: PassMethod) -> None:
        method = command.method
        self._enter(command.state)
        if method in _CLOSERS:
            self._closers.append(_CLOSERS[method])
        elif method in self._closers:
            self._closers.remove(method)
        elif method == "pop_debug_group":  # an earlier part of the pass has closed it
            return
        elif method == "end_occlusion_query":
            raise ValueError(
                "no query is open. One cannot span a read, a dispatch or a write to "
                "anything but a private uniform, as those end the pass"
            )
        getattr(self._raw_pass, method)(*command.arguments)
        self._forget_bindings()  # as wgpu does when it executes bundles
