"""A device's one list of commands, and when it is submitted.

Only work on private resources waits, so nothing can see that it waits. The list lives
on the device, so that it lasts just as long.
"""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Iterable, MutableMapping, Sequence
from time import perf_counter
from typing import Any

from ..device import native, quirks
from ..device.caches import Cache
from ..device.native import MARK, MIB, Device, wgpu
from ..device.resources import Mark, Mode, TrackedResource, Use, UseList
from ..device.staging import Staging
from ..device.turns import Turns
from .arena import Arena
from .calls import COMMAND_COST, Call, Windows
from .guard import Guard
from .records import (
    Action,
    BeginPass,
    Clear,
    Command,
    EndPass,
    PassMethod,
    PassState,
    Work,
    Write,
)
from .targets import ListedPass, Target

MAX_LISTED = 64 << 10
"""A write of more bytes goes to the queue at once, and we keep no copy of it."""
_MAX_LOAD = 2048 * COMMAND_COST  # so that the GPU works while we list more
_MAX_LOAD_IN_PASS = 64 * MIB  # resuming a render pass is dear
_MAX_DELAY = 0.002  # seconds since the last submit, after which a call does not wait


class CommandList:
    """A method that does not take `lock` itself needs the caller to hold it."""

    def __init__(self, device: Device, turns: Turns) -> None:
        # Every generated module imports this file, but only a device needs these.
        from .encoder import Encoder
        from .submitter import Submitter

        self.device = device
        self.queue = device.queue
        self.lock = turns.lock
        self.turns = turns
        self.guard = Guard(device)
        self.serial = 0
        """The list's number, which goes up with each submit. A resource that has the
        present number is used by a waiting command."""
        self.load = 0
        """About how many bytes the waiting commands hold."""
        self.uniforms = Arena(device)
        """The values that the waiting commands see of the uniforms on the host."""
        self.runs = PassState(ListedPass(Target(()), {}), {})
        """The compute pass that all calls of `run` share."""
        self.targets: Cache[Hashable, Target] = Cache()
        """The sets of attachments that have been checked."""
        self.short_lived: list[MutableMapping[Any, Any]] = []
        """Caches that hold only for the present list, and are emptied with it."""
        self.open_batches: set[object] = set()
        self._open_passes: set[weakref.ref[ListedPass]] = set()
        """Weak, so that a pass whose end Ctrl-C has skipped does not stay open."""
        self._waiting: list[Command] = []
        self._has_unseen_uses = False
        """Whether a waiting command has a bind group or a bundle of the user's, and so
        may use any shared resource."""
        self._due = 0.0
        """The time from which a call submits at once."""
        self._is_submitting = False
        self._doomed: list[TrackedResource] = []
        """What finalizers have destroyed during the present submit."""
        self._staging: weakref.ref[Staging] | None = None
        self._layouts: dict[str, wgpu.GPUBindGroupLayout] = {}
        self._pipeline_layouts: dict[Hashable, wgpu.GPUPipelineLayout] = {}
        encoder = Encoder(device, self.runs, self.staging)
        self.submitter = Submitter(device, self._waiting, encoder, self.guard)

    def staging(self) -> Staging:
        staging = self._staging() if self._staging else None
        if staging is None:
            staging = Staging(self.device)
            self._staging = weakref.ref(staging)
        return staging

    def bind_group_layout(
        self, entries: Sequence[dict[str, object]], key: str = ""
    ) -> wgpu.GPUBindGroupLayout:
        """`key` stands for the entries, to save spelling them out."""
        key = key or repr(entries)
        if key not in self._layouts:
            self._layouts[key] = self.device.create_bind_group_layout(entries=entries)
        return self._layouts[key]

    def pipeline_layout(
        self, groups: Sequence[wgpu.GPUBindGroupLayout], immediate_size: int
    ) -> wgpu.GPUPipelineLayout:
        """wgpu switches more cheaply between pipelines with the very same layout."""
        key = immediate_size, *groups
        if key not in self._pipeline_layouts:
            layout = quirks.pipeline_layout(self.device, groups, immediate_size)
            self._pipeline_layouts[key] = layout
        return self._pipeline_layouts[key]

    # Resources

    def own(self, raw: wgpu.GPUBuffer | wgpu.GPUTexture) -> TrackedResource:
        """A new, private resource."""
        mark = Mark(self)
        setattr(raw, MARK, mark)
        return TrackedResource(raw, mark, is_shared=False)

    def adopt(
        self, raw: wgpu.GPUBuffer | wgpu.GPUTexture, where: str
    ) -> TrackedResource:
        """A buffer or texture that came from the user."""
        with self.lock:
            mark: Mark | None = getattr(raw, MARK, None)
            if mark is None:
                quirks.require_alive(self.device, raw, where)
                resource = self.own(raw)
                self.share(resource)
            elif mark.owner is not self:
                raise ValueError(f"{where}: it belongs to another device")
            else:
                resource = mark.resource() or TrackedResource(raw, mark, is_shared=True)
        resource.require(where)
        return resource

    def leave_host(self, resource: TrackedResource) -> None:
        """Make a uniform on the host an ordinary buffer, for good.

        The waiting commands have their own copies of it, so the upload may come first.
        """
        with self.lock:
            if resource.host:
                buffer = resource.buffer
                contents = resource.host.data[: buffer.size].tobytes()
                self.queue.write_buffer(buffer, 0, contents)
                if buffer.size <= MAX_LISTED:
                    resource.last_write = {0: contents}
                self._empty_caches()
                resource.drop_host()
                self.submitter.note_queue_write(buffer.size)

    def share(self, resource: TrackedResource) -> None:
        """wgpu's own calls can reach the resource from now on."""
        with self.lock:
            if not resource.is_shared:
                self.submit_if_used(resource)
                self.leave_host(resource)
                self._hook_destroy(resource.raw, resource.mark)
                resource.is_shared = True

    def _hook_destroy(self, raw: wgpu.GPUBuffer | wgpu.GPUTexture, mark: Mark) -> None:
        """Learn when the user destroys `raw`, since a later use would abort."""
        reference = weakref.ref(raw)
        earlier_hook = vars(raw).get("destroy")  # another runtime's

        def destroy() -> None:
            raw = reference()
            if raw is None:
                return
            with self.lock:
                self.destroy(mark.resource() or TrackedResource(raw, mark, True))
                if mark.is_recorded or self._is_submitting:
                    return  # a command may still need the memory
                if earlier_hook:
                    earlier_hook()
                else:
                    type(raw).destroy(raw)  # type: ignore[arg-type, unused-ignore]

        raw.destroy = destroy  # type: ignore[method-assign, unused-ignore]

    def share_recorded(self, recorded: UseList) -> None:
        """For what goes into commands that the user submits."""
        for use in recorded.uses:
            use.resource.require(use.where)
            self.share(use.resource)
            use.resource.mark.is_recorded = True
        recorded.is_recorded = True

    def destroy(self, resource: TrackedResource) -> None:
        with self.lock:
            if self._is_submitting:  # from a finalizer, in the midst of encoding
                self._doomed.append(resource)
            else:
                self.submit_if_used(resource)
                resource.destroy()

    def take_turn(self) -> None:
        """Call this before any work on a shared resource."""
        self.turns.take(self.submit)

    def prepare_direct_use(self, resource: TrackedResource) -> None:
        """Call this before a write through the queue, which passes all waiting work."""
        if resource.is_shared:
            self.take_turn()
        self.submit_if_used(resource)

    # Appending

    def add_work(
        self, state: PassState, call: Call, windows: Windows, action: Action
    ) -> bool:
        """Append a dispatch or a draw. Says whether `repeat_work` may follow.

        On a shared resource, `run` submits at once, and a pass of ours at its end.
        """
        serial = self.serial
        is_shared = bool(action.foreign)
        for use_list in call, action.inputs, state.listed_pass.target:
            if use_list:
                if use_list.serial != serial or self._is_submitting:
                    self._enlist(use_list)
                if use_list.is_shared:
                    is_shared = True
        if is_shared:
            self._note_shared(state, call, windows, action)
        if self.serial != serial:  # a finalizer's `destroy` has submitted the list
            return self.add_work(state, call, windows, action)
        submits = is_shared and state is self.runs
        self.repeat_work(state, call, windows, action, submits)
        # The guard must hear of each write that the user's own commands could see.
        tells_guard = bool(action.foreign or (call.is_shared and call.written))
        return not (submits or tells_guard)

    def repeat_work(
        self,
        state: PassState,
        call: Call,
        windows: Windows,
        action: Action,
        submits: bool = False,
    ) -> None:
        """`add_work`, for a command whose resources this list has checked already.

        The command gets its own copy of each uniform that has changed.
        """
        slots = self.uniforms.data
        offsets: tuple[int, ...] = ()
        for window in windows:
            if window.version != window.host.version:
                window.offset = len(slots)
                slots += window.data
                window.version = window.host.version
            offsets += (window.offset,)
        work = Work()
        work.state = state
        work.call = call
        work.offsets = offsets
        work.action = action
        if call.serial != self.serial or self._is_submitting:  # a finalizer's doing
            self.add_work(state, call, windows, action)
        elif submits:
            self.submit(work)
        else:
            self._waiting.append(work)
            self.load += call.cost
            if state is not self.runs:
                if self.load > _MAX_LOAD_IN_PASS:
                    self._pace()
            elif self.load > _MAX_LOAD or (
                not self.open_batches and perf_counter() > self._due
            ):
                self._pace()

    def _note_shared(
        self, state: PassState, call: Call, windows: Windows, action: Action
    ) -> None:
        state.listed_pass.is_urgent = True
        if call.written and self.guard.has_recorded:
            self._note_writes(call.reached(windows))
        for group in action.foreign:
            self._note_unseen_uses()
            self._note_writes(group.writes)

    def _note_unseen_uses(self) -> None:
        """Call this before appending a command with the user's bind group or bundle."""
        self.take_turn()
        self._has_unseen_uses = True

    def add_change(self, command: Write | Clear, size: int) -> bool:
        """Append a change to a private buffer that a waiting command uses already, as
        that needs no check. Says whether the buffer is such a one."""
        target = command.target
        if target.serial != self.serial or target.is_shared or self._is_submitting:
            return False
        self._waiting.append(command)
        target.last_write = None
        self.load += COMMAND_COST // 16 + size
        if self.load > _MAX_LOAD_IN_PASS:  # a dispatch will come sooner, if any does
            self._pace()
        return True

    def add(self, command: Command, uses: Sequence[Use], size: int = 0) -> None:
        """Append a command that is part of no pass, and holds `size` bytes."""
        with self.lock:
            is_shared = self._mark_used(uses)
            self._note_writes(uses)
            if is_shared:
                self.submit(command)
            else:
                self._append(command, size)

    def _append(self, command: Command, size: int = 0) -> None:
        self._waiting.append(command)
        self.load += COMMAND_COST + size
        if self.load > _MAX_LOAD or (
            not self.open_batches and perf_counter() > self._due
        ):
            self._pace()

    def begin_pass(self, listed_pass: ListedPass) -> None:
        target = listed_pass.target
        with self.lock:
            if listed_pass.descriptor.get("occlusion_query_set"):
                self.submit()  # so that earlier work cannot split a query
            if target.serial != self.serial:
                self._enlist(target)
            listed_pass.is_open = True
            listed_pass.reference = weakref.ref(listed_pass, self._open_passes.discard)
            self._open_passes.add(listed_pass.reference)
            self._waiting.append(BeginPass(listed_pass))
            if target.is_shared:
                self._note_writes(target.writes)

    def add_to_pass(self, command: PassMethod) -> None:
        listed_pass = command.state.listed_pass
        listed_pass.is_urgent = True
        if listed_pass.target.serial != self.serial:
            self._enlist(listed_pass.target)
        if command.method == "execute_bundles":
            self._note_unseen_uses()
        self._append(command)

    def end_pass(self, listed_pass: ListedPass) -> None:
        """It raises if wgpu has refused any of the pass's commands by now."""
        with self.lock:
            if not listed_pass.is_open:
                return
            self._open_passes.discard(listed_pass.reference)
            try:
                target = listed_pass.target
                if target.serial != self.serial:
                    self._enlist(target)
                if target.is_shared:
                    self._note_writes(target.writes)
                    listed_pass.is_urgent = True
                if listed_pass.is_urgent:
                    self._waiting.append(EndPass(listed_pass))
                    self.submit()
                else:
                    self._append(EndPass(listed_pass), COMMAND_COST)
            finally:
                listed_pass.is_open = False
            if listed_pass.errors:
                native.raise_first(listed_pass.errors)

    def _enlist(self, use_list: UseList) -> None:
        """Check its resources, once for each list, and mark them as used."""
        use_list.is_shared = self._mark_used(use_list.uses)
        use_list.serial = self.serial

    def _mark_used(self, uses: Sequence[Use]) -> bool:
        """Says whether any of the resources is shared."""
        if self._is_submitting:
            raise _reentered()
        serial = self.serial
        is_shared = False
        for use in uses:
            resource = use.resource
            if resource.is_shared or resource.mark.is_destroyed:
                resource.require(use.where)
            if resource.host and resource.serial != serial:
                resource.host.version += 1  # its copies went with an earlier list
            resource.serial = serial
            if resource.is_shared:
                is_shared = True
        if is_shared:
            self.take_turn()
        if self.serial != serial:  # a finalizer's `destroy` has submitted the list
            return self._mark_used(uses)
        return is_shared

    def _note_writes(self, uses: Iterable[Use]) -> None:
        for use in uses:
            if use.mode == Mode.WRITE:
                use.resource.last_write = None
                self.guard.note_write(use)

    # Submitting

    def _pace(self) -> None:
        """Submit, unless that would split a pass before the list is really full."""
        if not self._open_passes:
            self.submit()
        elif self.load > _MAX_LOAD_IN_PASS:
            open_passes = [reference() for reference in list(self._open_passes)]
            if not any(each and each.is_querying for each in open_passes):
                self.submit()

    def _empty_caches(self) -> None:
        for cache in self.short_lived:
            cache.clear()
        self.short_lived.clear()

    def submit_if_used(self, resource: TrackedResource) -> None:
        """Submit the list if a waiting command may use the resource."""
        is_unseen = resource.is_shared and self._has_unseen_uses
        if resource.serial == self.serial or is_unseen:
            self.submit()

    def submit(self, *own: Command) -> None:
        """Submit all that waits, and then the present call's `own` commands."""
        with self.lock:
            if self._is_submitting:
                raise _reentered()
            try:
                self._is_submitting = True
                self.uniforms.upload()
                errors = self.submitter.drain(own)
                self._empty_caches()
                self.serial += 1
                self.uniforms.data = bytearray()
                self.submitter.in_flight += self.load
                self.load = 0
                self._has_unseen_uses = False
            finally:
                self._is_submitting = False
            while self._doomed:
                self._doomed.pop().destroy()
            self.submitter.throttle()
            self._due = perf_counter() + _MAX_DELAY
            if errors:
                native.raise_first(errors)

    def wait(self) -> None:
        with self.lock:
            self.submit()
            fence = self.submitter.fence()
        fence.wait()

    @property
    def is_in_pass(self) -> bool:
        return bool(self._open_passes)


def _reentered() -> RuntimeError:
    return RuntimeError("a finalizer or signal handler cannot use the GPU")


def commands_of(device: Device) -> CommandList:
    commands: CommandList | None = getattr(device, MARK, None)
    if commands is None:
        if not isinstance(device, wgpu.GPUDevice):
            raise TypeError(f"expected a GPUDevice, got {device!r}")
        turns = Turns(device)
        with turns.lock:  # of two threads that get here, only one may hook the queue
            commands = getattr(device, MARK, None) or CommandList(device, turns)
            setattr(device, MARK, commands)
    return commands


def wait(device: Device) -> None:
    """Submit the work so far, and wait until the GPU has done it."""
    commands_of(device).wait()
