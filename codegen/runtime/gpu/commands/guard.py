"""Refuse a command on the user's own pass if a write has spoilt an earlier command.

wgpu applies every write before any command of the next submit. A user who records once
and then writes wants just that. So only a further use of the same bytes is a mistake.
"""

from __future__ import annotations

import bisect
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..device.native import Device, wgpu
from ..device.quirks import Fence
from ..device.resources import Mark, Use
from .calls import Call, Windows
from .records import Inputs

_MAX_UNINDEXED = 1024  # passes; this bounds their memory if submits bypass the hook


class _ByteSet:
    """Bytes of one resource, as the sorted edges of disjoint spans."""

    def __init__(self) -> None:
        self._edges: list[int] = []

    def add(self, start: int, end: int) -> None:
        low = bisect.bisect_left(self._edges, start)
        high = bisect.bisect_right(self._edges, end)
        # An even position lies between two spans, so the new span needs an edge there.
        new_edges = []
        if low % 2 == 0:
            new_edges.append(start)
        if high % 2 == 0:
            new_edges.append(end)
        self._edges[low:high] = new_edges

    def update(self, other: _ByteSet) -> None:
        for start, end in zip(other._edges[::2], other._edges[1::2], strict=True):
            self.add(start, end)

    def overlaps(self, use: Use) -> bool:
        low = bisect.bisect_right(self._edges, use.start)
        return low % 2 == 1 or bisect.bisect_left(self._edges, use.end) > low


class _Spoilt:
    """The bytes that were written after certain commands had bound them."""

    def __init__(self) -> None:
        self.by_resource: defaultdict[Mark, _ByteSet] = defaultdict(_ByteSet)

    def first_among(self, uses: Sequence[Use]) -> Use | None:
        for use in uses:
            spoilt = self.by_resource.get(use.resource.mark)
            if spoilt and spoilt.overlaps(use):
                return use
        return None


class _Span(NamedTuple):
    start: int
    end: int


class _Watchers:
    """For each span of one resource that commands have bound, who wants to know of a
    write to that span."""

    def __init__(self) -> None:
        self._by_span: dict[_Span, weakref.WeakSet[_Spoilt]] = {}
        self._by_reach: defaultdict[int, list[_Span]] = defaultdict(list)
        """The sorted spans, under the power of two above their length. So a write need
        only look at the spans that start shortly before it ends."""

    def add(self, use: Use, watcher: _Spoilt) -> None:
        span = _Span(use.start, use.end)
        if span not in self._by_span:
            self._by_span[span] = weakref.WeakSet()
            bisect.insort(self._by_reach[1 << int(use.size).bit_length()], span)
        self._by_span[span].add(watcher)

    def take(self, written: Use) -> Iterator[_Spoilt]:
        """The watchers of the spans that overlap a write. Each is told only once."""
        for reach, spans in self._by_reach.items():
            low = bisect.bisect(spans, _Span(written.start - reach, 0))
            high = bisect.bisect(spans, _Span(written.end, 0))
            for position in reversed(range(low, high)):
                if spans[position].end > written.start:
                    yield from self._by_span.pop(spans.pop(position), ())


class PassLog:
    """Our commands on one pass or bundle encoder of the user's."""

    def __init__(self, is_bundle: bool) -> None:
        self.is_bundle = is_bundle
        self.calls: set[tuple[Call, Windows]] = set()
        self.inputs: set[Inputs] = set()
        """These two have what is not yet in the guard's index."""
        self.indexed: set[Use] = set()
        self.spoilt = _Spoilt()
        self.submit: _Spoilt | None = None
        """What is spoilt for all passes of the submit in which it was last used."""


