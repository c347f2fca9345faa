"""A device's one list of commands, and when it is submitted.

Only work on private resources waits, so nothing can see it wait. The list lives on the
device, so that it lasts just as long.
"""

from __future__ import annotations

import contextlib
import signal
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

from ..device import native, quirks
from ..device.native import MARK, MIB, Device, RawResource
from ..device.resources import Mark, Mode, Resource, Use, Uses
from ..device.staging import Staging
from ..device.turns import Turns
from .data import COMMAND_COST, Command, Scope, Work, describe
from .encoder import Encoder
from .guard import Guard
from .timing import Timer, timed_parts

_MAX_LOAD = 256 * COMMAND_COST  # so that the GPU works while we record more
_MAX_LOAD_IN_PASS = 64 * MIB  # resuming a render pass is dear
_MAX_DELAY = 0.002  # seconds since the last submit, after which a call does not wait
_MAX_STAGED = 32 * MIB
_MAX_IN_FLIGHT = 128 * MIB


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back, or we could not tell whether a submit has happened."""
    is_main = threading.current_thread() is threading.main_thread()
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not (is_main and callable(handler)):
        yield
        return
    try:
        signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


def _parts(commands: Sequence[Command]) -> list[list[Command]]:
    """Each command alone. A query holds only within one submit, so it stays whole."""
    parts: list[list[Command]] = []
    is_querying = False
    for command in commands:
        parts += [] if is_querying else [[]]
        parts[-1].append(command)
        if (name := describe(command)[0]).endswith("_occlusion_query"):
            is_querying = name.startswith("begin")
    return parts if len(parts) > 1 else [[command] for command in commands]


class CommandList:
    """`serial` goes up whenever the list is empty. A resource that has the present one
    is named by a waiting command. Methods that do not take the lock need it held."""

    def __init__(self, device: Device, turns: Turns) -> None:
        self.device = device
        self.queue = device.queue
        self.lock = turns.lock
        self.turns = turns
        self.guard = Guard(device, self.lock)
        self._layouts: dict[str, Any] = {}
        self.serial = 0
        self.blocks: set[object] = set()
        """Those of `gpu.batch` that are open."""
        self.passes: weakref.WeakSet[Scope] = weakref.WeakSet()
        """Ours that are open."""
        self.has_foreign = False
        """Whether a waiting command may name any shared resource, unseen."""
        self.load = 0
        """About how many bytes the waiting commands hold."""
        self.timer: Timer | None = None
        """Set while a profile is taken."""
        self._waiting: list[Command] = []
        self._staging: weakref.ref[Staging] | None = None
        self._encoder = Encoder(device, self.staging)
        self.runs = self._encoder.runs
        self._staged = self._in_flight = 0
        self._last_fence: quirks.SubmitProbe | None = None
        self._due = 0.0
        self._is_submitting = False
        self._doomed: list[Resource] = []

    def staging(self) -> Staging:
        staging = (self._staging and self._staging()) or Staging(self.device)
        self._staging = weakref.ref(staging)
        return staging

    def bind_group_layout(self, entries: list[dict[str, Any]], key: str = "") -> Any:
        """`key` stands for the entries, to save spelling them out."""
        key = key or repr(entries)
        if key not in self._layouts:
            self._layouts[key] = self.device.create_bind_group_layout(entries=entries)
        return self._layouts[key]

    # Resources

    def own(self, raw: RawResource) -> Resource:
        """A new, private resource."""
        mark = Mark(self)
        setattr(raw, MARK, mark)
        return Resource(raw, mark, is_shared=False)

    def adopt(self, raw: RawResource, where: str) -> Resource:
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
                resource = mark.resource() or Resource(raw, mark, is_shared=True)
        resource.require(where)
        return resource

    def share(self, resource: Resource) -> None:
        """wgpu's own calls can reach it from now on. A hook tells us of `destroy`."""
        with self.lock:
            if resource.is_shared:
                return
            self.submit_if_named(resource)
            mark, reference = resource.mark, weakref.ref(resource.raw)
            hidden = vars(resource.raw).get("destroy")  # another runtime's hook

            def destroy() -> None:
                with self.lock:
                    if raw := reference():
                        self.destroy(mark.resource() or Resource(raw, mark, True))
                        if not (mark.is_recorded or self._is_submitting):
                            hidden() if hidden else type(raw).destroy(raw)

            resource.raw.destroy, resource.is_shared = destroy, True

    def share_recorded(self, uses: Uses) -> None:
        """For what goes into commands that the user submits."""
        for use in uses.uses:
            use.resource.require(use.where)
            self.share(use.resource)
            use.resource.mark.is_recorded = True
        uses.is_recorded = True

    def destroy(self, resource: Resource) -> None:
        with self.lock:
            if self._is_submitting:  # from a finalizer, in the midst of encoding
                self._doomed.append(resource)
                return
            self.submit_if_named(resource)
            resource.destroy()

    def take_turn(self) -> None:
        """Call this before any work on a shared resource."""
        self.turns.take(self.submit)

    # Appending

    def add_after(self, resource: Resource, command: Command, size: int) -> bool:
        """Append a change to a private buffer that is named, and so needs no check."""
        with self.lock:
            if resource.serial != self.serial or resource.is_shared:
                return False
            self._waiting.append(command)
            resource.last_write = command[2] if command[0] == "write" else None
            self.load += COMMAND_COST // 16 + size
            if (
                self.load > _MAX_LOAD_IN_PASS
            ):  # a dispatch will come sooner, if any does
                self._pace()
            return True

    def add_work(self, work: Work, has_foreign: object = False) -> None:
        """One in a pass of ours waits for the end of that, even on shared resources."""
        _, scope, (plan, settings, _), inputs, _, _, _ = work
        others, is_run = inputs or plan, scope is self.runs
        with self.lock:
            while not self.serial == plan.serial == others.serial == scope.serial:
                for uses in plan, others, scope:
                    if uses.serial != (serial := self.serial):
                        uses.is_shared, uses.serial = self._name(uses.uses), serial
            if plan.is_shared or others.is_shared:
                if plan.writes and self.guard.logs:
                    self._tell_guard(plan.reached(settings))
                if is_run:
                    self.submit(work)
                    return
                scope.is_urgent = True
            if has_foreign:
                self.take_turn()
                self.has_foreign = scope.is_urgent = True
            self._waiting.append(work)
            self.load += plan.cost
            if self.load > _MAX_LOAD_IN_PASS or (
                is_run and (self.load > _MAX_LOAD or perf_counter() > self._due)
            ):
                self._pace()

    def add(self, command: Command, uses: Sequence[Use] = (), size: int = 0) -> None:
        """Any other command, which holds `size` bytes."""
        with self.lock:
            is_shared = self._name(uses)
            self._tell_guard(uses)
            if is_shared and command[0] not in ("begin", "pass"):
                self.submit(command)
                return
            self._waiting.append(command)
            self.load += COMMAND_COST + size
            if self.load > _MAX_LOAD or perf_counter() > self._due:
                self._pace()

    def _name(self, uses: Sequence[Use]) -> bool:
        """Says whether any is shared. A finalizer may submit at any moment."""
        is_shared, serial = False, -1
        while serial != self.serial:
            serial = self.serial
            for resource, _, _, _, where, _ in uses:
                resource.require(where)
                resource.serial = serial
                if resource.is_shared:
                    is_shared = True
                    self.take_turn()
        return is_shared

    def _tell_guard(self, uses: Iterable[Use]) -> None:
        for use in uses:
            if use.mode == Mode.WRITE:
                use.resource.last_write = None
                self.guard.change(use)

    def staged(self, size: int) -> None:
        """Count a write to the queue, whose staging memory only a submit frees."""
        if self.timer:
            self.timer.after_queue_write(size)
        self._staged += size + quirks.WRITE_COST
        if self._staged > _MAX_STAGED:
            self._send([], 0)
            self._throttle()

    # Submitting

    def _pace(self) -> None:
        if self.passes:
            is_full = self.load > _MAX_LOAD_IN_PASS
            if is_full and not any(scope.is_querying for scope in self.passes):
                self.submit()
        elif self.load > _MAX_LOAD or not self.blocks:
            self.submit()

    def submit_if_named(self, resource: Resource) -> None:
        if resource.serial == self.serial or (resource.is_shared and self.has_foreign):
            self.submit()

    def submit(self, *own: Command) -> None:
        """Submit all that waits, and then the present call's `own` commands."""
        with self.lock:
            if self._is_submitting:
                raise RuntimeError("a finalizer or signal handler cannot use the GPU")
            errors: list[Exception] = []
            try:
                self._is_submitting = True
                with _uninterrupted() if self._waiting else contextlib.nullcontext():
                    while self._waiting or own:
                        self._drain([*self._waiting, *own], len(self._waiting), errors)
                        own = ()
                    self._in_flight += self.load
                    self.serial, self.load, self.has_foreign = self.serial + 1, 0, False
            finally:
                self._is_submitting = False
            while self._doomed:
                self._doomed.pop().destroy()
            self._throttle()
            self._due = perf_counter() + _MAX_DELAY
            native.raise_first(errors)

    def _drain(
        self, commands: Sequence[Command], waiting: int, errors: list[Exception]
    ) -> None:
        """`waiting` of them are in the list. If wgpu refuses, they go one at a time."""
        if self.timer and len(parts := timed_parts(commands)) > 1:
            return self._drain_each(parts, waiting, errors)
        try:
            buffers = self._encoder.encode(commands)
        except native.refusals() as error:
            if len(commands) > 1:
                return self._drain_each(_parts(commands), waiting, errors)
            buffers, (name, scope) = [], describe(commands[0])
            errors = scope.errors if scope and scope.errors is not None else errors
            errors.append(native.refused(name, error))
        if self.timer and buffers:
            self.timer.send(commands, buffers, lambda timed: self._send(timed, waiting))
        else:
            self._send(buffers, waiting)

    def _drain_each(
        self, parts: Sequence[Sequence[Command]], waiting: int, errors: list[Exception]
    ) -> None:
        for part in parts:
            self._drain(part, min(waiting, len(part)), errors)
            waiting = max(0, waiting - len(part))

    def _send(self, command_buffers: Sequence[Any], count: int) -> None:
        """The one place that submits. It takes `count` commands off the list."""
        self.guard.look()
        if command_buffers:
            self._encoder.arena.upload()
        self._in_flight += self._staged + quirks.WRITE_COST
        self._staged = 0
        del self._waiting[:count]
        self.guard.submit(command_buffers)

    def _throttle(self) -> None:
        """Keep from running ahead of the GPU without bound."""
        if self._in_flight > _MAX_IN_FLIGHT:
            earlier, self._last_fence = self._last_fence, self._fence()
            if earlier:
                earlier.has_landed()

    def _fence(self) -> quirks.SubmitProbe:
        fence = quirks.SubmitProbe(self.device)
        fence.start()
        self._send([], 0)
        self._in_flight = 0
        return fence

    def start_timer(self) -> Timer:
        self.submit()
        if self.timer is None:
            self.timer = Timer(
                self.device, self.staging(), lambda own: self._send(own, 0)
            )
        return self.timer

    def wait(self) -> None:
        with self.lock:
            self.submit()
            fence = self._fence()
        fence.has_landed()


def commands_of(device: Device) -> CommandList:
    commands: CommandList | None = getattr(device, MARK, None)
    if commands is None:
        if not isinstance(device, native.api().GPUDevice):
            raise TypeError(f"expected a GPUDevice, got {device!r}")
        turns = Turns(device)
        with turns.lock:  # of two threads that get here, only one may hook the queue
            commands = vars(device).get(MARK) or CommandList(device, turns)
            setattr(device, MARK, commands)
    return commands


def wait(device: Device) -> None:
    """Submit the work so far, and wait until the GPU has done it."""
    commands_of(device).wait()
