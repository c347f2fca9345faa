"""Notice when a write spoils what an earlier command of the user's own pass was to see.

wgpu applies every write before any command of the next submit. That is what a user
wants who records once and then writes, so only a further use in the pass is a mistake.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..device.trackers import Span, Tracker
from .uses import Active, Spans, Use, UseLog, overlap


class Write(NamedTuple):
    tracker: Tracker
    span: Span
    is_items: bool
    """Whether `span` is some items of an array."""
    changes: bool = True
    """False if the bytes are known to be the same as before."""


class _ItemWrites:
    """A command that binds an array is taken to read the items written before it."""

    def __init__(self, before_the_pass: Span | None) -> None:
        self.seen = Spans()
        self.recent = [before_the_pass] if before_the_pass else []
        self.commands = -1


def _is_some_items(span: Span, use: Use) -> bool:
    items = use.items
    return bool(items and items[0] <= span[0] and span[1] <= items[1] and span != items)


class Overwrites:
    def __init__(self) -> None:
        self._items: dict[Tracker, _ItemWrites] = {}
        self.spoilt: dict[Tracker, Spans] = {}

    def note(self, log: UseLog, commands: int, write: Write) -> None:
        """`commands` is how many the pass has so far."""
        tracker, span, is_items, changes = write
        writes = self._items.get(tracker)
        if writes is None:
            writes = self._items[tracker] = _ItemWrites(tracker.last_items)
        if writes.commands != commands:
            for each in writes.recent:
                writes.seen.add(each)
            writes.recent, writes.commands = [], commands
        if is_items:
            writes.recent.append(span)
        history = log.of(tracker, span) if changes else None
        if history and (
            writes.seen.overlaps(span)
            or not all(
                is_items and _is_some_items(span, use)
                for use in history.uses
                if overlap(span, use.span)
            )
        ):
            self.spoilt.setdefault(tracker, Spans()).add(span)

    def require_unspoilt(self, active: Iterable[Active]) -> None:
        for bound, offsets in active:
            for use in bound.at(offsets):
                spans = self.spoilt.get(use.tracker)
                if spans and spans.overlaps(use.span):
                    raise RuntimeError(
                        f"{use.where} was written after an earlier command of this "
                        "pass used it. wgpu applies all writes before any command, so "
                        "each would see only the last value. Do this work inside "
                        "`with gpu.batch(device)`, with run() or batch.render_pass()"
                    )

    def forget(self) -> None:
        """The next pass starts afresh."""
        for tracker in self._items:
            tracker.last_items = None
