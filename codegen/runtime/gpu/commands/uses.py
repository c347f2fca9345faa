"""Which bytes the commands recorded so far will see or change."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

from ..device.native import MAPPABLE
from ..device.trackers import Span, Tracker, require_usable


class Mode(IntEnum):
    UNIFORM = 0
    """Read through a binding of ours, which can be pointed at a copy instead."""
    READ = 1
    WRITE = 2


class Use(NamedTuple):
    tracker: Tracker
    span: Span
    mode: Mode
    where: str = ""
    items: Span | None = None
    """The part of `span` that is an array, of which a command may read only some."""
    position: int = -1
    """Of its dynamic offset, if it has one."""

    def shifted(self, offset: int) -> Use:
        tracker, (start, end), mode, where, *_ = self
        return Use(tracker, (start + offset, end + offset), mode, where)


class UseList:
    """The uses of something that is bound: a bind group, or a vertex buffer.

    `watched` has the resources that must stay usable, with their names.
    """

    def __init__(
        self, uses: Iterable[Use], watched: Sequence[tuple[Any, str]] = ()
    ) -> None:
        self.uses = uses = list(uses)
        self.direct = {use.tracker for use in uses if use.mode != Mode.UNIFORM}
        """The resources that must hold their present values themselves."""
        self.checked = -1
        """The device's count of destroyed resources when these were found usable."""
        self.recorded = False
        self._watched = watched

    def require_usable(self, destroyed: int) -> None:
        for resource, where in self._watched:
            require_usable(resource, where)
            if hasattr(resource, "map_state") and resource.usage & MAPPABLE:
                destroyed = -1  # nothing tells us when it is mapped, so look each time
        self.checked = destroyed

    def note_recorded(self) -> None:
        self.recorded = True
        for use in self.uses:
            use.tracker.recorded = True

    def at(self, offsets: Sequence[int]) -> list[Use]:
        if not any(offsets):
            return self.uses
        return [
            use if use.position < 0 else use.shifted(offsets[use.position])
            for use in self.uses
        ]


def fixed(uses: Iterable[Use]) -> UseList:
    """For something that the user binds, and that we therefore cannot redirect."""
    return UseList(
        Use(tracker, span, max(mode, Mode.READ), where, items, position)
        for tracker, span, mode, where, items, position in uses
    )


Active: TypeAlias = tuple[UseList, tuple[int, ...]]
"""Something that is bound, with its dynamic offsets."""


def overlap(first: Span, second: Span) -> bool:
    return first[0] < second[1] and second[0] < first[1]


class Spans:
    """A set of bytes, as the sorted edges of disjoint spans."""

    def __init__(self) -> None:
        self._edges: list[int] = []

    def add(self, span: Span) -> None:
        edges, (start, end) = self._edges, span
        low, high = bisect.bisect_left(edges, start), bisect.bisect_right(edges, end)
        # An even index lies between two spans, so an edge is needed there.
        edges[low:high] = span[low % 2 : 2 - high % 2] if start < end else ()

    def overlaps(self, span: Span) -> bool:
        low = bisect.bisect_right(self._edges, span[0])
        return low % 2 == 1 or bisect.bisect_left(self._edges, span[1]) > low


class History:
    """The uses of one resource."""

    def __init__(self) -> None:
        self.uses: set[Use] = set()
        self.spans = Spans()
        self.mode = Mode.UNIFORM

    def add(self, use: Use) -> None:
        if use not in self.uses:
            self.uses.add(use)
            self.spans.add(use.span)
            self.mode = max(self.mode, use.mode)


class UseLog:
    """Commands only note what was bound. That is sorted out when a write asks."""

    def __init__(self) -> None:
        self.pending: set[Active] = set()
        self._unsorted: defaultdict[Tracker, list[Use]] = defaultdict(list)
        self._histories: defaultdict[Tracker, History] = defaultdict(History)

    def add(self, use: Use) -> None:
        self._unsorted[use.tracker].append(use)

    def of(self, tracker: Tracker, span: Span) -> History | None:
        """The resource's history, if a command uses any of these bytes."""
        while self.pending:
            bound, offsets = self.pending.pop()
            for use in bound.at(offsets):
                self._unsorted[use.tracker].append(use)
        for use in self._unsorted.pop(tracker, ()):
            self._histories[tracker].add(use)
        history = self._histories.get(tracker)
        return history if history and history.spans.overlaps(span) else None

    def __iter__(self) -> Iterator[Use]:
        for bound, offsets in self.pending:
            yield from bound.at(offsets)
        for uses in self._unsorted.values():
            yield from uses
        for history in self._histories.values():
            yield from history.uses
