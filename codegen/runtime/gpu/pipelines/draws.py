"""Work out one draw from its buffers and its counts."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...codecs.scalars import i32
from ..commands.records import NO_ACTION, Action, Inputs
from ..device.resources import Use, UseList
from .feeds import INDEX_SIZES
from .vertex_layouts import VertexSlot

_UNCHANGING = {int, range, type(None)}


class _Counts:
    """The keywords of `draw` that say what to draw of a mesh, as the user gave them."""

    __slots__ = ("action", "base_vertex", "count", "draws", "instances")

    def __init__(
        self, count: object, instances: object, base_vertex: object, draws: object
    ) -> None:
        self.count = count
        self.instances = instances
        self.base_vertex = base_vertex
        self.draws = draws
        self.action = NO_ACTION
        """The draw that they make, once it has been worked out."""


class _FilledSlot(NamedTuple):
    slot: VertexSlot
    size: int
    """The bytes of its buffer."""


class Mesh(UseList):
    """The checked buffers of a draw. `where` names the pipeline."""

    given_format: str | None = None
    is_one_draw = True
    """The checks hold for this `index_format=`, and with or without `draws=`."""

    def __init__(self, slots: Sequence[VertexSlot], inputs: Inputs, where: str) -> None:
        super().__init__(inputs.uses)
        self._inputs = inputs
        self._where = where
        filled = [_FilledSlot(s, inputs.vertices[s.number].size) for s in slots]
        stepping = [each for each in filled if each.slot.stride]
        self._per_vertex = [each for each in stepping if not each.slot.is_instanced]
        self._per_instance = [each for each in stepping if each.slot.is_instanced]
        self._index_count = None
        if inputs.index_buffer:
            use, format = inputs.index_buffer
            self._index_count = use.size // INDEX_SIZES[format]
        self._is_empty = self._index_count == 0 or not all(
            slot.count(size) for slot, size in filled
        )
        self._latest = _Counts(object(), None, None, None)

    def action(
        self, count: object, instances: object, base_vertex: object, draws: object
    ) -> Action:
        """It has no method if there is nothing to draw."""
        latest = self._latest
        if (
            count is latest.count
            and instances is latest.instances
            and base_vertex is latest.base_vertex
            and draws is latest.draws
        ):
            return latest.action
        given = count, instances, base_vertex, draws
        earlier = latest.count, latest.instances, latest.base_vertex, latest.draws
        is_unchanging = _UNCHANGING.issuperset(map(type, given))
        if is_unchanging and given == earlier:
            return latest.action
        counts = _Counts(*given)
        if self._inputs.indirect:
            counts.action = self._indirect(self._inputs.indirect, counts)
        else:
            counts.action = self._direct(counts)
        if is_unchanging:
            self._latest = counts
        return counts.action

    def _direct(self, counts: _Counts) -> Action:
        where = self._where
        is_indexed = self._index_count is not None
        if counts.draws is not None or (counts.base_vertex and not is_indexed):
            raise TypeError(
                f"{where}: draws= needs indirect=, and base_vertex= indices="
            )
        available = self._length(self._per_vertex, counts.count, "count")
        if is_indexed:
            available = self._index_count
        if counts.count is None and available is None:
            raise TypeError(f"{where}: with no vertex buffer, pass count=")
        drawn = self._chosen(counts.count, available, "count")
        available = self._length(self._per_instance, counts.instances, "instances")
        instances = self._chosen(counts.instances, available, "instances")
        base_vertex = 0
        if is_indexed:
            base_vertex = int(i32.check(counts.base_vertex, f"{where}: base_vertex="))
        if self._is_empty or not drawn or not instances:
            return NO_ACTION
        inputs = self._inputs if self._inputs.uses else None
        start = len(drawn), len(instances), drawn.start
        if is_indexed:
            return Action(
                "draw_indexed", (*start, base_vertex, instances.start), inputs
            )
        return Action("draw", (*start, instances.start), inputs)

    def _indirect(self, use: Use, counts: _Counts) -> Action:
        if (
            counts.count is not None
            or counts.instances is not None
            or counts.base_vertex
        ):
            raise TypeError(
                f"{self._where}: with indirect=, the counts are in that buffer"
            )
        if self._index_count is None:
            method = "draw_indirect"
            stride = 16
        else:
            method = "draw_indexed_indirect"
            stride = 20
        buffer = use.resource.buffer
        draws = self._chosen(counts.draws, use.size // stride, "draws")
        if self._is_empty or not draws:
            return NO_ACTION
        if counts.draws is None:
            return Action(method, (buffer, use.start), self._inputs)
        arguments = buffer, use.start + draws.start * stride, len(draws)
        return Action(f"multi_{method}", arguments, self._inputs)

    def _chosen(self, given: Any, available: int | None, keyword: str) -> range:
        """Which items to draw. The default is all, or one if no buffer has any."""
        where = self._where
        if given is None:
            return range(1 if available is None else available)
        if isinstance(given, range):
            chosen = given if given else range(0)
        else:
            try:
                chosen = range(operator.index(given))
            except TypeError:
                message = f"{where}: expected an integer {keyword}, got {given!r}"
                raise TypeError(message) from None
        if chosen.step != 1 or not 0 <= chosen.start <= chosen.stop < 1 << 32:
            raise ValueError(f"{where}: {keyword}= cannot be {given!r}")
        if available is not None and chosen.stop > available:
            raise ValueError(
                f"{where}: {keyword}={given!r}, but a buffer has only {available} items"
            )
        return chosen

    def _length(
        self, filled: Sequence[_FilledSlot], given: object, keyword: str
    ) -> int | None:
        """How many items the buffers of one step mode have; None if there are none."""
        lengths = {slot.number: slot.count(size) for slot, size in filled}
        if given is not None:
            return min(lengths.values(), default=None)
        for slot, size in filled:
            if slot.is_ragged(size):
                raise ValueError(
                    f"{self._where}: vertex buffer {slot.number} has {size} bytes, "
                    f"which are no whole items at a stride of {slot.stride}"
                )
        if len({*lengths.values()}) > 1:
            counts = ", ".join(f"{count} in buffer {n}" for n, count in lengths.items())
            raise ValueError(
                f"{self._where}: the buffers differ in length ({counts}). Pass "
                f"{keyword}= to draw a part of them"
            )
        return min(lengths.values(), default=None)
