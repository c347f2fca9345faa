"""The work of one `gpu.batch` block, or of one call outside any, in order.

A pass of the user's has an encoder of its own. Work that comes while it is open goes
before the pass, and is refused where that would change a result.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..device.state import MAX_UNSUBMITTED, DeviceState, current_task
from ..device.trackers import EVERYTHING, Span, Tracker, track
from . import copies
from .bind_groups import Setting
from .passes import Feed, PassState, Selectable
from .recorder import Recorder
from .regions import ByteRegion
from .streams import Stream
from .user_passes import UserPass
from .uses import Active, Mode, Use

# The first submits come early, so that the GPU works while the rest is recorded.
_FIRST_LOAD = 256 * copies.COMMAND_COST


class Timeline:
    def __init__(self, state: DeviceState) -> None:
        self.state, self.recorder = state, Recorder(state)
        self.thread: int | None = threading.get_ident()
        self.task = current_task()
        self.streams: dict[Tracker, Stream] = {}
        self.open_pass: UserPass | None = None
        self._pass_encoder: Any = None
        self._runs = PassState(state, self)
        self._runs.foreign = set()
        self._known: dict[object, tuple[Any, Mapping[int, Setting]]] = {}
        """The variant and settings of each call that is checked and logged."""
        self._max_load = _FIRST_LOAD

    def dispatch(
        self,
        pipeline: Selectable,
        groups: tuple[Any, ...],
        named: Mapping[str, Any],
        counts: Sequence[int],
        indirect: Feed | None,
    ) -> None:
        runs, recorder = self._runs, self.recorder
        known = self._known.get((pipeline, groups))
        if (
            known is None
            or named
            or indirect
            or runs.checked != self.state.destroyed
            or recorder.compute_pass is None
        ):
            self._prepare_dispatch(pipeline, groups, named, indirect)
            runs.emit()
        elif known[1] is runs.settings:
            runs.refresh()
        else:
            runs.variant, runs.settings = known
            runs.emit()
        if indirect is None:
            runs.methods.dispatch_workgroups(*counts)
        else:
            runs.methods.dispatch_workgroups_indirect(indirect.raw, indirect.offset)
        recorder.load += copies.COMMAND_COST
        if recorder.load > self._max_load or recorder.arena.is_full:
            self.pace()

    def _prepare_dispatch(
        self,
        pipeline: Selectable,
        groups: tuple[Any, ...],
        named: Mapping[str, Any],
        indirect: Feed | None,
    ) -> None:
        """Check a call. Until something changes, the same call needs no new check."""
        runs, recorder = self._runs, self.recorder
        if runs.checked != self.state.destroyed:
            self._known.clear()
        runs.placed, runs.immediates, runs.checked = {}, None, -1
        runs.request(pipeline, groups, named)
        if not runs.is_chosen:
            runs.choose()
        active: list[Active] = [*runs.settings.values()]
        active += [(indirect, ())] if indirect else []
        self.require_present(active)
        for bound, offsets in active if self.open_pass else ():
            for use in bound.at(offsets):
                self.require_before_pass(use)
        runs.require_usable(active)
        if recorder.compute_pass is None:
            runs.attach(recorder.begin_compute_pass())
        recorder.log.pending.update(active)
        if not (named or self.open_pass) and runs.checked >= 0:
            self._known[pipeline, groups] = runs.variant, runs.settings

    def is_unused(self, tracker: Tracker, span: Span) -> bool:
        """Whether a write to these bytes can come before all that is waiting."""
        if self.open_pass and self.open_pass.log.of(tracker, span):
            return False
        return not self.recorder.may_use(tracker, span)

    # Uniforms that change within a pass

    def wants_stream(self, tracker: Tracker, span: Span) -> bool:
        """Whether waiting commands use these bytes, and only as a uniform."""
        log = (self.open_pass or self.recorder).log
        history = log.of(tracker, span)
        return history is not None and history.mode == Mode.UNIFORM

    def begin_stream(self, raw: Any, data: memoryview) -> Stream:
        """`data` is what the buffer holds now."""
        stream = self.streams[raw.wgsl_tracker] = Stream(raw, data)
        self._streams_changed()
        return stream

    def _streams_changed(self) -> None:
        self._runs.streams_changed()
        if self.open_pass:
            self.open_pass.streams_changed()

    def require_present(self, active: Iterable[Active]) -> None:
        """Bring up to date the buffers that these read other than as a uniform."""
        for bound, _ in active:
            if not self.streams.keys().isdisjoint(bound.direct):
                for use in bound.uses:
                    if use.mode != Mode.UNIFORM:
                        self.commit(use.tracker, use.where)

    def commit(self, tracker: Tracker, where: str = "") -> None:
        """Give a streamed buffer its latest value."""
        if tracker not in self.streams:
            return
        if self.open_pass:
            raise RuntimeError(
                f"{where} was written between the commands of the open pass. Until the "
                "pass ends, only a uniform variable of a group can see the new value"
            )
        stream = self.streams.pop(tracker)
        self._streams_changed()
        for region in map(ByteRegion._make, stream.written):
            copies.store(self.recorder, stream.raw, region, region.within(stream.data))

    def _commit_all(self) -> None:
        for tracker in list(self.streams):
            self.commit(tracker)

    # The user's commands

    def users_encoder(self) -> Any:
        if self.open_pass:
            raise RuntimeError("the batch has a pass open; end that first")
        self.pace()
        self._commit_all()
        self.recorder.load += copies.COMMAND_COST
        return self.recorder.encoder(users=True)

    def begin_pass(self, begin: Callable[[Any], Any], targets: Iterable[Any]) -> Any:
        """`begin` opens the pass on an encoder. It draws into `targets`."""
        if self.open_pass:
            raise RuntimeError("the batch has a pass open; end that first")
        self._commit_all()
        self._known.clear()
        self._pass_encoder = self.state.device.create_command_encoder()
        raw = begin(self._pass_encoder)
        self.open_pass = UserPass(raw, self.state, self)
        for texture in targets:
            self.open_pass.log.add(
                Use(track(self.state, texture), EVERYTHING, Mode.WRITE)
            )
        return raw

    def end_pass(self) -> None:
        assert self.open_pass
        commands, self.open_pass = self.open_pass.commands, None
        self.recorder.load += (1 + commands) * copies.COMMAND_COST
        self.recorder.append(self._pass_encoder)
        self.pace()

    def require_before_pass(self, use: Use) -> None:
        """Raise unless the use gives the same result before the open pass."""
        history = self.open_pass and self.open_pass.log.of(use.tracker, use.span)
        if history and Mode.WRITE in (use.mode, history.mode):
            action = "written" if use.mode == Mode.WRITE else "read"
            raise RuntimeError(
                f"{use.where} cannot be {action} here, as the open pass has used it. "
                "Only uniforms can change within a pass: do this before or after it"
            )

    def prepare(self, use: Use) -> None:
        """Call this before a copy reads or writes the resource."""
        self.commit(use.tracker, use.where)
        self.require_before_pass(use)

    def before_queue_write(self, resource: Any, span: Span = EVERYTHING) -> None:
        """The user is about to write through `device.queue`."""
        tracker, open_pass = getattr(resource, "wgsl_tracker", None), self.open_pass
        if (
            tracker
            and open_pass
            and (tracker in self.streams or open_pass.log.of(tracker, span))
        ):
            raise RuntimeError(
                f"device.queue cannot write {resource.label or 'this'} here, as the "
                "open pass has used it. Within a pass, only a uniform can change, and "
                "only by its own write()"
            )
        self.submit()

    # Submitting

    def submit(self) -> None:
        if not self.open_pass:
            self._commit_all()
        self._known.clear()
        self.recorder.submit(keep_arena=self.open_pass is not None)

    def pace(self) -> None:
        """Between two calls: submit if much is waiting, so that memory is bounded."""
        recorder = self.recorder
        is_full = recorder.arena.is_full and not self.open_pass
        if is_full or recorder.load > self._max_load:
            self._max_load = min(2 * self._max_load, MAX_UNSUBMITTED)
            # The uniforms that were changing will go on, and we know their values.
            changing = [each for each in self.streams.values() if each.written]
            self.submit()
            self.state.relieve()
            for stream in () if self.open_pass else changing:
                self.begin_stream(stream.raw, stream.data)

    def close(self) -> None:
        """Submit everything, even after an exception."""
        try:
            if self.open_pass:
                self.open_pass.end()
        finally:
            self.thread = None
            try:
                self.submit()
            finally:
                del self._runs  # it refers to us, and would keep its groups alive
        if self.state.unsubmitted > MAX_UNSUBMITTED:
            self.state.relieve()
