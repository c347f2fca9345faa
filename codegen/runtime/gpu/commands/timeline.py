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
from .passes import Feed, PassState, Selectable
from .recorder import Recorder
from .regions import ByteRegion
from .streams import Stream
from .user_passes import UserPass
from .uses import Active, Mode, Use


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

    def dispatch(
        self,
        pipeline: Selectable,
        groups: tuple[Any, ...],
        named: Mapping[str, Any],
        counts: Sequence[int],
        indirect: Feed | None,
    ) -> None:
        runs, recorder = self._runs, self.recorder
        if pipeline is not runs.pipeline or groups != runs.given or named:
            runs.placed, runs.immediates, runs.given = {}, None, None
            runs.request(pipeline, groups, named)
        if not runs.is_chosen:
            runs.choose()
        if runs.checked != self.state.destroyed:
            runs.require_usable(runs.settings.values())
            self.require_present(runs.settings.values())
        if indirect is not None:
            self.require_present([(indirect, ())])
            recorder.log.pending.add((indirect, ()))
        if self.open_pass:
            extra = [(indirect, ())] if indirect else []
            for bound, offsets in [*runs.settings.values(), *extra]:
                for use in bound.at(offsets):
                    self.require_before_pass(use)
        if recorder.compute_pass is None:
            runs.attach(recorder.begin_compute_pass())
        runs.emit()
        if indirect is None:
            runs.methods.dispatch_workgroups(*counts)
        else:
            runs.methods.dispatch_workgroups_indirect(indirect.raw, indirect.offset)
        recorder.log.pending.update(runs.settings.values())
        recorder.load += copies.COMMAND_COST
        if recorder.load > MAX_UNSUBMITTED or recorder.arena.is_full:
            self.pace()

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

    # Submitting

    def submit(self) -> None:
        if not self.open_pass:
            self._commit_all()
        self.recorder.submit(keep_arena=self.open_pass is not None)

    def pace(self) -> None:
        """Between two calls: submit if much is waiting, so that memory is bounded."""
        recorder = self.recorder
        is_full = recorder.arena.is_full and not self.open_pass
        if is_full or recorder.load > MAX_UNSUBMITTED:
            self.submit()
            self.state.relieve()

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