class Guard:
    """A hook on `queue.submit` tells when the user's passes are gone. A submit may
    bypass the hook, so before we refuse a command, we also ask the queue itself.

    Recording only notes a command in its log. The first write after that indexes it.
    The caller of each method holds the command list's lock.
    """

    def __init__(self, device: Device) -> None:
        self._queue = device.queue
        self._fence = Fence(device)
        self._index: weakref.WeakKeyDictionary[Mark, _Watchers]
        self._index = weakref.WeakKeyDictionary()
        self._unindexed: weakref.WeakSet[PassLog] = weakref.WeakSet()
        self.has_recorded = False
        """Whether we have recorded on any pass or bundle encoder of the user's."""
        self.passes = 0
        """On how many passes of the user's we have recorded."""
        self._start_submit()
        self._earlier_hook = vars(self._queue).get("submit")
        self._queue.submit = self._on_submit  # type: ignore[method-assign, unused-ignore]

    def _start_submit(self) -> None:
        """Forget the passes so far, as the user has submitted them."""
        self._submit = _Spoilt()
        self._has_passes = False
        self._kept_logs: list[PassLog] = []
        """A pass that the user has dropped still counts until the submit."""

    def _on_submit(self, command_buffers: Sequence[wgpu.GPUCommandBuffer]) -> None:
        if self._has_passes:
            self._start_submit()
        self._pass_on(command_buffers)

    def _pass_on(self, command_buffers: Sequence[wgpu.GPUCommandBuffer]) -> None:
        if self._earlier_hook:
            self._earlier_hook(command_buffers)
        else:
            type(self._queue).submit(self._queue, command_buffers)

    def _look_for_submit(self) -> None:
        if self._has_passes and self._fence.saw_submit():
            self._start_submit()

    def submit(self, command_buffers: Sequence[wgpu.GPUCommandBuffer]) -> None:
        """Submit past the hook, which would take our buffers for the user's."""
        if self._has_passes:  # our submit would hide one of the user's from the fence
            self._look_for_submit()
        self._pass_on(command_buffers)
        if self._has_passes:
            self._fence.start()

    def note_write(self, written: Use) -> None:
        mark = written.resource.mark
        if not mark.is_recorded:
            return
        if self._unindexed:
            self._index_logs()
        if watchers := self._index.get(mark):
            for spoilt in watchers.take(written):
                spoilt.by_resource[mark].add(written.start, written.end)

    def _index_logs(self) -> None:
        for log in list(self._unindexed):
            uses = {use for call, windows in log.calls for use in call.reached(windows)}
            uses.update(use for inputs in log.inputs for use in inputs.uses)
            for use in uses:
                self._watch(use, log.spoilt)
                if not log.is_bundle and log.submit is self._submit:
                    self._watch(use, self._submit)
            log.indexed |= uses
            log.calls.clear()
            log.inputs.clear()
            self._unindexed.discard(log)
        self._kept_logs.clear()

    def _watch(self, use: Use, watcher: _Spoilt) -> None:
        mark = use.resource.mark
        if mark not in self._index:
            self._index[mark] = _Watchers()
        self._index[mark].add(use, watcher)

    def new_log(self, is_bundle: bool) -> PassLog:
        """Made here, so that a generated module need not import this file."""
        return PassLog(is_bundle)

    def record(
        self, log: PassLog, call: Call, windows: Windows, inputs: Inputs | None
    ) -> None:
        """Note a command on the user's pass, or raise if that uses spoilt bytes."""
        if log.submit is not self._submit:
            self._join_submit(log)
        if log.spoilt.by_resource or self._submit.by_resource:
            uses = [*call.reached(windows), *(inputs.uses if inputs else ())]
            self._require_unspoilt(log, uses)
        if not log.calls:
            self._unindexed.add(log)
            if not log.is_bundle:
                self._kept_logs.append(log)
        log.calls.add((call, windows))
        if inputs:
            log.inputs.add(inputs)

    def _join_submit(self, log: PassLog) -> None:
        self.has_recorded = True
        if len(self._kept_logs) >= _MAX_UNINDEXED:
            self._look_for_submit()
            self._index_logs()
        if not log.is_bundle:
            if log.submit is None:
                self.passes += 1
            if not self._has_passes:
                self._fence.start()
                self._has_passes = True
            # The pass may have stayed open across a submit, and brings its past along.
            if log.calls:
                self._kept_logs.append(log)
            for use in log.indexed:
                self._watch(use, self._submit)
            for mark, spoilt in log.spoilt.by_resource.items():
                self._submit.by_resource[mark].update(spoilt)
        log.submit = self._submit

    def _require_unspoilt(self, log: PassLog, uses: Sequence[Use]) -> None:
        use = log.spoilt.first_among(uses)
        if use is None and not log.is_bundle and self._submit.first_among(uses):
            self._look_for_submit()
            if log.submit is not self._submit:
                self._join_submit(log)
            use = self._submit.first_among(uses)
        if use is not None:
            self._start_submit()  # the user's encoder will hardly be submitted now
            raise RuntimeError(
                f"{use.where} was written after an earlier command of the same "
                "submit used it. wgpu applies all writes before any command, so "
                "each would see only the last value. Submit in between, or use "
                "run(), or batch.render_pass() inside `with gpu.batch(device)`"
            )
