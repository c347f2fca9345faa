"""A device's one list of commands, and when it is submitted.

Only work on private resources waits, so nothing can see that it waits. The list lives
on the device, so that it lasts just as long.
"""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Iterable, MutableMapping, Sequence
from time import perf_counter
from typing import Any

from ..device import native
from ..device.caches import Cache
from ..device.native import MIB, OUR_DATA, Device, wgpu
from ..device.resources import Mode, TrackedResource, Use, UseList
from ..device.staging import Staging
from ..device.turns import Turns
from .arena import Arena
from .calls import COMMAND_COST, Call, Windows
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
_MAX_LOAD = 256 * COMMAND_COST  # so that the GPU works while we list more
_MAX_LOAD_IN_BATCH = 2048 * COMMAND_COST  # there, the user has asked for few submits
_HARD_MAX_LOAD = 64 * MIB  # even within a render pass, which is dear to resume
_MAX_DELAY = 0.002  # seconds since the last submit, after which a call does not wait


class CommandList:
    """A method that does not take `lock` itself needs the caller to hold it."""

    def __init__(self, device: Device, turns: Turns) -> None:
        # Every generated module imports this file, but only a device needs these.
        from ..device.shared_layouts import SharedLayouts
        from .encoder import Encoder
        from .guard import Guard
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
        self.runs = PassState(ListedPass(Target(), {}), {})
        """The compute pass that all calls of `run` share."""
        self.targets: Cache[Hashable, Target] = Cache()
        """The sets of attachments that have been checked."""
        self.short_lived: list[MutableMapping[Any, Any]] = []
        """Caches that hold only for the present list, and are emptied with it."""
        self.helpers: dict[Hashable, object] = {}
        """Pipelines of our own, which the modules above this one make on first use."""
        self.open_batches: set[object] = set()
        self._begun: list[weakref.ref[ListedPass]] = []
        """The passes that have not ended. They are held weakly, so that a pass whose
        end Ctrl-C has skipped does not stay open."""
        self._waiting: list[Command] = []
        self._has_unseen_uses = False
        """Whether a waiting command has a bind group or a bundle of the user's, and so
        may use any shared resource."""
        self._due = 0.0
        """The time from which a call submits at once."""
        self.is_submitting = False
        self._doomed: list[TrackedResource] = []
        """What finalizers have destroyed during the present submit."""
        self._staging: weakref.ref[Staging] | None = None
        self.layouts = SharedLayouts(device)
        encoder = Encoder(device, self.runs, self.staging)
        self.submitter = Submitter(device, self._waiting, encoder, self.guard)

    def staging(self) -> Staging:
        staging = self._staging() if self._staging else None
        if staging is None:
            staging = Staging(self.device)
            self._staging = weakref.ref(staging)
        return staging

    def destroy(self, resource: TrackedResource) -> None:
        with self.lock:
            if self.is_submitting:  # from a finalizer, in the midst of encoding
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

    def check_and_append_work(
        self, state: PassState, call: Call, windows: Windows, action: Action
    ) -> bool:
        """Append a dispatch or a draw. Says whether `append_work` may repeat it.

        On a shared resource, `run` submits at once, and a pass of ours at its end.
        """
        serial = self.serial
        is_shared = False
        target = None if state is self.runs else state.listed_pass.target
        for use_list in call, action.inputs, target:
            if use_list:
                if use_list.serial != serial or self.is_submitting:
                    self.enlist(use_list)
                if use_list.is_shared:
                    is_shared = True
                    use_list.upload_changes()
        if is_shared or action.foreign:
            self._note_shared(state, call, windows, action)
        elif self.serial == serial:
            self.append_work(state, call, windows, action)
            return True
        if self.serial != serial:  # a finalizer's `destroy` has submitted the list
            return self.check_and_append_work(state, call, windows, action)
        submits = state is self.runs
        self.append_work(state, call, windows, action, submits)
        # The guard must hear of each write that the user's own commands could see.
        tells_guard = action.foreign or (call.is_shared and call.written)
        can_change = call.changeable or (action.inputs and action.inputs.changeable)
        return not (submits or tells_guard or can_change)

    def append_work(
        self,
        state: PassState,
        call: Call,
        windows: Windows,
        action: Action,
        submits: bool = False,
    ) -> None:
        """Append a dispatch or a draw whose resources this list has checked.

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
        if call.serial != self.serial or self.is_submitting:
            # A finalizer has submitted the list meanwhile, so the checks are void.
            self.check_and_append_work(state, call, windows, action)
        elif submits:
            self.submit(work)
        else:
            self._waiting.append(work)
            self.load += call.cost
            if state is not self.runs:
                if self.load > _HARD_MAX_LOAD:
                    self._submit_unless_in_pass()
            elif self.load > _MAX_LOAD_IN_BATCH or not self.open_batches:
                self._submit_if_due()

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

    def try_append_change(self, command: Write | Clear, size: int) -> bool:
        """Append a change that needs no check, as its buffer is private and a waiting
        command uses it. For any other buffer, append nothing and give False."""
        buffer = command.destination
        if buffer.serial != self.serial or buffer.is_shared or self.is_submitting:
            return False
        self._waiting.append(command)
        buffer.last_write = None
        self.load += COMMAND_COST // 16 + size
        if self.load > _HARD_MAX_LOAD:  # this only bounds a loop of changes alone
            self._submit_unless_in_pass()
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
        if self.load > _MAX_LOAD_IN_BATCH or not self.open_batches:
            self._submit_if_due()

    def begin_pass(self, listed_pass: ListedPass) -> None:
        target = listed_pass.target
        with self.lock:
            if listed_pass.descriptor.get("occlusion_query_set"):
                self.submit()  # so that earlier work cannot split a query
            if target.serial != self.serial:
                self.enlist(target)
            self._begun.append(weakref.ref(listed_pass))
            listed_pass.is_open = True
            self._waiting.append(BeginPass(listed_pass))
            if target.is_shared:
                self._note_writes(target.writes)
            if target.depth:
                listed_pass.note_starting_depth(target.depth)

    def add_to_pass(self, command: PassMethod) -> None:
        listed_pass = command.state.listed_pass
        listed_pass.is_urgent = True
        if listed_pass.target.serial != self.serial:
            self.enlist(listed_pass.target)
        if command.method == "execute_bundles":
            self._note_unseen_uses()
        self._append(command)

    def end_pass(self, listed_pass: ListedPass) -> None:
        """It raises if wgpu has refused any of the pass's commands by now."""
        with self.lock:
            if not listed_pass.is_open:
                return
            try:
                self._begun.remove(weakref.ref(listed_pass))
                target = listed_pass.target
                if target.serial != self.serial:
                    self.enlist(target)
                if target.is_shared:
                    self._note_writes(target.writes)
                    listed_pass.is_urgent = True
                if listed_pass.discards:
                    target.forget_default_depth()
                if listed_pass.is_urgent:
                    self._waiting.append(EndPass(listed_pass))
                    self.submit()
                else:
                    self._append(EndPass(listed_pass), COMMAND_COST)
            finally:
                listed_pass.is_open = False
            if listed_pass.errors:
                native.raise_first(listed_pass.errors)

    def enlist(self, use_list: UseList) -> None:
        """Check the resources and mark them as used. The check holds for the present
        list, since sharing or destroying a resource submits the list."""
        use_list.is_shared = self._mark_used(use_list.uses)
        use_list.serial = self.serial

    def _mark_used(self, uses: Sequence[Use]) -> bool:
        """Says whether any of the resources is shared."""
        if self.is_submitting:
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

    def _submit_if_due(self) -> None:
        if self.load > _MAX_LOAD or perf_counter() > self._due:
            self._submit_unless_in_pass()

    def _submit_unless_in_pass(self) -> None:
        """Submit, unless that would split a pass before the list is really full."""
        open_passes = self._open_passes()
        is_querying = any(each.is_querying for each in open_passes)
        if not open_passes or (self.load > _HARD_MAX_LOAD and not is_querying):
            self.submit()

    def _open_passes(self) -> list[ListedPass]:
        """This also forgets the passes that were dropped without an end."""
        referents = [reference() for reference in self._begun]
        open_passes = [each for each in referents if each is not None]
        self._begun = [weakref.ref(each) for each in open_passes]
        return open_passes

    def empty_caches(self) -> None:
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
            if self.is_submitting:
                raise _reentered()
            try:
                self.is_submitting = True
                if self.uniforms.data:
                    self.uniforms.upload()
                errors = self.submitter.drain(own)
                if self.short_lived:
                    self.empty_caches()
                self.serial += 1
                self.uniforms.data = bytearray()
                self.submitter.in_flight += self.load
                self.load = 0
                self._has_unseen_uses = False
            finally:
                self.is_submitting = False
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
        return bool(self._open_passes())


def _reentered() -> RuntimeError:
    return RuntimeError("a finalizer or signal handler cannot use the GPU")


def commands_of(device: Device) -> CommandList:
    commands: CommandList | None = getattr(device, OUR_DATA, None)
    if commands is None:
        if not isinstance(device, wgpu.GPUDevice):
            raise TypeError(f"expected a GPUDevice, got {device!r}")
        turns = Turns(device)
        with turns.lock:  # of two threads that get here, only one may hook the queue
            commands = getattr(device, OUR_DATA, None) or CommandList(device, turns)
            setattr(device, OUR_DATA, commands)
    return commands


def wait(device: Device) -> None:
    """Submit the work so far, and wait until the GPU has done it."""
    commands_of(device).wait()
