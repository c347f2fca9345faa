"""Refuse a command on the user's pass if a write has spoilt an earlier one.

wgpu applies every write before any command of the next submit. That is what a user
wants who records once and then writes, so only a further use is a mistake.
"""

from __future__ import annotations

import bisect
import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ..device.native import Device
from ..device.quirks import SubmitProbe
from ..device.resources import Mark, Use
from .data import Inputs, Setup

_LOGS_PER_LOOK = 1024  # bounds their memory, if submits bypass the hook


class _Spans:
    """A set of bytes, as the sorted edges of disjoint spans."""

    def __init__(self) -> None:
        self._edges: list[int] = []

    def add(self, use: Use) -> None:
        edges, span = self._edges, (use.start, use.end)
        low = bisect.bisect_left(edges, use.start)
        high = bisect.bisect_right(edges, use.end)
        # An even index lies between two spans, so an edge is needed there.
        edges[low:high] = span[low % 2 : 2 - high % 2]

    def overlaps(self, use: Use) -> bool:
        low = bisect.bisect_right(self._edges, use.start)
        return low % 2 == 1 or bisect.bisect_left(self._edges, use.end) > low


def _uses(setup: Setup, inputs: Inputs | None) -> list[Use]:
    return [*setup[0].reached(setup[1]), *(inputs.uses if inputs else ())]


class Log:
    """Our commands on one pass or bundle. They are sorted out when a write asks."""

    serial = -1

    def __init__(self, is_bundle: bool) -> None:
        self.is_bundle = is_bundle
        self.new: list[tuple[Setup, Inputs | None]] = []
        self._unsorted: list[tuple[Setup, Inputs | None]] = []
        self._marks: set[Mark] = set()
        self._seen: defaultdict[Mark, _Spans] = defaultdict(_Spans)
        self.spoilt: defaultdict[Mark, _Spans] = defaultdict(_Spans)

    def change(self, written: Use) -> None:
        while self.new:
            setup, inputs = self.new.pop()
            self._marks.update(setup[0].marks, inputs.marks if inputs else ())
            self._unsorted.append((setup, inputs))
        if written.resource.mark not in self._marks:
            return
        while self._unsorted:
            for use in _uses(*self._unsorted.pop()):
                self._seen[use.resource.mark].add(use)
        if self._seen[written.resource.mark].overlaps(written):
            self.spoilt[written.resource.mark].add(written)


def _spoilt(logs: Iterable[Log], uses: Sequence[Use]) -> Use | None:
    for log in logs:
        for use in uses:
            spans = log.spoilt.get(use.resource.mark)
            if spans and spans.overlaps(use):
                return use
    return None


class _Ours(list[Any]):
    """Command buffers that the hook must not take for the user's."""


class Guard:
    """A hook on `queue.submit` says when the user's passes are gone. A submit may
    bypass that, so before we refuse a command, we also ask the queue itself."""

    def __init__(self, device: Device, lock: Any) -> None:
        self._queue, self._lock = device.queue, lock
        self._probe = SubmitProbe(device)
        self.logs: weakref.WeakSet[Log] = weakref.WeakSet()
        self.passes = 0
        """How many of the user's we have recorded on."""
        self._serial = 0
        self._forget()
        self._next = vars(self._queue).get("submit")
        self._queue.submit = self._on_submit

    def _forget(self) -> None:
        self._serial += 1
        self._unsubmitted: list[Log] = []
        self._spoilt: set[Log] = set()

    def _on_submit(self, command_buffers: Sequence[Any]) -> None:
        if self._unsubmitted and type(command_buffers) is not _Ours:
            self._forget()
        if self._next:
            self._next(command_buffers)
        else:
            type(self._queue).submit(self._queue, command_buffers)

    def look(self) -> None:
        if self._unsubmitted and self._probe.has_landed():
            self._forget()

    def submit(self, command_buffers: Sequence[Any]) -> None:
        """One of our own, after a `look`."""
        self._queue.submit(_Ours(command_buffers))
        if self._unsubmitted:
            self._probe.start()

    def change(self, written: Use) -> None:
        for log in self.logs if written.resource.mark.is_recorded else ():
            log.change(written)
            if log.spoilt and log.serial == self._serial and not log.is_bundle:
                self._spoilt.add(log)

    def record(self, log: Log, setup: Setup, inputs: Inputs | None) -> None:
        if log.serial != self._serial:
            self._open(log)
        if log.spoilt or self._spoilt:
            self._require_unspoilt(log, _uses(setup, inputs))
        log.new.append((setup, inputs))

    def _open(self, log: Log) -> None:
        with self._lock:
            self.passes += log.serial < 0 and not log.is_bundle
            self.logs.add(log)
            if len(self._unsubmitted) % _LOGS_PER_LOOK == _LOGS_PER_LOOK - 1:
                self.look()
            log.serial = self._serial
            if not log.is_bundle:
                if not self._unsubmitted:
                    self._probe.start()
                self._unsubmitted.append(log)

    def _require_unspoilt(self, log: Log, uses: Sequence[Use]) -> None:
        with self._lock:
            use = _spoilt([log], uses)
            if use is None and not log.is_bundle and _spoilt(self._spoilt, uses):
                self.look()
                use = _spoilt(self._spoilt, uses)
                if use is None:
                    self._open(log)
            if use is not None:
                self._forget()  # the user's encoder will hardly be submitted now
                raise RuntimeError(
                    f"{use.where} was written after an earlier command of the same "
                    "submit used it. wgpu applies all writes before any command, so "
                    "each would see only the last value. Submit in between, or use "
                    "run(), or batch.render_pass() inside `with gpu.batch(device)`"
                )
